package drain

import (
	"context"
	"errors"
	"time"
)

const (
	// hurriedPatience lets a consumer that is at work finish what it holds.
	hurriedPatience = 3 * time.Second
	// restFactor keeps a drain that waits from taking much of the broker's time, since a count may read a long queue.
	restFactor = 3
)

// waiting is a drain's wait for the messages that other consumers have. A replica finishes them, and a broker takes them
// back from a consumer that has died.
type waiting struct {
	// activity is the job's at the latest count. An arrival starts the wait anew.
	activity int64
	// fewest is the lowest count so far, which was first seen at some time.
	fewest int64
	since  time.Time
	// next is when the broker may be asked again.
	next time.Time
}

// note records a count that began at some time, and gives how long it has been no lower.
func (w *waiting) note(activity, withOthers int64, began time.Time) time.Duration {
	now := time.Now()
	if activity != w.activity || withOthers < w.fewest || w.fewest == 0 {
		w.activity, w.fewest, w.since = activity, withOthers, now
	}
	w.next = now.Add(restFactor * now.Sub(began))
	return now.Sub(w.since)
}

func (w *waiting) resting(activity int64) bool {
	return activity == w.activity && time.Now().Before(w.next)
}

// waits reports whether any patience is left, and if so logs now and then what for.
func (b *Broker) waits(patience time.Duration, logf func(string, ...any), what string) bool {
	if patience > 0 {
		b.waitNotice.Do(func() { logf("The drain waits up to %v for %s", patience.Round(time.Second), what) })
	}
	return patience > 0
}

// errCrowded has each connection of a job call leave.
var errCrowded = errors.New("the queue has other consumers")

// leave ends a drain on a broker that counts a queue's consumers, but not what they hold. Replicas would wait for each other
// for ever, so each closes its connections first. The queue is empty once it has neither messages nor consumers.
func (b *Broker) leave(ctx context.Context) error {
	b.engine.Close(ctx)
	for until := time.Now().Add(b.job.others); ctx.Err() == nil; {
		left := b.session.AfterLeaving(ctx)
		if !left.Crowded || !errors.Is(left.Err(), ErrUnconfirmed) || !b.waits(time.Until(until), b.log.Infof, "the queue's other consumers to leave") {
			return verdict(ctx, left)
		}
		select {
		case <-time.After(emptyFor):
		case <-ctx.Done():
		}
	}
	return nil
}
