package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var (
	errUnclaimed  = errors.New("it reports a conflict, yet finds no claim that causes it")
	errNoIdentity = errors.New("the input's identity is empty for a message, so a joined output could not tell its repeat")
)

// write is one commit of a sink, which goes before the source's (rule 10).
type write struct {
	sink sink.Sink
	work sink.Work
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
		claims := s.claimsOf(w, taken)
		return func() { e.ledger.Conflicted(claims) }
	case result.Outcome == sink.TooSlow:
		return func() {
			e.ledger.TooSlow(time.Now())
			e.tooSlowWarning.Do(func() {
				e.config.Log.Warnf("The joined output ran out of time for %d messages, so it will commit fewer at a time: %v", len(w.work.IDs), result.Err)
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
	w.unidentified = map[*ledgerAttempt]failure.Error{}
	for _, a := range attempts {
		if a.Epoch.Muted() {
			continue
		}
		w.writers = append(w.writers, a)
		var missing error
		for i := range a.Epoch.Items {
			if id, err := s.idOf(w.sink, a.Epoch.Items[i].Delivery); err != nil {
				missing = err
			} else {
				w.work.IDs = append(w.work.IDs, id)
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

// idOf gives the id under which a sink claims a delivery. It may run the user's code, so the caller holds no lock.
func (s *session) idOf(joined sink.Sink, d *Delivery) (sink.ID, error) {
	d.identify.Do(func() {
		config := &s.engine.config
		namespace := sink.Namespace{Source: config.Origin, Scope: joined.Scope()}
		if config.Identity == nil {
			d.id, d.noID = s.Session.(Claimable).Identify(namespace, d.Message)
		} else if key, err := config.Identity(d); err != nil {
			d.noID = err
		} else if key != "" {
			d.id = namespace.OfKey(key)
		} else {
			d.noID = errNoIdentity
		}
	})
	return d.id, d.noID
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
		if result.Outcome == sink.TooSlow && len(w.work.IDs) == 1 {
			result.Outcome = sink.Unavailable // It can be made no smaller.
		}
		if result.Outcome != sink.Conflict {
			return result, nil
		}
	}
	taken, err := w.sink.Claimed(s.sinkCtx, w.work.IDs)
	if err == nil && len(taken) == 0 && !w.repeats {
		err = errUnclaimed // The claim may have been forgotten this moment, and then the next try succeeds.
	}
	if err != nil {
		return sink.Result{Outcome: sink.Unavailable, Err: err}, nil
	}
	return sink.Result{Outcome: sink.Conflict}, taken
}

// claimsOf says what stands in the way of each delivery.
func (s *session) claimsOf(w *write, taken map[sink.ID]bool) map[*ledgerAttempt][]epoch.Claim {
	claims, seen := map[*ledgerAttempt][]epoch.Claim{}, map[sink.ID]bool{}
	alreadyWritten := 0
	for _, a := range w.writers {
		for _, item := range a.Epoch.Items {
			id, err := s.idOf(w.sink, item.Delivery)
			claim := epoch.Free
			switch {
			case err != nil:
			case taken[id]:
				claim = epoch.Taken
				alreadyWritten++
			case seen[id]:
				claim = epoch.Repeated
			}
			claims[a], seen[id] = append(claims[a], claim), true
		}
	}
	s.engine.config.Metrics.AlreadyWritten(alreadyWritten)
	return claims
}
