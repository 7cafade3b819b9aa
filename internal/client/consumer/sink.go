package consumer

import (
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errUnclaimed = errors.New("it reports a conflict, yet finds no claim that causes it")

// sinkCommit is the sink's part of one commit (rule 15).
type sinkCommit struct {
	work sink.Work
	// writers are the attempts that are not muted, and ids has the id of each of their items.
	writers []*ledgerAttempt
	ids     map[*ledgerAttempt][]sink.ID
	// repeats is set if two of those items share an id.
	repeats bool
	// unidentified has the attempts that write for a message with no id.
	unidentified map[*ledgerAttempt]failure.Error
	// settles has the id of every delivery, muted or not.
	settles []sink.ID
}

// commitToSink has the sink claim and write the attempts, and returns the ids of their deliveries.
// If it reports false, the broker must not commit: the ledger has been told why, or the connection is ending.
func (c *Consumer) commitToSink(conn *connection, s sink.Sink, attempts []*ledgerAttempt) (_ []sink.ID, written bool) {
	plan := c.planSinkCommit(conn, s, attempts)
	var result sink.Result
	var taken map[sink.ID]bool
	if len(plan.unidentified) == 0 && len(plan.work.IDs) > 0 {
		if result, taken = c.askSink(conn, s, plan); result.Outcome == sink.Unavailable {
			return nil, false
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(plan.unidentified) > 0:
		c.refused(plan.unidentified)
	case result.Outcome == sink.Conflict:
		c.ledger.Conflicted(c.claimsOf(plan, taken))
	case result.Outcome == sink.Refused && len(plan.writers) > 1:
		c.ledger.Isolate()
	case result.Outcome == sink.Refused:
		// The sink knows whether this can be an outage, so only the user's permanent_errors can say more.
		cause := failure.Error{Err: result.Err}
		if result.MayBeOutage {
			cause.Kind = failure.Outage
		}
		cause = c.config.Failures.Classify(cause)
		c.refused(map[*ledgerAttempt]failure.Error{plan.writers[0]: cause})
	default:
		c.ledger.Written()
		return plan.settles, true
	}
	c.changedLedger()
	return nil, false
}

func (c *Consumer) planSinkCommit(conn *connection, s sink.Sink, attempts []*ledgerAttempt) *sinkCommit {
	plan := &sinkCommit{
		work: sink.Work{Keyed: c.config.Identity != nil, Confirmed: conn.confirmed.get(), Confirm: conn.confirm},
		ids:  map[*ledgerAttempt][]sink.ID{}, unidentified: map[*ledgerAttempt]failure.Error{},
	}
	for _, a := range attempts {
		first := len(plan.settles)
		identified := c.identifiedOf(conn, s, a)
		ids, missing := identified.ids, identified.missing
		for _, id := range ids {
			if id != (sink.ID{}) {
				plan.settles = append(plan.settles, id)
			}
		}
		if a.Epoch.Muted() {
			continue
		}
		plan.writers, plan.ids[a] = append(plan.writers, a), ids
		plan.work.IDs = append(plan.work.IDs, plan.settles[first:]...)
		for _, send := range a.Sends {
			if send.write == nil {
				continue
			}
			plan.work.Writes = append(plan.work.Writes, send.write)
			if missing != nil {
				plan.unidentified[a] = c.config.Failures.Classify(failure.Error{Err: missing})
			}
		}
	}
	all := len(plan.work.IDs)
	slices.SortFunc(plan.work.IDs, sink.ID.Compare)
	plan.work.IDs = slices.Compact(plan.work.IDs)
	plan.repeats = len(plan.work.IDs) < all
	return plan
}

// askSink tries the commit until the sink gives a verdict. With a Conflict it also returns the ids that
// are taken. It returns Unavailable only when the connection is ending.
//
// The writes are in memory, so an outage of the sink needs no new pass through the pipeline, and counts
// against no message. That matters most after a commit in doubt, whose messages may have been written.
func (c *Consumer) askSink(conn *connection, s sink.Sink, plan *sinkCommit) (sink.Result, map[sink.ID]bool) {
	for failures := 1; ; failures++ {
		result, taken := plan.try(conn, s)
		switch {
		case result.Outcome != sink.Unavailable:
			c.reportSink(nil)
			return result, taken
		case s.Closed():
			c.forgetSink(conn, s)
		case failures > 1 && conn.sinkCtx.Err() == nil: // A single failure is not yet worth a report.
			c.reportSink(result.Err)
		}
		select {
		case <-time.After(c.config.Ledger.Backoff(failures)):
		case <-conn.stop:
			return result, nil
		case <-conn.sinkCtx.Done():
			return result, nil
		}
	}
}

// forgetSink lets go of a sink whose output has been closed, and may have been replaced by one that does
// not join. What was staged for it goes back to the broker with the connection.
func (c *Consumer) forgetSink(conn *connection, s sink.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn.cancel()
	if c.sink == s {
		c.sink, c.sinkFailure = nil, nil
	}
}

func (plan *sinkCommit) try(conn *connection, s sink.Sink) (sink.Result, map[sink.ID]bool) {
	// Deliveries that share an id cannot all be written, so such work is only looked up.
	if !plan.repeats {
		if result := s.Commit(conn.sinkCtx, plan.work); result.Outcome != sink.Conflict {
			return result, nil
		}
	}
	taken, err := s.Claimed(conn.sinkCtx, plan.work.IDs)
	if err == nil && len(taken) == 0 && !plan.repeats {
		err = errUnclaimed // The claim may have been forgotten this moment, and then the next try succeeds.
	}
	if err != nil {
		return sink.Result{Outcome: sink.Unavailable, Err: err}, nil
	}
	return sink.Result{Outcome: sink.Conflict}, taken
}

// claimsOf says what stands in the way of each delivery. The caller holds the lock.
func (c *Consumer) claimsOf(plan *sinkCommit, taken map[sink.ID]bool) map[*ledgerAttempt][]epoch.Claim {
	claims, seen := map[*ledgerAttempt][]epoch.Claim{}, map[sink.ID]bool{}
	alreadyWritten := 0
	for _, a := range plan.writers {
		for _, id := range plan.ids[a] {
			claim := epoch.Free
			switch {
			case taken[id]:
				claim = epoch.Taken
				alreadyWritten++
			case seen[id] && id != sink.ID{}:
				claim = epoch.Repeated
			}
			claims[a], seen[id] = append(claims[a], claim), true
		}
	}
	c.config.Metrics.AlreadyWritten(alreadyWritten)
	return claims
}
