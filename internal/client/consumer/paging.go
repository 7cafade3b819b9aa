package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
)

const (
	// quietFor is how long nothing must have arrived before the broker is asked why.
	quietFor = engine.StallAfter / 2
	// restFactor keeps the watch from taking more than a small part of a broker's time, since a survey may read a long queue.
	restFactor = 10
)

// watchPaging looks for messages that lie hidden behind those that we keep, or that do not match the selector. The window
// has room then, so nothing else would tell this from an idle queue. On some brokers the survey itself brings the hidden
// messages. It returns when ctx or the connection ends.
func (s *Session) watchPaging(ctx context.Context) {
	broker := s.Conn.Broker()
	if broker.Paging.Bytes == 0 || s.Subscribed.Browse {
		return
	}
	w := pagingWatch{log: s.source.config.Log}
	for before, wait, rest := int64(0), quietFor, quietFor; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		case <-s.Done():
			return
		}
		status := s.intake.Status()
		// A Puller's second connection would take a second JVM.
		q := inquiry{keptName: "set-aside or failing messages", connections: 1, mayDial: !s.Pulls()}
		q.kept = status.Held.Plus(status.SetAside)
		keepsTooMuch := (status.SetAside.Messages > 0 || status.Failing) && broker.Paging.MayFill(q.kept)
		quiet := status.Bursts == before && !status.Full && !status.Stalled
		if before = status.Bursts; !quiet || !keepsTooMuch && (!s.selectsFromPages() || status.InPipeline > 0) {
			wait, rest, w.found = quietFor, quietFor, false
			continue
		}

		began := time.Now()
		left, _, _ := s.survey(ctx, q)
		if ctx.Err() != nil || s.intake.Status().Bursts != before {
			wait = max(quietFor, time.Since(began))
			continue
		}
		w.report(left, keepsTooMuch)
		// The longer a queue stays idle, the less often it is surveyed.
		wait, rest = max(rest, restFactor*time.Since(began)), min(2*rest, engine.RepeatEvery)
	}
}

// pagingWatch is what watchPaging has found and said so far.
type pagingWatch struct {
	log commit.Logger
	// found is set if the latest survey found messages, and none has arrived since.
	found bool
	// The error is repeated while it lasts. The others are said once.
	stopped         time.Time
	warned, advised bool
}

// report logs what a survey has found while nothing arrived.
func (w *pagingWatch) report(left Remainder, keepsTooMuch bool) {
	unread := left.Err()
	foundBefore, unconfirmed := w.found, errors.Is(unread, queuestats.ErrUnconfirmed)
	w.found = unread != nil
	switch {
	case unread == nil || left.paused || left.WithOthers > 0:
	case left.blind && !keepsTooMuch: // Nothing suggests that the queue is other than idle.
		if !w.advised {
			w.advised = true
			w.log.Infof("The broker cannot be asked why nothing arrives. If the queue is long, %v", unread)
		}
	case left.Recheck && !foundBefore: // The messages may have only just come, or be on their way.
	case unconfirmed && !w.warned:
		w.warned = true
		w.log.Warnf("Receiving may have stopped, and %v", unread)
	case !unconfirmed && time.Since(w.stopped) >= engine.RepeatEvery:
		w.stopped = time.Now()
		w.log.Errorf("Receiving has stopped with work to do, as %v", unread)
	}
}
