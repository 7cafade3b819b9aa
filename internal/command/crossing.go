package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errNoID = errors.New("it has no JMSMessageID that lasts, so the other broker could not tell its repeat: " +
	"use an amqp:// URL if this protocol hides the id, or else leave such messages out with --selector, and move them with a pipeline, which is at least once")

// movedProperty holds the time of a copy's crossing, and so makes it another message than its original. A killed move leaves
// claims behind, by which a message that had been moved back would otherwise be dropped as a repeat, and lost.
const movedProperty = "benthos_jms_moved"

// crossing is a move to another broker. It stages each copy for a token there, which commits before the source does.
type crossing struct {
	*mover
	target *remote
	queue  *input.Queue
	limit  int64
	sink   *impatientSink
}

func (x *crossing) run(ctx context.Context, res *service.Resources, s *screen) error {
	t, err := planTaking(ctx, x.queue, x.limit, res, s)
	if err != nil {
		return err
	}
	if err := x.target.check(ctx, x.queue, t.depth.Broker, res.Logger()); err != nil {
		return err
	}
	x.to, x.broker, x.laps = x.target.queue, x.target.broker, lapsFor(t)

	moving, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if !t.empty {
		warnIfUntyped(t.depth.Broker, res.Logger())
		join.NoteToken(res)
		opened, err := x.target.open(ctx, res.Logger())
		if err != nil {
			return err
		}
		defer opened.Close(context.WithoutCancel(ctx))
		x.sink = &impatientSink{Sink: opened, giveUp: giveUp}
	}
	n, err := t.run(moving, "Moving", x.stage)
	if ctx.Err() == nil && moving.Err() != nil {
		err = replaceCancel(err, context.Cause(moving))
	}

	sentence := fmt.Sprintf("Moved %s from %s to %s, exactly once", messages(n), described(x.queue), x.target)
	if t.repeats > 0 {
		sentence += fmt.Sprintf("; %d had arrived there already, and were dropped as repeats", t.repeats)
	}
	return s.result(err, moveReport{x.from.Name, n, true, &t.repeats, t.scheduled, err == nil}, sentence)
}

func (x *crossing) stage(attempt *engine.Attempt, taken int64) error {
	sends, err := x.sends(attempt, taken, x.carried)
	if err != nil {
		return err
	}
	if err := attempt.Join(x.sink); err != nil {
		return err
	}
	writes := make([]engine.Write, len(sends))
	for i, send := range sends {
		writes[i] = engine.Write{Write: send.Message, From: attempt.Epoch().Items[i].Delivery}
	}
	return attempt.StageWrites(x.sink, writes...)
}

// carried gives the message for the other broker. It fails for one that the engine would only retry for ever.
func (x *crossing) carried(original *message.Message, now int64) (*message.Message, error) {
	if !original.Body.Kept.IsZero() {
		return nil, message.ErrKept
	}
	if _, identified := sink.OfMessage(original, sink.Route{}); !identified {
		return nil, errNoID
	}
	m := x.copied(original, now)
	m.Properties = append(convert.WithoutNames(m.Properties, []string{movedProperty}), message.Entry{Key: movedProperty, Value: now})
	if m.FromJava {
		convert.StateBodyType(m)
	}
	return m, nil
}
