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
		text := "http: { enabled: false }\n" + yaml(j)
		if !strings.Contains(text, "\nlogger:") {
			text += "\nlogger: { level: error }"
		}
		config := harness.WriteFile(b, "config.yaml", text)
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
	answers *bufio.Reader
}

func startPeer(b *testing.B, broker *harness.Broker, client harness.Client, jvmFlags ...string) *peer {
	url := broker.Over(harness.AMQP).URL()
	if client != harness.QpidJMS {
		url = "tcp://" + broker.NativeAddr()
	}
	cmd := exec.CommandContext(b.Context(), filepath.Join(harness.Root(), "tests", "brokers", "java"), "Peer", string(client), url)
	cmd.Env, cmd.Stderr = append(os.Environ(), "JMS_TEST_JAVA_OPTS="+peerJVM+" "+strings.Join(jvmFlags, " ")), os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(b, err)
	out, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	return &peer{b: b, broker: broker, client: client, pid: cmd.Process.Pid, in: in, answers: bufio.NewReader(out)}
}

// ask gives the peer a command, and returns the numbers of its answer.
func (p *peer) ask(words ...any) (numbers []float64) {
	_, err := fmt.Fprintln(p.in, words...)
	require.NoError(p.b, err)
	answer, err := p.answers.ReadString('\n')
	require.NoError(p.b, err, "the Java peer died")
	for word := range strings.FieldsSeq(answer) {
		number, err := strconv.ParseFloat(word, 64)
		require.NoError(p.b, err)
		numbers = append(numbers, number)
	}
	return numbers
}

var clientTitles = map[harness.Client]string{harness.QpidJMS: "Qpid JMS", harness.Core: "Core", harness.OpenWire: "OpenWire"}

// loop is a bare loop on each of so many sessions, which commits after so many messages.
func (p *peer) loop(batch, sessions int) *contender {
	return p.relay(fmt.Sprintf("%s loop, %s", clientTitles[p.client], counted(sessions, "session")), "loop", batch, sessions)
}

// staged is a loop on one session that reads a whole batch before it sends any of it.
func (p *peer) staged(batch int) *contender {
	return p.relay(clientTitles[p.client]+" loop that reads a batch and then sends it", "staged", batch)
}

// camel is a transacted route.
func (p *peer) camel(consumers int) *contender {
	return p.relay(fmt.Sprintf("Camel, %s, %s", clientTitles[p.client], counted(consumers, "consumer")), "camel", consumers)
}

func (p *peer) relay(name, command string, settings ...any) *contender {
	return &contender{name: name, work: relaying, broker: p.broker, filler: p.client, size: bodySize, start: func(j job) (int, func()) {
		p.ask(append([]any{command, j.in, j.out}, settings...)...)
		return p.pid, func() { p.ask("stop") }
	}}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
