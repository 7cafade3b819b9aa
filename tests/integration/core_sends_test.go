package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Over Core the broker commits around some refusals, and confirms some sends that it drops. These tests hold the guards
// against both.

func overCore(t *testing.T) harness.Target {
	t.Parallel()
	if !harness.OwnCore.Wanted() {
		t.Skip("JMS_TEST_PROTOCOLS leaves out Core")
	}
	return harness.Shared(t, harness.Artemis).Over(harness.OwnCore)
}

// queueUnder makes a queue whose name has one of the prefixes to which the test broker gives a meaning.
func queueUnder(t *testing.T, tg harness.Target, prefix string) string {
	queue := prefix + harness.Name(t)
	tg.CreateQueue(t, queue)
	return queue
}

// withFault asks the broker's plugin or interceptor to act on a message for a queue under "faulty.".
func withFault(m *message.Message, fault string) *message.Message {
	m.Properties = message.Map{{Key: "fault", Value: fault}}
	return m
}

// subscribeTo gives an address a multicast queue, which lasts as long as the test.
func subscribeTo(t *testing.T, tg harness.Target, address string) {
	source := queueSource(address)
	source.Destination.Kind = message.Topic
	dialBare(t, tg).subscribe(source, 0)
}

func TestCoreARefusalCommitsNothingAndCostsNoDelivery(t *testing.T) {
	tg := overCore(t)
	faulty, full := queueUnder(t, tg, "faulty."), queueUnder(t, tg, "full-fail.")
	dialBare(t, tg).Commit(patient(t), transport.Work{Sends: []*message.Message{
		textTo(full, strings.Repeat(" ", 40_000)), textTo(full, strings.Repeat(" ", 40_000)),
	}})
	for reason, refused := range map[string]*message.Message{
		"vetoed":              withFault(textTo(faulty, "8"), "veto"),
		"a plugin has vetoed": withFault(textTo(faulty, strings.Repeat(" ", 200_000)), "veto"),
		"interceptors":        withFault(textTo(faulty, "8"), "intercept"),
		"permission":          textTo("denied."+faulty, "8"),
		"is full":             textTo(full, "8"),
		"does not exist":      textTo("strict."+faulty, "8"),
	} {
		t.Run(reason, func(t *testing.T) {
			in, out, c := filledQueue(t, tg, 2), tg.NewQueue(t), dialBare(t, tg)
			c.subscribe(queueSource(in), 2)
			held := c.take(2)
			for _, acks := range [][]transport.Tag{tagsOf(held...), nil} {
				sends := []*message.Message{textTo(out, "7"), refused, textTo(out, "9")}
				result := c.Commit(patient(t), transport.Work{Sends: sends, Acks: acks, Transacted: true})
				require.Equal(t, transport.Refused, result.Outcome, result.Err)
				require.Len(t, result.Refusals, 1)
				assert.Equal(t, 1, result.Refusals[0].Index)
				assert.ErrorContains(t, result.Err, reason)
			}

			// Both sessions go on, and neither has kept a send.
			c.mustCommit(transport.Work{Sends: numbersTo(out, 0), Acks: tagsOf(held[0]), Transacted: true})
			c.mustCommit(transport.Work{Sends: numbersTo(out, 1), Transacted: true})
			c.Close(patient(t), []transport.Held{{Tag: held[1].Tag}})
			assert.Equal(t, []int{0, 1}, tg.Java(t).Audit(out))
			left := tg.Java(t).ReceiveOne(in)
			assert.Equal(t, "1", left.Text)
			assert.Equal(t, 1, left.DeliveryCount)
		})
	}
}

func TestCoreASendThatWouldReachNoQueueIsRefused(t *testing.T) {
	tg := overCore(t)
	strict, other, topic := queueUnder(t, tg, "strict."), tg.NewQueue(t), harness.Name(t)
	subscribeTo(t, tg, topic)
	requester := dialBare(t, tg)
	gone, err := requester.TempQueue(patient(t))
	require.NoError(t, err)
	requester.Close(patient(t), nil)
	tg.WaitQueue(t, gone.Name, func(q harness.QueueStats) bool { return !q.Exists })

	for name, to := range map[string]message.Destination{
		"a missing queue of an address":      {Name: strict + "::absent"},
		"a queue of another address":         {Name: strict + "::" + other},
		"an address with only subscriptions": {Name: topic},
		"a missing address":                  {Name: "strict." + topic},
		"a missing topic":                    {Kind: message.Topic, Name: "strict." + topic},
		"a temporary queue that has gone":    gone,
	} {
		t.Run(name, func(t *testing.T) {
			c, m := dialBare(t, tg), textTo("", "0")
			m.To = to
			for _, transacted := range withAndWithout(true) {
				result := c.Commit(patient(t), transport.Work{Sends: []*message.Message{m}, Transacted: transacted})
				require.Equal(t, transport.Refused, result.Outcome, result.Err)
				assert.True(t, result.Refusals[0].NotFound, result.Err)
			}
			assert.False(t, tg.Queue(t, gone.Name).Exists)
		})
	}
}

