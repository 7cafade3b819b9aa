package integration

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The cells of the message matrix. The pages in docs/brokers state the same limits in words.

const (
	worldText = "déjà 日本語 😀"
	// brokenEmoji is what Classic and its client make of worldText in a property or a map entry.
	brokenEmoji = "déjà 日本語 \ufffd\ufffd"
	// caseProperty tells messages apart, since priorities reorder them.
	caseProperty = "specimen"
	lastCase     = "last"
)

// serializedString is the Java String "obj", as ObjectOutputStream writes it.
var serializedString = []byte("\xac\xed\x00\x05t\x00\x03obj")

// bodyCase is one body as Java has it and as a pipeline has it.
type bodyCase struct {
	java    harness.Message
	payload string
}

func javaStream(items ...harness.Value) harness.Message {
	return harness.Message{Body: harness.StreamBody, Stream: items}
}

func bodyCases() map[string]bodyCase {
	large := strings.Repeat(worldText, 10_000) // over a frame, and over Artemis's size of a large message
	return map[string]bodyCase{
		"text":        {harness.Text(worldText), worldText},
		"large text":  {harness.Text(large), large},
		"NUL text":    {harness.Text("a\x00b"), "a\x00b"},
		"empty text":  {harness.Text(""), ""},
		"null text":   {harness.Message{Body: harness.TextBody, NullText: true}, ""},
		"bytes":       {harness.Message{Body: harness.BytesBody, Bytes: []byte{0, 1, 0xff}}, "\x00\x01\xff"},
		"ASCII bytes": {harness.Message{Body: harness.BytesBody, Bytes: []byte("abc")}, "abc"},
		"large bytes": {harness.Message{Body: harness.BytesBody, Bytes: []byte(large)}, large},
		"empty bytes": {harness.Message{Body: harness.BytesBody}, ""},
		"map": {
			harness.Message{Body: harness.MapBody, Map: map[string]harness.Value{
				"b": harness.Byte(-1), "s": harness.Short(2), "i": harness.Int(3), "l": harness.Long(math.MaxInt64),
				"f": harness.Float(0.1), "d": harness.Double(0.1), "t": harness.Bool(true), "c": harness.Char('é'),
				"u": harness.String("日本"), "y": harness.Bytes([]byte{1}), "n": harness.Null(),
			}},
			`{"b":-1,"c":"é","d":0.1,"f":0.1,"i":3,"l":9223372036854775807,"n":null,"s":2,"t":true,"u":"日本","y":"AQ=="}`,
		},
		"empty map": {harness.Message{Body: harness.MapBody}, `{}`},
		"stream": {
			javaStream(harness.Int(4), harness.Long(5), harness.Byte(-1), harness.Short(2), harness.Float(0.1), harness.Double(0.1),
				harness.Bool(true), harness.Char('é'), harness.String(worldText)),
			`[4,5,-1,2,0.1,0.1,true,"é","` + worldText + `"]`,
		},
		"empty stream": {javaStream(), `[]`},
		"object":       {harness.Message{Body: harness.ObjectBody, Text: "obj", Bytes: serializedString}, string(serializedString)},
		"no body":      {harness.Message{Body: harness.NoBody}, ""},
	}
}

func javaProperties() map[string]harness.Value {
	return map[string]harness.Value{
		"b": harness.Byte(math.MinInt8), "s": harness.Short(math.MaxInt16), "i": harness.Int(math.MinInt32),
		"l": harness.Long(math.MaxInt64), "small": harness.Long(1), "f": harness.Float(0.1), "d": harness.Double(2.5),
		"t": harness.Bool(true), "u": harness.String(worldText), "odd": harness.String("a:b\\c\nd"),
		"e": harness.String(""), "n": harness.Null(),
	}
}

// asStrings gives properties as STOMP carries them.
func asStrings(properties map[string]harness.Value) map[string]harness.Value {
	out := map[string]harness.Value{}
	for name, v := range properties {
		out[name] = harness.String(v.Text)
	}
	return out
}

// cell is one route through a broker: our protocol, and the Java client on the other side.
type cell struct {
	harness.Target
	client harness.Client
}

func (c cell) java(t *testing.T) harness.Java { return c.Java(t).Using(c.client) }

func eachCell(t *testing.T, test func(*testing.T, cell)) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		tg.EachClient(t, func(t *testing.T, j harness.Java) { test(t, cell{tg.Tuned(), j.Client}) })
	})
}

// unackable reports whether we set aside every message of the cell's client.
func (c cell) unackable() bool { return cannotAck(c.Target, c.client) }

