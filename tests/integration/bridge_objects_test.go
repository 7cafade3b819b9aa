package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// serializedSeven is the Integer 7, as ObjectOutputStream writes it. A String would pass any filter on classes.
var serializedSeven = []byte("\xac\xed\x00\x05sr\x00\x11java.lang.Integer\x12\xe2\xa0\xa4\xf7\x81\x878\x02\x00\x01I\x00\x05value" +
	"xr\x00\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\x02\x00\x00xp\x00\x00\x00\x07")

// bridgeEnd is a broker, with the fields by which we reach it and the Java client that judges there.
type bridgeEnd struct {
	*harness.Broker
	fields string
	java   harness.Java
}

func amqpEnd(t *testing.T, kind harness.Kind) bridgeEnd {
	b := harness.Shared(t, kind).Tuned()
	return bridgeEnd{b, "urls: [ " + b.Over(harness.AMQP).URL() + " ]", b.Java(t)}
}

// javaEnd has a child that refuses to deserialize any class at all, so an object can only pass through it as bytes.
func javaEnd(t *testing.T, p harness.Provider) bridgeEnd {
	block := strings.Replace(p.YAML(t), `"options":[`, `"options":["-Djdk.serialFilter=!*",`, 1)
	require.Contains(t, block, "serialFilter")
	return bridgeEnd{p.Broker, "java: " + block, p.Java(t)}
}

func requireObjectsCross(t *testing.T, from, to bridgeEnd, format string) {
	in, out := from.NewQueue(t), to.NewQueue(t)
	large := strings.Repeat("large ", 40_000) // Artemis streams a body of this size.
	objects := []harness.Message{{Body: harness.ObjectBody, Bytes: serializedSeven}, {Body: harness.ObjectBody, Text: large}}
	from.java.Send(in, objects...)
	compressed := harness.Message{Body: harness.ObjectBody, Text: large}
	if from.Kind == harness.OpenMQ {
		compressed.Properties = map[string]harness.Value{"JMS_SUN_COMPRESS": harness.Bool(true)}
		from.java.Send(in, compressed)
	} else {
		from.java.Compressing().Send(in, compressed)
	}
	from.java.Send(in, harness.Message{Body: harness.ObjectBody})

	code := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, destination: %s, format: %s, mode: drain, redelivery: { block: true } } }
pipeline: { threads: 1 }
output: { jms_output: { %s, destination: %s, format: %[3]s } }`, from.fields, in, format, to.fields, out)).Wait()
	require.Contains(t, []int{0, exitUnconfirmed}, code) // Qpid JMS cannot confirm a drain.

	got := to.java.Receive(out, 4)
	for _, m := range got {
		assert.Equal(t, harness.ObjectBody, m.Body)
		assert.Empty(t, m.BodyError)
	}
	assert.Equal(t, serializedSeven, got[0].Bytes)
	assert.True(t, got[1].Text == large && got[2].Text == large, "%d and %d characters", len(got[1].Text), len(got[2].Text))
	assert.Empty(t, got[3].Text)
	from.WaitDepth(t, in, 0)
}

func TestAnObjectCrossesBetweenBrokersOverAMQP(t *testing.T) {
	t.Parallel()
	kinds := []harness.Kind{harness.Artemis, harness.Classic, harness.Qpid}
	for i, from := range kinds {
		for _, format := range []string{"body", "envelope"} {
			t.Run(string(from)+"/"+format, func(t *testing.T) {
				t.Parallel()
				requireObjectsCross(t, amqpEnd(t, from), amqpEnd(t, kinds[(i+1)%len(kinds)]), format)
			})
		}
	}
}

func TestAnObjectCrossesThroughAVendorsClientUnread(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		vendor, other := javaEnd(t, p), amqpEnd(t, harness.Qpid)
		requireObjectsCross(t, vendor, other, "body")
		requireObjectsCross(t, other, vendor, "envelope")
		if long {
			requireObjectsCross(t, vendor, other, "envelope")
			requireObjectsCross(t, other, vendor, "body")
		}
	})
}
