package consumer

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// watchForDrop subscribes again if messages wait in the queue while the session holds none and gets none, on a broker
// that can close a consumer without saying so. They may be another consumer's instead, but subscribing again costs
// nothing while nothing is held. It returns when ctx or the connection ends.
func (s *Session) watchForDrop(ctx context.Context) {
	if !s.Conn.Broker().DropsConsumers || s.Subscribed.Browse || s.Subscribed.Destination.Kind != message.Queue {
		return
	}
	// The longer the queue stays quiet, the less often it is browsed. Subscribing again counts as quiet too.
	rest := &s.source.dropRest
	for {
		before, wait := s.intake.Status().Bursts, max(quietFor, time.Duration(rest.Load()))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		case <-s.Done():
			return
		}
		status := s.intake.Status()
		if status.Bursts != before || status.Held.Messages > 0 {
			rest.Store(0)
			continue
		}
		rest.Store(int64(min(2*wait, engine.RepeatEvery)))
		if s.listsMoreThan(ctx, status.SetAside.Messages) && s.intake.Status().Bursts == before {
			s.source.config.Log.Infof("Subscribing again, since messages wait in %s and none arrives: %s does not say when it closes a consumer",
				s.Subscribed.Destination, s.Conn.Broker())
			s.intake.Yield(engine.OnceIdle)
			return
		}
	}
}

// listsMoreThan reports whether a browse shows more than n of the messages that the session was asked for.
func (s *Session) listsMoreThan(ctx context.Context, n int64) bool {
	question := queuestats.About(s.dialSpare, s.Subscribed)
	question.Enough = message.Amount{Messages: n + 1}
	depth, err := question.Depth(ctx)
	return err == nil && depth.Messages > n
}
