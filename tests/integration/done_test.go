package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/plugins/jms"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests hold the exit code of a drain or a browse to what it has really done.

const (
	exitFailed      = 1
	exitUnconfirmed = 3

	logPageLimit = "max-read-page-bytes"
)

// runInput runs a jms_input that prints the number of each message.
func runInput(t *testing.T, tg harness.Target, queue, fields string) *harness.Process {
	if tg.User != "" {
		fields += `, username: "${JMS_USER}", password_file: "${JMS_PASSWORD_FILE}"`
	}
	return harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, %s } }
pipeline: { processors: [ { mapping: root = content().trim() } ] }
output: { stdout: {} }`, at(tg.URL(), queue), fields),
		"JMS_USER="+tg.User, "JMS_PASSWORD_FILE="+harness.WriteFile(t, "password", tg.Password))
}

func requireExit(t *testing.T, p *harness.Process, code int, logged ...string) {
	t.Helper()
	require.Equal(t, code, p.Wait())
	for _, text := range logged {
		assert.Contains(t, p.Logs(), text)
	}
	if code != 0 {
		assert.NotContains(t, p.Logs(), "Finished")
	}
}

// emptiedCode is the exit code of a drain that has left nothing. RabbitMQ cannot confirm that over STOMP.
func emptiedCode(tg harness.Target) int {
	if tg.Is(harness.RabbitMQ, harness.STOMP) {
		return exitUnconfirmed
	}
	return 0
}

// prefixedQueue names a queue that the broker treats as its prefix says, and deletes it when the test ends.
func prefixedQueue(t *testing.T, b *harness.Broker, prefix string) string {
	queue := prefix + harness.Name(t)
	b.CreateQueue(t, queue)
	t.Cleanup(func() { b.DeleteQueue(t, queue) })
	return queue
}

// hiddenBacklog fills a paging queue with more large messages than Artemis reads ahead, and then the numbers 1000 to 1009.
func hiddenBacklog(t *testing.T, b *harness.Broker) string {
	queue := prefixedQueue(t, b, "paged.")
	b.Java(t).SendSeries(queue, harness.Series{Count: 300, Size: 45_000}) // Core stores two bytes a character.
	b.Java(t).SendSeries(queue, harness.Series{From: 1000, Count: 10})
	return queue
}

func TestADrainFailsBehindThePageLimitOfArtemis(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, harness.Kind) *harness.Broker{"manager": harness.Shared, "plain user": harness.Secured} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := start(t, harness.Artemis)
			b.EachProtocol(t, func(t *testing.T, tg harness.Target) {
				t.Parallel()
				queue := hiddenBacklog(t, b)
				code, finding, emptied := exitFailed, "messages are still unread", 0
				if b.User != "" && tg.Protocol != harness.OwnCore { // It cannot see what other consumers hold.
					emptied = exitUnconfirmed
				}
				if b.User != "" && tg.Protocol == harness.STOMP { // It can neither count nor browse.
					code, finding = exitUnconfirmed, "messages may be left unread"
				}
				requireExit(t, runInput(t, tg, queue, `mode: drain, selector: "n >= 1000"`), code, finding, logPageLimit, "do not match the selector")
				requireExit(t, runInput(t, tg, queue, "mode: drain, max_message_bytes: 10KiB"), exitFailed, "messages are set aside")
				assert.Equal(t, 310, b.Queue(t, queue).Depth)

				if tg.Protocol == harness.AMQP {
					requireExit(t, runInput(t, tg, queue, `mode: drain, selector: "n = 5000"`), emptied, ": 0 messages")
					requireExit(t, runInput(t, tg, queue, "mode: browse"), emptied, ": 310 messages")
				}
				requireExit(t, runInput(t, tg, queue, "mode: drain"), emptied, ": 310 messages")
			})
		})
	}
}

func TestAStreamSaysThatThePageLimitHasStoppedIt(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	setAside := runInput(t, tg, hiddenBacklog(t, tg.Broker), "max_message_bytes: 10KiB")
	// The long backoff puts off the outage, whose report would take the place of this one.
	poisoned := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 300 }, redelivery: { backoff: { initial_interval: 2m, max_interval: 2m } } } }
output: { reject: never }`, at(tg.URL(), hiddenBacklog(t, tg.Broker))))
	for _, p := range []*harness.Process{setAside, poisoned} {
		p.WaitLog("Receiving has stopped with")
		assert.Contains(t, p.Logs(), logPageLimit)
	}
}

func TestADrainReachesPastClassicsPageOfUnmatchedMessages(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		n := 1000
		if long {
			n = 5000
		}
		fields := fmt.Sprintf(`mode: drain, selector: "n >= %d"`, n-100)
		queue, capped := tidyQueue(t, tg.Broker), prefixedQueue(t, tg.Broker, "policy.")
		tg.Java(t).SendNumbered(queue, n)
		tg.Java(t).SendNumbered(capped, 3*n)
		p := runInput(t, tg, queue, fields)
		// Under a policy no browse gets far enough to page the last message in.
		requireExit(t, runInput(t, tg, capped, fmt.Sprintf(`mode: drain, selector: "n = %d"`, 3*n-1)), exitUnconfirmed, "do not match the selector")
		requireExit(t, p, 0)
		assert.Equal(t, between(n-100, n), printedNumbers(p))
		tg.WaitDepth(t, queue, n-100)
	}, harness.Classic)
}

