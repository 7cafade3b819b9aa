package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sendGroups sends the numbers below n, dealt out in turn to that many message groups.
func sendGroups(t *testing.T, tg harness.Target, queue string, n, groups int) {
	messages := make([]harness.Message, n)
	for i := range messages {
		messages[i] = harness.Message{Text: strconv.Itoa(i), GroupID: fmt.Sprint("group-", i%groups)}
	}
	tg.Java(t).Send(queue, messages...)
}

// byGroup splits numbers as sendGroups deals them. A message that repeats at once counts once, since
// that is the one repeat that ordering allows.
func byGroup(numbers []int, groups int) map[int][]int {
	split := map[int][]int{}
	for _, number := range numbers {
		split[number%groups] = slices.Compact(append(split[number%groups], number))
	}
	return split
}

// unevenly takes longer over some messages than others, and fails some at first. Unless ordering
// prevents it, later messages overtake those.
func unevenly(p harness.Post) int {
	number := p.Numbers[0]
	p.Take(time.Duration(number*7%5) * time.Millisecond)
	if number%11 == 3 && p.Try <= 2 {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

// checkOneGroupWaits fails one message of 8 groups of 10, at least twice, and for as long as the
// other groups are unfinished. So it hangs if they wait too.
func checkOneGroupWaits(t *testing.T, tg harness.Target, send func(queue string, n, groups int), fields string) {
	const groups, n, failing = 8, 80, 2 * 8
	in := tg.NewQueue(t)
	send(in, n, groups)
	var othersDone atomic.Bool
	web := harness.NewService(t, func(p harness.Post) int {
		if p.Has(failing) && (p.Try <= 2 || !othersDone.Load()) {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, %s, redelivery: { %s } } }\noutput: %s",
		at(tg.URL(), in), fields, quickRetries, postTo(web.URL)))

	// The failing message's group is stuck after its first two.
	tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth <= n/groups-2 })
	assert.Zero(t, web.Posts(failing+groups), "the next of its group went out")
	othersDone.Store(true)
	tg.WaitDepth(t, in, 0)
	assert.Equal(t, byGroup(harness.Numbers(n), groups), byGroup(web.Accepted(), groups))
}

// byGroupOn orders by the 8 groups of sendGroups, which Classic names only over AMQP.
func byGroupOn(tg harness.Target) string {
	if tg.Kind == harness.Classic && tg.Protocol == harness.STOMP {
		return "ordering: group, ordering_key: '${! this % 8 }'"
	}
	return "ordering: group"
}

func TestAFailureHoldsBackOnlyItsOwnGroup(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		checkOneGroupWaits(t, tg, func(queue string, n, groups int) { sendGroups(t, tg, queue, n, groups) }, byGroupOn(tg))
	})
}

func TestGroupsThatTheBrokerHidesAreRefused(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	in := backlog(t, tg, 1)
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, ordering: group } }\noutput: { drop: {} }", at(tg.URL(), in)))
	p.WaitLog("does not pass on: use an amqp:// URL, or set ordering_key")
	assert.Equal(t, 1, tg.Queue(t, in).Depth)
}

func TestOrderingKeyMakesGroupsOfItsOwn(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		checkOneGroupWaits(t, tg, func(queue string, n, _ int) { tg.Java(t).SendNumbered(queue, n) },
			"ordering: group, ordering_key: '${! this % 8 }'")
	})
}

func TestMessagesWithNoGroupKeepTheirOrder(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const n = 40
		in, web := backlog(t, tg, n), harness.NewService(t, unevenly)
		harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, ordering: group, redelivery: { %s } } }\noutput: %s",
			at(tg.URL(), in), quickRetries, postTo(web.URL)))
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, harness.Numbers(n), web.Accepted())
	})
}

func TestMessagesWithAnEmptyKeyWaitForNothing(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const n = 40
		in, web := backlog(t, tg, n), harness.NewService(t, refusingBelow(1))
		harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, ordering: group, ordering_key: %q, redelivery: { %s } } }\noutput: %s",
			at(tg.URL(), in), `${! @jms_group_id.or("") }`, quickRetries, postTo(web.URL)))
		tg.WaitDepth(t, in, 1)
		assert.Equal(t, between(1, n), distinctNumbers(web.Accepted()))
	})
}

func TestStrictOrderHoldsThroughFailuresAndADeadLetter(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n, poison = 60, 20
		in, dead := tg.NewQueue(t), tg.NewQueue(t)
		sendGroups(t, tg, in, n, 4) // which strict pays no heed to
		web := harness.NewService(t, func(p harness.Post) int {
			if p.Has(poison) {
				return http.StatusBadRequest
			}
			return unevenly(p)
		})
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, ordering: strict, redelivery: { dead_letter: %s, %s } } }
pipeline: { threads: 4, processors: [ mapping: 'root = content()' ] }
output: %s`, at(tg.URL(), in), dead, quickRetries, postTo(web.URL)))
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, without(harness.Numbers(n), poison), web.Accepted())
		onlyDeadLetter(t, tg, dead, poison, "max_attempts")
	})
}

func TestGroupsKeepTheirOrderThroughThreadsIntoAJoinedQueue(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		const groups, n = 8, 160
		in, out, web := tg.NewQueue(t), tg.NewQueue(t), harness.NewService(t, unevenly)
		sendGroups(t, tg, in, n, groups)
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, %s, redelivery: { %s } } }
pipeline: { threads: 4, processors: [ %s ] }
output: { reject_errored: %s }`, at(tg.URL(), in), byGroupOn(tg), quickRetries, passThrough(web.URL), joinedTo(out)))
		tg.WaitDepth(t, in, 0)

		arrived := tg.Java(t).Audit(out)
		assert.Len(t, arrived, n)
		assert.Equal(t, byGroup(harness.Numbers(n), groups), byGroup(arrived, groups))
	})
}

func TestGroupsKeepTheirOrderAcrossReplicas(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		const groups, n = 16, 320
		in := tg.NewQueue(t)
		var callers sync.Map
		var sent atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int {
			callers.Store(p.Caller, nil)
			p.HoldUntil(sent.Load) // so that there is a backlog to hand over
			return unevenly(p)
		})
		replica := func(name string) *harness.Process {
			return harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, ordering: group, redelivery: { %s } } }\noutput: %s",
				at(tg.URL(), in), quickRetries, postTo(web.URL+"/"+name)))
		}
		leaving := replica("leaving")
		replica("staying")
		tg.WaitConsumers(t, in, 2)
		sendGroups(t, tg, in, n, groups)
		sent.Store(true)

		harness.Eventually(t, "both replicas to be at work", func() bool {
			_, first := callers.Load("leaving")
			_, second := callers.Load("staying")
			return first && second && len(web.Accepted()) >= n/8
		})
		require.Zero(t, leaving.Stop())
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, byGroup(harness.Numbers(n), groups), byGroup(web.Accepted(), groups))
		assertNoneGivenUp(t, tg, in)
	})
}
