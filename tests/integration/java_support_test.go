package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// onProviders runs a test in parallel on the named providers, or on all if none is named. Every JVM costs a
// second or two, so only a long run takes every test to every provider.
func onProviders(t *testing.T, test func(*testing.T, harness.Provider), usually ...harness.ProviderName) {
	t.Parallel()
	if long {
		usually = nil
	}
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		t.Parallel()
		test(t, p)
	}, usually...)
}

// through gives the fields that name a provider and a destination.
func through(t *testing.T, p harness.Provider, destination string) string {
	return fmt.Sprintf("java: %s, destination: %q", p.YAML(t), destination)
}

// javaJob is a config whose jms_input drains through a vendor's client.
type javaJob struct {
	// from is as through gives it, and input holds further fields, each after a comma.
	from, input string
	// dead is the dead-letter queue. With none, a failing message blocks.
	dead               string
	processors, output string
}

func (j javaJob) String() string {
	redelivery := "block: true"
	if j.dead != "" {
		redelivery = fmt.Sprintf("max_attempts: 1, dead_letter: %q", j.dead)
	}
	return fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { %s, backoff: { initial_interval: 10ms, max_interval: 100ms } } %s } }
pipeline: { threads: 1, processors: [ %s ] }
output: { reject_errored: { %s } }
`, j.from, redelivery, j.input, j.processors, j.output)
}

// run returns the process once it has ended well.
func (j javaJob) run(t *testing.T) *harness.Process {
	t.Helper()
	p := harness.Run(t, j.String())
	code := 0
	if strings.Contains(j.from, "org.apache.qpid") { // That client cannot show what other consumers hold.
		code = exitUnconfirmed
	}
	require.Equal(t, code, p.Wait())
	return p
}

const toStdout = "stdout: {}"

func joinedOutput(destination string) string {
	return fmt.Sprintf("jms_output: { destination: %q, transactions: join }", destination)
}
