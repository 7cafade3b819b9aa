package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var errNoStats = errors.New("the broker cannot be asked")

// DialSpare makes another connection to the session's broker.
func (s *Session) DialSpare(ctx context.Context) (transport.Conn, error) {
	return s.source.config.Dialer.DialSpare(ctx, s.Endpoint)
}

// Count reads the broker's own counters for a source.
func (s *Session) Count(ctx context.Context, source transport.Source) (queuestats.Counts, error) {
	// A Puller's second connection would take a second JVM.
	if s.Conn.Broker().Management.Form != provider.JSONOperations || s.Pulls() || source.Destination.Kind != message.Queue {
		return queuestats.Counts{}, errNoStats
	}
	counts, err := queuestats.Count(ctx, s.DialSpare, source)
	if err != nil {
		s.source.config.Log.Debugf("Cannot read the broker's counters for %s: %v", source.Destination, err)
	}
	return counts, err
}

// checkBrowsable refuses to browse a queue that the broker says it lacks, since subscribing would create it.
func (s *Session) checkBrowsable(ctx context.Context) error {
	_, err := s.Count(ctx, transport.Source{Destination: s.Subscribed.Destination})
	if errors.Is(err, queuestats.ErrNoQueue) {
		return fmt.Errorf("cannot browse %s: %w; check the name, and leave out any prefix that the broker strips", s.Subscribed.Destination, err)
	}
	s.Exists = err == nil
	return nil
}

// Hiding words how the messages at the head of a queue hide the rest.
func Hiding(broker transport.Broker, blockers, verb string) string {
	return fmt.Sprintf("%s reads no further into a queue than %s, so %s %s what lies behind them; remove those, or raise the limit",
		broker.Provider.Title, broker.Paging.Limit, blockers, verb)
}

// watchPaging reports when the messages that we keep have stopped the broker from reading the rest of the queue.
// The window has room then, so nothing else would tell this from an idle queue. It returns when ctx or the connection ends.
func (s *Session) watchPaging(ctx context.Context) {
	broker, log, warned := s.Conn.Broker(), s.source.config.Log, false
	if broker.Paging.Bytes == 0 || s.Subscribed.Browse {
		return
	}
	for before, wait := int64(0), engine.StallAfter/2; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		case <-s.Done():
			return
		}
		status := s.intake.Status()
		kept := message.Amount{Messages: status.Held.Messages + status.SetAside.Messages, Bytes: status.Held.Bytes + status.SetAside.Bytes}
		waiting := status.Bursts == before && !status.Full && !status.Stalled && (status.SetAside.Messages > 0 || status.Failing)
		if before, wait = status.Bursts, engine.StallAfter/2; !waiting || !broker.Paging.MayFill(kept) {
			continue
		}

		const blockers = "set-aside or failing messages"
		counts, err := s.Count(ctx, s.Subscribed)
		switch wait = engine.RepeatEvery; {
		case ctx.Err() != nil || s.intake.Status().Bursts != before:
		case err == nil && counts.Ready > 0 && !counts.Paused:
			log.Errorf("Receiving has stopped with %d messages unread: %s", counts.Ready, Hiding(broker, blockers, "hide"))
		case err != nil && !warned:
			warned = true
			log.Warnf("Receiving may have stopped: %s", Hiding(broker, blockers, "may hide"))
		}
	}
}
