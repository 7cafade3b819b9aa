package engine

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errUnclaimed = errors.New("it reports a conflict, yet finds no claim that causes it")

// fitMargin leaves room in a sink's commit for messages that lead to more writes than the last ones did.
const fitMargin = 0.9

// write takes some attempts through every sink, one transaction after another, before the source commits them (rule 10).
// If it stops short at one, the deliveries stay muted for those that have committed.
type write struct {
	attempts []*ledgerAttempt
	// claimed is set once a sink has committed.
	claimed bool
	// room is how many times the write would fit in a commit of the tightest sink.
	room float64
}

// transaction is one commit, of one sink or of several that share it.
type transaction struct {
	*write
	parts []*part
	// After a conflict, hindered is a part that has met one, and taken has its ids that are claimed.
	hindered *part
	taken    map[sink.ID]bool
}

// beginWrite begins the write that is due, if any. The caller holds the lock.
func (s *session) beginWrite() {
	e := s.engine
	switch attempts := e.ledger.BeginWrite(time.Now()); {
	case len(attempts) == 0:
	case len(s.sinks) == 0:
		e.ledger.Written(time.Now())
	default:
		w, sinks := &write{attempts: attempts, room: math.Inf(1)}, s.sinks
		s.work(func() func() {
			conclude := s.write(w, sinks)
			return func() {
				if w.claimed {
					e.ledger.Mute()
				}
				if !math.IsInf(w.room, 1) {
					e.ledger.Fit(w.room * fitMargin)
				}
				conclude()
			}
		})
	}
}

// write has the sinks claim and write the attempts, and returns what to do about the outcome.
func (s *session) write(w *write, sinks []*joined) (conclude func()) {
	if source, ok := s.Session.(Enroller); ok && source.Enrol(s.sinkCtx, deliveriesOf(w.attempts)) != nil {
		return func() {}
	}
	var transactions []*transaction
	unidentified := map[*ledgerAttempt]failure.Error{}
	for _, group := range byTransaction(sinks) {
		t := &transaction{write: w}
		for _, to := range group {
			if p := s.plan(to, w.attempts, unidentified); len(p.claimed) > 0 {
				t.parts = append(t.parts, p)
			}
		}
		if len(t.parts) > 0 {
			transactions = append(transactions, t)
		}
	}
	if len(unidentified) > 0 {
		return s.refuse(unidentified)
	}
	for _, t := range transactions {
		result := s.askSink(t)
		if writes := t.writes(); result.Fits > 0 && writes > 0 {
			w.room = min(w.room, float64(result.Fits)/float64(writes))
		}
		if result.Outcome != sink.Committed {
			return s.stopShort(t, result)
		}
		w.claimed = true
		for _, p := range t.parts {
			for _, c := range p.claimed {
				p.mute(c)
			}
		}
	}
	return func() { s.engine.ledger.Written(time.Now()) }
}

func deliveriesOf(attempts []*ledgerAttempt) (all []*Delivery) {
	for _, a := range attempts {
		for i := range a.Epoch.Items {
			all = append(all, a.Epoch.Items[i].Delivery)
		}
	}
	return all
}

func (t *transaction) writes() (n int) {
	for _, p := range t.parts {
		n += len(p.work.Writes)
	}
	return n
}

// only gives the attempt that has all of the transaction's claims, if there is one. With single, they must be on one delivery.
func (t *transaction) only(single bool) (*ledgerAttempt, bool) {
	first := t.parts[0].claimed[0]
	for _, p := range t.parts {
		if slices.ContainsFunc(p.claimed, func(c claimed) bool { return c.attempt != first.attempt || single && c.Delivery != first.Delivery }) {
			return nil, false
		}
	}
	return first.attempt, true
}

