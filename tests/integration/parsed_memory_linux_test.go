//go:build heavy

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// largeOrder is a JSON document of about so many bytes, which takes many times that once it is parsed.
func largeOrder(id, size int) []byte {
	var lines []string
	for total := 0; total < size; total += len(lines[len(lines)-1]) + 1 {
		lines = append(lines, fmt.Sprintf(`{"sku":"A%06d","quantity":%d,"price":19.99}`, len(lines), len(lines)%9))
	}
	return fmt.Appendf(nil, `{"id":%d,"lines":[%s]}`, id, strings.Join(lines, ","))
}

func TestMemoryForLargeMessagesThatAreParsed(t *testing.T) {
	const n, size, window = 12, 10_000_000, 64 << 20
	tg := artemisOverAMQP(t)
	peakOf := func(t *testing.T, processors, output string) {
		queue := tidyQueue(t, tg.Broker)
		w := newWriter(t, at(tg.URL(), queue))
		for id := range n {
			require.NoError(t, w.Write(service.NewMessage(largeOrder(id, size))))
		}
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, processors: processors}.around(output))
		for left := n; left > 0; {
			left = tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Depth < left }).Depth
		}
		peak := harness.PeakMiB(t, p.Pid())
		t.Logf("peak resident memory: %.0f MiB", peak)
		assert.Less(t, peak, allowanceMiB(window))
	}
	const mutation = "{ mutation: root.seen = true }"
	for name, processors := range map[string]string{"parquet": "", "mutation and parquet": mutation} {
		t.Run(name, func(t *testing.T) {
			s3, directory := harness.SharedS3(t), harness.Name(t)
			peakOf(t, processors, fmt.Sprintf("s3_output: { %s, path: %s/, format: parquet, schema: [ %s ] }", s3At(s3.Addr(), "writer"), directory,
				"{ name: id, type: INT64 }, { name: lines, type: JSON }, { name: seen, type: BOOLEAN, optional: true }"))
			assert.NotEmpty(t, s3.Objects(t, directory))
		})
	}
	for name, transactions := range map[string]string{"table": "", "joined table": joinedSQL} {
		t.Run(name, func(t *testing.T) {
			db := harness.NewDatabase(t, harness.Postgres)
			db.Query("CREATE TABLE numbers (n integer, body text)")
			const target = "table: numbers, columns: [ n, body ], args_mapping: 'root = [ this.id, content().string() ]'"
			peakOf(t, mutation, intoSQL{db: db, target: target, output: transactions}.component())
			assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
		})
	}
}
