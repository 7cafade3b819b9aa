package drain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// loss is a connection that a drain has lost, and for which the broker may still hold messages. Until the broker
// notices that the connection is gone, it gives those to nobody, and the queue looks empty.
type loss struct {
	at      time.Time
	address string
	// ids are those of the deliveries that were rolled back. A broker releases all that a connection held at once,
	// so the loss is over when any of them comes again.
	ids map[string]bool
}

// maxReturned bounds the messages of which a job remembers where they came again.
const maxReturned = 100_000

// noteEnd records a session as lost, unless it can have held nothing. One that we have given up counts too, since a
// broker may delay what it redelivers.
func (j *Job) noteEnd(s *consumer.Session, started bool, ending engine.Ending) {
	cause, source := s.Err(), s.Subscribed
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stir()
	if cause == nil && !ending.GaveUp || !started || source.Browse || source.Destination.Kind == message.Topic && !source.Subscription.Durable {
		return
	}
	// A broker that fell silent may have sent messages that never arrived. After any other end, only the epochs
	// that are not in doubt are sure to be owed.
	silent := errors.Is(cause, socket.ErrIdle) || errors.Is(cause, context.DeadlineExceeded)
	if !silent && len(ending.RolledBack) <= ending.InDoubt {
		return
	}
	l := loss{at: time.Now(), address: s.Endpoint.Address, ids: map[string]bool{}}
	for item := range ending.Deliveries {
		id := item.Delivery.Message.Name()
		if to := j.returned[id]; to != nil && to != s {
			return // The broker noticed before we did, and another of our connections has the message.
		}
		l.ids[id] = true
	}
	j.losses = append(j.losses, l)
}

// noteArrivals records deliveries, and forgets each loss that they show to be over.
func (j *Job) noteArrivals(s *consumer.Session, deliveries []transport.Delivery) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stir()
	j.received = j.received || len(deliveries) > 0
	for _, d := range deliveries {
		m := d.Message
		if j.size > 1 && m.Redeliveries > 0 && !m.ID.IsZero() {
			if len(j.returned) >= maxReturned {
				clear(j.returned)
			}
			j.returned[m.ID.MessageID()] = s
		}
		// A message without an id can only be told by its mark.
		if len(j.losses) > 0 && (!m.ID.IsZero() || m.Redeliveries > 0) {
			id := m.ID.MessageID()
			j.losses = slices.DeleteFunc(j.losses, func(l loss) bool { return l.ids[id] })
		}
	}
}

// lastLoss gives the time of the latest loss that is not over, or zero. With noneHeld, those of this broker are over.
func (j *Job) lastLoss(s *consumer.Session, noneHeld bool) time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.losses = slices.DeleteFunc(j.losses, func(l loss) bool { return noneHeld && l.address == s.Endpoint.Address })
	if len(j.losses) == 0 {
		return time.Time{}
	}
	return j.losses[len(j.losses)-1].at
}
