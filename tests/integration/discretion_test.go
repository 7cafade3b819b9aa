package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestNeitherASubprocessNorAGroupShowsAValue(t *testing.T) {
	t.Parallel()
	const card = "4929017x"
	var mu sync.Mutex
	var spans []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, body...)
	}))
	defer collector.Close()
	p := harness.Run(t, fmt.Sprintf(`
logger: { level: debug }
tracer: { open_telemetry_collector: { http: [ address: %q ] } }
input: { subprocess: { name: sh, args: [ -c, 'echo $CARD >&2; echo $CARD' ] } }
pipeline:
  processors:
    - group_by_value: { value: '${! content() }' }
    - subprocess: { name: sh, args: [ -c, 'while read line; do echo $line >&2; done' ] }
    - catch: [ log: { message: 'Failed, as ${! error() }' }, mapping: root = error() ]
output: { stdout: {} }`, collector.Listener.Addr()), "CARD="+card)
	require.Zero(t, p.Wait())
	assert.Contains(t, p.Stdout(), "subprocess reported: "+card)
	logs := strings.Replace(p.Logs(), p.Stdout(), "", 1)
	assert.Contains(t, logs, "Failed, as subprocess reported: ***")
	assert.NotContains(t, logs, card)
	mu.Lock()
	defer mu.Unlock()
	assert.Contains(t, string(spans), "group_by_value")
	assert.NotContains(t, string(spans), card)
}
