package chaos

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What the relay logs for each connection.
const (
	receiving = "Receiving from "
	sending   = "Sending to "
)

var loggedWindow = regexp.MustCompile(`with a window of (\d+) messages`)

// A tally is taken between faults, so that each repeat can be laid at the door of one.
type tally struct {
	arrived            int // in the output queue
	receivers, senders int // connections made so far
}

func (r *run) tally() tally {
	logs := r.logs()
	r.logged = map[string]int{}
	for _, pattern := range []string{complaint, lostLink, inDoubt} {
		r.logged[pattern] = count(logs, pattern)
	}
	return tally{r.target.Queue(r.t, r.out).Depth, count(logs, receiving), count(logs, sending)}
}

// compare gives the numbers below n that never arrived, and the places at which one arrived again.
func compare(arrivals []int, n int) (lost, repeats []int) {
	seen := map[int]bool{}
	for place, number := range arrivals {
		if seen[number] || number < 0 || number >= n {
			repeats = append(repeats, place)
		}
		seen[number] = true
	}
	for number := range n {
		if !seen[number] {
			lost = append(lost, number)
		}
	}
	return lost, repeats
}

// audit has Java empty the output queue. There is a tally before each step, and one after the last.
func (r *run) audit(s schedule, tallies []tally) {
	t, res := r.t, r.result
	match := loggedWindow.FindStringSubmatch(r.logs())
	require.NotNil(t, match, "the input logs its window")
	res.window, _ = strconv.Atoi(match[1])

	var arrivals []int
	if r.mode == merged {
		arrivals = r.receiveMerged(tallies[len(s.steps)].arrived)
	}
	arrivals = append(arrivals, r.target.Java(t).Audit(r.out)...)
	lost, repeats := compare(arrivals, s.messages)
	res.audited, res.lost, res.repeats = true, len(lost), len(repeats)
	assert.Zero(t, len(lost), "messages were lost, first %v", lost[:min(len(lost), 20)])
	r.auditDeadLetters(r.target.Java(t).Audit(r.dead), nil)

	if r.mode != merged { // The queue counts merged messages, so there the tallies place no repeat.
		r.blame(s.steps, tallies, repeats)
	}
	perFault := map[mode]int{joined: 0, merged: res.window, plain: res.window + res.window/epochsInWindow}
	allowed := perFault[r.mode] * r.replicas * len(s.steps)
	assert.LessOrEqual(t, res.repeats-res.excused, allowed, "repeats in all")
}

// receiveMerged gives the numbers in so many messages of the output queue, and checks that epochs were really merged.
func (r *run) receiveMerged(messages int) (numbers []int) {
	longest := 0
	for _, m := range r.target.Java(r.t).Receive(r.out, messages) {
		parts := strings.Fields(m.Text + string(m.Bytes))
		longest = max(longest, len(parts))
		for _, part := range parts {
			number, err := strconv.Atoi(part)
			require.NoError(r.t, err)
			numbers = append(numbers, number)
		}
	}
	assert.Greater(r.t, longest, r.result.window/epochsInWindow, "no message held more than an epoch")
	return numbers
}

// auditDeadLetters requires that the relay's dead letters are the doomed messages and no other. It has Java
// empty the broker's own DLQ, if the run has a broker, and that must hold nothing.
func (r *run) auditDeadLetters(letters, doomed []int) {
	healthy := slices.DeleteFunc(slices.Clone(letters), func(number int) bool { return slices.Contains(doomed, number) })
	assert.Empty(r.t, healthy, "healthy messages in dead_letter")
	assert.Subset(r.t, letters, doomed, "messages missing from dead_letter")

	var givenUp []int
	if r.target.Broker != nil && r.target.Kind.DLQ() != "" {
		givenUp = r.target.Java(r.t).Audit(r.target.Kind.DLQ())
	}
	assert.Empty(r.t, givenUp, "messages in the broker's own DLQ")
	r.result.misplaced = len(healthy) + len(givenUp)
}

// blame holds each fault to the repeats that arrived between it and the next.
func (r *run) blame(steps []step, tallies []tally, repeats []int) {
	res := r.result
	for i, step := range steps {
		before, after := tallies[i], tallies[i+1]
		caused := 0
		for _, place := range repeats {
			if place >= before.arrived && place < after.arrived {
				caused++
			}
		}
		// A fault may break a connection more than once. Each time, an input gives back its window,
		// and an output sends again the one batch that was in doubt.
		allowed := res.window*max(1, after.receivers-before.receivers) + res.window/epochsInWindow*(after.senders-before.senders)
		if flaw := flawOf(r.target, step.name, r.mode); flaw != nil {
			res.excuse(caused, flaw)
		} else if res.worst = max(res.worst, caused); r.mode == joined {
			allowed = 0
		}
		assert.LessOrEqual(r.t, caused, allowed, "repeats after %s at %d", step.name, step.mark)
	}
}

func TestCompareFindsGapsAndRepeats(t *testing.T) {
	lost, repeats := compare([]int{0, 3, 1, 3, 9, 0}, 5)
	assert.Equal(t, []int{2, 4}, lost)
	assert.Equal(t, []int{3, 4, 5}, repeats)
}
