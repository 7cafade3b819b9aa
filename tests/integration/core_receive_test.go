package integration

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// roomySource takes any message that these tests send.
func roomySource(queue string) transport.Source {
	source := queueSource(queue)
	source.MaxMessageBytes = 4 << 20
	return source
}

// The credit for the large messages fetches far more of the small ones than are allowed.
func TestCoreTheWindowHoldsWhenMessagesShrink(t *testing.T) {
	tg := overCore(t)
	const large, small, allowed = 2, 200, 20
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	tg.Java(t).SendSeries(queue, harness.Series{Count: large, Size: 10_000})
	tg.Java(t).SendSeries(queue, harness.Series{From: large, Count: small})
	c.subscribe(roomySource(queue), allowed)
	tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering > allowed })
	require.NoError(t, c.probe())
	require.Equal(t, allowed, c.untaken())

	c.allowMore(5)
	for i, d := range c.take(allowed + 5) {
		require.Equal(t, i, numberOf(t, d))
	}
	require.NoError(t, c.probe())
	assert.Zero(t, c.untaken())
	c.Close(patient(t), nil)
	for _, m := range tg.Java(t).Receive(queue, large+small) {
		require.Equal(t, 1, m.DeliveryCount, "what we kept back goes back uncounted")
	}
}

// An account that was off by a byte for each packet would by the end stall, or let one message too many in.
func TestCoreCreditStaysExactThroughLargeMessages(t *testing.T) {
	tg := overCore(t)
	const n = 1500
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	tg.Java(t).SendSeries(queue, harness.Series{Count: 3, Size: 1 << 20})
	tg.Java(t).SendSeries(queue, harness.Series{From: 3, Count: n, Size: 10})
	c.subscribe(roomySource(queue), 0)
	for _, rise := range []int{1, 2, 1, n - 3, 1} {
		c.allowMore(rise)
		c.take(rise)
		require.NoError(t, c.probe())
		require.Equal(t, c.taken, tg.Queue(t, queue).Delivering)
	}
}

