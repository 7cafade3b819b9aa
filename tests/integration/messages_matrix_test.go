package integration

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sendBodies has Java send every body, and returns those that reach us. The rest must stay on the broker.
func sendBodies(t *testing.T, c cell) map[string]*service.Message {
	queue, cases := tidyQueue(t, c.Broker), bodyCases()
	var messages []harness.Message
	for name, body := range cases {
		messages = append(messages, tagged(name, body.java))
	}
	c.java(t).Send(queue, messages...)
	got, _ := readAllThatComes(t, c.Target, queue)
	for name := range cases {
		_, arrives := c.received(name)
		require.Equal(t, arrives, got[name] != nil, "whether %s arrives", name)
	}
	c.WaitDepth(t, queue, len(cases)-len(got))
	return got
}

func TestMatrixBodiesFromJava(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		for name, msg := range sendBodies(t, c) {
			want, _ := c.received(name)
			assert.NoError(t, msg.GetError(), name)
			assert.True(t, want.payload == payloadText(t, msg), "%s: %.200q", name, payloadText(t, msg))
			assert.Equal(t, string(want.java.Body), allMetadata(msg)["jms_body_type"], name)
		}
	})
}

func TestMatrixBodiesToJava(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		queue, cases := tidyQueue(t, c.Broker), bodyCases()
		delete(cases, "null text") // only a relay or an envelope can say it
		structured := map[string]any{
			"map": map[string]any{
				"b": int8(-1), "s": int16(2), "i": int32(3), "l": int64(math.MaxInt64), "f": float32(0.1), "d": 0.1,
				"t": true, "c": "é", "u": "日本", "y": []byte{1}, "n": nil,
			},
			"stream": []any{int32(4), int64(5), int8(-1), int16(2), float32(0.1), 0.1, true, "é", worldText},
		}
		// A pipeline has no char.
		cases["map"].java.Map["c"], cases["stream"].java.Stream[7] = harness.String("é"), harness.String("é")

		w := newWriter(t, at(c.URL(), queue))
		for name, body := range cases {
			msg := withMetadata(body.payload, map[string]any{caseProperty: name, "jms_body_type": string(body.java.Body)})
			if v, ok := structured[name]; ok {
				msg.SetStructured(v)
			}
			if refusal := c.refusal(name); refusal != "" {
				require.ErrorContains(t, w.Write(msg), refusal)
				delete(cases, name)
			} else {
				require.NoError(t, w.Write(msg), name)
			}
		}
		c.WaitDepth(t, queue, len(cases))
		got := byCase(c.java(t).Receive(queue, len(cases)))
		for name, body := range cases {
			assert.Equal(t, c.sent(body.java), bodyOf(got[name]), name)
		}
	})
}

func TestMatrixBodiesRelayed(t *testing.T) {
	eachCell(t, func(t *testing.T, from cell) {
		received := sendBodies(t, from)
		from.EachClient(t, func(t *testing.T, j harness.Java) {
			to, queue, want := cell{from.Target, j.Client}, tidyQueue(t, from.Broker), map[string]harness.Message{}
			w := newWriter(t, at(to.URL(), queue))
			for name, msg := range received {
				if refusal := to.refusal(name); refusal != "" {
					require.ErrorContains(t, w.Write(msg), refusal)
					continue
				}
				require.NoError(t, w.Write(msg), name)
				body, _ := from.received(name)
				want[name] = to.sent(body.java)
			}
			to.WaitDepth(t, queue, len(want))
			got := byCase(j.Receive(queue, len(want)))
			for name := range want {
				assert.Equal(t, want[name], bodyOf(got[name]), name)
			}
		})
	})
}

func fullMessage() harness.Message {
	return harness.Message{
		Text: "x", Properties: javaProperties(), CorrelationID: "corr é", ReplyTo: "topic://answers", Type: "order.created",
		Priority: new(7), NonPersistent: true, GroupID: "group", GroupSeq: 3, TTL: time.Hour,
	}
}

// sendFull has Java send a message with every header and property type, and one with none.
func sendFull(t *testing.T, c cell) (queue string, ids []string, full, plain *service.Message) {
	queue = tidyQueue(t, c.Broker)
	ids = c.java(t).Send(queue, fullMessage(), harness.Text("x"))
	if c.unackable() {
		got, logs := readAllThatComes(t, c.Target, queue)
		require.Empty(t, got)
		require.Contains(t, logs, ids[1]+`\" stays on the broker, set aside, while the rest flows: its id was not made by`)
		return queue, ids, nil, nil
	}
	r := newReader(t, at(c.URL(), queue))
	defer r.Close()
	got := r.Take(2)
	if allMetadata(got[0])["jms_type"] == nil {
		slices.Reverse(got) // Classic keeps no order between delivery modes
	}
	return queue, ids, got[0], got[1]
}

