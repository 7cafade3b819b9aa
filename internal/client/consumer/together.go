package consumer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// jointCommit is the one transaction of a transport.Puller, which settles every delivery that is held (rule 18).
type jointCommit struct {
	attempts []*ledgerAttempt
	letters  []*deadLetter
	acks     []transport.Tag
	// sends begins with those of the attempts, for each of which owners has the attempt. One for each letter follows.
	sends  []Send
	owners []*ledgerAttempt
}

// commitTogether is the committer of a transport.Puller.
func (c *Consumer) commitTogether(conn *connection) (bool, time.Time) {
	if c.gather(conn) {
		return true, time.Time{}
	}
	var j jointCommit
	var wake time.Time
	c.mu.Lock()
	j.attempts, j.letters, wake = c.ledger.BeginJointCommit(time.Now())
	joined := c.sink
	c.mu.Unlock()
	if len(j.attempts)+len(j.letters) == 0 || conn.ctx.Err() != nil {
		return false, wake
	}
	j.acks, j.sends, j.owners = workOf(j.attempts)
	acks, sends := c.movesOf(conn, j.letters)
	j.acks, j.sends = append(j.acks, acks...), append(j.sends, sends...)

	started := time.Now()
	result, foreseen := c.weigh(&j)
	if !foreseen {
		result = c.commit(conn, len(j.attempts)+len(j.letters), j.sends, j.acks, j.doubtful())
	}
	if result.Outcome == transport.Committed && joined != nil && !conn.browsing {
		slices.SortFunc(conn.claimed, sink.ID.Compare)
		conn.release(joined, slices.Compact(conn.claimed), started, result)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch result.Outcome {
	case transport.Committed:
		conn.claimed = nil
		c.committedTogether(&j)
	case transport.Refused:
		c.refusedTogether(&j, result.Refusals)
		c.giveUpIfNeedBe(conn)
	case transport.RolledBack:
		c.rolledBackTogether(conn, &j, result)
	}
	c.changedLedger()
	return true, time.Time{}
}

// gather brings acked attempts to the barrier, by way of the sink if there is one. It reports whether there were any.
func (c *Consumer) gather(conn *connection) bool {
	c.mu.Lock()
	attempts, joined := c.ledger.BeginCommit(), c.sink
	c.mu.Unlock()
	if len(attempts) == 0 || conn.ctx.Err() != nil {
		return false
	}
	if joined != nil {
		claimed, written := c.commitToSink(conn, joined, attempts)
		if !written {
			return true
		}
		conn.claimed = append(conn.claimed, claimed...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.Gather()
	c.changedLedger()
	return true
}

// alone gives the attempt of a commit that has one delivery and does not move it, or else nil.
func (j *jointCommit) alone() *ledgerAttempt {
	if len(j.acks) == 1 && len(j.attempts) == 1 {
		return j.attempts[0]
	}
	return nil
}

// doubtful reports whether the commit holds a message that has failed or been rolled back before.
func (j *jointCommit) doubtful() bool {
	return len(j.letters) > 0 || slices.ContainsFunc(j.attempts, func(a *ledgerAttempt) bool {
		return a.Reason != epoch.First || a.Epoch.Items[0].Record != nil
	})
}

// weigh tells the ledger the size of a commit. It refuses one that the broker has already found too large.
func (c *Consumer) weigh(j *jointCommit) (_ transport.Result, refused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.Weigh(len(j.sends))
	if a := j.alone(); a != nil {
		if r := c.records.find(a.Epoch.Items[0].Delivery.Message); r != nil && r.tooManySends > 0 && len(j.sends) >= r.tooManySends {
			return transport.RefusedResult(transport.Refusals{{Destination: j.sends[0].Message.To, Reason: errTooManySends(len(j.sends))}}), true
		}
	}
	return transport.Result{}, false
}

func errTooManySends(n int) failure.Error {
	return failure.Error{Err: fmt.Errorf("the %d joined sends of this one message are more than the broker allows in a transaction: "+
		"raise the broker's limit, or set the output's transactions to auto", n)}
}

// committedTogether ends a joint commit that the broker has confirmed. The caller holds the lock.
func (c *Consumer) committedTogether(j *jointCommit) {
	for _, a := range j.attempts {
		c.records.forget(a.Epoch)
	}
	for _, d := range j.letters {
		c.records.forget(d.Epoch)
		c.reportDeadLetter(d)
	}
	c.ledger.Committed(time.Now())
	c.ledger.Moved(time.Now())
}

// blame reports the refusals of a joint commit, and says whose fault they are. A full destination is nobody's.
func (c *Consumer) blame(j *jointCommit, refusals transport.Refusals) (map[*ledgerAttempt]failure.Error, map[*deadLetter]bool) {
	attempts, letters := map[*ledgerAttempt]failure.Error{}, map[*deadLetter]bool{}
	reported := c.inOutage() // An outage has its own two lines, so its probes add none.
	for i, refusal := range refusals {
		cause := c.config.Failures.Classify(refusals[i : i+1])
		if refusal.Index >= len(j.owners) {
			d := j.letters[refusal.Index-len(j.owners)]
			letters[d] = true
			c.reportRefusal(d.Epoch, cause)
			continue
		}
		a := j.owners[refusal.Index]
		if cause.Kind != failure.Outage && attempts[a].Err == nil {
			attempts[a] = cause
		} else if !reported && cause.Kind == failure.Outage {
			reported = true
			c.reportRefusal(a.Epoch, cause)
		}
	}
	return attempts, letters
}

// refusedTogether ends a joint commit whose refusal has left the deliveries untouched. The caller holds the lock.
func (c *Consumer) refusedTogether(j *jointCommit, refusals transport.Refusals) {
	attempts, letters := c.blame(j, refusals)
	if len(attempts)+len(letters) == 0 {
		c.ledger.FoundFull(time.Now())
		return
	}
	c.refused(attempts)
	c.ledger.MoveRefused(letters, time.Now())
}

// rolledBackTogether learns what it can from a joint commit that has ended the connection, so that the next
// connection does not end in the same way. The caller holds the lock.
func (c *Consumer) rolledBackTogether(conn *connection, j *jointCommit, result transport.Result) {
	alone := j.alone()
	if errors.Is(result.Err, transport.ErrTransactionTooLarge) {
		c.tooLarge(conn)
		if alone != nil && len(j.sends) > 0 {
			c.records.open(alone.Epoch.Items[0].Delivery.Message).tooManySends = len(j.sends)
		}
		return
	}
	if len(result.Refusals) == 0 {
		return
	}
	conn.givenUp = true
	attempts, _ := c.blame(j, result.Refusals)
	for a, cause := range attempts {
		c.reportRefusal(a.Epoch, cause)
	}
	if cause := attempts[alone]; cause.Err != nil {
		item, first := alone.Epoch.Items[0], result.Refusals[0]
		// A reply whose requester has gone is dropped once the transport finds that out beforehand.
		if item.Record == nil && first.NotFound && j.sends[first.Index].Dropped != nil {
			return
		}
		r := c.records.open(item.Delivery.Message)
		r.Failures, r.Last = alone.Epoch.Failures()+1, cause
	}
}