func TestCoreTheWindowBoundsBytes(t *testing.T) {
	tg := overCore(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	tg.Java(t).SendSeries(queue, harness.Series{Count: 30, Size: 10_000})
	source := roomySource(queue)
	source.Window.Bytes = 45_000
	c.subscribe(source, 1000)
	c.take(5)
	require.NoError(t, c.probe())
	assert.Zero(t, c.untaken())
	assert.Equal(t, 5, tg.Queue(t, queue).Delivering)
}

func TestCoreReadsWhatItsJavaClientHasCompressed(t *testing.T) {
	tg := overCore(t)
	// The first deflates to a plain message, and the second stays a large one.
	var noise strings.Builder
	for range 8000 {
		noise.WriteString(rand.Text())
	}
	for _, text := range []string{strings.Repeat(worldText, 20_000), noise.String()} {
		queue, c := tg.NewQueue(t), dialBare(t, tg)
		tg.Java(t).Using(harness.Core).Compressing().Send(queue, harness.Text(text), harness.Message{Body: harness.BytesBody, Bytes: []byte(text)})
		c.subscribe(roomySource(queue), 2)
		for _, d := range c.take(2) {
			require.NoError(t, d.Unreadable)
			assert.True(t, text == string(d.Message.Body.Data))
			assert.GreaterOrEqual(t, d.Size, int64(len(text)), "the window counts what is held")
		}
	}
}

// Core's own large message comes in chunks, and a converted one in a single packet with its header at the end.
func TestCoreSetsAnOversizedMessageAsideByName(t *testing.T) {
	tg := overCore(t)
	tg.EachClient(t, func(t *testing.T, j harness.Java) {
		queue, c, huge := tg.NewQueue(t), dialBare(t, tg), harness.Text("9"+strings.Repeat(" ", 400_000))
		ids := j.Send(queue, huge)
		ids = append(ids, tg.Java(t).Using(harness.Core).Compressing().Send(queue, huge, harness.Text("0"))...)
		c.subscribe(queueSource(queue), 1)
		got := c.take(3)
		for i, d := range got[:2] {
			assert.ErrorContains(t, d.Unreadable, "max_message_bytes")
			assert.Equal(t, ids[i], d.Message.ID.MessageID())
		}
		c.ack(got[2])
		assert.Equal(t, []int{9, 9}, c.leftOn(tg, queue))
	})
}

func TestCoreCountsADeliveryOnlyAgainstWhatThePipelineHasSeen(t *testing.T) {
	tg := overCore(t)
	queue, c := filledQueue(t, tg, 3), dialBare(t, tg)
	c.subscribe(queueSource(queue), 3)
	got := c.take(3)
	c.Close(patient(t), []transport.Held{{Tag: got[0].Tag}, {Tag: got[1].Tag, Seen: true}, {Tag: got[2].Tag}})
	counts := map[string]int{}
	for _, m := range tg.Java(t).Receive(queue, 3) {
		counts[m.Text] = m.DeliveryCount
	}
	assert.Equal(t, map[string]int{"0": 1, "1": 2, "2": 1}, counts)
}

func TestCoreAndAMQPGiveAMessageOneIdentity(t *testing.T) {
	tg := overCore(t)
	if harness.Oldest {
		t.Skip("that broker has only Core")
	}
	queue, cases := tidyQueue(t, tg.Broker), bodyCases()
	messages := []harness.Message{fullMessage()}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		messages = append(messages, tagged(name, cases[name].java))
	}
	for _, client := range tg.Kind.Clients() {
		tg.Java(t).Using(client).Send(queue, messages...)
	}
	sent := 2 * len(messages)
	for _, protocol := range []harness.Protocol{harness.AMQP, harness.OwnCore} {
		for _, id := range []message.Value{"ID:ours:1", "bare", uint64(7), message.UUID{1, 2}, []byte{3}, "ID:6b2e1a41-b3a7-1d5e-91c0-5f27e400002a"} {
			m := textTo(queue, string(protocol))
			m.ID, m.CorrelationID = message.ID{Value: id}, message.ID{Value: id}
			m.Annotations = message.Map{{Key: message.Symbol("x-mine"), Value: "kept"}}
			dialBare(t, tg.Over(protocol)).mustCommit(transport.Work{Sends: []*message.Message{m}})
			sent++
		}
	}

	read := browseOverBoth(t, tg, queue, sent)
	claimed := sink.NewNamespace(sink.Origin{Name: queue}, sink.Scope{})
	for i, overAMQP := range read[0] {
		a, b := overAMQP.Message, read[1][i].Message
		name, _ := a.Properties.Get(caseProperty)
		require.NoError(t, read[1][i].Unreadable, name)
		assert.Equal(t, a.ID.MessageID(), b.ID.MessageID(), name)
		assert.Equal(t, a.Body.Type, b.Body.Type, name)
		first, _ := sink.OfMessage(a, sink.Route{})
		second, _ := sink.OfMessage(b, sink.Route{})
		assert.Equal(t, claimed.IDs(first), claimed.IDs(second), "%v, %s", name, a.ID.MessageID())
	}
}

