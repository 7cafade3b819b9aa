package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// notYetDue is a message that stays scheduled for longer than any test runs.
func notYetDue(kind string) harness.Message {
	return harness.Message{Text: "later", Delay: 60 * harness.Timeout, Properties: map[string]harness.Value{"kind": harness.String(kind)}}
}

// moveAnswer gives the JSON object that a move prints before it exits with the code.
func moveAnswer(t *testing.T, p *harness.Process, code int, logged ...string) (answer map[string]any) {
	t.Helper()
	requireExit(t, p, code, logged...)
	require.NoError(t, json.Unmarshal([]byte(p.Stdout()), &answer), p.Logs())
	return answer
}

func TestADrainAndAMoveCountWhatIsScheduled(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, to, other := prefixedQueue(t, tg.Broker, "holding."), tidyQueue(t, tg.Broker), prefixedQueue(t, tg.Broker, "holding.")
		clients := tg.Kind.Clients()
		tg.Java(t).Send(other, notYetDue("a"))
		tg.Java(t).Send(queue, notYetDue("a"), harness.Text("now"), notYetDue("b"))
		tg.Java(t).Using(clients[len(clients)-1]).Send(queue, notYetDue("b"))

		const says = "3 messages are scheduled for later"
		answer := moveAnswer(t, onCall(t, tg, "move", queue, "--to", to, "--json"), exitFailed, says)
		assert.Subset(t, answer, map[string]any{"moved": 1.0, "scheduled_left": 3.0, "done": false})
		drain := runInput(t, tg, queue, "mode: drain")
		requireExit(t, drain, exitFailed, says)
		assert.NotContains(t, drain.Logs(), "still unread")

		selective := onCall(t, tg, "move", queue, "--to", to, "--selector", "kind = 'b'", "--json")
		if tg.Kind == harness.Classic {
			assert.Equal(t, 2.0, moveAnswer(t, selective, exitFailed)["scheduled_left"])
		} else {
			assert.NotContains(t, moveAnswer(t, selective, exitUnconfirmed, "which of the 3 that are scheduled"), "scheduled_left")
		}

		// What is scheduled for other queues is no concern of this one's.
		answer = answerOf(t, onCall(t, tg, "move", to, "--to", tidyQueue(t, tg.Broker), "--json"))
		assert.Subset(t, answer, map[string]any{"moved": 1.0, "scheduled_left": 0.0})
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

// The broker with a login has the statisticsBrokerPlugin, so a move there stops at its count.
func TestAMoveThatClassicHasCountedAsksItsScheduler(t *testing.T) {
	t.Parallel()
	tg := harness.Secured(t, harness.Classic).Over(harness.AMQP)
	queue, java := tidyQueue(t, tg.Broker), tg.Java(t).Using(harness.QpidJMS)
	java.Send(queue, notYetDue("a"), harness.Text("now"))
	requireExit(t, onCall(t, tg, "move", queue, "--to", tidyQueue(t, tg.Broker)), exitFailed, "Moved 1 message", "1 message is scheduled for later")
}

// The message falls due after the queue has been counted, and before the scheduler is asked.
func TestAMoveDoesNotMissAMessageThatFallsDueAsItCounts(t *testing.T) {
	t.Parallel()
	tg := harness.Secured(t, harness.Classic).Over(harness.AMQP)
	queue, to, proxy, asked, due := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tg.Proxy(t), make(chan struct{}), make(chan struct{})
	ask, fallDue := sync.OnceFunc(func() { close(asked) }), sync.OnceFunc(func() { close(due) })
	defer fallDue()
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if bytes.Contains(c.Data, []byte("benthos_jms_mark")) {
			ask()
			<-due
		}
		return harness.Pass
	})
	p := harness.Start(t, []string{"jms", "move", "--url", proxy.URL(), "--username", tg.User, "-q", queue, "--to", to}, "JMS_PASSWORD="+tg.Password)
	harness.Eventually(t, "the question to the scheduler", func() bool {
		select {
		case <-asked:
			return true
		default:
			return false
		}
	})
	tg.Java(t).Using(harness.QpidJMS).Send(queue, harness.Message{Text: "soon", Delay: time.Millisecond})
	tg.WaitDepth(t, queue, 1)
	fallDue()
	requireExit(t, p, 0, "Moved 1 message")
}

func TestADrainThroughAVendorsClientDoesNotPassOverWhatIsScheduled(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		queue := tidyQueue(t, p.Broker)
		p.Java(t).Send(queue, notYetDue("a"), harness.Text("now"), notYetDue("b"))
		drain := harness.Run(t, javaJob{from: through(t, p, queue), output: "drop: {}"}.String())
		switch p.Name {
		case harness.ArtemisQpid:
			requireExit(t, drain, exitUnconfirmed, "some may be scheduled for later")
		case harness.OpenMQProvider:
			requireExit(t, drain, 0, "does not show messages that are scheduled for later")
		default:
			requireExit(t, drain, exitFailed, "2 messages are scheduled for later")
		}
	})
}

func TestAClassicWithoutASchedulerHasNothingScheduled(t *testing.T) {
	t.Parallel()
	b := harness.StockClassic(t)
	for _, fields := range waysIntoClassic(t, b) {
		queue := b.NewQueue(t)
		b.Java(t).SendNumbered(queue, 1)
		requireExit(t, harness.Run(t, javaJob{from: fields + ", destination: " + queue, output: "drop: {}"}.String()), 0)
	}
	assert.NotContains(t, b.Logs(), "Scheduler")
}

func TestAUserWhoMayNotAskClassicsSchedulerIsToldSo(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Classic)
	for _, fields := range waysIntoClassic(t, b) {
		queue := tidyQueue(t, b)
		b.Java(t).Send(queue, notYetDue("a"), harness.Text("now"))
		drain := harness.Run(t, javaJob{from: fields + ", username: plain, password: unchecked, destination: " + queue, output: "drop: {}"}.String())
		requireExit(t, drain, exitUnconfirmed, "needs permission to write to topic://ActiveMQ.Scheduler.Management")
		b.WaitDepth(t, queue, 0)
	}
}

// waysIntoClassic gives the fields of a connection for each protocol.
func waysIntoClassic(t *testing.T, b *harness.Broker) []string {
	openWire := fmt.Sprintf(`java: { classpath: %s, connection_factory_class: org.apache.activemq.ActiveMQConnectionFactory,
  connection_factory_properties: { brokerURL: "tcp://%s" } }`, jsonOf(t, b.Kind.Jars(t, `^(activemq-client|jakarta\.jms-api|hawtbuf|slf4j-api)`)), b.NativeAddr())
	return []string{"urls: [ " + b.Over(harness.AMQP).URL() + " ]", "urls: [ " + b.Over(harness.STOMP).URL() + " ]", openWire}
}

func jsonOf(t *testing.T, v any) []byte {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return text
}
