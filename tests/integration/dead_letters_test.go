package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// onlyDeadLetter checks that a dead-letter queue holds one message, which that rule moved there.
func onlyDeadLetter(t *testing.T, tg harness.Target, dead string, number int, rule string) harness.Message {
	t.Helper()
	require.Equal(t, 1, tg.Java(t).Count(dead), "dead letters")
	letter := tg.Java(t).ReceiveOne(dead)
	assert.Equal(t, strconv.Itoa(number), letter.Text)
	assert.Equal(t, rule, letter.Properties["dead_letter_rule"].Text)
	if rule != "max_attempts" {
		assert.Regexp(t, "^"+rule, letter.Properties["dead_letter_reason"].Text)
	}
	return letter
}

func TestAPermanentErrorMovesAMessageAtItsFirstFailureAlone(t *testing.T) {
	onOneTarget(t, onEveryTarget, func(t *testing.T, tg harness.Target) {
		const n, poison, flaky = 100, 37, 80
		// Among others, the message fails with its epoch, with its epoch again, with its piece, and then alone.
		for count, mostPosts := range map[int]int{1: 1, 50: 4} {
			in, dead := backlog(t, tg, n), tg.NewQueue(t)
			web := harness.NewService(t, func(p harness.Post) int {
				switch {
				case p.Has(poison):
					return http.StatusBadRequest
				case p.Has(flaky) && p.Try <= 4:
					return http.StatusInternalServerError
				}
				return http.StatusOK
			})
			harness.Run(t, fmt.Sprintf(`
input:
  jms_input: { %s, batching: { count: %d }, redelivery: { permanent_errors: [ '\(400\)' ], dead_letter: %s, %s } }
output: %s`, at(tg.URL(), in), count, dead, quickRetries, postTo(web.URL)))
			tg.WaitDepth(t, in, 0)

			assert.Equal(t, without(harness.Numbers(n), poison), distinctNumbers(web.Accepted()))
			assert.LessOrEqual(t, web.Posts(poison), mostPosts, "in epochs of %d", count)
			letter := onlyDeadLetter(t, tg, dead, poison, "permanent_errors")
			assert.Equal(t, "1", letter.Properties["dead_letter_attempts"].Text)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "400")
		}
	})
}

// refusingBelow answers 400 to the numbers below a limit.
func refusingBelow(limit int) func(harness.Post) int {
	return func(p harness.Post) int {
		if p.Numbers[0] < limit {
			return http.StatusBadRequest
		}
		return http.StatusOK
	}
}

func TestSampleDeadLettersAWindowOfBadRequests(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const bad, n = 64, 74
		// These answers may pass, so the messages that get them once must be tried again.
		passing := map[int]int{bad: 401, bad + 1: 403, bad + 2: 404, bad + 3: 408, bad + 4: 429, bad + 5: 500}
		in, dead := backlog(t, tg, n), tg.NewQueue(t)
		web := harness.NewService(t, func(p harness.Post) int {
			if status, ok := passing[p.Numbers[0]]; ok && p.Try == 1 {
				return status
			}
			return refusingBelow(bad)(p)
		})
		startConfig(t, "queue_to_http", tg, "ORDERS="+in, "DEAD_LETTER="+dead, "SERVICE_URL="+web.URL)
		tg.WaitDepth(t, in, 0)

		assert.ElementsMatch(t, between(bad, n), web.Accepted())
		assert.Equal(t, bad+len(passing), web.Refusals(), "no bad request is posted twice")
		assert.Equal(t, harness.Numbers(bad), sortedAudit(t, tg, dead))
		assertNoneGivenUp(t, tg, in)
	})
}

