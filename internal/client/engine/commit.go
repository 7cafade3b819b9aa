package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// beginCommits begins every commit that is due, and has itself called again for one that waits only for its time.
// The caller holds the lock.
func (s *session) beginCommits() {
	e := s.engine
	for {
		c, wake := e.ledger.BeginCommit(s.terms.LettersPerCommit, time.Now())
		if !c.Empty() {
			joined := len(s.sinks) > 0
			s.work(func() func() { return s.commit(c, joined) })
			continue
		}
		switch {
		case wake.IsZero():
		case s.commitTimer != nil:
			s.commitTimer.Reset(time.Until(wake))
		default:
			s.commitTimer = time.AfterFunc(time.Until(wake), func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				e.changedLedger()
			})
		}
		return
	}
}

// commit has the source settle deliveries, and returns what to do about the outcome. Any other than Committed or Refused
// has ended the session, whose rollback the ledger is about to hear of.
func (s *session) commit(c ledgerCommit, joined bool) (conclude func()) {
	e, epochs := s.engine, len(c.Attempts)+len(c.Letters)
	work, owners := workOf(c)
	started := time.Now()
	result := s.Commit(s.ctx, work)

	switch result.Outcome {
	case transport.Committed:
		e.config.Metrics.Commit(len(work.Acks)+len(work.Letters), time.Since(started))
		e.config.Metrics.Epochs(transport.Committed, epochs)
		if joined && !s.terms.Copies && !s.terms.Releases {
			s.release(work.Acks, started, result)
		}
		return func() {
			for _, d := range c.Letters {
				e.reportDeadLetter(d)
			}
			e.ledger.Committed(c, time.Now())
		}
	case transport.Refused:
		return func() {
			failures, letters := s.blame(c, owners, result.Refusals)
			e.reportRefused(failures, e.ledger.Refused(c, failures, letters, time.Now()))
			s.giveUpIfNeedBe()
		}
	case transport.InDoubt:
		e.config.Log.Warnf("%d epochs may come again: %v", epochs, result.Err)
		return func() { s.ending.InDoubt += epochs }
	}
	return func() { s.rolledBack(c, owners, result) }
}

// workOf gives the source's part in a commit. owners has the attempt of each send.
func workOf(c ledgerCommit) (work Work, owners []*ledgerAttempt) {
	var acks, sends int
	for _, a := range c.Attempts {
		acks, sends = acks+len(a.Epoch.Items), sends+len(a.Sends)
	}
	work.Acks, work.Sends, owners = slices.Grow(work.Acks, acks), slices.Grow(work.Sends, sends), slices.Grow(owners, sends)
	for _, a := range c.Attempts {
		work.Doubtful = work.Doubtful || a.Reason != epoch.First || a.Epoch.Items[0].Record != nil
		for i := range a.Epoch.Items {
			work.Acks = append(work.Acks, a.Epoch.Items[i].Delivery)
		}
		for _, send := range a.Sends {
			if send.write == nil {
				work.Sends, owners = append(work.Sends, send.Send), append(owners, a)
			}
		}
	}
	for _, d := range c.Letters {
		work.Doubtful = true
		work.Letters = append(work.Letters, Letter{Delivery: d.Epoch.Items[0].Delivery, Rule: d.Rule, Attempts: d.Epoch.Failures(), Cause: d.Cause})
	}
	return work, owners
}

// blame says whose fault the refusals of a commit are, and reports those of dead letters. The caller holds the lock.
func (s *session) blame(c ledgerCommit, owners []*ledgerAttempt, refusals []Refusal) (map[*ledgerAttempt]failure.Error, map[*deadLetter]bool) {
	e, attempts, letters := s.engine, map[*ledgerAttempt]failure.Error{}, map[*deadLetter]bool{}
	reported := e.inOutage() // An outage has its own two lines, so its probes add none.
	for _, refusal := range refusals {
		cause := e.config.Failures.Classify(refusal.Err)
		e.lastFailure = refusal.Err.Error()
		if refusal.Index >= len(owners) {
			d := c.Letters[refusal.Index-len(owners)]
			letters[d] = true
			e.reportRefusal(d.Epoch, refusal.Err)
			continue
		}
		switch a := owners[refusal.Index]; {
		case s.terms.Together && cause.Kind.Waits():
			// Where deliveries settle together, a full destination is nobody's fault.
			if !reported {
				reported = true
				e.reportRefusal(a.Epoch, cause)
			}
		case attempts[a].Err == nil:
			attempts[a] = cause
		}
	}
	return attempts, letters
}

// rolledBack learns what it can from a commit that has ended the session, so that the next session does not end in the
// same way. The caller holds the lock.
func (s *session) rolledBack(c ledgerCommit, owners []*ledgerAttempt, result Result) {
	s.tooLarge = errors.Is(result.Err, transport.ErrTransactionTooLarge)
	if s.tooLarge || len(result.Refusals) == 0 {
		return
	}
	s.ending.GaveUp = true
	failures, _ := s.blame(c, owners, result.Refusals)
	for a, cause := range failures {
		s.engine.reportRefusal(a.Epoch, cause)
		if s.engine.ledger.Status().Held.Messages == 1 {
			s.ending.Record = &epoch.Record{Failures: a.Epoch.Failures() + 1, Last: cause}
		}
	}
}
