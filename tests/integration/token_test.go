package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func tokenOutput(connection, queue, state string) string {
	return fmt.Sprintf("jms_output: { %s, destination: %q, transactions: join, state_queue: %q }", connection, queue, state)
}

func startInit(t *testing.T, config string, flags ...string) *harness.Process {
	return harness.Start(t, slices.Concat([]string{"jms", "init"}, flags, []string{harness.WriteFile(t, "config.yaml", config)}))
}

func mustInit(t *testing.T, config string, flags ...string) string {
	t.Helper()
	p := startInit(t, config, flags...)
	require.Zero(t, p.Wait(), p.Logs())
	return p.Logs()
}

func failedInit(t *testing.T, config string, flags ...string) string {
	t.Helper()
	p := startInit(t, config, flags...)
	require.Equal(t, 1, p.Wait(), p.Logs())
	return p.Logs()
}

// bridge is a config from a queue of the shared Artemis to a queue of some broker.
type bridge struct {
	from, to           harness.Target
	fromURL, toURL     string
	in, out, state     string
	fields, processors string
}

func newBridge(t *testing.T, to harness.Target, messages int) *bridge {
	from := artemisOverAMQP(t)
	if harness.Oldest {
		from = from.Over(harness.OwnCore)
	}
	b := &bridge{from: from, to: to, fromURL: from.URL(), toURL: to.URL(), in: from.NewQueue(t), out: to.NewQueue(t), state: to.NewQueue(t)}
	from.Java(t).SendNumbered(b.in, messages)
	return b
}

func (b bridge) String() string {
	return fmt.Sprintf("input: { jms_input: { %s, %s } }\npipeline: { processors: [ %s ] }\noutput: { %s }",
		at(b.fromURL, b.in), b.fields, b.processors, tokenOutput(urlField(b.toURL), b.out, b.state))
}

// finish waits for the source to empty, and expects each number once at the target.
func (b bridge) finish(t *testing.T, p *harness.Process, messages int) {
	t.Helper()
	b.from.WaitDepth(t, b.in, 0)
	require.Zero(t, p.Stop())
	assert.Equal(t, harness.Numbers(messages), slices.Sorted(slices.Values(b.to.Java(t).Audit(b.out))))
}

func (b bridge) requireNothingConsumed(t *testing.T, messages int) {
	t.Helper()
	stats := b.from.Queue(t, b.in)
	require.Equal(t, [3]int{messages, 0, 0}, [3]int{stats.Depth, stats.Delivering, stats.Acknowledged})
	require.Zero(t, b.to.Queue(t, b.out).Depth)
}

func onEveryTokenBroker(t *testing.T, test func(*testing.T, harness.Target)) {
	onTargetsWhere(t, notSTOMP, test, harness.Qpid)
}

// moveToken moves the token alone, as a broker or an operator might.
func moveToken(t *testing.T, tg harness.Target, from, to string) {
	t.Helper()
	p := onCall(t, tg, "move", from, "--to", to, "--selector", "benthos_jms_state = 'token'")
	require.Zero(t, p.Wait(), p.Logs())
	tg.WaitQueue(t, to, func(q harness.QueueStats) bool { return q.Depth > 0 })
}

func TestAPipelineWaitsForItsStateQueueAndInitsThatRaceMakeOneToken(t *testing.T) {
	onEveryTokenBroker(t, func(t *testing.T, tg harness.Target) {
		b := newBridge(t, tg, 50)
		p := harness.Run(t, b.String())
		p.WaitLog("run `benthos-jms jms init` on this config")
		b.requireNothingConsumed(t, 50)

		racing := []*harness.Process{startInit(t, b.String()), startInit(t, b.String()), startInit(t, b.String())}
		var said string
		for _, init := range racing {
			require.Zero(t, init.Wait(), init.Logs())
			said += init.Logs()
		}
		assert.Equal(t, 1, strings.Count(said, "is set up, with a new token"), said)
		assert.Contains(t, mustInit(t, b.String()), "was set up already")
		b.finish(t, p, 50)
		tg.WaitDepth(t, b.state, 2)
	})
}

