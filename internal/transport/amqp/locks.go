package amqp

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	// usualLock is assumed where a lock seems to have run out already or to exceed maxLock, as it does when the
	// broker's clock and ours are far apart.
	usualLock, maxLock = time.Minute, 6 * time.Minute
	// A delivery is given back when a sixth of its lock is left, which allows for the way there and for the clocks.
	lockMargin = 6
)

// locks keeps the deliveries of a connection inside the locks that the broker has on them. A lock that lapses counts as
// a failed delivery, and the message comes again while we still hold it. A message that we release in time does
// neither. Renewing a lock would take a second session, which the adapter does not have.
//
// A delivery that is set aside is left to lapse, or it would cost a connection for each lock.
type locks struct {
	mu    sync.Mutex
	due   map[uint32]time.Time // This says when each delivery must be given back.
	timer *time.Timer
	next  time.Time // The timer fires at this time, unless it is zero.
}

func (c *conn) watchLock(id uint32, m *message.Message) {
	value, _ := m.Annotations.Get(c.dialect.LockAnnotation)
	until, locked := value.(message.Timestamp)
	if !locked {
		return
	}
	left := time.Until(time.UnixMilli(int64(until)))
	if left <= 0 || left > maxLock {
		left = usualLock
	}
	due := time.Now().Add(left - left/lockMargin)

	l := &c.locks
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due == nil {
		l.due, l.timer = map[uint32]time.Time{}, time.AfterFunc(time.Until(due), c.checkLocks)
	}
	l.due[id] = due
	if l.next.IsZero() || due.Before(l.next) {
		l.wakeAt(due)
	}
}

func (c *conn) checkLocks() {
	l := &c.locks
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next = time.Time{}
	if len(l.due) == 0 {
		return
	}
	if first := slices.MinFunc(slices.Collect(maps.Values(l.due)), time.Time.Compare); time.Now().Before(first) {
		l.wakeAt(first)
	} else {
		c.adapter.Relinquish("its lock was about to lapse, so every message held has been given back")
	}
}

func (l *locks) wakeAt(t time.Time) {
	l.next = t
	l.timer.Reset(time.Until(t))
}

// forget ends the watch on deliveries that are being acked.
func (l *locks) forget(ids []uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		delete(l.due, id)
	}
}

func (l *locks) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
	}
}
