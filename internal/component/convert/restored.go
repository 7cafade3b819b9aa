package convert

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Unrestorable fails a restored message that the broker would confirm, although it would not be back where it was.
type Unrestorable string

func (u Unrestorable) Error() string { return string(u) }

// The causes.
const (
	ErrExpired   Unrestorable = "its expiry has passed, so the broker would discard it: give --clear-expiry, or set the output's time_to_live to 0s"
	errPublished Unrestorable = "it was first sent to a topic, whose every subscriber would get it again: say where it goes, with --queue or the output's destination"
)

type restoredKey struct{}

var restoredContext = context.WithValue(context.Background(), restoredKey{}, true)

// Restored makes the message for a line of a backup, which an output may find Unrestorable.
func Restored(line []byte) *service.Message {
	return service.NewMessage(line).WithContext(restoredContext)
}

// CheckRestorable gives an Unrestorable error, or nil, for the message m that an output has made of msg. It is
// redirected if the config says where it goes. Only a message from Restored can fail.
func CheckRestorable(m *message.Message, msg *service.Message, redirected bool) error {
	var cause error
	switch {
	case m.Expiration > 0 && m.Expiration <= time.Now().UnixMilli():
		cause = ErrExpired
	case m.To.Kind == message.Topic && !redirected:
		cause = errPublished
	}
	if cause == nil || msg.Context().Value(restoredKey{}) == nil {
		return nil
	}
	return cause
}
