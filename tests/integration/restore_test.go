package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func jmsCommand(t *testing.T, args ...string) *harness.Process {
	return harness.Start(t, append([]string{"jms"}, args...))
}

// envelopes gives a line for each of the numbers from one up to another.
func envelopes(from, to int) (text string) {
	for _, n := range between(from, to) {
		text += fmt.Sprintf("{\"body\":\"%d\"}\n", n)
	}
	return text
}

// eachRestore runs a test with the command, and with the sample config.
func eachRestore(t *testing.T, tg harness.Target, test func(t *testing.T, restore func(url, queue, file string) *harness.Process)) {
	t.Run("command", func(t *testing.T) {
		t.Parallel()
		test(t, func(url, queue, file string) *harness.Process {
			return jmsCommand(t, "restore", file, "--url", url, "--queue", queue)
		})
	})
	t.Run("sample", func(t *testing.T) {
		t.Parallel()
		test(t, func(url, queue, file string) *harness.Process {
			return startBackupSample(t, "restore", tg, queue, file, "JMS_URL="+url)
		})
	})
}

func TestARestoreNamesItsBadLinesAndSendsTheRest(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		eachRestore(t, tg, func(t *testing.T, restore func(url, queue, file string) *harness.Process) {
			queue := tidyQueue(t, tg.Broker)
			p := restore(tg.URL(), queue, harness.WriteFile(t, "backup.jsonl", envelopes(0, 100)+"sesame\n"+envelopes(100, 250)+`{"body":"sesame`))
			requireExit(t, p, exitFailed, "line 101 of", "line 252 of", "2 lines failed, from line 101 on, and the other 250 were restored")
			assert.NotContains(t, p.Logs(), "sesame")
			assert.Equal(t, harness.Numbers(250), tg.Java(t).Audit(queue))

			p = restore(tg.URL(), "denied."+queue, harness.WriteFile(t, "backup.jsonl", envelopes(0, 3)))
			requireExit(t, p, exitFailed, "line 3 of", "refused", "the other 0 were restored")
			requireExit(t, restore(tg.URL(), queue, filepath.Join(t.TempDir(), "absent")), exitFailed, "no such file")
		})
	})
}

func TestARestoreGoesOnPastALineThatTheBrokerRefuses(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, text := tidyQueue(t, tg.Broker), ""
		for n, to := range []string{queue, "denied." + queue, queue} {
			text += fmt.Sprintf("{\"to\":%q,\"body\":\"%d\"}\n", to, n)
		}
		requireExit(t, jmsCommand(t, "restore", "--url", tg.URL(), harness.WriteFile(t, "backup.jsonl", text)), exitFailed, "line 2 failed")
		assert.Equal(t, []int{0, 2}, tg.Java(t).Audit(queue))
	})
}

func TestAnInterruptedRestoreFails(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	eachRestore(t, tg, func(t *testing.T, restore func(url, queue, file string) *harness.Process) {
		// The queue has no room for all of them.
		line := fmt.Sprintf("{\"body\":%q}\n", strings.Repeat("x", 100))
		p := restore(tg.URL(), prefixedQueue(t, tg.Broker, "full-block."), harness.WriteFile(t, "backup.jsonl", strings.Repeat(line, 5000)))
		p.WaitLog("has held back a send")
		p.Signal(os.Interrupt)
		requireExit(t, p, exitFailed, "stopped before its end")
	})
}

