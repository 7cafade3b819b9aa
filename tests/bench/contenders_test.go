package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	bodySize  = 1024
	epochSize = 500 // ours by default

	// The tests start Java with its optimizing compiler off. Nothing here may run so.
	fullJIT = "-XX:TieredStopAtLevel=4"
	// A heap that the peers never come near to filling, yet which keeps their memory figure honest.
	peerJVM   = fullJIT + " -Xms64m -Xmx256m"
	brokerJVM = fullJIT + " -Xms2g -Xmx4g"
)

// benthos runs a binary afresh for each job, with the config that yaml gives.
func benthos(b *testing.B, binary, name string, w work, broker *harness.Broker, yaml func(job) string, env ...string) *contender {
	return &contender{name: name, work: w, broker: broker, filler: harness.QpidJMS, size: bodySize, start: func(j job) (int, func()) {
		config := harness.WriteFile(b, "config.yaml", "http: { enabled: false }\nlogger: { level: error }\n"+yaml(j))
		cmd := exec.CommandContext(b.Context(), binary, "run", config)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), os.Stderr, os.Stderr
		require.NoError(b, cmd.Start())
		return cmd.Process.Pid, func() {
			require.NoError(b, cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(b, cmd.Wait())
		}
	}}
}

func ours(b *testing.B, name string, w work, broker *harness.Broker, yaml func(job) string, env ...string) *contender {
	return benthos(b, harness.Binary(b), name, w, broker, yaml, env...)
}

func jmsInput(url string, j job, fields string) string {
	return fmt.Sprintf("input: { jms_input: { urls: [ %q ], destination: %s, %s } }\n", url, j.in, fields)
}

func joinedRelay(url, fields string) func(job) string {
	return func(j job) string {
		return jmsInput(url, j, fields) + fmt.Sprintf("output: { reject_errored: { jms_output: { destination: %s, transactions: join } } }", j.out)
	}
}

// generated is a source of messages. The second input keeps the process alive to be measured.
func generated(j job, batchSize int) string {
	return fmt.Sprintf(`input: { sequence: { inputs: [
  { generate: { count: %d, batch_size: %d, interval: "", mapping: 'root = %q' } },
  { generate: { interval: "@yearly", mapping: 'root = deleted()' } } ] } }
`, j.count, batchSize, strings.Repeat("x", bodySize))
}

var baselineBinary = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(harness.Root(), "bin", "baseline")
	cmd := exec.Command("go", "build", "-o", binary, "./baseline")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return binary, cmd.Run()
})

func baseline(b *testing.B, name string, w work, broker *harness.Broker, yaml func(job) string) *contender {
	binary, err := baselineBinary()
	require.NoError(b, err)
	return benthos(b, binary, name, w, broker, yaml)
}

// peer is a JVM that runs brokers.Peer.
type peer struct {
	b       *testing.B
	broker  *harness.Broker
	client  harness.Client
	pid     int
	in      io.Writer
	answers *bufio.Scanner
}

func startPeer(b *testing.B, broker *harness.Broker, client harness.Client, jvmFlags ...string) *peer {
	url := broker.Over(harness.AMQP).URL()
	if client == harness.Core {
		url = "tcp://" + broker.NativeAddr()
	}
	cmd := exec.CommandContext(b.Context(), filepath.Join(harness.Root(), "tests", "brokers", "java"), "Peer", url)
	cmd.Env, cmd.Stderr = append(os.Environ(), "JMS_TEST_JAVA_OPTS="+peerJVM+" "+strings.Join(jvmFlags, " ")), os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(b, err)
	out, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	return &peer{b: b, broker: broker, client: client, pid: cmd.Process.Pid, in: in, answers: bufio.NewScanner(out)}
}

func (p *peer) ask(words ...any) float64 {
	_, err := fmt.Fprintln(p.in, words...)
	require.NoError(p.b, err)
	require.True(p.b, p.answers.Scan(), "the Java peer died")
	answer, err := strconv.ParseFloat(p.answers.Text(), 64)
	require.NoError(p.b, err)
	return answer
}

// relay is one of the peer's relays: "camel" with so many consumers, or "loop" with such a batch.
func (p *peer) relay(name, kind string, n int) *contender {
	return &contender{name: name, work: relaying, broker: p.broker, filler: p.client, size: bodySize, start: func(j job) (int, func()) {
		p.ask(kind, j.in, j.out, n)
		return p.pid, func() { p.ask("stop") }
	}}
}
