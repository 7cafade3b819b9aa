package database

import (
	"cmp"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	// lookEvery is how often a session renews its lease or looks at its loose rows, unless its settings ask for sooner.
	lookEvery = time.Second
	// timeoutsToHold is how many timeouts a lease is kept for a pipeline that does not answer at all. Short of that, an
	// output which is not connected looks the same as a slow one, unless the engine can tell.
	timeoutsToHold = 10
	// backoffsToPass is how many of the longest backoffs a full window may go without progress before it is passed over,
	// even though some of its rows have failed only beside others.
	backoffsToPass = 6
	// staleLimit is the longest that a session goes on once one of its loose rows has been changed or deleted.
	staleLimit = time.Minute
)

// schedule is what a session keeps in order to decide when to take rows and when to let go of them.
type schedule struct {
	delivered message.Amount
	// rowSize is the mean of the latest lease, so that the next one locks few more rows than the window has bytes for.
	rowSize int64
	// progressed is the time of the latest delivery or commit, and busy the latest at which the pipeline or a sink had a row.
	progressed, busy time.Time
	// These are when each step is next due.
	readAt, renewAt, reviewAt time.Time
	// staleSince is when a loose row was first found to have been changed or deleted.
	staleSince time.Time
	// atEnd is set if the latest reading found fewer rows than it had room for.
	atEnd bool
	// paused stops the reading until the pipeline answers, and yielded stops it for good.
	paused, yielded bool
}

func (s *session) keepReading() {
	for s.Err() == nil {
		select {
		case <-s.changed:
		case <-time.After(s.step(time.Now())):
		case <-s.Done():
		case <-s.closing:
			return
		}
	}
}

// step does what is due, and says how long to wait for the next at most.
func (s *session) step(now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Err() != nil {
		return 0
	}
	status, interval := s.intake.Status(), min(lookEvery, s.Outbox.DB.Config.IdleLimit()/4, s.MaxBackoff)
	s.Observer.Failing(status.Stuck+s.place.passed, s.place.passed)
	if status.InPipeline > 0 || status.Writing {
		s.busy = now
	}
	due := func(at *time.Time) bool {
		if now.Before(*at) {
			return false
		}
		*at = now.Add(interval)
		return true
	}
	// waiting is set if all that the engine has waits for a retry or a move.
	waiting := status.InPipeline == 0 && status.Stuck >= status.Held.Messages
	if s.lease != nil {
		if !waiting && !status.Stalled && !s.obstructs(now, due(&s.renewAt)) {
			return time.Until(s.renewAt)
		}
		s.endLease(s.alive)
		s.paused = !waiting
	}
	// Until the engine has heard of the latest commit, its window seems fuller than it is.
	if s.Err() != nil || s.yielded || status.Held.Messages > int64(len(s.held)) {
		return interval
	}
	if s.paused = s.paused && !waiting; due(&s.reviewAt) {
		s.reviewLoose(status, now)
	}
	// An outage may be no more than a run of bad rows, and only further rows can show that.
	if !s.yielded && !s.paused && (!status.Stalled || status.Outage) && !now.Before(s.readAt) {
		s.read(now)
		s.renewAt = now.Add(interval)
	}
	if wait := time.Until(s.readAt); wait > 0 {
		return min(wait, interval)
	}
	return interval
}

// obstructs reports whether the lease must end although its rows have not failed: because the pipeline does not take
// them or does not answer, or because a change to the table waits for it.
func (s *session) obstructs(now time.Time, renew bool) bool {
	quiet := now.Sub(s.progressed)
	return min(quiet, now.Sub(s.busy)) > lookEvery || quiet > timeoutsToHold*s.Outbox.DB.Config.Timeout || renew && s.lease.renew(s.alive)
}

// room is how much more the engine takes.
func (s *session) room() message.Amount {
	allowed := s.allowed.Load()
	room := allowed.Minus(s.delivered)
	if s.Whole {
		// The engine begins a session with a single message, to learn its count of deliveries, which a row does not have.
		room.Messages = s.Window.Messages - int64(len(s.held))
	}
	return room
}

