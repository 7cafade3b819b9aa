package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// estimate bounds the browse before a move or a purge, which only sizes the question and the bar.
var estimate = message.Amount{Messages: 10_000, Bytes: 64 << 20}

// taking is the part that move and purge share: it takes messages off a queue, an epoch to a commit.
type taking struct {
	queue  *input.Queue
	res    *service.Resources
	screen *screen

	depth queuestats.Depth
	// limit is that of --limit, or 0.
	limit int64
	// bound is the most messages to take, or 0 for all. expected is how many there should be, or 0 if that is not known.
	bound, expected int64
	// empty is set where there is nothing to take. The queue then gets no consumer, which could create it.
	empty bool
	// scheduled is how many scheduled messages run has left, or nil if it has not found out.
	scheduled *int64
	// repeats is how many of the messages that run has taken a sink had already.
	repeats int64
}

// planTaking counts the queue. Where the broker's own counters say how much it holds, no more than that is taken: what
// arrives later is left alone, so that a move ends even if its messages come back.
func planTaking(ctx context.Context, q *input.Queue, limit int64, res *service.Resources, s *screen) (*taking, error) {
	question := q.Question()
	question.Enough = estimate
	depth, err := measure(ctx, q, &question, s)
	if err == nil && depth.Browsed == "" && (limit == 0 || limit > depth.Messages) { // Such a taking stops at the count.
		schedule := question.Schedule(ctx, depth.Broker)
		if depth.Broker.Scheduler.Topic != "" { // A message that has fallen due since the count would be in neither answer.
			depth, err = measure(ctx, q, &question, s)
		}
		depth.Note(schedule)
	}
	t := &taking{queue: q, res: res, screen: s, depth: depth, limit: limit, bound: limit, expected: limit}
	switch n := min(depth.Messages, cmp.Or(limit, depth.Messages)); {
	case errors.Is(err, queuestats.ErrUncountable):
	case err != nil:
		return nil, err
	case depth.Browsed == "":
		t.bound, t.expected, t.empty = n, n, n <= 0
	case depth.Partial == "":
		t.expected, t.empty = n, !depth.Exists
	}
	takesAll := err == nil && depth.Partial == "" && depth.Messages <= limit
	if b := depth.Broker; limit > 0 && !takesAll && !b.HasCredit && !b.SettlesTogether {
		return nil, fmt.Errorf("%s answers each ack with a further message, so --limit would cost those beyond it a delivery attempt: "+
			"use an amqp:// URL, or leave out --limit", b)
	}
	return t, nil
}

// run takes the messages, and says how many. prepare, if set, sees each epoch before it commits. Its error leaves
// that epoch on the queue.
func (t *taking) run(ctx context.Context, verb string, prepare func(_ *engine.Attempt, taken int64) error) (int64, error) {
	if t.empty {
		return 0, t.leftBeyondCount(ctx)
	}
	r, err := startReading(ctx, t.queue, t.bound, t.res)
	t.screen.startProgress(verb, t.expected)
	for err == nil {
		var attempt *engine.Attempt
		if attempt, err = r.next(ctx); attempt == nil {
			break
		}
		if prepare != nil {
			err = prepare(attempt, r.Tally().Committed)
		}
		if err == nil {
			err = r.commit(ctx, attempt)
		}
		t.screen.progress(r.Tally().Committed)
	}
	err = r.end(ctx, err)
	taken := r.Tally().Committed
	t.scheduled, t.repeats = r.Job.Scheduled(), min(r.Repeats(), taken)
	if err == nil && t.bound != t.limit && r.ReachedLimit() {
		err = t.leftBeyondCount(ctx)
	}
	return taken, err
}

// leftBeyondCount says what is left by a taking that has stopped at the count, and so has not asked the broker as a
// drain does. What has arrived since was not asked for.
func (t *taking) leftBeyondCount(ctx context.Context) error {
	d := t.depth
	var left queuestats.Left
	if d.Held != nil && *d.Held > 0 { // Later arrivals may have been taken in place of those.
		question := t.queue.Question()
		now, err := question.Depth(ctx)
		if d.Held = now.Held; err != nil {
			left.Doubt("the broker could not be asked what is left: " + err.Error())
		}
	}
	left.Withheld(d, 0)
	left.DoubtName(d.Exists)
	t.scheduled = left.Scheduled
	return left.Err()
}
