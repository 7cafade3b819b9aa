package jvm

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A JMS session can undo a send only by rolling back, which costs every message that it has received a delivery attempt.
// If the output queue were full, a few such rollbacks would have the broker dead-letter good input. So sends that may be
// refused are first made on a second connection, and rolled back there. A refusal then leaves the input untouched.
//
// Rehearsing doubles the sends, so a commit that gives no cause for doubt goes without. If it is refused after all, its
// messages come back as redelivered, and that is a cause: a full queue costs a message one attempt at most.

const (
	// waryFor is how long after a refusal every commit is rehearsed, since a queue that was full is likely to fill again.
	waryFor = time.Minute
	// maxProven bounds what is remembered of destinations.
	maxProven = 10_000
)

// rehearsal decides which sends are rehearsed. The input lane's turn guards it, and the rehearsal lane too.
type rehearsal struct {
	waryUntil time.Time
	// proven has the lasting destinations that have taken a send.
	proven map[message.Destination]bool
}

// doubtful gives the indexes of the sends to rehearse: all of them, or the first to each destination that is not proven.
func (r *rehearsal) doubtful(sends []*message.Message, troubled bool) (indexes []int) {
	all := troubled || time.Now().Before(r.waryUntil)
	chosen := map[message.Destination]bool{}
	for i, m := range sends {
		if all || !r.proven[m.To] && !chosen[m.To] {
			indexes, chosen[m.To] = append(indexes, i), true
		}
	}
	return indexes
}

func (r *rehearsal) passed(sends []*message.Message) {
	if r.proven == nil || len(r.proven) > maxProven {
		r.proven = map[message.Destination]bool{}
	}
	for _, m := range sends {
		if !m.To.Kind.Temporary() { // A temporary one may go at any moment.
			r.proven[m.To] = true
		}
	}
}

// rehearse gives the sends that the broker would refuse, as far as there is cause to find out. It is told whether any of
// the input has met trouble before. After an error the caller must end the connection.
func (c *conn) rehearse(sends []*message.Message, troubled bool) (transport.Refusals, error) {
	indexes := c.rehearsal.doubtful(sends, troubled)
	if indexes == nil {
		return nil, nil
	}
	doubtful := make([]*message.Message, len(indexes))
	for i, index := range indexes {
		doubtful[i] = sends[index]
	}
	s, survived, err := c.rehearseOnce(doubtful)
	if err == nil && !survived {
		// The second connection may have been lost while it was idle. If a new one ends too, the sends are the cause.
		if s, survived, err = c.rehearseOnce(doubtful); err == nil && !survived {
			err = c.Ping(c.Context())
		}
	}
	if err == nil {
		err = tooLarge(s.refusals)
	}
	switch {
	case err != nil:
		return nil, err
	case s.refusals == nil:
		c.rehearsal.passed(doubtful)
	case s.tried && !s.refusals[0].Destination.Kind.Temporary():
		c.rehearsal.waryUntil = time.Now().Add(waryFor)
	}
	for i := range s.refusals {
		s.refusals[i].Index = indexes[s.refusals[i].Index]
	}
	return s.refusals, nil
}

// rehearseOnce sends and rolls back, and reports whether the session survived that.
func (c *conn) rehearseOnce(sends []*message.Message) (_ sent, survived bool, _ error) {
	l := c.lanes[rehearsalLane]
	if c.open(l) != nil {
		// The factory may fix a client id, or the user be allowed no second connection. A second session is next best.
		l.apart = false
		if err := c.open(l); err != nil {
			return sent{}, false, err
		}
	}
	s, err := c.send(l, sends)
	if err != nil {
		return sent{}, false, err
	}
	c.sending.Add(1) // A client that does not wait for each send is held up here instead.
	defer c.sending.Add(-1)
	if survived = !s.tried || c.rollBack(l) == nil; !survived {
		c.shut(l)
	}
	return s, survived, c.Err()
}
