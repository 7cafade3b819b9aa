package feed

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// FieldMaxInFlightBytes names the window in bytes, which fields.Reader.Size reads.
const FieldMaxInFlightBytes = "max_in_flight_bytes"

// WindowBytesField is that field. The description says what counts against the window.
func WindowBytesField(description string) *service.ConfigField {
	return service.NewStringField(FieldMaxInFlightBytes).
		Description(description + " It is a soft bound: one message larger than this still passes.").
		Example("16MiB").Default("64MiB").Advanced()
}

// Paced is the policy under which an epoch is whatever has arrived, up to about a second of work, and at most so many
// messages and a share of the window's bytes.
func Paced(messages int, window message.Amount) epoch.Policy {
	return epoch.Policy{Eager: true, Count: messages, Bytes: window.Bytes / epoch.EpochsInWindow}
}