func TestADrainFailsForAnotherConsumersGroup(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := tidyQueue(t, tg.Broker)
	grouped := harness.Message{Text: "0", GroupID: "a"}
	tg.Java(t).Send(queue, grouped, grouped, grouped)
	newReader(t, at(tg.URL(), queue)+", max_in_flight_messages: 1").Next()
	requireExit(t, runInput(t, tg, queue, "mode: drain, idle_timeout: 3s"), exitFailed,
		"The drain waits", "2 messages are kept for other consumers, and 1 message is held by other consumers")
}

func TestABrowseThatClassicMayHaveCutShortFails(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, capped := tidyQueue(t, tg.Broker), prefixedQueue(t, tg.Broker, "policy.")
		tg.Java(t).SendNumbered(queue, 500)
		tg.Java(t).SendNumbered(capped, 500)
		requireExit(t, runInput(t, tg, queue, "mode: browse"), 0, ": 500 messages")
		requireExit(t, runInput(t, tg, capped, "mode: browse"), exitUnconfirmed, "maxBrowsePageSize, and this one ended after 400")

		// No client is told of a limit, but this one leaves out what a second browse can ask for.
		odd := prefixedQueue(t, tg.Broker, "browse-37.")
		tg.Java(t).SendNumbered(odd, 40)
		tg.Java(t).SendNumbered(odd, 1)
		requireExit(t, runInput(t, tg, odd, "mode: browse"), exitUnconfirmed, "maxBrowsePageSize, and this one ended after 37")
	}, harness.Classic)
}

func TestADrainOfAWildcardGetsItsMessages(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		for range 12 { // The fault was a race, lost about every other time.
			stem := harness.Name(t)
			tg.Java(t).SendSeries(stem+".a", harness.Series{Count: 3})
			tg.Java(t).SendSeries(stem+".b", harness.Series{From: 3, Count: 3})
			r := newReader(t, at(tg.URL(), stem+".>")+", mode: drain")
			assert.ElementsMatch(t, harness.Numbers(6), numbersOf(t, r.Take(6)))
			r.Close()
		}
		requireExit(t, runInput(t, tg, "denied.>", "mode: drain"), exitFailed, "not authorized")
	}, harness.Classic)
}

func TestABrowseFindsAQueueWhoseAddressHasAnotherName(t *testing.T) {
	t.Parallel()
	tg, name := harness.Shared(t, harness.Artemis).Over(harness.AMQP), harness.Name(t)
	require.NoError(t, sendTo(t, tg)(name+".in::"+name))
	p := runInput(t, tg, name, "mode: browse")
	requireExit(t, p, 0, "Finished browsing")
	assert.Contains(t, p.Logs(), "1 message")
}

func TestADrainThatIsOrderedBehindAMessageSetAsideFails(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		tg.Java(t).Send(queue, harness.Text(strings.Repeat("x", 2000)), harness.Text("1"))
		requireExit(t, runInput(t, tg, queue, "mode: drain, ordering: strict, max_message_bytes: 1KiB"), exitFailed, "ordering holds messages back")
	})
}

func TestARefusedDrainEnds(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		requireExit(t, runInput(t, tg, "denied."+harness.Name(t), "mode: drain"), exitFailed, "did not finish draining")
	})
}

func TestADrainWithAWrongLoginEnds(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		secured := harness.Secured(t, tg.Kind).Over(tg.Protocol)
		p := harness.Run(t, "input: { jms_input: { "+at(secured.URL(), "a")+", mode: drain, username: nobody, password: wrong } }")
		requireExit(t, p, exitFailed, "refused the login")
	})
}

// The drain gives the connection up after three seconds, and Artemis only after a minute.
func TestADrainWaitsForTheMessagesOfALostConnection(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	for _, released := range []bool{false, true} {
		t.Run(fmt.Sprint("released ", released), func(t *testing.T) {
			t.Parallel()
			queue, proxy := tg.NewQueue(t), tg.Proxy(t)
			tg.Java(t).SendNumbered(queue, 1)
			lost := make(chan struct{})
			web := harness.NewService(t, func(harness.Post) int {
				select {
				case <-lost:
				case <-t.Context().Done():
				}
				return 200
			})
			p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %q, %q ], destination: %s, mode: drain, idle_timeout: 3s } }
output: { http_client: { url: %q, timeout: 1m } }`, proxy.URL(), tg.URL(), queue, web.URL))
			harness.Eventually(t, "the message to be held", func() bool { return web.Seen() == 1 })
			proxy.BlackHole(harness.BothWays)
			p.WaitLog("Lost the connection")
			close(lost)
			p.WaitLog("The drain waits")
			if !released {
				requireExit(t, p, exitFailed, "1 message is held by other consumers")
				assert.Equal(t, 1, tg.Queue(t, queue).Depth)
				return
			}
			proxy.Cut()
			requireExit(t, p, 0)
			tg.WaitDepth(t, queue, 0)
		})
	}
}

func TestReadUntilMayStopABrowse(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	p := harness.Run(t, fmt.Sprintf(`input: { read_until: { check: "true", input: { jms_input: { %s, mode: browse } } } }`, at(tg.URL(), backlog(t, tg, 50))))
	requireExit(t, p, 0)
}

func TestAProgramLearnsWhetherItsDrainFinished(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	run := func(queue string) error {
		builder := service.NewStreamBuilder()
		require.NoError(t, builder.SetYAML(fmt.Sprintf(
			"{ http: { enabled: false }, logger: { level: none }, input: { jms_input: { %s, mode: drain } }, output: { drop: {} } }", at(tg.URL(), queue))))
		stream, err := builder.Build()
		require.NoError(t, err)
		require.NoError(t, stream.Run(patient(t)))
		return jms.Unfinished(stream.Resources())
	}
	assert.NoError(t, run(backlog(t, tg, 3)))
	assert.ErrorContains(t, run("denied.a"), "did not finish draining queue://denied.a")
}
