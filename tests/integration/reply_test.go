package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// replyConfig is a service that answers "re:" and the request. It joins wherever the target can,
// unless told not to.
func replyConfig(tg harness.Target, queue string, join bool, mapping, fields string) string {
	connection := fmt.Sprintf("urls: [ %q ]", tg.Sending().URL())
	if join && !tg.Is(harness.Artemis, harness.STOMP) {
		connection = "transactions: join"
	}
	return fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2 } } }
pipeline: { threads: 1, processors: [ { mapping: 'root = "re:" + content().string()' }, { mutation: %q } ] }
output: { reject_errored: { jms_output: { reply: true, %s, %s } } }
`, at(tg.URL(), queue), "let unused = 0\n"+mapping, connection, fields)
}

// cannotAck reports whether what that client sends is closed to the target.
func cannotAck(tg harness.Target, client harness.Client) bool {
	return tg.Is(harness.Classic, harness.STOMP) && client == harness.QpidJMS
}

func TestReplyReachesEveryJavaRequester(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue := harness.Name(t)
		svc, held := harness.Run(t, replyConfig(tg, queue, true, "", "")), 0
		tg.WaitConsumers(t, queue, 1)
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			if cannotAck(tg, java.Client) {
				tg.Java(t).Using(java.Client).Send(queue, harness.Text("a"))
				svc.WaitLog("cannot ack it over STOMP")
				held++
				return
			}
			for _, replyTo := range []string{harness.TempQueue, harness.TempTopic, harness.Name(t), "topic://" + harness.Name(t)} {
				t.Run(strings.Split(replyTo, "_")[0], func(t *testing.T) {
					ids, replies := tg.Java(t).Using(java.Client).Request(queue, replyTo,
						harness.Message{Text: "a", CorrelationID: "order-1", TTL: time.Hour, GroupID: "g"},
						harness.Text("b"))
					require.Equal(t, []string{"re:a", "re:b"}, harness.Texts(replies))
					assert.Equal(t, "order-1", replies[0].CorrelationID)
					if tg.Is(harness.Artemis, harness.STOMP) && java.Client == harness.Core {
						ids[1] = "" // the broker does not pass it on
					}
					assert.Equal(t, ids[1], replies[1].CorrelationID)
					assert.Empty(t, replies[0].ReplyTo)
					assert.Empty(t, replies[0].GroupID)
					assert.Zero(t, replies[0].Expiration)
				})
			}
		})
		tg.WaitDepth(t, queue, held)
	})
}

func TestReplyKeepsTheWireTypeOfACorrelationID(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := harness.Name(t)
	harness.Run(t, replyConfig(tg, queue, true, "meta = deleted()", ""))
	for _, id := range []string{"ID:AMQP_ULONG:42", "ID:AMQP_BINARY:00FF", "ID:AMQP_UUID:00112233-4455-6677-8899-aabbccddeeff", "42"} {
		_, replies := tg.Java(t).Using(harness.QpidJMS).Request(queue, harness.TempQueue, harness.Message{Text: "a", CorrelationID: id})
		assert.Equal(t, id, replies[0].CorrelationID)
	}
}

func TestReplyWithNoReplyTo(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		withFallback, without, fallback, replies := harness.Name(t), harness.Name(t), harness.Name(t), harness.Name(t)
		harness.Run(t, replyConfig(tg, withFallback, true, "", "destination: "+fallback))
		harness.Run(t, replyConfig(tg, without, true, "", ""))
		for _, queue := range []string{withFallback, without} {
			tg.Java(t).Send(queue, harness.Message{Text: "a", CorrelationID: "1"}, harness.Message{Text: "b", ReplyTo: replies})
			tg.WaitDepth(t, queue, 0)
		}
		assert.Equal(t, []string{"re:b", "re:b"}, harness.Texts(tg.Java(t).Receive(replies, 2)))
		reply := tg.Java(t).ReceiveOne(fallback)
		assert.Equal(t, []string{"re:a", "1"}, []string{reply.Text, reply.CorrelationID})
		tg.WaitDepth(t, fallback, 0)
		tg.WaitDepth(t, replies, 0)
	})
}

// The requester has had one reply, so the service holds a link to its temporary destination.
func TestReplyToAVanishedRequesterBlocksNothing(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		for _, join := range []bool{true, false} {
			t.Run(fmt.Sprint("join=", join), func(t *testing.T) {
				t.Parallel()
				queue, replies := harness.Name(t), harness.Name(t)
				svc := serve(t, replyConfig(tg, queue, join,
					`meta jms_reply_to = @to.or(@jms_reply_to)`+"\n"+`meta seen = @jms_reply_to`, ""))

				var gone []string
				for _, kind := range []string{harness.TempQueue, harness.TempTopic} {
					_, first := tg.Java(t).Request(queue, kind, harness.Text("first"))
					name := first[0].Properties["seen"].Text
					gone = append(gone, name)
					tg.WaitQueue(t, strings.TrimPrefix(name, kind), func(q harness.QueueStats) bool { return !q.Exists })
				}
				counted := 2
				if tg.Kind == harness.Artemis && tg.Protocol != harness.OwnCore {
					// It says that a destination has gone only where it may not create one.
					gone, counted = append(gone, "temp-queue://strict."+harness.Name(t)), 1
				}
				requests := []harness.Message{{Text: "before", ReplyTo: replies}}
				for _, name := range gone {
					requests = append(requests, harness.Message{Text: "late", Properties: map[string]harness.Value{"to": harness.String(name)}})
				}
				tg.Java(t).Send(queue, append(requests, harness.Message{Text: "after", ReplyTo: replies})...)

				assert.Equal(t, []string{"re:before", "re:after"}, harness.Texts(tg.Java(t).Receive(replies, 2)))
				tg.WaitDepth(t, queue, 0)
				tg.WaitDepth(t, replies, 0)
				svc.WaitLogCount("Dropped the reply", counted)
				assert.EqualValues(t, counted, svc.metric("jms_replies_dropped", ""))
				assert.NotContains(t, svc.Logs(), "level=error")
				for _, name := range gone {
					_, bare, _ := strings.Cut(name, "://")
					assert.False(t, tg.Queue(t, bare).Exists, "a queue has taken the place of %s", name)
				}
			})
		}
	})
}

func TestReplyThatFailsLeavesTheRequest(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, replies := harness.Name(t), harness.Name(t)
		// Only a temporary destination may be given up on.
		missing := "denied." + harness.Name(t)
		if tg.Kind == harness.Artemis {
			missing = "strict." + harness.Name(t)
		}
		tg.Java(t).Send(queue,
			harness.Message{Text: "bad", ReplyTo: replies},
			harness.Message{Text: "refused", Properties: map[string]harness.Value{"to": harness.String(missing)}})
		svc := harness.Run(t, replyConfig(tg, queue, true,
			`meta jms_reply_to = @to.or(@jms_reply_to)`+"\n"+`root = if content() == "re:bad" { throw("no") }`, ""))
		svc.WaitLogCount("for ever", 2)
		svc.Kill()
		tg.WaitConsumers(t, queue, 0)
		assert.ElementsMatch(t, []string{"bad", "refused"}, harness.Texts(tg.Java(t).Receive(queue, 2)))
		assert.Zero(t, tg.Queue(t, replies).Depth)
	})
}

func TestReplyFromMetadataOrEnvelopeAlone(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, replies := harness.Name(t), harness.Name(t)
		java, output := tg.Java(t).Using(harness.QpidJMS), fmt.Sprintf("urls: [ %q ], reply: true", tg.URL())
		if cannotAck(tg, java.Client) {
			java = tg.Java(t)
		}

		bare := service.NewMessage([]byte("stored"))
		bare.MetaSet("jms_reply_to", "queue://"+replies)
		bare.MetaSet("jms_message_id", "ID:request-1")
		require.NoError(t, newWriter(t, output+", time_to_live: 1h").Write(bare))
		reply := java.ReceiveOne(replies)
		assert.Equal(t, "ID:request-1", reply.CorrelationID)
		assert.NotZero(t, reply.Expiration)

		ids := java.Send(queue, harness.Message{Text: "echo", CorrelationID: "c", ReplyTo: replies, TTL: time.Hour})
		envelope, err := newReader(t, at(tg.URL(), queue)+", format: envelope").Take(1)[0].AsBytes()
		require.NoError(t, err)
		require.NoError(t, newWriter(t, output+", format: envelope").Write(service.NewMessage(envelope)))
		reply = java.ReceiveOne(replies)
		assert.Equal(t, []string{"echo", "c", ""}, []string{reply.Text, reply.CorrelationID, reply.ReplyTo})
		assert.NotEqual(t, ids[0], reply.MessageID)
		assert.Zero(t, reply.Expiration)
	})
}

func TestReplyOnOtherBrokers(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		queue, replies := tg.NewQueue(t), tg.NewQueue(t)
		svc := harness.Run(t, replyConfig(tg, queue, tg.Kind == harness.Qpid,
			`meta jms_reply_to = @to.or(@jms_reply_to)`+"\n"+`meta seen = @jms_reply_to`, ""))
		_, first := tg.Java(t).Request(queue, harness.TempQueue, harness.Message{Text: "a", CorrelationID: "1"})
		assert.Equal(t, []string{"re:a", "1"}, []string{first[0].Text, first[0].CorrelationID})

		gone := first[0].Properties["seen"]
		if tg.Kind == harness.Qpid {
			// This broker is set to create any other queue on first use.
			name := "strict." + harness.Name(t)
			gone = harness.String(harness.TempQueue + name)
			tg.CreateQueue(t, name)
			tg.Java(t).Send(queue, harness.Message{Text: "early", Properties: map[string]harness.Value{"to": gone}})
			tg.WaitDepth(t, name, 1)
			tg.DeleteQueue(t, name)
		}
		// The queue goes some time after its requester has.
		harness.Eventually(t, "a reply to be dropped", func() bool {
			tg.Java(t).Send(queue, harness.Message{Text: "late", Properties: map[string]harness.Value{"to": gone}},
				harness.Message{Text: "after", ReplyTo: replies})
			require.Equal(t, "re:after", tg.Java(t).ReceiveOne(replies).Text)
			return strings.Contains(svc.Logs(), "Dropped the reply")
		})
		tg.WaitDepth(t, queue, 0)
	}, harness.Qpid, harness.RabbitMQ)
}
