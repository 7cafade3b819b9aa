package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errUnclaimed = errors.New("it reports a conflict, yet finds no claim that causes it")

// write is one commit of a sink, which goes before the source's (rule 10).
type write struct {
	sink      sink.Sink
	namespace sink.Namespace
	work      sink.Work
	// claimed has the deliveries whose ids the work has.
	claimed []*Delivery
	// writers are the attempts that are not muted.
	writers []*ledgerAttempt
	// repeats is set if two of their deliveries share an id.
	repeats bool
	// unidentified has the attempts that write for a message with no id.
	unidentified map[*ledgerAttempt]failure.Error
}

// beginWrite begins the write that is due, if any. The caller holds the lock.
func (s *session) beginWrite() {
	e := s.engine
	switch attempts := e.ledger.BeginWrite(time.Now()); {
	case len(attempts) == 0:
	case e.sink == nil:
		e.ledger.Written(false, time.Now())
	default:
		w := &write{sink: e.sink, work: sink.Work{Keyed: e.config.Identity != nil, Confirmed: s.confirmed, Confirm: s.confirm}}
		s.work(func() func() { return s.write(w, attempts) })
	}
}

// write has the sink claim and write the attempts, and returns what to do about the outcome.
func (s *session) write(w *write, attempts []*ledgerAttempt) (conclude func()) {
	e := s.engine
	s.plan(w, attempts)
	refuse := func(failures map[*ledgerAttempt]failure.Error) func() {
		return func() { e.reportRefused(failures, e.ledger.WriteRefused(failures, time.Now())) }
	}
	if len(w.unidentified) > 0 {
		return refuse(w.unidentified)
	}
	result, taken := sink.Result{Outcome: sink.Committed}, map[sink.ID]bool{}
	if len(w.work.IDs) > 0 {
		result, taken = s.askSink(w)
	}

	switch {
	case result.Outcome == sink.Committed:
		return func() { e.ledger.Written(true, time.Now()) }
	case result.Outcome == sink.Conflict:
		claims, items := w.claimsOf(taken)
		return func() {
			e.reportTaken(items)
			e.ledger.Conflicted(claims)
		}
	case result.Outcome == sink.TooSlow:
		return func() {
			e.ledger.TooSlow(time.Now())
			e.tooSlowWarning.Do(func() {
				e.config.Log.Warnf("The joined output ran out of time for %d messages, so it will commit fewer at a time: %v", len(w.claimed), result.Err)
			})
		}
	case result.Outcome != sink.Refused:
		return func() {} // The session is ending.
	case len(w.writers) > 1:
		return refuse(nil)
	}
	// The sink knows whether this can be an outage, so only the user's permanent_errors can say more.
	cause := failure.Error{Err: result.Err}
	if result.MayBeOutage {
		cause.Kind = failure.Outage
	}
	return refuse(map[*ledgerAttempt]failure.Error{w.writers[0]: e.config.Failures.Classify(cause)})
}

// plan gathers the ids and the writes of the attempts that are not muted.
func (s *session) plan(w *write, attempts []*ledgerAttempt) {
	w.unidentified, w.namespace = map[*ledgerAttempt]failure.Error{}, s.namespaceOf(w.sink)
	w.work.Former, w.work.Pipeline = w.formerIDs, w.namespace.Names()
	for _, a := range attempts {
		if a.Epoch.Muted() {
			continue
		}
		w.writers = append(w.writers, a)
		s.markClaimed(a)
		var missing error
		for i := range a.Epoch.Items {
			d := a.Epoch.Items[i].Delivery
			if !d.claimed {
				continue
			}
			if ids, err := s.idsOf(w.sink, d); err != nil {
				missing, d.claimed = err, false
			} else {
				w.claimed, w.work.IDs = append(w.claimed, d), append(w.work.IDs, ids...)
			}
		}
		before := len(w.work.Writes)
		for _, send := range a.Sends {
			if send.write != nil {
				w.work.Writes = append(w.work.Writes, send.write)
			}
		}
		if missing != nil && len(w.work.Writes) > before {
			w.unidentified[a] = s.engine.config.Failures.Classify(failure.Error{Err: missing})
		}
	}
	all := len(w.work.IDs)
	slices.SortFunc(w.work.IDs, sink.ID.Compare)
	w.work.IDs = slices.Compact(w.work.IDs)
	w.repeats = len(w.work.IDs) < all
}

// askSink tries the write until the sink gives a verdict. With a Conflict it also returns the ids that
// are taken. It returns Unavailable only when the session is ending.
//
// The writes are in memory, so an outage of the sink needs no new pass through the pipeline, and counts
// against no message. That matters most after a commit in doubt, whose messages may have been written.
func (s *session) askSink(w *write) (sink.Result, map[sink.ID]bool) {
	for e, failures := s.engine, 1; ; failures++ {
		result, taken := s.try(w)
		switch {
		case result.Outcome != sink.Unavailable:
			e.reportSink(nil)
			return result, taken
		case w.sink.Closed():
			s.forgetSink(w.sink)
		case failures > 1 && s.sinkCtx.Err() == nil: // A single failure is not yet worth a report.
			e.reportSink(result.Err)
		}
		select {
		case <-time.After(e.config.Ledger.Backoff(failures)):
		case <-s.stop:
			return result, nil
		case <-s.sinkCtx.Done():
			return result, nil
		}
	}
}

// forgetSink lets go of a sink whose output has been closed, and may have been replaced by one that does
// not join. What was staged for it goes back to the source with the session.
func (s *session) forgetSink(closed sink.Sink) {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	s.cancel()
	if e.sink == closed {
		e.sink, e.sinkFailure = nil, nil
	}
}

func (s *session) try(w *write) (sink.Result, map[sink.ID]bool) {
	// Deliveries that share an id cannot all be written, so such work is only looked up.
	if !w.repeats {
		result := w.sink.Commit(s.sinkCtx, w.work)
		if result.Outcome == sink.TooSlow || result.Outcome == sink.Unavailable {
			for _, d := range w.claimed {
				d.inDoubt = true
			}
		}
		if result.Outcome == sink.TooSlow && len(w.claimed) == 1 {
			result.Outcome = sink.Unavailable // It can be made no smaller.
		}
		if result.Outcome != sink.Conflict {
			return result, nil
		}
	}
	taken, err := w.sink.Claimed(s.sinkCtx, append(w.formerIDs(), w.work.IDs...))
	if err == nil && len(taken) == 0 && !w.repeats {
		err = errUnclaimed // The claim may have been forgotten this moment, and then the next try succeeds.
	}
	if err != nil {
		return sink.Result{Outcome: sink.Unavailable, Err: err}, nil
	}
	return sink.Result{Outcome: sink.Conflict}, taken
}
