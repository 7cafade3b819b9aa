package chaos

import (
	"fmt"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A queueOrigin is a queue on Artemis.
type queueOrigin struct {
	queueSource
	tapped
}

func fromQueue(t *testing.T) func(*testing.T) origin {
	tg := harness.Private(t, harness.Artemis).Over(harness.AMQP)
	marks := tg.Protocol.Marks()
	return func(t *testing.T) origin {
		via := ownTaps(func() (*harness.Proxy, watcher) {
			return tg.Proxy(t), exchange(marked(marks.Commit), acking, marked(marks.Reply), acked)
		})
		return &queueOrigin{newQueueSource(t, tg, pipelineCell{}), tapped{test: t, server: tg, via: via}}
	}
}

// tappedInput leaves the idle_timeout at its default, so that a replica that wakes does not at once give its connection up.
func (q *queueOrigin) tappedInput(replica, window int) string {
	return q.inputAt(q.via[replica].URL(), fmt.Sprint(", max_in_flight_messages: ", window), sinkBackoff)
}

func (q *queueOrigin) broker() harness.Target { return q.target }
func (q *queueOrigin) supply(_, all int)      { q.sendUpTo(q, all) }

// stalled finds out whose fault a stall is, by closing every replica's connection. If the broker then
// still counts messages as delivered, it is holding them for a client that has gone, until it restarts.
func (q *queueOrigin) stalled(r *sinkRun) {
	r.t.Logf("the source has stalled: %+v", q.target.Queue(r.t, q.in))
	for _, proxy := range q.via {
		proxy.Refuse()
		proxy.Cut()
	}
	var stats harness.QueueStats
	if harness.Poll(harness.Timeout/4, func() bool { stats = q.target.Queue(r.t, q.in); return stats.Delivering == 0 }) {
		r.hang("the source to empty")
	}
	r.result.notes = append(r.result.notes, fmt.Sprintf("by broker: in %s, with no client connected, Artemis held %d messages and counted %d consumers until it was restarted",
		r.result.name, stats.Delivering, stats.Consumers))
	q.target.Restart(r.t)
	for _, proxy := range q.via {
		proxy.Accept()
	}
}