// stopShort says what to do about a transaction that has not committed.
func (s *session) stopShort(t *transaction, result sink.Result) (conclude func()) {
	e := s.engine
	switch _, single := t.only(true); {
	case result.Outcome == sink.Conflict:
		taken, claims := t.hindered.yield(t.taken)
		return func() {
			e.reportTaken(taken)
			e.ledger.Conflicted(claims)
		}
	case result.Outcome == sink.TooSlow:
		return func() {
			e.ledger.TooSlow(time.Now())
			e.tooSlowWarning.Do(func() {
				e.config.Log.Warnf("The joined output ran out of time for %d messages, so it will commit fewer at a time: %v", len(t.parts[0].claimed), result.Err)
			})
		}
	case result.Outcome == sink.TooLarge && !single:
		return e.ledger.Oversized
	case result.Outcome == sink.Unavailable:
		return func() {} // The session is ending.
	}
	writer, alone := t.only(false)
	if !alone {
		return s.refuse(nil)
	}
	// The sink knows whether this can be an outage, so only the user's permanent_errors can say more.
	cause := failure.Error{Err: result.Err}
	if result.MayBeOutage {
		cause.Kind = failure.Outage
	}
	return s.refuse(map[*ledgerAttempt]failure.Error{writer: e.config.Failures.Classify(cause)})
}

func (s *session) refuse(failures map[*ledgerAttempt]failure.Error) (conclude func()) {
	return func() { s.engine.reportRefused(failures, s.engine.ledger.WriteRefused(failures, time.Now())) }
}

// askSink tries a transaction until its sink gives a verdict. It returns Unavailable only when the session is ending.
//
// The writes are in memory, so an outage of the sink needs no new pass through the pipeline, and counts
// against no message. That matters most after a commit in doubt, whose messages may have been written.
func (s *session) askSink(t *transaction) sink.Result {
	for e, failures := s.engine, 1; ; failures++ {
		result := s.try(t)
		switch {
		case result.Outcome != sink.Unavailable:
			e.reportSink(nil)
			return result
		case slices.ContainsFunc(t.parts, func(p *part) bool { return p.to.Closed() }):
			// The output may have been replaced by one that does not join. What was staged for it goes back to the source.
			s.cancel()
			e.reportSink(nil)
		case failures > 1 && s.sinkCtx.Err() == nil: // A single failure is not yet worth a report.
			e.reportSink(result.Err)
		}
		select {
		case <-time.After(e.config.Ledger.Backoff(failures)):
		case <-s.stop:
			return result
		case <-s.sinkCtx.Done():
			return result
		}
	}
}

func (s *session) try(t *transaction) sink.Result {
	// Deliveries that share an id cannot all be written, so such work is only looked up.
	if !slices.ContainsFunc(t.parts, func(p *part) bool { return p.repeats }) {
		if result := s.commitAtSink(t); result.Outcome != sink.Conflict {
			return result
		}
	}
	for _, p := range t.parts {
		taken, err := p.to.Claimed(s.sinkCtx, append(p.formerIDs(), p.work.IDs...))
		if err != nil {
			return sink.Result{Outcome: sink.Unavailable, Err: err}
		}
		if len(taken) > 0 || p.repeats {
			t.hindered, t.taken = p, taken
			return sink.Result{Outcome: sink.Conflict}
		}
	}
	return sink.Result{Outcome: sink.Unavailable, Err: errUnclaimed} // The claim may have been forgotten this moment, and then the next try succeeds.
}

func (s *session) commitAtSink(t *transaction) (result sink.Result) {
	confirmed := s.lastConfirmed()
	for _, p := range t.parts {
		p.work.Confirmed = confirmed
	}
	if first := t.parts[0]; len(t.parts) == 1 {
		result = first.to.Commit(s.sinkCtx, first.work)
	} else {
		result = first.to.Sink.(sink.Sharer).CommitShared(s.sinkCtx, placed(t.parts, t.attempts))
	}
	if result.Outcome != sink.TooSlow && result.Outcome != sink.Unavailable {
		return result
	}
	for _, p := range t.parts {
		for _, c := range p.claimed {
			c.inDoubt = true
		}
	}
	if _, single := t.only(true); single {
		result.Outcome = sink.Unavailable // It can be made no smaller.
	}
	return result
}
