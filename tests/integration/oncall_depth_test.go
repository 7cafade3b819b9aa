package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// onCall starts a subcommand on a queue of a target, with its login if it has one.
func onCall(t *testing.T, tg harness.Target, command, queue string, more ...string) *harness.Process {
	args := []string{"jms", command, "--url", tg.URL(), "--queue", queue}
	if tg.User != "" {
		args = append(args, "--username", tg.User)
	}
	return harness.Start(t, append(args, more...), "JMS_PASSWORD="+tg.Password)
}

// answerOf gives the one JSON object that a subcommand prints before it exits with 0.
func answerOf(t *testing.T, p *harness.Process) (answer map[string]any) {
	t.Helper()
	requireExit(t, p, 0)
	require.NoError(t, json.Unmarshal([]byte(p.Stdout()), &answer), p.Logs())
	return answer
}

// onAllTargets is onEveryTarget with Broker-J and RabbitMQ too.
func onAllTargets(t *testing.T, test func(t *testing.T, tg harness.Target)) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		test(t, tg)
	}, harness.AllKinds()...)
}

func TestDepthCountsAsEachBrokerAllowsAndCreatesNoQueue(t *testing.T) {
	onAllTargets(t, func(t *testing.T, tg harness.Target) {
		queue, absent := tidyQueue(t, tg.Broker), harness.Name(t)
		tg.Java(t).SendNumbered(queue, 7)
		tg.WaitDepth(t, queue, 7)
		if tg.Is(harness.RabbitMQ, harness.STOMP) {
			requireExit(t, onCall(t, tg, "depth", queue), exitFailed, "cannot count", "use an amqp:// URL")
			return
		}
		answer := answerOf(t, onCall(t, tg, "depth", queue, "--json"))
		assert.EqualValues(t, 7, answer["depth"])
		if tg.Kind == harness.Classic {
			assert.Equal(t, "browsing", answer["counted_by"])
		} else {
			assert.Equal(t, "management", answer["counted_by"])
		}
		p := onCall(t, tg, "depth", absent, "--queue", queue)
		requireExit(t, p, exitFailed, absent+": there is no such queue")
		assert.Regexp(t, `^QUEUE +DEPTH .*\n`+queue+` +7 .*\n$`, p.Stdout())
		assert.False(t, tg.Queue(t, absent).Exists)

		if selected := onCall(t, tg, "depth", queue, "--selector", "n > 4", "--json"); tg.Kind == harness.RabbitMQ || tg.Is(harness.Classic, harness.STOMP) {
			requireExit(t, selected, exitFailed, "selector")
		} else {
			assert.EqualValues(t, 2, answerOf(t, selected)["depth"])
		}
		requireUntouched(t, tg, queue, between(0, 7))
	})
}

// requireUntouched empties a queue, whose messages must have these numbers and never have been delivered.
func requireUntouched(t *testing.T, tg harness.Target, queue string, numbers []int) {
	t.Helper()
	tg.WaitDepth(t, queue, len(numbers))
	for i, m := range tg.Java(t).Receive(queue, len(numbers)) {
		require.Equal(t, harness.Int(int32(numbers[i])), m.Properties["n"])
		require.False(t, m.Redelivered, "message %d", numbers[i])
	}
}

func TestDepthTellsHeldMessagesApart(t *testing.T) {
	t.Parallel()
	// Only the Classic with a login has the statistics plugin.
	for _, b := range []*harness.Broker{harness.Shared(t, harness.Artemis), harness.Shared(t, harness.Qpid), harness.Secured(t, harness.Classic)} {
		t.Run(string(b.Kind), func(t *testing.T) {
			t.Parallel()
			tg, queue, absent := b.Over(harness.AMQP), tidyQueue(t, b), harness.Name(t)
			tg.Java(t).SendNumbered(queue, 5)
			want := map[string]any{"queue": queue, "depth": 5.0, "held": 2.0, "scheduled": nil, "consumers": 1.0, "counted_by": "management", "at_least": false}
			if b.Kind == harness.Artemis {
				tg.Java(t).Send(queue, harness.Message{Text: "later", Delay: time.Hour})
				want["scheduled"] = 1.0
			}
			r := newReader(t, at(tg.URL(), queue)+fmt.Sprintf(", username: %q, password: %q, backlog_interval: 1s, max_in_flight_messages: 2, batching: { count: 2 }", b.User, b.Password))
			r.Next()
			assert.Equal(t, want, answerOf(t, onCall(t, tg, "depth", queue, "--json")))
			requireExit(t, onCall(t, tg, "depth", absent), exitFailed, "no such queue")
			assert.False(t, tg.Queue(t, absent).Exists)
		})
	}
}