func TestAStateQueueThatHoldsSomethingElseOrIsAnothersIsRefused(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 5)
	id := b.to.Java(t).Send(b.state, harness.Text("canary"))[0]
	assert.Contains(t, failedInit(t, b.String()), "holds a message that benthos-jms did not put there, with the id \""+id)
	p := harness.Run(t, b.String())
	p.WaitLog("holds a message that benthos-jms did not put there")
	b.requireNothingConsumed(t, 5)
	assert.Equal(t, "canary", b.to.Java(t).ReceiveOne(b.state).Text)
	assert.NotContains(t, p.Logs(), "canary")

	other := *b
	other.out = b.to.NewQueue(t)
	mustInit(t, other.String())
	p.WaitLog("belongs to an output that sends to")
	assert.Contains(t, failedInit(t, b.String()), "jms init --adopt")
	b.requireNothingConsumed(t, 5)

	assert.Contains(t, mustInit(t, b.String(), "--adopt"), "with the claims of the old one")
	b.finish(t, p, 5)
	b.to.WaitDepth(t, b.state, 2)
}

func TestALostTokenIsWaitedForAndNeverMadeAgainUnasked(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 5)
	elsewhere := b.to.NewQueue(t)
	mustInit(t, b.String())
	moveToken(t, b.to, b.state, elsewhere)

	p, repair := harness.Run(t, b.String()), startInit(t, b.String(), "--repair")
	assert.Contains(t, failedInit(t, b.String()), "the token has not come")
	require.Equal(t, 1, repair.Wait())
	p.WaitLog("If it is in the broker's dead-letter or expiry queue, move it back")
	b.requireNothingConsumed(t, 5)

	assert.Contains(t, mustInit(t, b.String(), "--repair", "--force"), "with a new token")
	b.from.WaitDepth(t, b.in, 0)

	// The old token now turns up after all, which is a fork.
	moveToken(t, b.to, elsewhere, b.state)
	b.from.Java(t).SendSeries(b.in, harness.Series{From: 5, Count: 1})
	harness.Eventually(t, "the fork to be noticed", func() bool { return strings.Contains(p.Logs(), "has had two tokens") })
	b.from.Java(t).SendSeries(b.in, harness.Series{From: 6, Count: 4})
	fresh := harness.Run(t, b.String())
	fresh.WaitLog("has had two tokens")
	require.GreaterOrEqual(t, b.from.Queue(t, b.in).Depth, 4)
	fresh.Stop()

	assert.Contains(t, mustInit(t, b.String(), "--repair"), "has one token again, with the claims of 2")
	b.finish(t, p, 10)
	b.to.WaitDepth(t, b.state, 2)
}

func TestAStateQueueWhoseMessagesExpireIsRefused(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 5)
	b.state = "expiring." + b.state
	assert.Contains(t, failedInit(t, b.String()), "exempt that queue from the policy")
	harness.Run(t, b.String()).WaitLog("the broker gives the messages of the state queue")
	b.requireNothingConsumed(t, 5)
}

func TestSeparateBrokersAreRefusedAsOneTarget(t *testing.T) {
	t.Parallel()
	b, classic := newBridge(t, artemisOverAMQP(t), 5), harness.Shared(t, harness.Classic).Over(harness.AMQP)
	both := strings.Replace(b.String(), tokenOutput(urlField(b.toURL), b.out, b.state),
		tokenOutput(fmt.Sprintf("urls: [ %q, %q ]", b.toURL, classic.URL()), b.out, b.state), 1)
	assert.Contains(t, failedInit(t, both), "do not share the state queue")
	b.toURL = classic.URL()
	mustInit(t, b.String())
	harness.Run(t, both).WaitLog("do not share the state queue")
	b.requireNothingConsumed(t, 5)
}

