package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/go-stomp/stomp/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestALimitTouchesExactlySoManyMessages(t *testing.T) {
	onAllTargets(t, func(t *testing.T, tg harness.Target) {
		tg = tg.Tuned()
		from, to := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		tg.Java(t).SendNumbered(from, 60)
		tg.WaitDepth(t, from, 60)
		if tg.Protocol == harness.STOMP {
			requireExit(t, onCall(t, tg, "move", from, "--to", to, "--limit", "23"), exitFailed, "a delivery attempt: use an amqp:// URL")
			requireUntouched(t, tg, from, between(0, 60))
			return
		}
		atomic := tg.Kind != harness.RabbitMQ
		assert.Equal(t, map[string]any{"queue": from, "moved": 23.0, "exactly_once": atomic, "done": true},
			answerOf(t, onCall(t, tg, "move", from, "--to", to, "--limit", "23", "--json")))
		tg.WaitDepth(t, from, 37)
		tg.WaitConsumers(t, from, 0)
		assert.Equal(t, harness.Numbers(23), tg.Java(t).Using(clientOf(tg)).Audit(to))

		requireExit(t, onCall(t, tg, "purge", from, "--limit", "7", "--yes"), 0, "Purged 7 messages")
		requireUntouched(t, tg, from, between(30, 60))
	})
}

// clientOf gives a Java client that can read what is sent to a stock broker over the target's protocol.
func clientOf(tg harness.Target) harness.Client {
	if tg.Protocol == harness.AMQP {
		return harness.QpidJMS
	}
	return tg.Kind.Clients()[0]
}

func TestAMoveKeepsTheWholeMessage(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		java, from, to := b.Java(t).Using(harness.QpidJMS), tidyQueue(t, b), tidyQueue(t, b)
		messages := []harness.Message{
			{
				Text: "héllo", CorrelationID: "c-1", ReplyTo: "queue://" + to, Type: "order", Priority: new(4), GroupID: "g", GroupSeq: 3, TTL: time.Hour,
				Properties: map[string]harness.Value{"b": harness.Byte(1), "f": harness.Float(0.5), "l": harness.Long(1 << 40), "replayed_message_id": harness.String("ID:1")},
			},
			{Body: harness.BytesBody, Bytes: []byte{0, 255}},
			{Body: harness.MapBody, Map: map[string]harness.Value{"s": harness.Short(2), "y": harness.Bytes([]byte{1})}},
			{Body: harness.StreamBody, Stream: []harness.Value{harness.Int(1), harness.String("a")}},
			{Body: harness.ObjectBody, Text: "serialized"},
		}
		java.Send(from, messages...)
		want := java.Receive(from, len(messages))
		ids, before := java.Send(from, messages...), time.Now().UnixMilli()
		b.WaitDepth(t, from, len(messages))
		requireExit(t, onCall(t, b.Over(harness.AMQP), "move", from, "--to", to), 0, "Moved 5 messages")
		for i, got := range java.Receive(to, len(messages)) {
			assert.Equal(t, ids[i], got.MessageID)
			assert.LessOrEqual(t, got.Timestamp, before)
			assert.Equal(t, want[i].Expiration-want[i].Timestamp > 0, got.Expiration-got.Timestamp > 0)
			w := want[i]
			w.MessageID, w.Timestamp, w.DeliveryTime, w.Expiration = got.MessageID, got.Timestamp, got.DeliveryTime, got.Expiration
			w.Destination, w.ProviderProperties = strings.Replace(w.Destination, from, to, 1), got.ProviderProperties
			assert.Equal(t, w, got)
		}
		b.WaitDepth(t, from, 0)
	}, harness.AllKinds()...)
}

func TestAMoveIsExactlyOnceThroughLostConnections(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg := b.Over(harness.AMQP)
		from, to, proxy := tidyQueue(t, b), tidyQueue(t, b), tg.Proxy(t)
		b.Java(t).SendSeries(from, harness.Series{Count: 400, Size: 1000})
		sent, cuts := map[int]int{}, 0
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			if c.Direction == harness.ToBroker {
				if sent[c.Conn] += len(c.Data); sent[c.Conn] > 200_000 && cuts < 2 {
					cuts++
					return harness.CutAfter(0)
				}
			}
			return harness.Pass
		})
		p := jmsCommand(t, "move", "--url", proxy.URL(), "-q", from, "--to", to, "--limit", "300")
		if p.Wait() == exitUnconfirmed { // The cut fell on a commit, so the count cannot be known.
			assert.Contains(t, p.Logs(), "was never answered")
		} else {
			requireExit(t, p, 0, "Moved 300 messages")
			b.WaitDepth(t, to, 300)
		}
		assert.Contains(t, p.Logs(), "Lost the connection")
		b.WaitConsumers(t, from, 0)
		moved := b.Java(t).Using(harness.QpidJMS).Audit(to)
		assert.LessOrEqual(t, len(moved), 300)
		assert.ElementsMatch(t, harness.Numbers(400), append(moved, b.Java(t).Audit(from)...))
	})
}

