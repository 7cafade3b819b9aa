package integration

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests are about what a broker or its own client does to a message, or writes on it.

// largeBodies are each past the 100 KiB from which Core compresses. It stores one that is still larger in a file.
func largeBodies() map[string]harness.Message {
	noise := make([]byte, 165_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := strings.Repeat("repetitive ", 30_000)
	return map[string]harness.Message{
		"text":        harness.Text(text),
		"noisy text":  harness.Text(hex.EncodeToString(noise)),
		"bytes":       {Body: harness.BytesBody, Bytes: []byte(text)},
		"noisy bytes": {Body: harness.BytesBody, Bytes: noise},
		"half noise":  {Body: harness.BytesBody, Bytes: []byte(hex.EncodeToString(noise))},
		"map":         {Body: harness.MapBody, Map: map[string]harness.Value{"a": harness.String(text)}},
		"stream":      {Body: harness.StreamBody, Stream: slices.Repeat([]harness.Value{harness.String(text[:30_000])}, 11)},
		"object":      {Body: harness.ObjectBody, Text: text},
	}
}

func TestACompressedBodyIsRelayedWholeOrSetAside(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		tg = tg.Tuned()
		in, out, sent := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), largeBodies()
		for name, m := range sent {
			tg.Java(t).Compressing().Send(in, tagged(name, m))
		}
		var aside []string
		switch {
		case tg.Protocol == harness.STOMP:
			aside = []string{"map", "stream", "object"} // as they are uncompressed
		case tg.Is(harness.Artemis, harness.AMQP):
			aside = []string{"bytes", "half noise"}
		}

		got, logs := readAllThatComes(t, tg, in)
		require.ElementsMatch(t, slices.Collect(maps.Keys(sent)), slices.AppendSeq(slices.Clone(aside), maps.Keys(got)))
		if tg.Is(harness.Artemis, harness.AMQP) {
			assert.Equal(t, len(aside), strings.Count(logs, "its sender compressed a body of 330000 bytes"))
		}
		require.NoError(t, newWriter(t, at(tg.URL(), out)).Write(slices.Collect(maps.Values(got))...))
		arrived := slices.Concat(tg.Java(t).Receive(out, len(got)), tg.Java(t).Receive(in, len(aside)))
		for name, m := range byCase(arrived) {
			if m.Body == harness.ObjectBody {
				m.Bytes = nil // Text has the object.
			}
			assert.True(t, assert.ObjectsAreEqual(sent[name], bodyOf(m)), "%s: %d bytes, error %q", name, len(m.Text)+len(m.Bytes), m.BodyError)
		}
	})
}

func TestTheLimitOnAMessageCountsItsInflatedSize(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		tg.Java(t).Compressing().Send(queue, largeBodies()["text"])
		newReader(t, at(tg.URL(), queue)+", max_message_bytes: 100KiB").WaitLog(t, "max_message_bytes (102400)")
		tg.WaitDepth(t, queue, 1)
	})
}

// Core inflates whatever has the mark, so it can read the text only if the mark has gone.
func TestNoWayOutCarriesTheMarkOfCompression(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	url, sent := tg.URL(), largeBodies()["text"]
	for name, config := range map[string]string{
		"join":        "input: { jms_input: { %[1]s } }\noutput: { jms_output: { destination: %[3]s, transactions: join } }",
		"envelope":    "input: { jms_input: { %[1]s, format: envelope } }\noutput: { jms_output: { %[2]s, format: envelope } }",
		"dead letter": "input: { jms_input: { %[1]s, redelivery: { dead_letter: %[3]s, max_attempts: 1 } } }\noutput: { reject: no }",
		"request":     "input: { jms_input: { %[1]s } }\noutput: { drop: {}, processors: [ jms_request: { %[2]s, timeout: 1h } ] }",
	} {
		t.Run(name, func(t *testing.T) {
			in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			tg.Java(t).Compressing().Send(in, sent)
			p := harness.Run(t, fmt.Sprintf(config, at(url, in), at(url, out), out))
			defer p.Kill()
			got := tg.Java(t).ReceiveOne(out)
			assert.True(t, sent.Text == got.Text, got.BodyError)
			assert.NotContains(t, got.ProviderProperties, "_AMQ_LARGE_COMPRESSED")
			assert.NotContains(t, p.Logs(), "is not sent")
		})
	}
}

// Classic gives an AMQP client nothing by which to tell the two apart.
func TestABlobLooksLikeAMessageWithoutABody(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Classic)
	queue := tidyQueue(t, b)
	b.Java(t).Send(queue, harness.Message{Body: harness.BlobBody, Text: "file:/kept/elsewhere"}, harness.Message{Body: harness.NoBody})

	got, _ := readAllThatComes(t, b.Over(harness.STOMP), queue)
	require.Empty(t, got, "over STOMP both are set aside")

	r := newReader(t, at(b.Over(harness.AMQP).URL(), queue)+", format: envelope")
	var envelopes []any
	for _, msg := range r.Take(2) {
		envelope, err := msg.AsStructuredMut()
		require.NoError(t, err)
		fields, _ := envelope.(map[string]any)
		delete(fields, "messageId")
		delete(fields, "creationTime")
		envelopes = append(envelopes, fields)
	}
	assert.Equal(t, envelopes[0], envelopes[1])
	assert.Equal(t, 1, strings.Count(r.Logs(), "A BlobMessage arrives like this too"))
}