func TestCoreASendReachesTheQueueThatItsNameStandsFor(t *testing.T) {
	tg := overCore(t)
	c, fresh, address, queue := dialBare(t, tg), harness.Name(t), harness.Name(t), harness.Name(t)
	for n, to := range []string{fresh, address + "::" + queue, address} {
		c.mustCommit(transport.Work{Sends: numbersTo(to, n), Transacted: true})
	}
	assert.Equal(t, []int{0}, tg.Java(t).Audit(fresh))
	assert.False(t, tg.Queue(t, address).Exists, "a second anycast queue would take half of the messages")
	assert.Equal(t, []int{1, 2}, tg.Java(t).Audit(address+"::"+queue))
}

func TestCoreASendSurvivesTheAutoDeletionOfItsQueue(t *testing.T) {
	tg := overCore(t)
	for _, transacted := range withAndWithout(true) {
		c, queue := dialBare(t, tg), "fleeting."+harness.Name(t)
		send := func(n int) transport.Result {
			return c.Commit(patient(t), transport.Work{Sends: numbersTo(queue, n), Transacted: transacted})
		}
		sendAndSweep := func(n int) {
			require.NoError(t, send(n).Err)
			require.Equal(t, []int{n}, tg.Java(t).Audit(queue))
			if tg.WaitConsumers(t, queue, 0); tg.Queue(t, queue).Exists {
				tg.DeleteQueue(t, queue)
			}
			require.False(t, tg.Queue(t, queue).Exists)
		}
		sendAndSweep(0)
		sendAndSweep(1)

		// No release creates a queue by itself for an address that has another.
		subscribeTo(t, tg, queue)
		assert.ErrorContains(t, send(2).Err, "only multicast queues")
	}
}

// The plugin deletes the queue between the two sends, and so takes the first with it.
func TestCoreAQueueThatIsDeletedDuringTheSendsFailsThem(t *testing.T) {
	tg := overCore(t)
	in, out, c := filledQueue(t, tg, 1), queueUnder(t, tg, "faulty."), dialBare(t, tg)
	subscribeTo(t, tg, out)
	c.subscribe(queueSource(in), 1)
	sends := []*message.Message{textTo(out, "0"), withFault(textTo(out, "1"), "delete")}
	result := c.Commit(patient(t), transport.Work{Sends: sends, Acks: tagsOf(c.take(1)...), Transacted: true})
	require.Equal(t, transport.Refused, result.Outcome, result.Err)
	assert.Equal(t, []int{0}, c.leftOn(tg, in))
}

func TestCoreFindsANameBehindAPrefixThatTheAcceptorStrips(t *testing.T) {
	if overCore(t); harness.Oldest {
		t.Skip("that broker has no such acceptor")
	}
	b := harness.Secured(t, harness.Artemis)
	options := transport.Options{Address: b.CoreOnlyAddr(), Username: b.User, Password: b.Password, Properties: map[string]string{"team": "billing"}}
	for _, kind := range []message.Kind{message.Queue, message.Topic} {
		conn, err := core.Dial(patient(t), options)
		require.NoError(t, err)
		c, name := &bareConn{Conn: conn, t: t}, harness.Name(t)
		source := queueSource("jms." + strings.TrimSuffix(kind.Prefix(), "://") + "." + name)
		source.Destination.Kind, source.Subscription = kind, transport.Subscription{Name: name, Durable: true, Shared: true, Global: true}
		c.subscribe(source, 2)
		m := textTo("", "0")
		m.To = source.Destination
		c.mustCommit(transport.Work{Sends: []*message.Message{m}, Transacted: true})
		b.Java(t).Send(kind.Prefix()+name, harness.Text("1"))
		c.take(2)
		c.Close(patient(t), nil)
	}
}
