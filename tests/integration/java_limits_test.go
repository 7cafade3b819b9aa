package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// OpenMQ allows 1,000 sends in a transaction. The second batch ends with a name that the broker refuses.
func TestJavaCutsABatchToTheBrokersLimit(t *testing.T) {
	t.Parallel()
	const n = 1050
	p := harness.SharedProvider(t, harness.OpenMQProvider)
	queue := p.NewQueue(t)
	run := harness.Run(t, fmt.Sprintf(`
input: { generate: { count: %d, batch_size: %d, interval: "", mapping: "root = counter() - 1" } }
output:
  fallback:
    - jms_output: { %s }
    - drop: {}`, 2*n, n, through(t, p, fmt.Sprintf(`%s${! if this == %d { " no" } else { "" } }`, queue, 2*n-1))))
	require.Zero(t, run.Wait())
	assert.Contains(t, run.Logs(), "Invalid destination name")
	assert.Equal(t, harness.Numbers(n), p.Java(t).Audit(queue))
}
