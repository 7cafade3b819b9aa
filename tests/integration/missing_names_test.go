package integration

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Of six messages, 0 and 1 share an id, 2 has the id "null", and the rest have none.
func TestBenthossOwnNamesAreNeverTheTextNull(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := harness.Run(t, fmt.Sprintf(`
input:
  generate:
    count: 6
    interval: ""
    mapping: |
      let n = counter() - 1
      root = $n
      meta id = [ "a", "a", "null" ].index($n).catch(deleted())
pipeline:
  threads: 1
  processors:
    - dedupe: { cache: seen, key: &id '${! @id }' }
    - try: [ cached: { cache: results, key: *id, processors: [ noop: {} ] } ]
    - catch: []
output:
  fallback:
    - file: { path: '%s/${! @id }.txt' }
    - stdout: {}
cache_resources: [ { label: seen, memory: {} }, { label: results, memory: {} } ]
`, dir))
	require.Zero(t, p.Wait())
	assert.Equal(t, []int{3, 4, 5}, printedNumbers(p))
	assert.Contains(t, p.Logs(), "is missing or null: give it a default with .or()")
	for name, want := range map[string]string{"a.txt": "0\n", "null.txt": "2\n"} {
		text, err := os.ReadFile(dir + "/" + name)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
}