func TestAWindowOfFailingMessagesNamesTheCauseOfTheStall(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const bad, n = 64, 74
		in, web := backlog(t, tg, n), harness.NewService(t, refusingBelow(bad))
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 1 }, max_in_flight_messages: %d } }
output: %s`, at(tg.URL(), in), bad, postTo(web.URL)))

		harness.Eventually(t, "a warning of the stall that names redelivery.dead_letter", func() bool {
			return slices.ContainsFunc(linesWith(p.Logs(), "redelivery.dead_letter"), func(line string) bool {
				return strings.Contains(line, "level=warn") && !strings.Contains(line, "Retrying message")
			})
		})
		assert.NotContains(t, p.Logs(), "The output may be blocked")
		assert.Equal(t, n, tg.Queue(t, in).Depth)
	})
}

// Classic would give the message an id.
func TestAMessageWithNoIDIsNamedByItsKey(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in := tg.NewQueue(t)
	peerSend(t, tg.Broker, in, goamqp.NewMessage([]byte("0")))
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { %s } } }
pipeline: { processors: [ log: { message: 'id <${! @jms_message_id | "" }> key <${! @jms_key }>' } ] }
output: { reject: no }`, at(tg.URL(), in), quickRetries))
	p.WaitLog("Retrying message")

	key := regexp.MustCompile(`id <> key <(.+?)>`).FindStringSubmatch(p.Logs())
	require.NotNil(t, key)
	assert.Contains(t, linesWith(p.Logs(), "Retrying message")[0], key[1])
}

// outliveAKiller restarts a joined relay that crashes on one message, until the source is empty.
func outliveAKiller(t *testing.T, tg harness.Target, in, out string, killer int, redelivery string) (crashes int) {
	const lastWords, mostCrashes = "met the killer", 150
	for ; tg.Queue(t, in).Depth > 0; crashes++ {
		require.Less(t, crashes, mostCrashes, "the message goes on killing the process")
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { %s } } }
pipeline: { processors: [ switch: [ { check: 'this == %d', processors: [ crash: %s ] } ] ] }
output: %s`, at(tg.URL(), in), redelivery, killer, lastWords, joinedTo(out)))
		for left := tg.Queue(t, in).Depth; p.Running() && left > 0; left = tg.Queue(t, in).Depth {
			harness.Eventually(t, "a crash, or progress", func() bool { return !p.Running() || tg.Queue(t, in).Depth < left })
		}
		if p.Running() {
			require.Zero(t, p.Stop())
			break
		}
		require.Contains(t, p.Logs(), lastWords)
		tg.WaitConsumers(t, in, 0)
	}
	return crashes
}

func TestAMessageThatKillsTheProcessMovesAlone(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		n := sized(400, 3000)
		killer := n/2 + 17
		in, out, dead := backlog(t, tg, n), tg.NewQueue(t), tg.NewQueue(t)
		t.Logf("crashes: %d", outliveAKiller(t, tg, in, out, killer, "dead_letter: "+dead))

		assertNoneGivenUp(t, tg, in)
		onlyDeadLetter(t, tg, dead, killer, "max_deliveries")
		assert.Equal(t, without(harness.Numbers(n), killer), sortedAudit(t, tg, out))
	})
}

// Artemis does not count every crash, so only Classic shows the exact number.
func TestMaxDeliveriesBoundsTheCrashes(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	in, dead := backlog(t, tg, 1), tg.NewQueue(t)
	assert.Equal(t, 2, outliveAKiller(t, tg, in, tg.NewQueue(t), 0, "max_deliveries: 2, dead_letter: "+dead))
	onlyDeadLetter(t, tg, dead, 0, "max_deliveries")
}

// Classic is left out because it blocks a sender by no longer reading its connection.
func TestAFullDeadLetterQueueHoldsBackNoGoodMessage(t *testing.T) {
	t.Parallel()
	const bad, n = 20, 200
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out, dead := backlog(t, tg, bad), tg.NewQueue(t), "full-block."+harness.Name(t)
	overfill(t, tg, dead)
	p := harness.Run(t, fmt.Sprintf(`
input:
  jms_input: { %s, batching: { count: 1 }, max_in_flight_messages: 100, redelivery: { permanent_errors: [ poison ], dead_letter: %s, %s } }
output: { switch: { cases: [ { check: 'this < %d', output: { reject: poison } }, { output: %s } ] } }
`, at(tg.URL(), in), dead, quickRetries, bad, joinedTo(out)))
	p.WaitLog("held back a send")

	tg.Java(t).SendSeries(in, harness.Series{From: bad, Count: n - bad})
	tg.WaitDepth(t, out, n-bad)
	require.Positive(t, tg.Queue(t, in).Depth, "no dead letter was blocked, so this proves nothing")

	letters := tg.Java(t).Audit(dead)
	tg.WaitDepth(t, in, 0)
	assert.ElementsMatch(t, harness.Numbers(bad), without(append(letters, tg.Java(t).Audit(dead)...), -1))
	assert.Equal(t, between(bad, n), sortedAudit(t, tg, out))
}