func TestWhatClassicWritesOnAnExpiredMessageIsNotSentOn(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	queue, out, mine := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), harness.Name(t)
	doomed := tagged(mine, harness.Text("x"))
	doomed.TTL = time.Millisecond
	tg.Java(t).Send(queue, doomed)
	tg.Java(t).Subscribe(queue, harness.Subscription{}) // Without a consumer, the broker looks only every 30 seconds.

	msg := newReader(t, at(tg.URL(), tg.Kind.DLQ())+fmt.Sprintf(`, selector: "%s = '%s'"`, caseProperty, mine)).Take(1)[0]
	require.Contains(t, allMetadata(msg), "dlqDeliveryFailureCause")
	require.NoError(t, newWriter(t, at(tg.URL(), out)).Write(msg))
	assert.Equal(t, doomed.Properties, tg.Java(t).ReceiveOne(out).Properties)
}

func TestARelayKeepsOnlyTheContentTypeOfASTOMPFrame(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Artemis)
	amqp, in, out := b.Over(harness.AMQP).URL(), tidyQueue(t, b), tidyQueue(t, b)
	sent := withMetadata("<a/>", map[string]any{"jms_content_type": "text/xml", "region": "eu"})
	require.NoError(t, newWriter(t, at(b.Over(harness.STOMP).URL(), in)).Write(sent))
	msg := newReader(t, at(amqp, in)).Take(1)[0]
	require.Contains(t, allMetadata(msg), "destination")

	require.NoError(t, newWriter(t, at(amqp, out)).Write(msg))
	got, err := peerReceive(t, b, out)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"region": "eu"}, got.ApplicationProperties)
	assert.Equal(t, new("text/xml"), got.Properties.ContentType)
}

func TestALastValueKeyWorksOnBothProtocols(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		queue := "last-value." + harness.Name(t)
		w := newWriter(t, at(tg.URL(), queue))
		for _, price := range []string{"1", "2"} {
			require.NoError(t, w.Write(withMetadata(price, map[string]any{"_AMQ_LVQ_NAME": "gold"})))
		}
		tg.WaitDepth(t, queue, 1)
		assert.Equal(t, []int{2}, tg.Java(t).Audit(queue))
		assert.NotContains(t, w.Logs(), "_AMQ_LVQ_NAME")
	}, harness.Artemis)
}

func TestADuplicateIDPropertyWorksOrDrawsAWarning(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		w := newWriter(t, at(tg.Sending().URL(), queue)+", transactions: none")
		for range 2 {
			require.NoError(t, w.Write(withMetadata("0", map[string]any{"_AMQ_DUPL_ID": "once"})))
		}
		arrivals, warnings := 2, 1
		if dropsDuplicates(tg) {
			arrivals, warnings = 1, 0
		}
		assert.Len(t, tg.Java(t).Audit(queue), arrivals)
		assert.Equal(t, warnings, strings.Count(w.Logs(), "and set duplicate_id"))
	}, harness.AllKinds()...)
}

func TestEveryWayOutWarnsOfAPropertyThatSteersNothing(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out, service := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	tg.Java(t).SendNumbered(in, 2)
	tg.Java(t).Respond(service, harness.ByCorrelationID)
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain } }
pipeline:
  processors:
    - mutation: "meta _AMQ_SCHED_DELIVERY = 99999999999999\nmeta _AMQ_ROUTING_TYPE = 0"
    - jms_request: { %s, timeout: 1m }
output: { reject_errored: { jms_output: { destination: %s, transactions: join } } }`, at(tg.URL(), in), at(tg.URL(), service), out))
	require.Zero(t, p.Wait())
	assert.Len(t, tg.Java(t).Receive(out, 2), 2, "neither was delayed")
	assert.Len(t, linesWith(p.Logs(), "may not act on: set delivery_delay"), 2)
	assert.Len(t, linesWith(p.Logs(), `_AMQ_ROUTING_TYPE\" is not sent`), 2)
}

func TestAManagementRequestReachesArtemis(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := backlog(t, tg, 3)
	c := newCaller(t, asking(tg.URL(), "activemq.management", "")+", timeout: 1m")
	request := withMetadata("[]", map[string]any{"_AMQ_ResourceName": "queue." + queue, "_AMQ_Attribute": "messageCount"})
	assert.Equal(t, []string{"[3]"}, c.Call(request))
	assert.NotContains(t, c.Logs(), "_AMQ_")
}

// A sequence number of -1 closes a group. Classic leaves it out of what it converts for an AMQP client.
func TestTheEndOfAGroupSurvivesARelay(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			if cannotAck(tg, java.Client) {
				return
			}
			in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			last := harness.Message{Text: "x", GroupID: "g", GroupSeq: -1}
			java.Send(in, last)
			msg := newReader(t, at(tg.URL(), in)).Take(1)[0]
			if tg.Protocol == harness.OwnOpenWire {
				java = java.Using(harness.OpenWire) // Classic leaves the number out when it converts a message to AMQP.
			} else if java.Client == harness.OpenWire {
				require.NotContains(t, allMetadata(msg), "jms_group_seq")
				java.Send(in+"_twin", last)
				require.Zero(t, java.Using(harness.QpidJMS).ReceiveOne(in+"_twin").GroupSeq, "Qpid JMS does not get it either")
				msg.MetaSetMut("jms_group_id", "g")
				msg.MetaSetMut("jms_group_seq", -1)
			}
			require.NoError(t, newWriter(t, at(tg.URL(), out)).Write(msg))
			assert.Equal(t, -1, java.ReceiveOne(out).GroupSeq)
		})
	})
}
