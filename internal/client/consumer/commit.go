package consumer

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// maxDeadLetters bounds the dead letters of one transaction.
const maxDeadLetters = 500

// committer makes one commit, if any is due. If none is, it may say when to look again.
type committer func(*connection) (committed bool, wake time.Time)

// repeat runs a committer for as long as the connection lasts. A stop lets it finish what is due.
func (conn *connection) repeat(due <-chan struct{}, commitOnce committer) {
	for stopping := false; conn.Err() == nil && conn.ctx.Err() == nil; {
		committed, wake := commitOnce(conn)
		if committed {
			continue
		}
		if stopping {
			return
		}
		select {
		case <-due:
		case <-at(wake):
		case <-conn.stop:
			stopping = true
		case <-conn.Done():
		case <-conn.ctx.Done():
		}
	}
}

// commitEpochs settles the attempts that have been acked, together with their staged sends.
func (c *Consumer) commitEpochs(conn *connection) (bool, time.Time) {
	c.mu.Lock()
	attempts, joined := c.ledger.BeginCommit(), c.sink
	c.mu.Unlock()
	// Join cancels the connection as it replaces a sink, whose writes the new one must never see.
	if len(attempts) == 0 || conn.ctx.Err() != nil {
		return false, time.Time{}
	}
	var claimed []sink.ID
	if joined != nil {
		var written bool
		if claimed, written = c.commitToSink(conn, joined, attempts); !written {
			return true, time.Time{}
		}
	}
	acks, sends, owners := workOf(attempts)
	if joined != nil && len(sends) == 0 {
		c.settleBehind(conn, joined, len(attempts), acks, claimed)
		return true, time.Time{}
	}
	started := time.Now()
	failedBefore := slices.ContainsFunc(attempts, func(a *ledgerAttempt) bool { return a.Reason != epoch.First })
	result := c.commit(conn, len(attempts), sends, acks, failedBefore)
	if result.Outcome == transport.Committed && joined != nil && !conn.browsing {
		conn.release(joined, claimed, started, result)
	}

	failures := map[*ledgerAttempt]failure.Error{}
	for i, refusal := range result.Refusals {
		if a := owners[refusal.Index]; failures[a].Err == nil {
			failures[a] = c.config.Failures.Classify(result.Refusals[i : i+1])
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch result.Outcome {
	case transport.Committed:
		c.ledger.Committed(time.Now())
	case transport.Refused:
		c.refused(failures)
	}
	c.changedLedger()
	return true, time.Time{}
}

// workOf gives the broker's part in the commit of some attempts. owners has the attempt of each send.
func workOf(attempts []*ledgerAttempt) (acks []transport.Tag, sends []Send, owners []*ledgerAttempt) {
	for _, a := range attempts {
		for _, item := range a.Epoch.Items {
			acks = append(acks, item.Delivery.tag)
		}
		for _, send := range a.Sends {
			if send.write == nil {
				sends, owners = append(sends, send), append(owners, a)
			}
		}
	}
	return acks, sends, owners
}

// refused ends a commit by failing some of its attempts. The caller holds the lock.
func (c *Consumer) refused(failures map[*ledgerAttempt]failure.Error) {
	for a, fate := range c.ledger.Refused(failures, time.Now()) {
		// An outage has its own two lines, so its probes add none.
		if a.Reason != epoch.Probe {
			c.reportRefusal(a.Epoch, failures[a])
		}
		c.reportFate(a, fate)
	}
}

// commitDeadLetters moves the messages that the ledger has given up on.
func (c *Consumer) commitDeadLetters(conn *connection) (bool, time.Time) {
	// With no transaction, a refusal of one would leave the others sent and unacked, to be sent again.
	limit := 1
	if conn.transacted {
		limit = maxDeadLetters
	}
	c.mu.Lock()
	letters, wake := c.ledger.BeginMove(limit, time.Now())
	c.mu.Unlock()
	if len(letters) == 0 {
		return false, wake
	}
	acks, sends := c.movesOf(conn, letters)
	result := c.commit(conn, len(letters), sends, acks, true)

	refused := map[*deadLetter]bool{}
	for i, refusal := range result.Refusals {
		refused[letters[refusal.Index]] = true
		c.reportRefusal(letters[refusal.Index].Epoch, result.Refusals[i:i+1])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch result.Outcome {
	case transport.Committed:
		for _, d := range letters {
			c.reportDeadLetter(d)
		}
		c.ledger.Moved(time.Now())
	case transport.Refused:
		c.ledger.MoveRefused(refused, time.Now())
	}
	c.changedLedger()
	return true, time.Time{}
}

// movesOf gives an ack and a send for each dead letter.
func (c *Consumer) movesOf(conn *connection, letters []*deadLetter) (acks []transport.Tag, sends []Send) {
	names := conn.Broker().Names
	for _, d := range letters {
		delivery := d.Epoch.Items[0].Delivery
		acks = append(acks, delivery.tag)
		origin := names.Origin(c.config.Source.Destination, delivery.Message.To)
		sends = append(sends, Send{Message: c.config.DeadLetter(delivery.Message, origin, d.Rule, d.Epoch.Failures(), d.Cause)})
	}
	return acks, sends
}

// commit performs the work of so many epochs, and counts its outcome. Any outcome other than Committed
// or Refused has ended the connection, whose rollback the ledger is about to hear of.
func (c *Consumer) commit(conn *connection, epochs int, sends []Send, acks []transport.Tag, failedBefore bool) transport.Result {
	work := transport.Work{Acks: acks, Transacted: conn.transacted || (conn.puller != nil && !conn.browsing), Doubtful: failedBefore}
	for _, send := range sends {
		work.Sends = append(work.Sends, send.Message)
	}
	c.steering.Check(conn.Broker(), work.Sends, c.config.Log)
	started := time.Now()
	dropped, result := commit.DroppingNotFound(work,
		func(i int) bool { return sends[i].Dropped != nil },
		func(work transport.Work) transport.Result { return c.commitRehearsed(conn, work, failedBefore) })
	c.countCommit(len(acks), result)

	switch result.Outcome {
	case transport.Committed:
		for _, i := range dropped {
			sends[i].Dropped(sends[i].Message)
		}
		c.config.Dialer.Answered()
		c.config.Metrics.Commit(len(acks), time.Since(started))
		c.config.Metrics.Epochs(transport.Committed, epochs)
	case transport.InDoubt:
		conn.inDoubt.Add(int64(epochs))
		c.config.Log.Warnf("%d epochs may come again: %v", epochs, result.Err)
	}
	return result
}