// Artemis would take the token off its queue at its third delivery, if it were not replaced after each.
func TestATokenOutlivesAnyNumberOfFailedCommitsAndLostAnswers(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 40)
	proxy := b.to.Proxy(t)
	b.state, b.toURL, b.fields = "three."+b.state, proxy.URL(), "max_in_flight_messages: 4, "+quickRedelivery("")
	b.processors = `{ mutation: 'meta mark = "a message of the pipeline"' }`
	mustInit(t, b.String())
	var commits atomic.Int64
	sending, lost := map[int]bool{}, map[int]bool{}
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if lost[c.Conn] && c.Direction == harness.ToClient {
			return harness.CutBefore
		}
		sending[c.Conn] = sending[c.Conn] || bytes.Contains(c.Data, []byte("a message of the pipeline"))
		if !sending[c.Conn] || c.Direction != harness.ToBroker || !bytes.Contains(c.Data, amqpDischarge) {
			return harness.Pass
		}
		sending[c.Conn] = false
		switch n := commits.Add(1); {
		case n <= 5:
			return harness.CutBefore
		case n <= 8:
			lost[c.Conn] = true
		}
		return harness.Pass
	})
	b.finish(t, harness.Run(t, b.String()), 40)
	assert.Greater(t, commits.Load(), int64(8))
}

// outliveARival has a replica hold a message while it is cut off from its source, and lets it go on once a rival has sent
// the message, acked it and released its claim. It returns when the replica has logged its decision, or has sent.
func outliveARival(t *testing.T, slow, rival, decision string, cutOff, heal func()) {
	tg := artemisOverAMQP(t)
	queue := tg.NewQueue(t)
	output := tokenOutput(urlField(tg.URL()), queue, tg.NewQueue(t))
	mustInit(t, "output: { "+output+" }")
	var holding, wake atomic.Bool
	service := harness.NewService(t, func(p harness.Post) int {
		holding.Store(true)
		p.HoldUntil(wake.Load)
		return http.StatusOK
	})
	zombie := harness.Run(t, joining(fmt.Sprintf("jms_input: { %s }, processors: [ { branch: { processors: [ { http: { url: %q, timeout: 10m } } ] } } ]", slow, service.URL), output))
	harness.Eventually(t, "the message to be in the pipeline", holding.Load)
	cutOff()
	require.Zero(t, harness.Run(t, joining("jms_input: { "+rival+", mode: drain }", output)).Wait())
	heal()
	wake.Store(true)
	harness.Eventually(t, "the first replica to decide", func() bool {
		return strings.Contains(zombie.Logs(), decision) || tg.Queue(t, queue).Depth > 1
	})
	zombie.Kill()
	assert.Equal(t, []int{0}, tg.Java(t).Audit(queue))
}

func TestAReplicaThatWakesAfterItsMessageWasSentAndForgottenSendsNothing(t *testing.T) {
	t.Parallel()
	from := artemisOverAMQP(t)
	queue, proxy := backlog(t, from, 1), from.Proxy(t)
	outliveARival(t, at(proxy.URL(), queue), at(from.URL(), queue), "their source does not answer", proxy.Abandon, func() {})
}

func TestAVendorsClientThatFailsOverInSilenceSendsNothingThatItHeldBefore(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.Classic5Provider)
	queue, proxy := p.NewQueue(t), p.Proxy(t)
	p.Java(t).SendNumbered(queue, 1)
	const blocking = ", redelivery: { block: true }"
	failingOver := strings.Replace(through(t, p.At(proxy.Addr()), queue), "tcp://"+proxy.Addr(), "failover:(tcp://"+proxy.Addr()+")?maxReconnectDelay=100", 1)
	cutOff := func() {
		proxy.Refuse()
		proxy.Cut()
		p.WaitConsumers(t, queue, 0)
	}
	outliveARival(t, failingOver+blocking, through(t, p, queue)+blocking, "the client has connected again by itself", cutOff, func() {
		proxy.Accept()
		p.WaitConsumers(t, queue, 1)
	})
}

