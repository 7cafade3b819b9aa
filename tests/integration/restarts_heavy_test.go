//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// endings are the two ways in which a process ends.
var endings = map[string]func(*harness.Process){"stops": func(p *harness.Process) { p.Stop() }, "kills": (*harness.Process).Kill}

func TestRestartsPastAQuorumQueuesLimitLoseNothing(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		for name, c := range map[string]struct {
			ending      string
			deadLetters bool
		}{"stops": {"stops", false}, "stops, with dead_letter": {"stops", true}, "kills": {"kills", false}} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				const n = 5
				in, dead := tg.NewQueue(t), tg.NewQueue(t)
				tg.Java(t).SendNumbered(in, n)
				web, mend := newOutage(t)
				fields := at(tg.URL(), in)
				if c.deadLetters {
					fields += ", redelivery: { dead_letter: " + dead + " }"
				}
				config := fmt.Sprintf("input: { jms_input: { %s } }\noutput: %s", fields, postTo(web.URL))
				for restart := range quorumLimit + 3 {
					before, p := web.Refusals(), harness.Run(t, config)
					harness.Eventually(t, "the outage", func() bool {
						left := tg.Queue(t, in).Depth
						require.Positive(t, left+tg.Queue(t, dead).Depth, "all are lost after %d restarts", restart)
						return web.Refusals() > before+1 || left == 0
					})
					endings[c.ending](p)
					tg.WaitConsumers(t, in, 0)
				}
				mend()
				harness.Run(t, config)
				tg.WaitDepth(t, in, 0)
				moved := tg.Java(t).Audit(dead)
				assert.Equal(t, harness.Numbers(n), distinctNumbers(append(web.Accepted(), moved...)))
				assert.Empty(t, moved)
			})
		}
	})
}

// The messages are on their last return, so a refusal that ended their connection would lose them.
func TestAWornMessageWhoseCopyIsRefusedKeepsItsPlace(t *testing.T) {
	t.Parallel()
	harness.Private(t, harness.RabbitMQ).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 30
		in := tg.NewQueue(t)
		tg.Java(t).SendNumbered(in, n)
		wear(t, tg, in, 1, quorumLimit)
		tg.Fill(t, in, harness.Fail)
		// A quorum queue takes a message or two beyond its length before it refuses any.
		harness.Eventually(t, "the queue to refuse", func() bool { return tg.Java(t).TrySend(in, harness.Text("-1")) != nil })
		p := runInput(t, tg, in, "mode: drain, max_in_flight_messages: 1")
		requireExit(t, p, emptiedCode(tg), "Cannot renew", logWorn)
		assert.Equal(t, harness.Numbers(n), without(printedInOrder(p), -1))
	})
}

func TestRestartsWhileTheDatabaseIsDownMoveNoMessage(t *testing.T) {
	t.Parallel()
	for ending, restarts := range map[string]int{"stops": 8, "kills": 24} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			restartWithoutADatabase(t, restarts, endings[ending])
		})
	}
}
