//go:build heavy

package integration

import (
	"fmt"
	"strings"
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

// Artemis makes up a new id for each delivery of an AMQP message to its Core client, and none if the sender set none.
// For a body that is a number, the bytes differ between deliveries too.
func TestJavaJoinsAnAMQPSendersMessageOnceOrWaits(t *testing.T) {
	t.Parallel()
	p, tg := harness.SharedProvider(t, harness.ArtemisCore), artemisOverAMQP(t)
	id := &amqp.MessageProperties{MessageID: uint64(7)}
	for name, c := range map[string]struct {
		message *amqp.Message
		rows    int
	}{
		"a number": {message: &amqp.Message{Properties: id, Value: int32(1)}},
		"no id":    {message: &amqp.Message{Value: "text"}},
		"text":     {message: &amqp.Message{Properties: id, Value: "text"}, rows: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, queue, proxy, cut := numbersDatabase(t), p.NewQueue(t), p.Proxy(t), false
			sendBare(t, tg, queue, c.message)
			proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
				if chunk.Direction == harness.ToBroker && !cut && p.IsCommit(chunk.Data) {
					cut = true
					return harness.CutBefore
				}
				return harness.Pass
			})
			output := intoSQL{db: db, output: joinedSQL, target: "table: numbers, columns: [ n ], args_mapping: 'root = [ 1 ]'"}.component()
			run := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { dead_letter: %s } } }\noutput: { %s }",
				through(t, p.At(proxy.Addr()), queue), harness.Name(t), output))
			waits := func() bool { return strings.Contains(run.Logs(), "could not tell its repeat") }
			harness.Eventually(t, "the message to wait or go", func() bool { return waits() || p.Queue(t, queue).Depth == 0 })
			assert.Equal(t, []int{c.rows, 1 - c.rows}, []int{db.Count("numbers"), p.Queue(t, queue).Depth})
			assert.Equal(t, c.rows == 1, strings.Contains(run.Logs(), "in doubt"))
		})
	}
}