// received gives a body as it reaches a pipeline from the cell's client, or false if it stays on the broker.
func (c cell) received(name string) (bodyCase, bool) {
	body, native := bodyCases()[name], c.client != harness.QpidJMS
	switch {
	case name == "empty bytes" && c.client == harness.Core:
		body.java.Bytes, body.payload = make([]byte, 4), "\x00\x00\x00\x00"
	case name == "object" && c.client == harness.OpenWire:
		body.payload += "y" // the client ends the stream with a reset
	}
	if c.Protocol != harness.STOMP || c.unackable() {
		return body, !c.unackable()
	}
	switch name {
	case "map", "empty map", "stream", "empty stream", "object":
		return body, false
	case "empty text", "null text", "no body":
		return body, !native
	case "NUL text":
		return body, c.client != harness.Core
	}
	return body, true
}

// receivedProperties gives javaProperties as they reach us from the cell's client.
func (c cell) receivedProperties() map[string]harness.Value {
	if c.Protocol != harness.STOMP {
		return javaProperties()
	}
	properties := asStrings(javaProperties())
	if c.Kind == harness.Classic {
		properties["n"] = harness.String("null")
		properties["u"] = harness.String(brokenEmoji)
	}
	return properties
}

// refusal gives the reason for which we do not send a body, if there is one.
func (c cell) refusal(name string) string {
	if c.Protocol != harness.STOMP {
		return ""
	}
	switch body := bodyCases()[name].java.Body; {
	case name == "NUL text" && c.Kind == harness.Artemis:
		return "cannot take text with a NUL character"
	case name == "null text":
		return "STOMP cannot send null text"
	case body == harness.NoBody:
		return "STOMP cannot send a message without a body"
	case body != harness.TextBody && body != harness.BytesBody:
		return "STOMP cannot send a JMS " + string(body) + " message"
	}
	return ""
}

// sent gives a body of ours as the cell's client reads it.
func (c cell) sent(m harness.Message) harness.Message {
	if m.Body == harness.NoBody && c.client != harness.QpidJMS && c.Protocol != harness.OwnCore && c.Protocol != harness.OwnOpenWire {
		m.Body = harness.BytesBody
	}
	return m
}

func tagged(name string, m harness.Message) harness.Message {
	if m.Properties == nil {
		m.Properties = map[string]harness.Value{}
	}
	m.Properties[caseProperty] = harness.String(name)
	return m
}

// bodyOf strips a received message down to what a bodyCase states.
func bodyOf(m harness.Message) harness.Message {
	return harness.Message{Body: m.Body, Text: m.Text, NullText: m.NullText, Bytes: m.Bytes, Map: m.Map, Stream: m.Stream, BodyError: m.BodyError}
}

func byCase(messages []harness.Message) map[string]harness.Message {
	out := map[string]harness.Message{}
	for _, m := range messages {
		out[m.Properties[caseProperty].Text] = m
	}
	return out
}

// readAllThatComes puts a last message on a queue, and reads and acks up to it. It returns what came
// before, by case, and the input's log.
func readAllThatComes(t *testing.T, tg harness.Target, queue string) (map[string]*service.Message, string) {
	tg.Java(t).Send(queue, tagged(lastCase, harness.Text("x")))
	r, got, count := newReader(t, at(tg.URL(), queue)), map[string]*service.Message{}, 0
	defer r.Close()
	for got[lastCase] == nil {
		for _, msg := range r.Take(1) {
			name, _ := msg.MetaGet(caseProperty)
			got[name] = msg
			count++
		}
	}
	tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Acknowledged >= count })
	delete(got, lastCase)
	return got, r.Logs()
}

// tidyQueue makes a queue that goes with the test, whatever is left in it.
func tidyQueue(t *testing.T, b *harness.Broker) string {
	queue := b.NewQueue(t)
	t.Cleanup(func() { b.DeleteQueue(t, queue) })
	return queue
}

func payloadText(t *testing.T, msg *service.Message) string {
	t.Helper()
	payload, err := msg.AsBytes()
	require.NoError(t, err)
	return string(payload)
}

func allMetadata(msg *service.Message) map[string]any {
	all := map[string]any{}
	_ = msg.MetaWalkMut(func(key string, v any) error {
		all[key] = v
		return nil
	})
	return all
}

func withMetadata(payload string, metadata map[string]any) *service.Message {
	msg := service.NewMessage([]byte(payload))
	for key, v := range metadata {
		msg.MetaSetMut(key, v)
	}
	return msg
}

// typedMetadata is javaProperties as a pipeline has them over AMQP.
func typedMetadata() map[string]any {
	return map[string]any{
		"b": math.MinInt8, "s": math.MaxInt16, "i": math.MinInt32, "l": int64(math.MaxInt64), "small": int64(1),
		"f": json.Number("0.1"), "d": 2.5, "t": true, "u": worldText, "odd": "a:b\\c\nd", "e": "", "n": nil,
	}
}
