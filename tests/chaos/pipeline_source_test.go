package chaos

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A pipelineSource is where a pipeline's messages come from, and where its dead letters go.
type pipelineSource interface {
	// input gives the relay's input, whose redelivery block has the further fields given.
	input(redelivery string) string
	// send adds the numbers from one up to another. In an ordered run, a number's key is its remainder by groups.
	send(from, to int)
	// backlog counts the messages that the relays have not finished with.
	backlog() int
	// connected reports whether so many relays are reading.
	connected(replicas int) bool
	// deadLetters gives the numbers that were moved, once the run is over.
	deadLetters() []int
	// uncounted says why the source cannot tell how often a message has come, or is empty if it can.
	uncounted() string
}

// queueSource is a queue on the broker that the relay also writes to.
type queueSource struct {
	t        *testing.T
	target   harness.Target
	ordered  bool
	in, dead string
}

func newQueueSource(t *testing.T, tg harness.Target, c pipelineCell) queueSource {
	return queueSource{t: t, target: tg, ordered: c.ordered, in: tg.NewQueue(t), dead: tg.NewQueue(t)}
}

func (q queueSource) input(redelivery string) string {
	ordering := ""
	if q.ordered {
		ordering = ", ordering: group"
	}
	if q.ordered && q.target.Kind == harness.Classic && q.target.Protocol == harness.STOMP {
		ordering += fmt.Sprintf(", ordering_key: '${! this %% %d }'", groups) // Classic does not name the group here.
	}
	return q.inputAt(q.target.URL(), ordering, redelivery)
}

// inputAt takes further fields, each with a comma before it.
func (q queueSource) inputAt(url, fields, redelivery string) string {
	return fmt.Sprintf(`jms_input: { urls: [ %q ], destination: %s%s, redelivery: { dead_letter: %s, %s } }`,
		url, q.in, fields, q.dead, redelivery)
}

func (q queueSource) send(from, to int) {
	if !q.ordered {
		q.target.Java(q.t).SendSeries(q.in, harness.Series{From: from, Count: to - from})
		return
	}
	var messages []harness.Message
	for number := from; number < to; number++ {
		messages = append(messages, harness.Message{Text: strconv.Itoa(number), GroupID: fmt.Sprint("group-", number%groups)})
	}
	q.target.Java(q.t).Send(q.in, messages...)
}

func (q queueSource) backlog() int { return q.target.Queue(q.t, q.in).Depth }

func (q queueSource) connected(replicas int) bool {
	return q.target.Queue(q.t, q.in).Consumers == replicas
}

func (q queueSource) deadLetters() []int { return q.target.Java(q.t).Audit(q.dead) }

func (q queueSource) uncounted() string {
	if q.target.Protocol == harness.STOMP {
		return "over stomp: it has no delivery count"
	}
	return ""
}
