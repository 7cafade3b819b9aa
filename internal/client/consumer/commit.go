package consumer

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// commit settles attempts in one piece of work. It has dealt with a refusal when it returns.
func (c *Consumer) commit(l *link, attempts []*attempt) transport.Result {
	work := transport.Work{Transacted: l.transacted}
	var owners []*attempt // of each send
	var sends []Send
	for _, a := range attempts {
		for _, item := range a.Epoch.Items {
			work.Acks = append(work.Acks, item.Delivery.tag)
		}
		for _, send := range c.sendsOf(a) {
			work.Sends, owners = append(work.Sends, send.Message), append(owners, a)
			sends = append(sends, send)
		}
	}

	started := time.Now()
	dropped, result := commit.DroppingNotFound(work,
		func(i int) bool { return sends[i].Dropped != nil },
		func(work transport.Work) transport.Result {
			return commit.WithWarning(l.ctx, l.conn, work, c.config.Log)
		})
	if result.Outcome == transport.Refused {
		c.refused(result.Refusals, owners)
	}
	if result.Outcome != transport.Committed {
		return result
	}

	for _, i := range dropped {
		sends[i].Dropped(sends[i].Message)
	}
	c.config.Dialer.Answered()
	c.config.Metrics.Commit(len(work.Acks), time.Since(started))
	c.config.Metrics.Epochs(Committed, len(attempts))
	for _, a := range attempts {
		if a.Failure != nil {
			c.config.Metrics.DeadLetter()
			c.config.Log.Warnf("Moved %s to dead_letter after %d attempts", describe(a), a.Epoch.Failures())
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.Committed(time.Now())
	c.allow(l)
	c.wakeAll()
	return result
}

func (c *Consumer) sendsOf(a *attempt) []Send {
	if a.Failure == nil {
		return a.Sends
	}
	return []Send{{Message: c.config.DeadLetter(a.Epoch.Items[0].Delivery.Message, a.Epoch.Failures(), a.Failure)}}
}

func (c *Consumer) refused(refusals transport.Refusals, owners []*attempt) {
	causes := map[*attempt]error{}
	for i, refusal := range refusals {
		if a := owners[refusal.Index]; causes[a] == nil {
			causes[a] = refusals[i : i+1]
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for a, cause := range causes {
		c.config.Log.Errorf("Cannot commit %s, which stays on the broker: %v", describe(a), cause)
	}
	for a, fate := range c.ledger.Refused(causes, time.Now()) {
		c.reportFailure(a, fate)
	}
	c.wakeAll()
}
