package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAMappingAddsToAnyWidthAndChoosesOne(t *testing.T) {
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		widths := []harness.Value{harness.Byte(5), harness.Short(5), harness.Int(5), harness.Long(5), harness.Float(5), harness.Double(5)}
		for _, n := range widths {
			tg.Java(t).Send(in, harness.Message{Properties: map[string]harness.Value{"n": n}})
		}
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s } }
pipeline:
  threads: 1
  processors:
    - mapping: |
        meta sum = @n + 1
        meta b = (@n + 1).int8()
        meta s = (@n + 1).int16()
        meta i = (@n + 1).int32()
        meta l = (@n + 1).int64()
        meta f = (@n + 1).float32()
        meta d = (@n + 1).float64()
output: { reject_errored: { jms_output: { %s } } }
`, at(tg.URL(), in), at(tg.URL(), out)))

		for i, got := range tg.Java(t).Receive(out, len(widths)) {
			sum := harness.Long(6)
			if i >= 4 {
				sum = harness.Double(6)
			}
			assert.Equal(t, map[string]harness.Value{
				"n": widths[i], "sum": sum, "b": harness.Byte(6), "s": harness.Short(6), "i": harness.Int(6),
				"l": harness.Long(6), "f": harness.Float(6), "d": harness.Double(6),
			}, got.Properties)
		}
	})
}

func TestMetadataCannotSteerASTOMPBroker(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		url, queue, decoy := b.Over(harness.STOMP).URL(), tidyQueue(t, b), tidyQueue(t, b)
		steering := map[string]any{
			"destination": decoy, "destination-type": "MULTICAST", "transaction": "other", "receipt": "r", "content-length": "1",
			"persistent": "false", "priority": "9", "expires": "1", "type": "forged", "reply-to": decoy, "correlation-id": "forged",
			"amq-msg-type": "bytes", "transformation": "jms-map-json", "AMQ_SCHEDULED_DELAY": "3600000", "JMSExpiration": "1",
			"_AMQ_SCHED_DELIVERY": "99999999999999", "a\ndestination": decoy, "note": "x\ndestination:" + decoy + "\n\nbody",
		}
		require.NoError(t, newWriter(t, at(url, queue)).Write(withMetadata("hello", steering), withMetadata("hello", steering)))

		java := b.Java(t).Subscribe(queue, harness.Subscription{})
		got := java.Receive(1)[0]
		java.Close()
		got.MessageID, got.Timestamp, got.DeliveryTime, got.Properties, got.ProviderProperties = "", 0, 0, nil, nil
		assert.Equal(t, harness.Message{
			Body: harness.TextBody, Text: "hello", Destination: "queue://" + queue, Priority: new(4), DeliveryCount: 1,
		}, got)
		assert.Zero(t, b.Queue(t, decoy).Depth)

		back := allMetadata(newReader(t, at(url, queue)).Take(1)[0])
		for key, value := range steering {
			assert.Equal(t, value, back[key], key)
		}
	})
}

func TestAPropertyCannotPoseAsAHeader(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		forged := map[string]harness.Value{
			"jms_reply_to": harness.String("queue://elsewhere"), "jms_priority": harness.String("9"),
			"jms_body_type": harness.String("bytes"), "_jms_priority": harness.String("8"),
		}
		tg.Java(t).Send(in, harness.Message{Text: "x", Properties: forged})
		msg := newReader(t, at(tg.URL(), in)).Take(1)[0]
		assert.NotContains(t, allMetadata(msg), "jms_reply_to")
		assert.Subset(t, allMetadata(msg), map[string]any{
			"jms_priority": int64(4), "jms_body_type": "text", "_jms_reply_to": "queue://elsewhere", "_jms_priority": "9", "__jms_priority": "8",
		})

		require.NoError(t, newWriter(t, at(tg.URL(), out)).Write(msg))
		got := tg.Java(t).ReceiveOne(out)
		assert.Subset(t, got.Properties, forged)
		assert.Equal(t, []any{harness.TextBody, 4, ""}, []any{got.Body, *got.Priority, got.ReplyTo})
	})
}

func TestHeaderFieldsOverrideMetadata(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		queue, before := tidyQueue(t, c.Broker), time.Now().UnixMilli()
		w := newWriter(t, at(c.URL(), queue)+`, delivery_mode: non_persistent, priority: "${! this.p }", time_to_live: 1h,
  correlation_id: c, reply_to: answers, type: t, group_id: "${! this.g }"`)
		require.NoError(t, w.Write(withMetadata(`{"p":0,"g":"eu"}`, map[string]any{"jms_priority": 9, "jms_type": "old", "jms_expiration": 1})))

		got := c.java(t).ReceiveOne(queue)
		assert.Equal(t, []any{true, 0, "c", "queue://answers", "t", "eu"},
			[]any{got.NonPersistent, *got.Priority, got.CorrelationID, got.ReplyTo, got.Type, got.GroupID})
		assert.InDelta(t, before+time.Hour.Milliseconds(), got.Expiration, float64(time.Now().UnixMilli()-before))
	})
}

func TestTheBrokerActsOnTimeToLiveAndDelay(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		w := newWriter(t, at(tg.URL(), queue)+`, time_to_live: "${! @ttl }", delivery_delay: "${! @delay }"`)
		sent := time.Now()
		require.NoError(t, w.Write(withMetadata("delayed", map[string]any{"delay": "1500ms"})))
		require.NoError(t, w.Write(withMetadata("expired", map[string]any{"ttl": "1ms", "jms_delivery_mode": "non_persistent"})))
		expiry := time.Now().Add(5 * time.Millisecond)
		harness.Eventually(t, "the time to live to pass", func() bool { return time.Now().After(expiry) })

		assert.Equal(t, "delayed", tg.Java(t).ReceiveOne(queue).Text)
		assert.Greater(t, time.Since(sent), 1490*time.Millisecond, "a lower bound, which load cannot break")
	})
}

func TestAGroupGoesToOneConsumer(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		consumers := []*harness.Consumer{tg.Java(t).Subscribe(queue, harness.Subscription{}), tg.Java(t).Subscribe(queue, harness.Subscription{})}
		tg.WaitConsumers(t, queue, 2)
		require.NoError(t, newWriter(t, at(tg.URL(), queue)+", group_id: all").Write(numbered(10)...))

		shares := make([]int, 2)
		harness.Eventually(t, "the group to arrive", func() bool {
			for i, consumer := range consumers {
				shares[i] += len(consumer.Poll(10, 20*time.Millisecond))
			}
			return shares[0]+shares[1] == 10
		})
		assert.ElementsMatch(t, []int{0, 10}, shares)
	})
}

func TestKeysSortInArrivalOrder(t *testing.T) {
	onOneTarget(t, onEveryTarget, func(t *testing.T, tg harness.Target) {
		const n = 500 // many in each millisecond
		queue := tidyQueue(t, tg.Broker)
		tg.Java(t).SendNumbered(queue, n)
		got := newReader(t, at(tg.URL(), queue)).Take(n)
		require.Equal(t, harness.Numbers(n), numbersOf(t, got))

		keys := make([]string, n)
		for i, msg := range got {
			keys[i], _ = msg.MetaGet("jms_key")
			_, err := ulid.ParseStrict(keys[i])
			require.NoError(t, err)
		}
		assert.True(t, slices.IsSorted(keys))
		assert.Len(t, slices.Compact(keys), n)
	})
}