func TestDepthSaysWhenABrowseMayHaveBeenCutShort(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	queue := prefixedQueue(t, tg.Broker, "policy.")
	tg.Java(t).SendNumbered(queue, 450)
	p := onCall(t, tg, "depth", queue)
	requireExit(t, p, exitUnconfirmed, "statisticsBrokerPlugin is off")
	assert.Regexp(t, ` 400\+ .* browsing\n`, p.Stdout())

	requireExit(t, onCall(t, tg, "purge", queue, "--yes"), 0, "Purged 450 messages")
	tg.WaitDepth(t, queue, 0)
}

func TestOnCallCommandsLogInOrFailAtOnce(t *testing.T) {
	t.Parallel()
	tg := harness.Secured(t, harness.Artemis).Over(harness.AMQP)
	queue, other, password := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), harness.WriteFile(t, "password", tg.Password+"\n")
	tg.Java(t).SendNumbered(queue, 3)
	for _, step := range []struct {
		args []string
		says string
		code int
	}{
		{[]string{"send", "--property", "n:int=3", "3"}, "Sent 1 message", 0},
		// This user may not manage, and so cannot see what consumers hold.
		{[]string{"depth", "--json"}, `"depth":4,"held":null,"scheduled":null,"consumers":null,"counted_by":"browsing"`, exitUnconfirmed},
		{[]string{"peek"}, "n=3", exitUnconfirmed},
		{[]string{"move", "--to", other, "--limit", "1"}, "Moved 1 message", 0},
		{[]string{"purge", "--yes"}, "Purged 3 messages", exitUnconfirmed},
	} {
		args := func(more ...string) []string {
			return append(append([]string{"jms", step.args[0], "-q", queue}, more...), step.args[1:]...)
		}
		requireExit(t, harness.Start(t, args("--url", "amqp://"+harness.FreeAddr(t))), exitFailed, "connection refused")
		p := harness.Start(t, args("--url", tg.URL(), "--username", tg.User), "JMS_PASSWORD=sesame")
		requireExit(t, p, exitFailed, "refused the login")
		assert.NotContains(t, p.Logs(), "sesame")
		requireExit(t, harness.Start(t, args("--url", tg.URL(), "--username", tg.User, "--password-file", password)), step.code, step.says)
	}
	assert.Equal(t, []int{0}, tg.Java(t).Audit(other))
	assert.Empty(t, tg.Java(t).Audit(queue))
}

func TestTheBacklogGaugeFollowsTheQueue(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		queue, proxy := tidyQueue(t, b), b.Over(harness.AMQP).Proxy(t)
		b.Java(t).SendNumbered(queue, 30)
		s := serve(t, fmt.Sprintf("input: { jms_input: { %s, backlog_interval: 1s, max_in_flight_messages: 1 } }%soutput: { drop: {} }",
			at(proxy.URL(), queue), stuckPipeline))
		want := 30.0
		if b.Kind == harness.RabbitMQ { // It leaves out the one that the input holds.
			want--
		}
		s.waitMetric("jms_queue_depth", "", want)
		b.Java(t).SendNumbered(queue, 5)
		s.waitMetric("jms_queue_depth", "", want+5)
		proxy.Refuse()
		s.waitMetric("jms_queue_depth", "", -1)
		assert.Equal(t, 1, strings.Count(s.Logs(), "jms_queue_depth is -1"))
	}, harness.AllKinds()...)
}

func TestReadyInStreamsModeSeesALostConnection(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	address, proxy := harness.FreeAddr(t), tg.Proxy(t)
	s := served{harness.Start(t, []string{"streams", "--set", "http.address=" + address}), t, address}
	s.waitReady(http.StatusOK)
	create := func(id, config string) {
		status, answer := s.post("/streams/"+id, config)
		require.Equal(t, http.StatusOK, status, answer)
	}
	create("ended", "input: { generate: { count: 1, interval: '', mapping: root = 1 } }\noutput: { drop: {} }")
	queue := backlog(t, tg, 100)
	create("stuck", fmt.Sprintf("input: { label: orders, jms_input: { %s, max_in_flight_messages: 20 } }%soutput: { drop: {} }", at(proxy.URL(), queue), stuckPipeline))
	tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering > 1 })
	s.waitReady(http.StatusOK)

	outbound := tg.Proxy(t)
	outbound.Refuse()
	create("idle", fmt.Sprintf("input: { inproc: nothing }\noutput: { jms_output: { %s } }", at(outbound.URL(), queue)))
	s.waitReady(http.StatusServiceUnavailable, "streams idle are not connected")
	outbound.Accept()
	s.waitReady(http.StatusOK)

	proxy.Refuse()
	proxy.Cut()
	s.waitReady(http.StatusServiceUnavailable, "jms_input orders: ")
}
