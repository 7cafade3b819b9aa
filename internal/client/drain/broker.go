package drain

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var errBehindSetAside = errors.New("ordering holds messages back behind one that was set aside: remove that one, or raise max_message_bytes")

// Broker is the Source of one connection to a JMS broker. It is that connection's consumer.Observer.
type Broker struct {
	job         *Job
	log         commit.Logger
	lossWarning rate.Sometimes

	// Only the goroutine that connects and reads touches these.
	engine  *engine.Engine
	session *consumer.Session
	// probe gives the answer to a probe that is still running.
	probe <-chan error
	// lookedAfter is the job's activity at which this session last looked at what is left, or -1.
	lookedAfter int64

	mu       sync.Mutex
	received message.Amount    // This is the total of the latest session.
	started  *consumer.Session // This is the latest that the broker has accepted.
}

// Started is the consumer.Observer's.
func (b *Broker) Started(s *consumer.Session) {
	b.session, b.probe, b.lookedAfter = s, nil, -1
	b.job.notePresent(b, true)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.started = s
}

// Arrived is the consumer.Observer's.
func (b *Broker) Arrived(s *consumer.Session, deliveries []transport.Delivery) {
	b.job.noteArrivals(s, deliveries)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, d := range deliveries {
		b.received.Messages++
		b.received.Bytes += d.Size
	}
}

// Ended is the consumer.Observer's.
func (b *Broker) Ended(s *consumer.Session, ending engine.Ending) {
	b.mu.Lock()
	started := b.started == s
	b.received = message.Amount{}
	b.mu.Unlock()
	if started {
		b.job.notePresent(b, false)
	}
	b.job.noteEnd(s, started, ending)
}

// Drained is true once every connection of the job has found the source empty, and one has made sure what is left.
func (b *Broker) Drained(ctx context.Context) (bool, error) {
	if b.session.Pulls() {
		if received, _ := b.engine.Pull(ctx, time.Now().Add(briefPull)); received > 0 {
			return false, nil
		}
	}
	activity := b.job.latestActivity()
	status := b.engine.Status()
	if !atRest(status) {
		return false, nil
	}
	if b.session.Renewing() {
		b.wait(ctx, time.Now().Add(briefPull))
		return false, nil
	}
	empty, err := b.confirmEmpty(ctx, status.Bursts)
	if err != nil {
		b.wait(ctx, time.Now().Add(emptyFor)) // The connection is ending.
	}
	if !empty {
		return false, nil
	}

	all, concludes, end := b.job.foundEmpty(b, activity, leftovers{setAside: status.SetAside, blocked: status.Held.Messages > 0})
	if concludes {
		if end = errBehindSetAside; !all.blocked {
			end = b.conclude(ctx, activity, all.setAside)
		}
		b.job.concluded(end)
	}
	if errors.Is(end, ErrDrained) {
		return true, nil
	}
	return false, end
}

// conclude decides about a job to which nothing more arrives, on any connection. It returns ErrDrained, or why the
// job is unfinished, or nil if it is to go on.
func (b *Broker) conclude(ctx context.Context, activity int64, setAside message.Amount) error {
	s, job, left := b.session, "drain", consumer.Remainder{}
	if s.Subscribed.Browse {
		b.mu.Lock()
		received := b.received
		b.mu.Unlock()
		job, left = "browse", s.AfterBrowse(ctx, received)
	} else {
		left = s.AfterDrain(ctx, setAside, !b.job.lastLoss(s, false).IsZero())
		// Messages that were found may have only just come, so they get one more chance to be delivered.
		secondLook := b.lookedAfter == activity
		b.lookedAfter = activity
		if b.job.latestActivity() != activity || s.Err() != nil || left.Recheck && !secondLook {
			return nil
		}
	}
	if ctx.Err() != nil {
		return nil
	}

	if lost := b.job.lastLoss(s, left.NoneHeld); !lost.IsZero() {
		if wait := b.job.patience - time.Since(lost); wait > 0 {
			b.lossWarning.Do(func() {
				b.log.Warnf("The drain waits up to %v for the broker to release the messages of the lost connection", wait.Round(time.Second))
			})
			return nil
		}
		left.Unread = fmt.Errorf("%w: the broker may still hold some for a connection that was lost; "+
			"drain again once it has dropped that connection", ErrUnconfirmed)
	}
	if setAside.Messages > 0 {
		b.log.Warnf("The %s ends with %d messages set aside, which are still on the broker", job, setAside.Messages)
	}
	if left.Stays != "" {
		b.log.Warnf("The %s %s", job, left.Stays)
	}
	if left.Unknown != "" {
		b.log.Infof("The %s cannot know %s", job, left.Unknown)
	}
	if left.Unread != nil {
		return left.Unread
	}
	return ErrDrained
}