func TestAStopDoesNotHideACommitInDoubt(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Artemis)
	queue, proxy := tidyQueue(t, b), b.Over(harness.AMQP).Proxy(t)
	b.Java(t).SendNumbered(queue, 1)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToBroker && proxy.Marks().Commit.In(c.Data) {
			return harness.SwallowReplies
		}
		return harness.Pass
	})
	p := jmsCommand(t, "purge", "--url", proxy.URL(), "-q", queue, "--yes")
	b.WaitDepth(t, queue, 0)
	p.Signal(os.Interrupt)
	requireExit(t, p, exitFailed, "Purged 0 messages", "stopped before its end", "the commit of 1 message was never answered")
}

func TestAMoveThatCannotBeDoneLosesNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		tg = tg.Tuned()
		queue, absent := tidyQueue(t, tg.Broker), harness.Name(t)
		tg.Java(t).SendNumbered(queue, 20)
		requireExit(t, onCall(t, tg, "move", queue, "--to", "queue://"+queue), exitFailed, "would get its own messages back")
		requireExit(t, onCall(t, tg, "move", queue, "--to-origin"), exitFailed, "names no origin", "Moved 0 messages")
		requireExit(t, onCall(t, tg, "move", queue, "--to", "denied."+queue), exitFailed, "denied.", "Moved 0 messages")
		assert.ElementsMatch(t, harness.Numbers(20), tg.Java(t).Audit(queue))

		onCall(t, tg, "move", absent, "--to", queue).Wait()
		assert.False(t, tg.Queue(t, absent).Exists)
	})
}

func TestDeadLettersGoBackToTheirOrigins(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, java := b.Over(harness.AMQP), b.Java(t).Using(harness.QpidJMS)
		dead, rest, origins, ids := tidyQueue(t, b), tidyQueue(t, b), []string{tidyQueue(t, b), tidyQueue(t, b)}, map[string]string{}
		for _, origin := range origins {
			ids[origin] = java.Send(origin, harness.Message{Text: origin, Properties: map[string]harness.Value{"n": harness.Int(1)}})[0]
			r := newReader(t, at(tg.URL(), origin)+", redelivery: { max_attempts: 1, dead_letter: "+dead+" }")
			r.Next().Nack(assert.AnError)
			b.WaitDepth(t, origin, 0)
			r.Close()
		}
		from := func(origin string) harness.Message {
			return harness.Message{Text: origin, Properties: map[string]harness.Value{"dead_letter_origin": harness.String(origin)}}
		}
		strays := []harness.Message{harness.Text("plain"), from("topic://prices"), from("queue://" + dead)}
		if b.Kind == harness.Artemis {
			strays = append(strays, from("queue://activemq.management"))
		}
		java.Send(dead, strays...)
		b.WaitDepth(t, dead, 2+len(strays))

		requireExit(t, onCall(t, tg, "move", dead, "--to-origin", "--to", rest), 0)
		for _, origin := range origins {
			m := java.ReceiveOne(origin)
			assert.Equal(t, origin, m.Text)
			assert.Equal(t, map[string]harness.Value{"n": harness.Int(1), "replayed_message_id": harness.String(ids[origin])}, m.Properties)
		}
		assert.Equal(t, harness.Texts(strays), harness.Texts(java.Receive(rest, len(strays))))
		b.WaitDepth(t, dead, 0)
	}, harness.AllKinds()...)
}

func TestTheBrokersOwnDeadLettersGoBackToTheirOrigin(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		for _, client := range b.Kind.Clients() {
			tg, java, origin := b.Over(harness.AMQP), b.Java(t).Using(client), tidyQueue(t, b)
			java.Send(origin, harness.Message{Text: "poison", Properties: map[string]harness.Value{"test": harness.String(origin)}})
			rejectOne(t, tg, origin)
			harness.Eventually(t, "the broker to give up", func() bool { return b.GivenUp(t, origin) == 1 })
			args := []string{"--to-origin", "--selector", fmt.Sprintf("test = '%s'", origin)}
			if client == harness.OpenWire { // Classic tells the origin of such a message only over STOMP.
				requireExit(t, onCall(t, tg, "move", b.Kind.DLQ(), args...), exitFailed, "would get them as raw bytes")
				requireExit(t, onCall(t, tg.Tuned(), "move", b.Kind.DLQ(), args...), exitFailed, "names no origin")
				tg = b.Over(harness.STOMP)
			}
			requireExit(t, onCall(t, tg, "move", b.Kind.DLQ(), args...), 0, "Moved 1 message")
			assert.Equal(t, "poison", java.ReceiveOne(origin).Text)
			assert.Zero(t, b.GivenUp(t, origin))
		}
	})
}

