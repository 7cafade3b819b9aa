package consumer

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Some brokers count each return of a message to its queue, whatever the cause, and drop the message at a limit. Renewal
// keeps a message clear of that: see renew.go. This file does what can be done for one that cannot be renewed.

// worn reports whether a delivery has used half of the limit.
func (s *Session) worn(d transport.Delivery) bool {
	returns := d.Returned()
	if returns == 0 {
		return false
	}
	limit := s.Conn.Broker().DeliveryLimit
	return limit > 0 && returns >= limit/2
}

// spending says how much of that limit a message has used, and since when we have held it.
type spending struct {
	returns uint32
	since   time.Time
}

func (s spending) orWorse(other spending) spending {
	if other.returns > s.returns {
		return other
	}
	return s
}

const limitAdvice = "Give the queue a dead-letter exchange or a delivery-limit of -1, and set redelivery.dead_letter for messages that keep failing"

// noteReturns warns of a worn message that has not been renewed. The caller holds the source's lock.
func (s *Session) noteReturns(d transport.Delivery, now time.Time) {
	if d.Unreadable != nil {
		s.worstSetAside = s.worstSetAside.orWorse(spending{returns: d.Message.Redeliveries, since: now})
	}
	if s.worn(d) {
		s.source.limitWarning.Do(func() {
			s.source.config.Log.Warnf("Message %q has gone back to its queue %d times, and by default the broker drops it after %d. "+
				"Each stop, lost connection and consumer timeout can count. %s",
				d.Message.ID.MessageID(), d.Returned(), s.Conn.Broker().DeliveryLimit, limitAdvice)
		})
	}
}

// pauseFor says how long to stay away from a broker that has taken messages back. Taking them again and again would
// have it drop them. So once they have used half of its limit, the pause is as long as they were held, and twice as
// long for each further delivery. At RabbitMQ's defaults that stretches the limit from ten hours to three weeks.
func (s *Session) pauseFor(worst spending) time.Duration {
	limit := s.Conn.Broker().DeliveryLimit
	// A message that is past the default limit shows that this queue has another one, or none.
	if limit == 0 || worst.returns < limit/2 || worst.returns > limit {
		return 0
	}
	pause := time.Since(worst.since) << (worst.returns - limit/2)
	s.source.config.Log.Errorf("Receiving pauses for %v, or until a restart: messages have been held past the broker's timeout so often "+
		"that they have used %d of the %d returns after which it drops them by default. %s",
		pause.Round(time.Second), worst.returns+1, limit, limitAdvice)
	return pause
}
