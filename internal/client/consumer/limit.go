package consumer

import (
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Tally is what has come of a consumer's commits.
type Tally struct {
	// Committed counts the messages whose ack has committed, and InDoubt those whose commit was never answered.
	Committed, InDoubt int64
	// SetAside counts those of the latest connection.
	SetAside int
	// Refusal is the latest refusal of a staged send, or nil.
	Refusal error
}

// Tally may be called on any goroutine.
func (c *Consumer) Tally() Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	tally := c.quota.tally
	if c.conn != nil {
		tally.SetAside = c.conn.setAside
	}
	return tally
}

// countCommit adds the result of a commit with so many acks to the tally.
func (c *Consumer) countCommit(acks int, result transport.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch tally := &c.quota.tally; {
	case result.Outcome == transport.Committed:
		tally.Committed += int64(acks)
	case result.Outcome == transport.InDoubt:
		tally.InDoubt += int64(acks)
	case len(result.Refusals) > 0:
		tally.Refusal = result.Refusals
	}
}

// quota holds a consumer to Config.Limit. A broker that takes credit, or is pulled from, is never asked for a message
// beyond the limit, so the others lose no delivery attempt. Any other broker sends ahead, and gets the surplus back when
// the connection closes. The consumer's lock guards it.
type quota struct {
	limit int64 // With 0 there is none.
	tally Tally
	// share is what was left of the limit when the present connection began, and admitted is what it has taken of that.
	share, admitted int64
}

// left counts a commit in doubt as spent, so that the limit is never passed.
func (q *quota) left() int64 { return q.limit - q.tally.Committed - q.tally.InDoubt }

func (q *quota) connect() { q.share, q.admitted = q.left(), 0 }

// full reports whether the present connection has had its share.
func (q *quota) full() bool { return q.limit > 0 && q.admitted >= q.share }

// admit reports whether another delivery is within the limit, and counts it if so.
func (q *quota) admit() bool {
	if q.full() {
		return false
	}
	q.admitted++
	return true
}

// bound cuts a total for the life of the present connection down to its share.
func (q *quota) bound(total message.Amount) message.Amount {
	if q.limit > 0 {
		total.Messages = min(total.Messages, q.share)
	}
	return total
}

// boundPull cuts one pull down to the rest of that share.
func (q *quota) boundPull(limit message.Amount) message.Amount {
	if q.limit > 0 {
		limit.Messages = min(limit.Messages, q.share-q.admitted)
	}
	return limit
}

// reachedLimit reports whether a consumer has taken all that it may.
func (c *Consumer) reachedLimit() bool {
	if c.config.Limit == 0 {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quota.left() <= 0
}
