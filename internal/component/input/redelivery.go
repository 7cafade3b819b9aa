package input

import (
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The properties that a message gains when it is dead-lettered.
const (
	deadLetterPrefix     = "dead_letter_"
	deadLetterReason     = deadLetterPrefix + "reason"
	deadLetterAttempts   = deadLetterPrefix + "attempts"
	deadLetterOrigin     = deadLetterPrefix + "origin"
	deadLetterExpiration = deadLetterPrefix + "expiration"

	maxReasonLength = 1000
)

func readRedelivery(r *fields.Reader, conn connection.Settings, config *consumer.Config) {
	const prefix = fieldRedelivery + "."
	config.WarnAfter = r.Number(prefix+fieldMaxAttempts, 1, maxAttemptsLimit)
	config.Ledger.Backoff = doubling(
		r.Duration(prefix+fieldBackoff+"."+fieldInitialInterval, time.Millisecond),
		r.Duration(prefix+fieldBackoff+"."+fieldMaxInterval, time.Millisecond))
	if r.Text(prefix+fieldDeadLetter) == "" {
		return
	}
	origin, to := config.Source.Destination, conn.Destination(r, prefix+fieldDeadLetter)
	r.Require(to != origin, prefix+fieldDeadLetter, "must differ from destination")
	config.Ledger.MaxAttempts = config.WarnAfter
	config.DeadLetter = func(m *message.Message, attempts int, cause error) *message.Message {
		return deadLetter(m, origin, to, attempts, cause)
	}
}

// doubling gives the wait after the nth failure.
func doubling(initial, longest time.Duration) func(n int) time.Duration {
	return func(n int) time.Duration {
		return time.Duration(min(math.Ldexp(float64(initial), n-1), float64(max(initial, longest))))
	}
}

// deadLetter copies a message for the dead-letter queue, less whatever could make the broker drop it
// there: its expiry, which becomes a property, and its duplicate id.
func deadLetter(original *message.Message, origin, to message.Destination, attempts int, cause error) *message.Message {
	m := *original
	m.To, m.Expiration, m.DeliveryTime, m.UserID = to, 0, 0, nil
	m.Annotations = convert.WithoutNames(m.Annotations, convert.BrokerAnnotations)
	for _, names := range [][]string{convert.BrokerProperties, convert.ScheduleProperties, {convert.DuplicateIDProperty, deadLetterPrefix}} {
		m.Properties = convert.WithoutNames(m.Properties, names)
	}
	reason := cause.Error()
	m.Properties = append(m.Properties,
		message.Entry{Key: deadLetterReason, Value: convert.Printable(reason[:min(len(reason), maxReasonLength)])},
		message.Entry{Key: deadLetterAttempts, Value: int32(attempts)},
		message.Entry{Key: deadLetterOrigin, Value: origin.String()})
	if original.Expiration != 0 {
		m.Properties = append(m.Properties, message.Entry{Key: deadLetterExpiration, Value: original.Expiration})
	}
	return &m
}
