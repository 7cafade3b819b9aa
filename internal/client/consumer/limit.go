package consumer

import "github.com/benthos-jms/benthos-jms/internal/message"

// quota holds a consumer to Config.Limit. A broker that takes credit is never allowed a message beyond the limit, so the
// others lose no delivery attempt. Any other broker sends ahead, and gets the surplus back when the connection closes.
// The consumer's lock guards it.
type quota struct {
	limit int64 // With 0 there is none.
	// spent counts the messages whose ack has committed, or may have. doubtful counts the latter.
	spent, doubtful int64
	// share is what was left of the limit when the present connection began, and admitted is what it has taken of that.
	share, admitted int64
}

func (q *quota) connect() { q.share, q.admitted = q.limit-q.spent, 0 }

// bound cuts a total for the present connection down to its share.
func (q *quota) bound(total message.Amount) message.Amount {
	if q.limit > 0 {
		total.Messages = min(total.Messages, q.share)
	}
	return total
}

// admit reports whether another delivery is within the limit, and counts it if so.
func (q *quota) admit() bool {
	if q.limit > 0 && q.admitted >= q.share {
		return false
	}
	q.admitted++
	return true
}

// spend counts the acks of a commit that has taken effect, or may have.
func (c *Consumer) spend(acks int, inDoubt bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.quota.spent += int64(acks)
	if inDoubt {
		c.quota.doubtful += int64(acks)
	}
}

// Taken counts the messages whose ack has committed, and those whose commit was never answered.
func (c *Consumer) Taken() (committed, inDoubt int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quota.spent - c.quota.doubtful, c.quota.doubtful
}
