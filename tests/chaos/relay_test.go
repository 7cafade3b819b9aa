package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// idleTimeout is short, since several faults last until it runs out.
const idleTimeout = 2 * time.Second

// javaIdleTimeout is longer, since it also bounds the first calls into a client whose classes are still loading.
const javaIdleTimeout = 5 * time.Second

// A mode is how the relay sends.
type mode string

const (
	plain  mode = "plain"  // on a connection of its own
	joined mode = "join"   // in the transaction of the receive
	merged mode = "merged" // joined, with the messages of several epochs made into one
)

// javaConnection gives the fields by which a component reaches a provider through the proxy at that address.
func javaConnection(t *testing.T, provider harness.Provider, address string) string {
	if provider.Name == harness.ArtemisCore {
		// A proxy accepts a connection to a dead broker and closes it, and Core then waits out this timeout.
		address += "?callTimeout=8000"
	}
	return fmt.Sprintf("java: %s, idle_timeout: %v", provider.At(address).YAML(t), javaIdleTimeout)
}

// gatedConfig is a relay that tells the gate of each epoch.
func (r *run) gatedConfig(replica int) string {
	urls := []string{r.network.url()}
	if r.backup.Broker != nil {
		urls = []string{r.target.URL(), r.backup.URL()}
	}
	connection := fmt.Sprintf(`urls: [ "%s" ], idle_timeout: %v`, strings.Join(urls, `", "`), idleTimeout)
	if r.provider != nil {
		connection = javaConnection(r.t, *r.provider, r.network.toxic.Listen)
	}
	source := "destination: " + r.in
	if r.subscription {
		source = fmt.Sprintf(`destination: "topic://%s", subscription: { name: %[1]s }`, r.in)
	}
	if r.connections > 1 {
		source += fmt.Sprint(", connections: ", r.connections)
	}
	gate := fmt.Sprintf(`{
          http_client: { url: "%s?replica=%d", retries: 0, timeout: 10m },
          processors: [ select_parts: { parts: [ -1 ] } ] }`, r.gate.url, replica)

	// A joined send goes before the gate, so that a failure there has staged sends to discard.
	// A plain one goes after it, so that an epoch that is held there has sent nothing.
	send := fmt.Sprintf(`{ jms_output: { destination: %s, transactions: join } }`, r.out)
	outputs := send + ", " + gate
	switch r.mode {
	case plain:
		sending := connection
		if tg := r.target.Sending(); tg != r.target {
			sending = fmt.Sprintf("urls: [ %q ], idle_timeout: %v", tg.URL(), idleTimeout)
		}
		outputs = gate + fmt.Sprintf(`, { jms_output: { %s, destination: %s } }`, sending, r.out)
	case merged:
		outputs = fmt.Sprintf(`{ broker: {
          outputs: [ %s ],
          batching: { count: %d, period: 20ms, processors: [ %s ] } } }, %s`, send, r.window/2, harness.HiddenMerge, gate)
	}
	return fmt.Sprintf(`
input:
  jms_input: { %s, %s, max_in_flight_messages: %d,
    redelivery: { max_attempts: %d, dead_letter: %s, backoff: { initial_interval: 10ms } } }
output:
  reject_errored:
    broker:
      pattern: fan_out_sequential_fail_fast
      outputs: [ %s ]
`+harness.MergeCache, connection, source, r.window, gateFailures+1, r.dead, outputs)
}
