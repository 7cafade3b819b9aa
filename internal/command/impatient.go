package command

import (
	"context"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// sinkPatience sits out a short loss of the other broker, and the first wait for a token that a dead process still holds.
const sinkPatience = 15 * time.Second

// impatientSink ends a subcommand where the engine would go on trying its sink for ever. The engine makes one write at a time.
type impatientSink struct {
	sink.Sink
	giveUp func(cause error)
	// failingSince is when the first of the commits began that have failed in a row, or zero.
	failingSince time.Time
}

func (s *impatientSink) Commit(ctx context.Context, work sink.Work) sink.Result {
	began := time.Now()
	result := s.Sink.Commit(ctx, work)
	switch {
	case ctx.Err() != nil:
	case result.Outcome == sink.Refused, result.Outcome == sink.TooLarge && len(work.Writes) == 1:
		s.giveUp(fmt.Errorf("%w; the rest stays on the queue: mend the cause, or leave the message out with --selector", result.Err))
	case result.Outcome != sink.Unavailable && result.Outcome != sink.TooSlow:
		s.failingSince = time.Time{}
	case s.failingSince.IsZero():
		s.failingSince = began
	case time.Since(s.failingSince) > sinkPatience:
		s.giveUp(fmt.Errorf("the other broker takes no more, and the move can be run again once it does: %w", result.Err))
	}
	return result
}
