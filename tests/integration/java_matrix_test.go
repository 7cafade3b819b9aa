package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// bodiesOn gives the body cases that the provider's own client can send.
func bodiesOn(p harness.Provider) map[string]bodyCase {
	cases := bodyCases()
	if p.Kind == harness.OpenMQ { // Its client refuses a null in a map.
		delete(cases["map"].java.Map, "n")
		cases["map"] = bodyCase{cases["map"].java, strings.Replace(cases["map"].payload, `"n":null,`, "", 1)}
	}
	return cases
}

// specimens gives a message of each body type, and one with every header and property type.
func specimens(t *testing.T, p harness.Provider) (messages []harness.Message) {
	for name, body := range bodiesOn(p) {
		messages = append(messages, tagged(name, body.java))
	}
	full := fullMessage()
	full.ReplyTo = "topic://" + harness.Name(t)
	if p.Kind == harness.OpenMQ {
		delete(full.Properties, "n") // Its client refuses a null property.
	}
	return append(messages, tagged("full", full))
}

// asSent blanks what a provider sets anew on each send.
func asSent(m harness.Message) harness.Message {
	m.MessageID, m.Destination, m.Timestamp, m.DeliveryTime, m.ProviderProperties = "", "", 0, 0, nil
	m.Expiration = min(m.Expiration, 1) // JMS takes a time to live, so the moment moves by the time that a send takes.
	return m
}

// The yardstick is the provider's own client: what it reads of our copy must be what it reads of a message that it sent itself.
func TestJavaMatrix(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		java, sent := p.Java(t), specimens(t, p)
		direct, in, out, restored := harness.Name(t), harness.Name(t), harness.Name(t), harness.Name(t)
		java.Send(direct, sent...)
		want := byCase(java.Receive(direct, len(sent)))
		assertCopies := func(queue string, names map[string]harness.Message) {
			p.WaitDepth(t, queue, len(names))
			got := byCase(java.Receive(queue, len(names)))
			for name, m := range names {
				if strings.HasPrefix(name, "large") { // A difference would take pages to print.
					assert.True(t, assert.ObjectsAreEqual(asSent(m), asSent(got[name])), name)
				} else {
					assert.Equal(t, asSent(m), asSent(got[name]), name)
				}
			}
		}

		ids := java.Send(in, sent...)
		relay := javaJob{from: through(t, p, in), output: fmt.Sprintf(`broker: { pattern: fan_out_fail_fast, outputs: [ { %s },
  { stdout: {}, processors: [ mapping: 'root = { "payload": content().encode("base64"), "meta": @ }' ] } ] }`, joinedOutput(out))}.run(t)
		assertCopies(out, want)
		seen := seenByThePipeline(t, relay)
		for name, body := range bodiesOn(p) {
			assert.Equal(t, string(body.java.Body), seen[name].Meta["jms_body_type"], name)
			if name == "empty bytes" && p.Name == harness.ArtemisCore {
				body.payload = string(want[name].Bytes) // Its client sends four zeros.
			}
			if name == "object" { // Classic's client ends the stream with a reset.
				assert.Equal(t, body.payload, strings.TrimSuffix(string(seen[name].Payload), "\x79"))
			} else {
				assert.True(t, body.payload == string(seen[name].Payload), "%s: %.200q", name, seen[name].Payload)
			}
		}
		full := sent[len(sent)-1]
		assert.Subset(t, seen["full"].Meta, map[string]any{
			"jms_message_id": ids[len(ids)-1], "jms_destination": "queue://" + in, "jms_correlation_id": full.CorrelationID,
			"jms_reply_to": full.ReplyTo, "jms_type": full.Type, "jms_priority": 7.0, "jms_delivery_mode": "non_persistent",
			"jms_group_id": "group", "jms_group_seq": 3.0, "jms_redelivered": false, "jms_delivery_count": 1.0,
			"b": -128.0, "s": 32767.0, "f": 0.1, "d": 2.5, "t": true, "u": want["full"].Properties["u"].Text, "e": "",
		})

		// Envelopes go out as text, and come back through an output with a JVM of its own.
		java.Send(in, sent...)
		javaJob{from: through(t, p, in), input: ", format: envelope", processors: "mapping: 'meta = deleted()'",
			output: "jms_output: { format: envelope, " + through(t, p, restored) + " }"}.run(t)
		assertCopies(restored, want)
	})
}

type sighting struct {
	Payload []byte
	Meta    map[string]any
}

func seenByThePipeline(t *testing.T, p *harness.Process) map[string]sighting {
	seen := map[string]sighting{}
	for line := range strings.Lines(p.Printed()) {
		if s := (sighting{}); strings.HasPrefix(line, "{") {
			require.NoError(t, json.Unmarshal([]byte(line), &s))
			seen[fmt.Sprint(s.Meta[caseProperty])] = s
		}
	}
	return seen
}

// The child refuses to deserialize any class at all, so the objects can only have been passed on as they were.
func TestJavaObjectIsRelayedAndDeadLetteredUnread(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		java, in, out, dead := p.Java(t), harness.Name(t), harness.Name(t), harness.Name(t)
		object := harness.Message{Body: harness.ObjectBody, Bytes: serializedSeven}
		java.Send(in, tagged("good", object), tagged("bad", object))
		from := strings.Replace(through(t, p, in), `"options":[`, `"options":["-Djdk.serialFilter=!*",`, 1)
		require.Contains(t, from, "serialFilter")
		javaJob{from: from, dead: dead, processors: `mutation: 'meta checked = if @specimen == "bad" { throw("poison") }'`, output: joinedOutput(out)}.run(t)

		for queue, name := range map[string]string{out: "good", dead: "bad"} {
			p.WaitDepth(t, queue, 1)
			got := java.ReceiveOne(queue)
			assert.Equal(t, object, bodyOf(got), name)
			assert.Equal(t, name, got.Properties[caseProperty].Text)
		}
		p.WaitDepth(t, in, 0)
	}, harness.OpenMQProvider, harness.Classic5Provider)
}
