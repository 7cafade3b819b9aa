package bench

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// trial is one run of a feature, on messages of one size.
type trial struct {
	b *testing.B
	harness.Target
	job
	size   int
	sample sample
}

// runner runs the binary to its end, and gives what that printed.
type runner func(args ...string) string

func (t *trial) untimed(args ...string) string {
	printed, _ := t.execute(args)
	return printed
}

func (t *trial) timed(args ...string) (printed string) {
	printed, t.sample = t.execute(args)
	return printed
}

func (t *trial) execute(args []string) (string, sample) {
	var complaints strings.Builder
	ctx, cancel := context.WithTimeout(t.b.Context(), harness.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, harness.Binary(t.b), args...)
	cmd.Stderr = &complaints
	started := time.Now()
	printed, err := cmd.Output()
	took := time.Since(started)
	require.NoError(t.b, err, "%s%s", printed, &complaints)
	spent := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return string(printed), sample{rate: float64(t.count) / took.Seconds(), cpu: float64(spent.Microseconds()) / float64(t.count)}
}

// config gives the arguments that run a config.
func (t *trial) config(yaml string) []string {
	return []string{"run", harness.WriteFile(t.b, "config.yaml", yaml+"\nhttp: { enabled: false }\nlogger: { level: error }")}
}

// command gives those of a jms subcommand.
func (t *trial) command(name, queue string, rest ...string) []string {
	return append([]string{"jms", name, "--url", t.URL(), "--queue", queue}, rest...)
}

func (t *trial) urls() string { return fmt.Sprintf("urls: [ %q ]", t.URL()) }

func (t *trial) fill() {
	t.untimed(t.config(t.generated() + "output: { " + queueOutput(t.Target, t.in, "") + " }")...)
}

// backlog fills the queue, and gives an input that drains it.
func (t *trial) backlog(fields string) string {
	t.fill()
	return jmsInput(t.URL(), t.job, "mode: drain, "+fields)
}

// generated gives an input whose batches have 500 messages, or 8 MiB. Their property n counts from 1.
func (t *trial) generated() string {
	mapping := fmt.Sprintf("meta n = counter()\nroot = \"x\".repeat(%d)", t.size)
	return fmt.Sprintf("input: { generate: { count: %d, batch_size: %d, interval: '', mapping: %q } }\n", t.count, min(epochSize, 8<<20/t.size), mapping)
}

func (t *trial) arrived() int { return t.Queue(t.b, t.out).Depth }

func (t *trial) intoQueue(input, fields string) int {
	t.timed(t.config(input + fmt.Sprintf("output: { jms_output: { destination: %s, %s } }", t.out, fields))...)
	return t.arrived()
}

// counting times an input and some processors, behind which only the size of each batch is printed.
func (t *trial) counting(input string, processors ...string) (total int) {
	processors = append(processors, "{ mapping: 'root = if batch_index() == 0 { batch_size() } else { deleted() }' }")
	printed := t.timed(t.config(input + "pipeline: { processors: [ " + strings.Join(processors, ", ") + " ] }\noutput: { stdout: {} }")...)
	for word := range strings.FieldsSeq(printed) {
		n, err := strconv.Atoi(word)
		require.NoError(t.b, err, printed)
		total += n
	}
	return total
}
