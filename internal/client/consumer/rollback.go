package consumer

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A transport.Puller can undo a send only by rolling back what it has received too. The broker counts that against
// every message, and the ledger forgets them all. So the consumer keeps a record of each by its id. They come back one
// to a transaction, and a good message pays with one delivery at most for the fault of another (rule 19).

// maxRecords bounds the records, some of which are of messages that another consumer has taken since.
const maxRecords = 100_000

type record struct {
	epoch.Record
	// rollbacks counts the deliveries that we have spent ourselves, which max_deliveries does not hold against it.
	rollbacks int
	// tooManySends is a number of sends with which this message alone was too large for a transaction, or 0.
	tooManySends int
}

// records is keyed by JMSMessageID. The consumer's lock guards it.
type records map[string]*record

// keyOfRecord makes do with the timestamp and the body for a message that has no id.
func keyOfRecord(m *message.Message) string {
	if id := m.ID.MessageID(); id != "" {
		return id
	}
	return fmt.Sprintf("%d %x", m.Timestamp, sha256.Sum256(m.Body.Data))
}

func (all records) find(m *message.Message) *record {
	if len(all) == 0 {
		return nil
	}
	return all[keyOfRecord(m)]
}

// of gives what the ledger needs of a message's record, if it has one.
func (all records) of(m *message.Message) (_ *epoch.Record, rollbacks int) {
	if r := all.find(m); r != nil {
		return &r.Record, r.rollbacks
	}
	return nil, 0
}

// open gives a message's record, which may be a new one.
func (all records) open(m *message.Message) *record {
	key := keyOfRecord(m)
	if all[key] == nil {
		if len(all) >= maxRecords {
			clear(all)
		}
		all[key] = &record{}
	}
	return all[key]
}

// forget drops the records of an epoch that has left the broker.
func (all records) forget(e *epoch.Epoch[Delivery]) {
	for _, item := range e.Items {
		if item.Record != nil {
			delete(all, keyOfRecord(item.Delivery.Message))
		}
	}
}

// giveUpIfNeedBe ends a connection whose deliveries can get further only one by one, and reports one that can get no
// further at all. The caller holds the lock.
func (c *Consumer) giveUpIfNeedBe(conn *connection) {
	switch {
	case c.ledger.MustGiveBack():
		conn.givenUp = true
		c.config.Log.Warnf("Giving %d messages back to the broker, to take them one at a time, since they cannot commit together", c.ledger.Held().Messages)
		conn.endInGoodOrder()
	case c.ledger.Halted():
		c.config.Metrics.SetAside()
		c.config.Log.Errorf("Receiving has stopped: %v", conn.unreadable)
	}
}

// tooLarge follows a transaction that was more than the broker allows. The caller holds the lock.
func (c *Consumer) tooLarge(conn *connection) {
	conn.givenUp = true
	c.ledger.TooLarge()
}

// noteRollback follows the end of a connection. If that came of its transaction, each message gets a record. One that
// has been rolled back before makes the consumer stay away for a while, since the broker has a limit of its own.
// The caller holds the lock.
func (c *Consumer) noteRollback(conn *connection, rolledBack []epoch.RolledBack[Delivery]) {
	if !conn.givenUp || len(rolledBack) == 0 {
		return
	}
	c.config.Dialer.Answered() // The broker is well, so the next connection should go to the same one.
	most := 0
	for _, r := range rolledBack {
		for _, item := range r.Items {
			record := c.records.open(item.Delivery.Message)
			record.rollbacks++
			most = max(most, record.rollbacks)
		}
	}
	if most > 1 {
		c.holding.resume = time.Now().Add(c.config.Ledger.Backoff(most - 1))
	}
}
