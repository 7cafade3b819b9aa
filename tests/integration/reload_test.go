package integration

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// relays makes one config after another that uses all three plugins, and sees that each replaces the last.
type relays struct {
	t     *testing.T
	tg    harness.Target
	proxy *harness.Proxy
	addr  string

	calls, out string
	inputs     []string
}

func newRelays(t *testing.T, tg harness.Target) *relays {
	r := &relays{t: t, tg: tg, proxy: tg.Proxy(t), addr: harness.FreeAddr(t), calls: tidyQueue(t, tg.Broker), out: tidyQueue(t, tg.Broker)}
	tg.Java(t).Respond(r.calls, harness.ByCorrelationID)
	return r
}

func (r *relays) httpSection() string {
	return fmt.Sprintf("http: { address: %q, debug_endpoints: true }\n", r.addr)
}

// next has the same client id as the last, which a connection that lingered would hold.
func (r *relays) next() string {
	in := tidyQueue(r.t, r.tg.Broker)
	r.inputs = append(r.inputs, in)
	return fmt.Sprintf(`
input: { jms_input: { %s, consumers: 2, client_id: %s } }
pipeline: { threads: 2, processors: [ { jms_request: { %s } } ] }
output: { reject_errored: { jms_output: { %s } } }
`, at(r.proxy.URL(), in), r.out, at(r.proxy.URL(), r.calls), at(r.proxy.URL(), r.out))
}

// waitServing waits until only the latest config is connected.
func (r *relays) waitServing() {
	in := r.inputs[len(r.inputs)-1]
	r.tg.WaitConsumers(r.t, in, 2)
	r.tg.Java(r.t).Send(in, harness.Text(in))
	assert.Equal(r.t, "re:"+in, r.tg.Java(r.t).ReceiveOne(r.out).Text)
	r.tg.WaitDepth(r.t, in, 0)
	r.waitGone(r.inputs[:len(r.inputs)-1], 3)
}

func (r *relays) waitGone(inputs []string, connectionsLeft int) {
	for _, in := range inputs {
		r.tg.WaitConsumers(r.t, in, 0)
	}
	harness.Eventually(r.t, fmt.Sprint(connectionsLeft, " connections"), func() bool { return r.proxy.Open() == connectionsLeft })
}

// goroutines counts those that run our code or go-amqp's, other than the main one and those that serve HTTP.
func (r *relays) goroutines() (n int) {
	status, dump := tryHTTP(r.t, http.MethodGet, "http://"+r.addr+"/debug/pprof/goroutine?debug=2", "", nil)
	require.Equal(r.t, http.StatusOK, status)
	for stack := range strings.SplitSeq(dump, "\n\n") {
		ours := strings.Contains(stack, "benthos-jms/internal/") || strings.Contains(stack, "go-amqp")
		if ours && !strings.Contains(stack, "\nmain.main(") && !strings.Contains(stack, "net/http.(*conn).serve") {
			n++
		}
	}
	return n
}

// waitIdle is told how many outputs are still running, each of which has a goroutine for its gate.
func (r *relays) waitIdle(outputs int) {
	r.waitGone(r.inputs, 0)
	harness.Eventually(r.t, "our goroutines to end", func() bool { return r.goroutines() == outputs })
}

func TestStreamsModeCreatesReplacesAndDeletesWithoutALeak(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		r := newRelays(t, tg)
		p := harness.Start(t, []string{"streams", "-o", harness.WriteFile(t, "service.yaml", r.httpSection())})
		harness.Eventually(t, "the API", func() bool {
			status, _ := tryHTTP(t, http.MethodGet, "http://"+r.addr+"/streams", "", nil)
			return status == http.StatusOK
		})
		change := func(method, config string) {
			status, answer := tryHTTP(t, method, "http://"+r.addr+"/streams/relay", config, nil)
			require.Equal(t, http.StatusOK, status, answer)
		}
		for _, method := range []string{http.MethodPost, http.MethodPut} {
			change(method, r.next())
			r.waitServing()
		}
		assert.Positive(t, r.goroutines())
		change(http.MethodDelete, "")
		r.waitIdle(0)
		assert.Zero(t, p.Stop())
	})
}

func TestAReloadReplacesThePluginsWithoutALeak(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		r := newRelays(t, tg)
		file := harness.WriteFile(t, "config.yaml", r.httpSection()+r.next())
		p := harness.Start(t, []string{"run", "-w", file})
		change := func(config string) { require.NoError(t, os.WriteFile(file, []byte(r.httpSection()+config), 0o600)) }
		r.waitServing()
		change(r.next())
		r.waitServing()
		assert.Positive(t, r.goroutines())
		change("input: { generate: { mapping: root = 1, interval: 1h } }\noutput: { drop: {} }")
		r.waitIdle(1)
		assert.Zero(t, p.Stop())
	})
}