func TestCoreMendsOrSetsAsideWhatTheBrokerConverts(t *testing.T) {
	tg := overCore(t)
	if harness.Oldest {
		t.Skip("that broker has only Core")
	}
	data := func(body, contentType string, stated any) *goamqp.Message {
		m := &goamqp.Message{Data: [][]byte{[]byte(body)}, Properties: &goamqp.MessageProperties{ContentType: &contentType}}
		if stated != nil {
			m.Annotations = goamqp.Annotations{"x-opt-jms-msg-type": stated}
		}
		return m
	}
	mended := []*goamqp.Message{
		data("d\xe9j\xe0", "text/plain; charset=ISO-8859-1", nil), data("déjà", "application/json", nil), data("\xff", "text/plain", nil),
		data("déjà", "text/plain", int8(message.BytesBody)), data("déjà", "application/pdf", int8(message.TextBody)),
		{Value: map[string]any{"n": int32(7)}}, {Value: map[string]any{"n": int32(-7)}, Annotations: goamqp.Annotations{"x-opt-jms-msg-type": int8(message.ObjectBody)}},
	}
	garbled := []*goamqp.Message{{Value: int32(7)}, {Value: map[string]any{"n": uint8(200)}}}
	queue := tidyQueue(t, tg.Broker)
	peerSend(t, tg.Broker, queue, slices.Concat(mended, garbled)...)

	read := browseOverBoth(t, tg, queue, len(mended)+len(garbled))
	for i, d := range read[1] {
		if i >= len(mended) {
			assert.ErrorContains(t, d.Unreadable, "read it with an amqp:// URL")
			continue
		}
		require.NoError(t, d.Unreadable)
		assert.Equal(t, read[0][i].Message.Body, d.Message.Body, i)
		assert.Equal(t, read[0][i].Message.ContentType, d.Message.ContentType, i)
	}
}

func TestCoreSetsAsideABareValueThatHasNoOtherSection(t *testing.T) {
	tg := overCore(t)
	if harness.Oldest {
		t.Skip("that broker has only Core")
	}
	queue := tidyQueue(t, tg.Broker)
	sendBare(t, tg.Over(harness.AMQP), queue, &goamqp.Message{Value: int64(42)})
	assert.ErrorContains(t, browseOverBoth(t, tg, queue, 1)[1][0].Unreadable, "read it with an amqp:// URL")
}

func TestCoreABrowseThatEndsAtAMessageWhichTheBrokerCannotConvertFails(t *testing.T) {
	tg := overCore(t)
	if harness.Oldest {
		t.Skip("that broker has only Core")
	}
	queue := tidyQueue(t, tg.Broker)
	plain := &goamqp.Message{Value: "plain", ApplicationProperties: map[string]any{"n": int32(1)}}
	other := &goamqp.Message{Value: "other", ApplicationProperties: map[string]any{"n": int32(2)}}
	foreign := &goamqp.Message{Value: "foreign", ApplicationProperties: map[string]any{"n": int32(1), "id": goamqp.UUID{1}}}
	peerSend(t, tg.Broker, queue, plain, other, foreign, foreign, foreign, foreign, foreign, foreign, plain)
	browse := func(selector string) *harness.Process {
		return harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: browse, selector: %q } }\noutput: { drop: {} }", at(tg.URL(), queue), selector))
	}
	requireExit(t, browse(""), exitFailed, "did not show", "amqp://")
	requireExit(t, browse("n = 1"), exitFailed, "did not show", "amqp://")
	requireExit(t, browse("n = 2"), 0)
}

// browseOverBoth gives a queue's messages as AMQP shows them, and then as Core does.
func browseOverBoth(t *testing.T, tg harness.Target, queue string, n int) (read [2][]transport.Delivery) {
	for i, protocol := range []harness.Protocol{harness.AMQP, harness.OwnCore} {
		c, source := dialBare(t, tg.Over(protocol)), roomySource(queue)
		source.Browse = true
		c.subscribe(source, n)
		read[i] = c.take(n)
	}
	return read
}

