//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestADeadLetterKeepsWhatItsSenderAskedOfOpenMQ(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.OpenMQProvider)
	queue, dead := p.NewQueue(t), p.NewQueue(t)
	asked := map[string]harness.Value{"JMS_SUN_COMPRESS": harness.Bool(true), "JMS_SUN_PRESERVE_UNDELIVERED": harness.Bool(true)}
	sent := []harness.Message{{Text: "text", Properties: asked}, {Body: harness.ObjectBody, Text: "object", Properties: asked}}
	p.Java(t).Send(queue, sent...)
	failing := javaJob{from: through(t, p, queue), dead: dead, output: "reject: no"}
	failing.run(t)
	requireExit(t, jmsCommand(t, "move", "--config", harness.WriteFile(t, "config.yaml", failing.String()), "--queue", dead, "--to-origin"), 0)

	got := p.Java(t).Receive(queue, len(sent))
	require.ElementsMatch(t, harness.Texts(sent), harness.Texts(got))
	for _, m := range got {
		assert.Subset(t, m.ProviderProperties, asked)
	}
}

// Artemis closes a Core consumer rather than give it a list within a list.
func TestAReceiveThatKeepsThrowingNamesItsCause(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.ArtemisCore)
	queue := p.NewQueue(t)
	sendBare(t, artemisOverAMQP(t), queue, &amqp.Message{Value: []any{[]any{1}}})
	run := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { block: true } } }\noutput: { drop: {} }", through(t, p, queue)))
	run.WaitLog("read that message with an amqp:// URL")
}