func TestBackupCopiesOrDrainsAndRestoreBringsItBack(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, dir := tg.NewQueue(t), t.TempDir()
		tg.Java(t).SendNumbered(queue, 600)
		copied, drained := filepath.Join(dir, "copied"), filepath.Join(dir, "drained")
		p := jmsCommand(t, "backup", "--url", tg.URL(), "-q", queue, copied)
		if tg.Kind == harness.RabbitMQ || tg.Is(harness.Artemis, harness.STOMP) {
			requireExit(t, p, exitFailed, "--drain moves")
			assert.NoFileExists(t, copied)
		} else {
			requireExit(t, p, 0, ": 600 messages")
			assert.Equal(t, 600, strings.Count(readText(t, copied), "\n"))
			assert.Equal(t, 600, tg.Queue(t, queue).Depth)
		}

		config := harness.WriteFile(t, "config.yaml", fmt.Sprintf(
			"input: { jms_input: { %s, batching: { count: 7 } } }\noutput: { jms_output: { destination: elsewhere, transactions: join } }", at(tg.URL(), queue)))
		requireExit(t, jmsCommand(t, "backup", drained, "--config", config, "--drain"), emptiedCode(tg))
		tg.WaitDepth(t, queue, 0)
		requireExit(t, jmsCommand(t, "backup", drained, "--config", config), exitFailed, "give each backup a new file")
		restore := jmsCommand(t, "restore", drained, "--config", config)
		if tg != tg.Sending() {
			requireExit(t, restore, exitFailed, "send with an amqp:// URL")
			restore = jmsCommand(t, "restore", drained, "--url", tg.Sending().URL(), "-q", queue)
		}
		requireExit(t, restore, 0, ": 600 messages")
		assert.Equal(t, harness.Numbers(600), tg.Java(t).Audit(queue))
	}, harness.AllKinds()...)
}

func TestABackupChangesNoSubscriptionOfItsConfig(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	config := harness.WriteFile(t, "config.yaml", fmt.Sprintf("input: { label: billing, jms_input: { %s } }", at(tg.URL(), "topic://"+harness.Name(t))))
	p := jmsCommand(t, "backup", "--config", config, "--drain", "--selector", "region = 'EU'", filepath.Join(t.TempDir(), "backup"))
	assert.Equal(t, exitFailed, p.Wait())
	assert.Contains(t, p.Logs(), "a topic needs subscription.name")
}

func TestABackupThatLacksAMessageFails(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue, file := tidyQueue(t, tg.Broker), filepath.Join(t.TempDir(), "backup")
	tg.Java(t).Send(queue, harness.Text(strings.Repeat("x", 2000)), harness.Text("1"))
	p := jmsCommand(t, "backup", "--url", tg.URL(), "-q", queue, "--max-message-bytes", "1KiB", file)
	assert.Equal(t, exitFailed, p.Wait())
	assert.Contains(t, p.Logs(), "1 message is set aside")
	assert.Equal(t, 1, strings.Count(readText(t, file), "\n"))
}

func TestACopyThatLosesItsConnectionHoldsEachMessageOnce(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	queue, file, proxy := tidyQueue(t, tg.Broker), filepath.Join(t.TempDir(), "backup"), tg.Proxy(t)
	tg.Java(t).SendSeries(queue, harness.Series{Count: 300, Size: 1000})
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if info, err := os.Stat(file); c.Conn == 1 && err == nil && info.Size() > 0 {
			return harness.CutAfter(0)
		}
		return harness.Pass
	})
	requireExit(t, jmsCommand(t, "backup", "--url", proxy.URL(), "-q", queue, file), 0, "Lost the connection")
	assert.Equal(t, 300, strings.Count(readText(t, file), "\n"))
}

func TestBackupAndRestoreLogInOrFailAtOnce(t *testing.T) {
	t.Parallel()
	tg := harness.Secured(t, harness.Artemis).Over(harness.AMQP)
	queue, file := tidyQueue(t, tg.Broker), filepath.Join(t.TempDir(), "backup")
	tg.Java(t).SendNumbered(queue, 2)
	for command, path := range map[string]string{"backup": file, "restore": harness.WriteFile(t, "backup", envelopes(0, 1))} {
		requireExit(t, jmsCommand(t, command, "--url", "amqp://"+harness.FreeAddr(t), "-q", queue, path), exitFailed, "connection refused")
		p := harness.Start(t, []string{"jms", command, "--url", tg.URL(), "--username", tg.User, "-q", queue, path}, "JMS_PASSWORD=sesame")
		requireExit(t, p, exitFailed, "refused the login")
		assert.NotContains(t, p.Logs(), "sesame")
	}
	login := []string{"--url", tg.URL(), "--username", tg.User, "-q", queue, file}
	requireExit(t, harness.Start(t, append([]string{"jms", "backup"}, login...), "JMS_PASSWORD="+tg.Password), exitUnconfirmed, "manage permission")
	requireExit(t, jmsCommand(t, append([]string{"restore", "--password-file", harness.WriteFile(t, "password", tg.Password+"\n")}, login...)...), 0)
	assert.Equal(t, []int{0, 1, 0, 1}, tg.Java(t).Audit(queue))
}
