package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var errBehindSetAside = errors.New("ordering holds messages back behind one that was set aside: remove that one, or raise max_message_bytes")

// Broker is the Source of one connection to a JMS broker. It is that connection's consumer.Observer.
type Broker struct {
	job        *Job
	log        commit.Logger
	waitNotice rate.Sometimes

	// Only the goroutine that connects and reads touches these.
	engine  *engine.Engine
	session *consumer.Session
	// probe gives the answer to a probe that is still running.
	probe <-chan error
	// lookedAfter is the job's activity at which this session last looked at what is left, or -1.
	lookedAfter int64

	mu      sync.Mutex
	shown   queuestats.Shown  // This is the total of the latest session.
	started *consumer.Session // This is the latest that the broker has accepted.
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
		b.shown.Add(d)
	}
}

// Ended is the consumer.Observer's.
func (b *Broker) Ended(s *consumer.Session, ending engine.Ending) {
	b.mu.Lock()
	started := b.started == s
	b.shown = queuestats.Shown{}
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
	if errors.Is(end, errCrowded) {
		end = b.leave(ctx)
	}
	if errors.Is(end, ErrDrained) {
		return true, nil
	}
	return false, end
}

// conclude decides about a job to which nothing more arrives, on any connection. It returns ErrDrained, or why the
// job is unfinished, or nil if it is to go on.
func (b *Broker) conclude(ctx context.Context, activity int64, setAside message.Amount) error {
	s, job := b.session, b.job
	if s.Subscribed.Browse {
		b.mu.Lock()
		shown := b.shown
		b.mu.Unlock()
		left := s.AfterBrowse(ctx, shown)
		left.Add(setAside.Messages, "set aside, and still on the broker")
		return verdict(ctx, left)
	}
	if job.waiting.resting(activity) {
		return nil
	}

	began := time.Now()
	left := s.AfterDrain(ctx, consumer.Ending{SetAside: setAside, Connections: job.size, Received: job.hasReceived()})
	if job.mayBeMisnamed() {
		left.Doubt("nothing was found, and the broker does not say whether the subscription existed: check its name, topic and selector. " +
			"It exists now, so if one is wrong, give this config to `benthos-jms jms unsubscribe`")
	}
	// Messages that were found may have only just come, so they get one more chance to be delivered.
	secondLook := b.lookedAfter == activity
	b.lookedAfter = activity
	if job.latestActivity() != activity || s.Err() != nil || ctx.Err() != nil || left.Recheck && !secondLook {
		return nil
	}

	job.scheduled.Store(left.Scheduled)
	quiet := job.waiting.note(activity, left.WithOthers, began)
	if lost := job.lastLoss(s, left.NoneHeld); !lost.IsZero() {
		if b.waits(job.patience-time.Since(lost), b.log.Warnf, "the broker to release the messages of the lost connection") {
			return nil
		}
		left.Doubt("the broker may still hold some for a connection that was lost; drain again once it has dropped that connection")
	} else if left.WithOthers > 0 {
		if b.waits(job.others-quiet, b.log.Infof, fmt.Sprintf("other consumers, alive or dead, to finish or give back %d messages", left.WithOthers)) {
			return nil
		}
	} else if left.Crowded && errors.Is(left.Err(), ErrUnconfirmed) {
		return errCrowded
	}
	if broker := s.Conn.Broker(); broker.HidesScheduled { // As a doubt, this would fail every drain there.
		b.log.Warnf("%s does not show messages that are scheduled for later, so any such are left, and are not counted", broker.Provider.Title)
	}
	return verdict(ctx, left)
}

// verdict is the one rule by which every job ends: it is done only if nothing is left.
func verdict(ctx context.Context, left consumer.Remainder) error {
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(left.Err(), ErrDrained)
}