// read leases as many rows as there is room for, and delivers them.
func (s *session) read(now time.Time) {
	room := s.room()
	if room.Messages <= 0 || room.Bytes <= 0 {
		s.atEnd = false
		return
	}
	limit := int(min(room.Messages, 1+room.Bytes/max(1, s.rowSize)))
	lease, err := s.Outbox.Lease(s.alive, Selection{After: s.place.after, Except: KeysOf(s.held), Limit: limit, Bytes: room.Bytes})
	if err != nil {
		s.report(0, 0, err)
		return
	}
	var arrivals []engine.Arrival
	var size int64
	if lease == nil {
		s.Observer.Deleted(0)
	} else {
		for _, row := range lease.Records {
			row.lease, size = lease, size+row.size
			arrivals = append(arrivals, engine.Arrival{Message: row, Size: row.size, BodySize: row.size, Resumed: true})
		}
		s.lease, s.leaseEnded, s.held = lease, make(chan struct{}), append(s.held, lease.Records...)
		s.delivered.Messages, s.delivered.Bytes = s.delivered.Messages+int64(len(arrivals)), s.delivered.Bytes+size
		s.rowSize, s.progressed = size/int64(len(arrivals)), time.Now()
		s.intake.Receive(arrivals, false)
	}
	if s.atEnd = len(arrivals) < limit && size < room.Bytes; s.atEnd {
		s.readAt = now.Add(s.PollInterval)
		s.place.gotSomewhere(now.Add(s.MaxBackoff))
	}
}

// reviewLoose has the engine give the loose rows back if they stand in the way of others, or if one is no longer in the
// table as it was read. A new session then reads them afresh.
func (s *session) reviewLoose(status engine.Status, now time.Time) {
	crowded := 2*status.Held.Messages > s.Window.Messages || 2*status.Held.Bytes > s.Window.Bytes
	if s.place.returnIfDue(now) && crowded {
		s.yield()
		return
	}
	staying := slices.DeleteFunc(slices.Clone(s.held), func(row *Record) bool { return row.moving })
	if len(staying) == 0 {
		return
	}
	found, err := s.Outbox.peek(s.alive, among(staying))
	current := unchanged(staying, found)
	switch {
	case err != nil:
	case len(current) < len(staying):
		// Giving back makes the engine forget how often the other rows have failed, and what has succeeded meanwhile.
		// So those that are on their way to the dead letters get some time to arrive.
		s.staleSince = cmp.Or(s.staleSince, now)
		moving := s.DeadLetters != nil && !status.Stalled && slices.ContainsFunc(current, func(row *Record) bool { return !row.refused })
		if !moving || crowded || now.Sub(s.staleSince) > staleLimit {
			s.yield()
		}
	case crowded && !s.atEnd && s.hopeless(status, now):
		if found, err = s.Outbox.peek(s.alive, Selection{After: s.place.after, Except: KeysOf(s.held), Limit: 1}); len(found) > 0 {
			s.place.passOver(s.held)
			s.yield()
		}
	}
	s.report(0, 0, err)
}

// hopeless reports whether the engine has done what it can for the rows that it holds. A row that has failed only
// beside others may be a good one. And a row that is on its way to the dead letters must keep its count of attempts.
func (s *session) hopeless(status engine.Status, now time.Time) bool {
	quiet := now.Sub(s.progressed)
	if status.Stuck == 0 || status.Stuck+int64(status.InPipeline) < status.Held.Messages || quiet < min(lookEvery, s.MaxBackoff) {
		return false
	}
	if s.DeadLetters != nil && (!status.Outage || !status.Full) && !slices.ContainsFunc(s.held, func(row *Record) bool { return row.refused }) {
		return false
	}
	return quiet > backoffsToPass*s.MaxBackoff || !slices.ContainsFunc(s.held, func(row *Record) bool { return !row.isolated.Load() })
}

func (s *session) yield() {
	s.yielded = true
	s.intake.Yield(engine.OnceAnswered)
}