func TestRabbitMQsOwnDeadLettersGoBackToTheirOrigin(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.RabbitMQ)
	tg, origin, dead := b.Over(harness.AMQP), harness.Name(t), tidyQueue(t, b)
	conn, err := stomp.Dial("tcp", b.Over(harness.STOMP).Addr(), stomp.ConnOpt.Host("/"), stomp.ConnOpt.Login("guest", "guest"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, conn.Disconnect()) }()
	// The send declares the queue, with these arguments.
	require.NoError(t, conn.Send("/queue/"+origin, "text/plain", []byte("poison"), stomp.SendOpt.Receipt,
		stomp.SendOpt.Header("x-dead-letter-exchange", ""), stomp.SendOpt.Header("x-dead-letter-routing-key", dead)))
	rejectOne(t, tg, "/queues/"+origin)
	b.WaitDepth(t, dead, 1)
	requireExit(t, onCall(t, tg, "move", dead, "--to-origin"), 0, "Moved 1 message")
	b.WaitDepth(t, origin, 1)
	b.WaitDepth(t, dead, 0)
}

func TestADeadLetterOfASubscriptionGoesBackToThatOneAlone(t *testing.T) {
	t.Parallel()
	tg, topic := harness.Shared(t, harness.Artemis).Over(harness.AMQP), harness.Name(t)
	for _, name := range []string{"a", "b"} {
		r := newReader(t, at(tg.URL(), "topic://"+topic)+", subscription: { name: "+topic+name+" }")
		r.WaitLog(t, "Receiving from")
		r.Close()
	}
	tg.Java(t).Send("topic://"+topic, harness.Message{Properties: map[string]harness.Value{"test": harness.String(topic)}})
	failing := tg.Subscriptions(t, topic)[0].Name
	rejectOne(t, tg, topic+"::"+failing)
	harness.Eventually(t, "the broker to give up", func() bool { return tg.GivenUp(t, failing) == 1 })
	requireExit(t, onCall(t, tg, "move", tg.Kind.DLQ(), "--to-origin", "--selector", fmt.Sprintf("test = '%s'", topic)), 0, "Moved 1 message")
	tg.WaitDepth(t, failing, 1)
	subscriptions := tg.Subscriptions(t, topic)
	require.Len(t, subscriptions, 2)
	assert.Equal(t, []int{1, 1}, []int{subscriptions[0].Depth, subscriptions[1].Depth})
}

// rejectOne has the broker dead-letter the first message at an address.
func rejectOne(t *testing.T, tg harness.Target, address string) {
	ctx := patient(t)
	session, hangUp := anonymousSession(t, tg)
	defer hangUp()
	receiver, err := session.NewReceiver(ctx, address, &amqp.ReceiverOptions{SourceCapabilities: []string{"queue"}})
	require.NoError(t, err)
	m, err := receiver.Receive(ctx, nil)
	require.NoError(t, err)
	require.NoError(t, receiver.RejectMessage(ctx, m, nil))
	require.NoError(t, receiver.Close(ctx))
}

func TestAMoveEndsEvenIfItsMessagesComeBack(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, dead, origin := b.Over(harness.AMQP), tidyQueue(t, b), tidyQueue(t, b)
		b.Java(t).SendNumbered(origin, 10)
		failing := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { permanent_errors: [ . ], dead_letter: %s } } }\noutput: { reject: no }",
			at(tg.URL(), origin), dead))
		b.WaitDepth(t, dead, 10)
		if p := onCall(t, tg, "move", dead, "--to-origin"); b.Kind == harness.Artemis {
			requireExit(t, p, 0, "Moved 10 messages")
		} else if p.Wait() != 0 { // A slow machine may finish the move before any has come back.
			requireExit(t, p, exitFailed, "going round in a circle")
		}
		b.WaitDepth(t, origin, 0)
		b.WaitDepth(t, dead, 10)
		assert.LessOrEqual(t, strings.Count(failing.Logs(), "to dead_letter after"), 20)
	})
}

func TestAPurgeTakesOnlyWhatTheConfigsSelectorMatches(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, queue := b.Over(harness.AMQP), tidyQueue(t, b)
		b.Java(t).SendNumbered(queue, 10)
		config := harness.WriteFile(t, "config.yaml", fmt.Sprintf("input: { jms_input: { %s, selector: n > 3, client_id: %s } }", at(tg.URL(), queue), queue))
		requireExit(t, jmsCommand(t, "purge", "--config", config), exitFailed, "give --yes")
		requireExit(t, jmsCommand(t, "purge", "--config", config, "--yes", "--limit", "0"), exitFailed, "at least 1")
		requireExit(t, jmsCommand(t, "purge", "--config", config, "--yes", "--selector", ""), exitFailed, "--selector is empty")
		assert.Equal(t, map[string]any{"queue": queue, "purged": 6.0, "done": true}, answerOf(t, jmsCommand(t, "purge", "--config", config, "--yes", "--json")))
		requireUntouched(t, tg, queue, between(0, 4))
	}, harness.Artemis, harness.Classic, harness.Qpid)
}
