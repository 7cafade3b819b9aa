//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A busy pipeline that parses is given more room for its garbage, which must still fit the allowance of a small window.
func TestMemoryOfABusyMappingFitsASmallWindow(t *testing.T) {
	const n, window = 20_000, 1 << 20
	tg := artemisOverAMQP(t)
	in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { generate: { count: %d, batch_size: 500, interval: "", mapping: 'root = %q' } }
output: { jms_output: { %s } }`, n, largeOrder(1, 1000), at(tg.URL(), in))).Wait())
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, max_in_flight_bytes: %d } }
pipeline: { processors: [ mapping: 'root.lines = this.lines.map_each(line -> line.merge({ "total": line.quantity * line.price }))' ] }
output: %s`, at(tg.URL(), in), window, joinedTo(out)))
	defer p.Kill()
	tg.WaitDepth(t, out, n)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory: %.0f MiB", peak)
	assert.Less(t, peak, allowanceMiB(window))
}
