package integration

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// onTerminal runs a subcommand on a pseudo-terminal, and types the keys, if any, once it asks.
func onTerminal(t *testing.T, keys string, args ...string) (exitCode int, shown string) {
	cmd := exec.CommandContext(patient(t), harness.Binary(t), append([]string{"jms"}, args...)...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	require.NoError(t, err)
	defer terminal.Close()
	screen, copied := &logBuffer{}, make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(screen, terminal) // Linux reports the end of the process as an error.
	}()
	if keys != "" {
		screen.WaitLog(t, "[y/N] ")
		_, err = terminal.WriteString(keys)
		require.NoError(t, err)
	}
	_ = cmd.Wait() // The exit code tells.
	<-copied
	return cmd.ProcessState.ExitCode(), screen.Logs()
}

func TestPurgeAsksFirstAndShowsABar(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := backlog(t, tg, 40)
	args := []string{"purge", "--url", tg.URL(), "-q", queue}
	for _, keys := range []string{"\n", "no\n", "\x03", "\x04"} {
		code, shown := onTerminal(t, keys, args...)
		assert.Equal(t, exitFailed, code, "%q", keys)
		assert.Contains(t, shown, "Delete 40 messages of queue://"+queue+", at "+tg.URL())
		require.Equal(t, 40, tg.Queue(t, queue).Depth)
	}
	code, shown := onTerminal(t, "y\n", args...)
	assert.Zero(t, code)
	assert.Regexp(t, `\rPurging +\d+% \|.*/40.*\rPurged 40 messages`, shown)
	tg.WaitDepth(t, queue, 0)
}

func TestPeekShowsMessagesThatCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\x07\x1b[2J\u009b31m\u202e\x7f\b\tz"
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, queue := b.Over(harness.AMQP), tidyQueue(t, b)
		b.Java(t).Send(queue, harness.Message{Text: hostile, Properties: map[string]harness.Value{"p": harness.String(hostile)}})
		b.Java(t).SendNumbered(queue, 30)

		code, table := onTerminal(t, "", "peek", "--url", tg.URL(), "-q", queue)
		assert.Zero(t, code)
		assert.Equal(t, 10, strings.Count(table, " text "), table)
		assert.Contains(t, table, "p=a ]0;title")
		code, line := onTerminal(t, "", "peek", "--url", tg.URL(), "-q", queue, "--limit", "1", "--json")
		assert.Zero(t, code)
		m, err := envelope.Unmarshal([]byte(line))
		require.NoError(t, err)
		assert.Equal(t, hostile, string(m.Body.Data))
		assert.False(t, strings.ContainsAny(table+line, "\x1b\x07\u009b\u202e\x7f\b\t"), "%q", table+line)

		p := onCall(t, tg, "peek", queue, "--selector", "n > 27")
		requireExit(t, p, 0)
		assert.Regexp(t, `^ID .*\n.* n=28\n.* n=29\n$`, p.Stdout())
		assert.Equal(t, hostile, b.Java(t).ReceiveOne(queue).Text)
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestAnOriginCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).Send(queue, harness.Message{Properties: map[string]harness.Value{"dead_letter_origin": harness.String("denied.\x1b[2J")}})
	code, shown := onTerminal(t, "", "move", "--url", tg.URL(), "-q", queue, "--to-origin")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, shown, "send to queue://denied. [2J refused")
	assert.NotContains(t, shown, "\x1b")
}

func TestSendSetsHeadersAndPropertiesAsTheyWereTyped(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		const literal = `${! hostname() },${HOME}`
		tg, java, queue := b.Over(harness.AMQP), b.Java(t).Using(harness.QpidJMS), tidyQueue(t, b)
		requireExit(t, onCall(t, tg, "send", queue, literal, "--property", "s="+literal, "--property", "n:int=5", "--property", "ok:boolean=true",
			"--correlation-id", literal, "--type", "order", "--priority", "7", "--reply-to", queue, "--time-to-live", "1h"), 0, "Sent 1 message")
		m := java.ReceiveOne(queue)
		assert.Equal(t, []any{literal, literal, "order", 7, m.Destination, false}, []any{m.Text, m.CorrelationID, m.Type, *m.Priority, m.ReplyTo, m.NonPersistent})
		assert.Equal(t, map[string]harness.Value{"s": harness.String(literal), "n": harness.Int(5), "ok": harness.Bool(true)}, m.Properties)
		assert.Equal(t, time.Hour.Milliseconds(), m.Expiration-m.Timestamp)

		binary := harness.WriteFile(t, "body", "\x00\xff")
		requireExit(t, onCall(t, tg, "send", queue, "--file", binary), exitFailed, "--bytes", "Sent 0 messages")
		requireExit(t, onCall(t, tg, "send", queue, "--file", binary, "--bytes"), 0)
		assert.Equal(t, []byte{0, 255}, java.ReceiveOne(queue).Bytes)

		lines := harness.WriteFile(t, "lines", "\uFEFFone\r\n\r\n \r\ntwo")
		assert.Equal(t, map[string]any{"sent": 2.0, "done": true}, answerOf(t, onCall(t, tg, "send", queue, "--lines", "--file", lines, "--json")))
		assert.Equal(t, []string{"one", "two"}, harness.Texts(java.Receive(queue, 2)))
	}, harness.Artemis, harness.RabbitMQ)
}

func TestSendPassesOnEachLineOfAPipeThatStaysOpen(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Artemis)
	queue := tidyQueue(t, b)
	cmd := exec.CommandContext(patient(t), harness.Binary(t), "jms", "send", "--url", b.Over(harness.AMQP).URL(), "--queue", queue, "--lines")
	pipe, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for i, line := range []string{"one\n", "2\n"} {
		_, err = io.WriteString(pipe, line)
		require.NoError(t, err)
		b.WaitDepth(t, queue, i+1)
	}
	require.NoError(t, pipe.Close())
	require.NoError(t, cmd.Wait())
	assert.Equal(t, []string{"one", "2"}, harness.Texts(b.Java(t).Receive(queue, 2)))
}