func TestTwoOutputsThatReachOneStateQueueByDifferentAddressesAreRefused(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 5)
	mustInit(t, b.String())
	p := harness.Run(t, joining(fmt.Sprintf("jms_input: { %s }", at(b.fromURL, b.in)), fmt.Sprintf("broker: { pattern: fan_out_fail_fast, outputs: [ { %s }, { %s } ] }",
		tokenOutput(urlField(b.toURL), b.out, b.state), tokenOutput(urlField(b.to.Proxy(t).URL()), b.out, b.state))))
	harness.Eventually(t, "a refusal, or the source to empty", func() bool {
		return strings.Contains(p.Logs(), "has the same state_queue") || b.from.Queue(t, b.in).Depth == 0
	})
	p.Kill()
	assert.Equal(t, 5, b.from.Queue(t, b.in).Depth)
	assert.Zero(t, b.to.Queue(t, b.out).Depth)
}

func TestAMessageThatTheTargetRefusesMovesAloneAndKeepsTheOrderOfTheRest(t *testing.T) {
	t.Parallel()
	for name, poison := range map[string]string{
		"denied":     `meta to = "denied.x"`,
		"hung up on": `root = "x".repeat(11 * 1024 * 1024)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBridge(t, harness.Shared(t, harness.Classic).Over(harness.AMQP), 12)
			dead, queue := b.from.NewQueue(t), b.out
			b.out, b.fields = fmt.Sprintf(`${! @to.or(%q) }`, queue), quickRedelivery("max_attempts: 1, dead_letter: "+dead)
			b.processors = fmt.Sprintf(`{ switch: [ { check: this == 7, processors: [ { mutation: '%s' } ] } ] }`, poison)
			mustInit(t, b.String())
			harness.Run(t, b.String())
			b.from.WaitDepth(t, b.in, 0)
			assert.Equal(t, slices.Concat(between(0, 7), between(8, 12)), b.to.Java(t).Audit(queue))
			assert.Equal(t, []int{7}, b.from.Java(t).Audit(dead))
		})
	}
}

// OpenMQ takes 1,000 sends in a transaction, and every vendor's client prefetches.
func TestReplicasShareATokenThroughAVendorsClientWithinItsLimits(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		from, target := artemisOverAMQP(t), brokerEnd(t, p.Broker, p.Java(t), "java: "+p.YAML(t))
		queue := from.NewQueue(t)
		config := joining(fmt.Sprintf(`jms_input: { %s, batching: { count: 50, period: 100ms } },
  processors: [ { mapping: 'root = range(0, 30).map_each(part -> this * 30 + part)' }, { unarchive: { format: json_array } } ]`, at(from.URL(), queue)), target.output)
		replicas := []*harness.Process{harness.Run(t, config), harness.Run(t, config)}
		from.WaitConsumers(t, queue, 2)
		from.Java(t).SendNumbered(queue, 120)
		from.WaitDepth(t, queue, 0)
		for _, replica := range replicas {
			require.Zero(t, replica.Stop())
			assert.NotContains(t, replica.Logs(), "level=error")
		}
		assert.Equal(t, harness.Numbers(3600), slices.Sorted(slices.Values(target.audit())))
	}, harness.OpenMQProvider, harness.Classic5Provider)
}

func TestASourceWithNoTransactionsFeedsATokenAndLeavesNoClaimBehind(t *testing.T) {
	t.Parallel()
	b := newBridge(t, artemisOverAMQP(t), 0)
	b.from = harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	b.fromURL, b.in = b.from.URL(), b.from.NewQueue(t)
	b.from.Java(t).SendNumbered(b.in, 200)
	mustInit(t, b.String())
	b.finish(t, harness.Run(t, b.String()), 200)
	for _, m := range b.to.Java(t).Using(harness.QpidJMS).Receive(b.state, 2) {
		if m.Properties["benthos_jms_state"] == harness.String("token") {
			token, err := register.Unmarshal(m.Bytes)
			require.NoError(t, err)
			assert.Empty(t, token.Claims)
			return
		}
	}
	t.Error("the state queue holds no token")
}

func TestAReplicaGoesOnAfterTheBrokerClosesItsConsumerOfTheToken(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		b := newBridge(t, tg, 0)
		mustInit(t, b.String())
		p := harness.Run(t, b.String())
		p.WaitLog("Receiving from")
		tg.CloseConsumers(t, b.state)
		b.from.Java(t).SendNumbered(b.in, 20)
		b.finish(t, p, 20)
	})
}
