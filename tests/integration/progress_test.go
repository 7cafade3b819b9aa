package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestOnlyAnInputWithAnEndLogsAClosingCount(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).SendNumbered(queue, 20)
	run := func(mode, output string) *harness.Process {
		return harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: %s } }\noutput: { %s }", at(tg.URL(), queue), mode, output))
	}

	browse := run("browse", "drop: {}")
	require.Zero(t, browse.Wait())
	assert.Regexp(t, "Finished browsing queue://"+queue+`: 20 messages in \S+, \d+ a second`, browse.Logs())
	assert.NotContains(t, browse.Logs(), "Stopped browsing")

	stuck := run("drain", "reject: not today")
	stuck.WaitLog("Outage began")
	assert.Equal(t, 1, stuck.Stop(), "it has left work")
	assert.Contains(t, stuck.Logs(), "Stopped draining queue://"+queue+": 0 messages")

	stream := run("stream", "drop: {}")
	tg.WaitDepth(t, queue, 0)
	require.Zero(t, stream.Stop())
	assert.NotContains(t, stream.Logs(), "a second")
}
