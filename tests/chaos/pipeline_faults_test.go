package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A pipelineFault is trouble in the relay's own pipeline, with the broker and the network in good
// health. Each has a stretch of messages to itself, and strikes at the stretch's mark.
type pipelineFault struct {
	name string
	// slow is set if the processor turns slow at the mark, and kills if the marked message crashes it.
	slow, kills bool
	// inject sends the stretch's messages, and returns when the test has nothing more to do to them.
	inject func(*pipelineRun, stretch)
}

var pipelineFaults = []pipelineFault{
	{name: "outage", inject: outage},
	{name: "slow-processor", slow: true, inject: (*pipelineRun).send},
	{name: "killer", kills: true, inject: (*pipelineRun).send},
	{name: "restarts", slow: true, inject: restartsInARow},
}

const (
	poisonEvery = 100
	// A slow processor takes slowMessage over each of slowMessages in a row.
	slowMessage  = 20 * time.Millisecond
	slowMessages = 150
	// restarts passes the default max_deliveries, and Artemis's own limit of ten deliveries.
	restarts = 12
	// outageRefusals is how many calls an outage fails after the relay has noticed it. That is more
	// than the default max_attempts.
	outageRefusals = 7

	lastWords = "met the killer"
)

// A stretch is the messages from one number up to another, and the fault among them.
type stretch struct {
	pipelineFault
	from, mark, to int
}

// A pipelineSchedule lays the faults out one after another. Poison is spread over all of them.
type pipelineSchedule struct {
	stretches []stretch
	poison    int // the remainder, by poisonEvery, of the numbers that the processor rejects
}

func newPipelineSchedule(random *rand.Rand, faults []pipelineFault, length int) pipelineSchedule {
	s := pipelineSchedule{poison: random.IntN(poisonEvery)}
	for i, pick := range random.Perm(len(faults)) {
		from := i * length
		mark := from + length/4 + random.IntN(length/4)
		if mark%poisonEvery == s.poison {
			mark++ // or it would never get as far as its fault
		}
		s.stretches = append(s.stretches, stretch{faults[pick], from, mark, from + length})
	}
	return s
}

func (s pipelineSchedule) messages() int { return s.stretches[len(s.stretches)-1].to }

// doomed lists the messages that belong in dead_letter.
func (s pipelineSchedule) doomed() []int {
	return slices.DeleteFunc(harness.Numbers(s.messages()), func(number int) bool {
		kills := slices.ContainsFunc(s.stretches, func(st stretch) bool { return st.kills && st.mark == number })
		return !kills && number%poisonEvery != s.poison
	})
}

// processors gives the relay's processors, which know each fault of theirs by its messages' numbers.
func (s pipelineSchedule) processors() string {
	cases := []string{fmt.Sprintf(`{ check: 'this %% %d == %d', processors: [ mapping: 'root = throw("poison")' ] }`,
		poisonEvery, s.poison)}
	for _, st := range s.stretches {
		switch {
		case st.kills:
			cases = append(cases, fmt.Sprintf(`{ check: 'this == %d', processors: [ crash: %s ] }`, st.mark, lastWords))
		case st.slow:
			cases = append(cases, fmt.Sprintf(`{ check: 'this >= %d && this < %d', processors: [ sleep: { duration: %v } ] }`,
				st.mark, min(st.mark+slowMessages, st.to), slowMessage))
		}
	}
	return "[ switch: [ " + strings.Join(cases, ", ") + " ] ]"
}

func (s pipelineSchedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d messages, poison at %d of every %d", s.messages(), s.poison, poisonEvery)
	for _, st := range s.stretches {
		fmt.Fprintf(&text, "\n  at %7d  %s", st.mark, st.name)
	}
	return text.String()
}

// outage has the service answer 503 to everything, from when the mark reaches it.
func outage(r *pipelineRun, st stretch) {
	const began = "Outage began"
	logged := count(r.logs(), began)
	r.downAt.Store(int64(st.mark))
	r.send(st)
	r.await("the relay to notice the outage", func() bool { return count(r.logs(), began) > logged })
	enough := r.service.Refusals() + outageRefusals
	r.await("the relay to probe", func() bool { return r.service.Refusals() >= enough })
	r.downAt.Store(never)
}

// restartsInARow stops each relay as soon as it has connected, starting when the processor turns slow.
func restartsInARow(r *pipelineRun, st stretch) {
	r.send(stretch{from: st.from, to: st.mark})
	r.awaitEmpty()
	r.send(stretch{from: st.mark, to: st.to})
	for range restarts {
		r.relay().Signal(syscall.SIGTERM)
		r.awaitExit(r.relay())
		assert.NotContains(r.t, r.relay().Logs(), "Stopping abandons")
		r.replace()
		r.ends++
	}
}