func TestMatrixHeadersFromJava(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		before := time.Now().UnixMilli()
		queue, ids, full, plain := sendFull(t, c)
		if full == nil {
			return
		}
		// common checks what differs from run to run, and gives what both messages have.
		common := func(got map[string]any, id string) map[string]any {
			assert.InDelta(t, before, got["jms_timestamp"], float64(time.Now().UnixMilli()-before))
			assert.Len(t, got["jms_key"], 26)
			assert.Positive(t, got["jms_epoch"])
			want := map[string]any{
				"jms_timestamp": got["jms_timestamp"], "jms_key": got["jms_key"], "jms_epoch": got["jms_epoch"],
				"jms_message_id": id, "jms_destination": "queue://" + queue, "jms_body_type": "text",
				"jms_priority": int64(4), "jms_delivery_mode": "persistent", "jms_redelivered": false, "jms_delivery_count": int64(1),
			}
			if c.Protocol == harness.STOMP && c.client == harness.Core {
				delete(want, "jms_message_id")
			}
			return want
		}
		assert.Equal(t, common(allMetadata(plain), ids[1]), allMetadata(plain))

		got := allMetadata(full)
		want := common(got, ids[0])
		assert.InDelta(t, before+time.Hour.Milliseconds(), got["jms_expiration"], float64(time.Now().UnixMilli()-before))
		maps.Copy(want, map[string]any{
			"jms_correlation_id": "corr é", "jms_reply_to": "topic://answers", "jms_type": "order.created",
			"jms_priority": int64(7), "jms_delivery_mode": "non_persistent", "jms_expiration": got["jms_expiration"],
		})
		if !c.Is(harness.Classic, harness.STOMP) {
			want["jms_group_id"], want["jms_group_seq"] = "group", int64(3)
		}
		maps.Copy(want, typedMetadata())
		if c.Protocol == harness.STOMP {
			for name, v := range c.receivedProperties() {
				want[name] = v.Text
			}
		}
		assert.Equal(t, want, got)
	})
}

// assertHeaders has the cell's client read a message of ours, which must have want's headers and properties.
func assertHeaders(t *testing.T, c cell, queue string, want harness.Message, notBefore int64) {
	t.Helper()
	got := c.java(t).ReceiveOne(queue)
	assert.InDelta(t, notBefore, got.Timestamp, float64(time.Now().UnixMilli()-notBefore))
	if c.Protocol == harness.STOMP && c.client == harness.Core {
		assert.Empty(t, got.MessageID)
	} else {
		assert.Regexp(t, "^ID:.", got.MessageID)
	}
	if c.Protocol == harness.STOMP && want.Properties != nil {
		if want.Properties["n"] == harness.Null() {
			delete(want.Properties, "n")
		}
		want.Properties = asStrings(want.Properties)
	}
	if c.client == harness.OpenWire && c.Protocol != harness.OwnOpenWire && want.Properties != nil {
		want.Properties["u"] = harness.String(brokenEmoji)
	}
	if c.Is(harness.Artemis, harness.STOMP) {
		for _, frameHeader := range []string{"destination", "destination-type", "transaction", "receipt"} {
			delete(got.Properties, frameHeader)
		}
		if len(got.Properties) == 0 {
			got.Properties = nil
		}
	}
	want.Body, want.Destination, want.DeliveryCount, want.TTL = harness.TextBody, "queue://"+queue, 1, 0
	got.MessageID, got.Timestamp, got.DeliveryTime, got.ProviderProperties = "", 0, 0, nil
	assert.Equal(t, want, got)
}

func TestMatrixHeadersToJava(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		queue, before := tidyQueue(t, c.Broker), time.Now().UnixMilli()
		want := fullMessage()
		want.Expiration = before + time.Hour.Milliseconds()
		metadata := typedMetadata()
		maps.Copy(metadata, map[string]any{
			"b": int8(math.MinInt8), "s": int16(math.MaxInt16), "f": float32(0.1),
			"jms_correlation_id": "corr é", "jms_reply_to": "topic://answers", "jms_type": "order.created", "jms_priority": 7,
			"jms_delivery_mode": "non_persistent", "jms_group_id": "group", "jms_group_seq": 3, "jms_expiration": want.Expiration,
		})
		w := newWriter(t, at(c.URL(), queue))
		require.NoError(t, w.Write(withMetadata("x", metadata)))
		assertHeaders(t, c, queue, want, before)

		require.NoError(t, w.Write(withMetadata("x", nil)))
		assertHeaders(t, c, queue, harness.Message{Text: "x", Priority: new(4)}, before)
	})
}

func TestMatrixHeadersRelayed(t *testing.T) {
	eachCell(t, func(t *testing.T, from cell) {
		_, _, full, _ := sendFull(t, from)
		if full == nil {
			return
		}
		from.EachClient(t, func(t *testing.T, j harness.Java) {
			queue, before, want := tidyQueue(t, from.Broker), time.Now().UnixMilli(), fullMessage()
			want.Properties = from.receivedProperties()
			want.Expiration, _ = allMetadata(full)["jms_expiration"].(int64)
			if from.Is(harness.Classic, harness.STOMP) {
				want.GroupID, want.GroupSeq = "", 0
			}
			require.NoError(t, newWriter(t, at(from.URL(), queue)).Write(full))
			assertHeaders(t, cell{from.Target, j.Client}, queue, want, before)
		})
	})
}