func TestCoreTakesOverTheSubscriptionsOfItsJavaClient(t *testing.T) {
	tg := overCore(t)
	for name, s := range map[string]harness.Subscription{
		"durable":            {Durable: true, ClientID: "app.1", Selector: "JMSPriority > 3", NoLocal: true},
		"shared and durable": {Durable: true, Shared: true},
		"shared by one id":   {Durable: true, Shared: true, ClientID: `app\2`},
		"shared":             {Shared: true},
	} {
		t.Run(name, func(t *testing.T) {
			topic, java := harness.Name(t), tg.Java(t).Using(harness.Core)
			if s.Name = "billing." + topic; s.ClientID != "" {
				s.ClientID += topic
			}
			if theirs := java.Subscribe("topic://"+topic, s); s.Durable {
				theirs.Close()
			}
			conn, err := core.Dial(patient(t), transport.Options{Address: tg.Addr(), ClientID: s.ClientID})
			require.NoError(t, err)
			defer transport.CloseWithTimeout(context.Background(), conn, nil)
			c, source := &bareConn{Conn: conn, t: t}, queueSource(topic)
			source.Destination.Kind, source.Selector = message.Topic, strings.Replace(s.Selector, "JMS", "AMQ", 1)
			source.Subscription = transport.Subscription{
				Name: s.Name, ClientID: s.ClientID, Durable: s.Durable, Shared: s.Shared, Global: s.ClientID == "", NoLocal: s.NoLocal,
			}
			c.subscribe(source, 10)
			require.Len(t, tg.Subscriptions(t, topic), 1)

			ours := textTo("", "7")
			if ours.To = source.Destination; s.NoLocal {
				c.mustCommit(transport.Work{Sends: []*message.Message{ours}})
			}
			java.SendNumbered("topic://"+topic, 2) // Java's own consumer, where it is open, gets the other.
			assert.Less(t, numberOf(t, c.take(1)[0]), 2)
		})
	}
}

func TestCorePingsKeepAnIdleConnectionAndEndASilentOne(t *testing.T) {
	tg := overCore(t)
	proxy, pings := tg.Proxy(t), make(chan struct{}, 100)
	conn, err := core.Dial(patient(t), transport.Options{Address: proxy.Addr(), IdleTimeout: 3 * time.Second})
	require.NoError(t, err)
	defer transport.CloseWithTimeout(context.Background(), conn, nil)
	proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
		if chunk.Direction != harness.ToBroker {
			pings <- struct{}{}
		}
		return harness.Pass
	})
	harness.Eventually(t, "the pings of two timeouts", func() bool { return len(pings) >= 12 })
	require.NoError(t, conn.Ping(patient(t)))

	proxy.BlackHole(harness.ToBroker)
	harness.Eventually(t, "the connection to end", func() bool { return conn.Err() != nil })
}

func TestCoreConfirmsADrainWithoutThePermissionToManage(t *testing.T) {
	overCore(t)
	tg := harness.Secured(t, harness.Artemis).Over(harness.OwnCore)
	queue, absent := tg.NewQueue(t), harness.Name(t)
	tg.Java(t).SendNumbered(queue, 3)
	requireExit(t, runInput(t, tg, queue, "mode: drain"), 0, ": 3 messages")

	tg.Java(t).Send(queue, harness.Message{Text: "later", Delay: time.Hour})
	requireExit(t, runInput(t, tg, queue, "mode: drain"), exitUnconfirmed, "scheduled for later")
	requireExit(t, runInput(t, tg, absent, "mode: drain"), exitFailed, "no such queue")
	assert.False(t, tg.Queue(t, absent).Exists)
}

func TestCoreShowsJavaTheIDThatASelectorFinds(t *testing.T) {
	tg := overCore(t)
	queue, java := tg.NewQueue(t), tg.Java(t).Using(harness.Core)
	require.NoError(t, newWriter(t, at(tg.URL(), queue)).Write(numbered(2)...))
	c, source := dialBare(t, tg), queueSource(queue)
	source.Browse = true
	c.subscribe(source, 2)
	id := c.take(2)[1].Message.ID.MessageID()
	found := java.Subscribe(queue, harness.Subscription{Selector: "JMSMessageID = '" + id + "'"}).Receive(1)[0]
	assert.Equal(t, []string{id, "1"}, []string{found.MessageID, found.Text})
}
