package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestOnCallCommandsWorkThroughAVendorsClient(t *testing.T) {
	t.Parallel()
	names := []harness.ProviderName{harness.ArtemisCore, harness.OpenMQProvider} // One has counters, and one must be browsed.
	if long {
		names = harness.AllProviders()
	}
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		t.Parallel()
		from, to := p.NewQueue(t), p.NewQueue(t)
		config := harness.WriteFile(t, "config.yaml", fmt.Sprintf(
			"input: { jms_input: { java: %s, destination: %s, redelivery: { dead_letter: unused } } }", p.YAML(t), from))
		run := func(command string, more ...string) *harness.Process {
			return jmsCommand(t, append([]string{command, "--config", config}, more...)...)
		}
		ids := p.Java(t).Send(from, harness.Message{Body: harness.ObjectBody, Text: "object", Properties: map[string]harness.Value{"n": harness.Int(-1)}})
		p.Java(t).SendNumbered(from, 130)
		depth, peek := run("depth", "--json"), run("peek", "--limit", "2", "--json")
		assert.EqualValues(t, 131, answerOf(t, depth)["depth"])
		requireExit(t, peek, 0, `"object"`, `"n":0`)

		requireExit(t, run("move", "--to", to, "--limit", "121"), 0, "Moved 121 messages", "exactly once")
		p.WaitDepth(t, to, 121)
		object := p.Java(t).ReceiveOne(to)
		assert.Equal(t, "object", object.Text)
		assert.Equal(t, map[string]harness.Value{"n": harness.Int(-1), "replayed_message_id": harness.String(ids[0])}, object.Properties)
		assert.Equal(t, harness.Numbers(120), p.Java(t).Audit(to))
		if long && p.Kind == harness.Artemis {
			requireExit(t, run("move", "--to", "denied."+to, "--limit", "1"), exitFailed, "refused")
		}
		requireExit(t, run("purge", "--yes", "--limit", "3"), 0, "Purged 3 messages")
		for i, m := range p.Java(t).Receive(from, 7) {
			assert.Equal(t, []any{harness.Int(int32(123 + i)), false}, []any{m.Properties["n"], m.Redelivered})
		}
		if long {
			requireExit(t, run("send", "hello"), 0)
			assert.Equal(t, "hello", p.Java(t).ReceiveOne(from).Text)
		}
	}, names...)
}
