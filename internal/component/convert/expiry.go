package convert

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// ErrExpired fails a restored message that the broker would confirm, and then deliver to nobody.
var ErrExpired = errors.New("its expiry has passed, so the broker would discard it: give --clear-expiry, or set the output's time_to_live to 0s")

type restoredKey struct{}

var restoredContext = context.WithValue(context.Background(), restoredKey{}, true)

// Restored makes the message for a line of a backup. An output refuses to send it with an expiry that has passed.
func Restored(line []byte) *service.Message {
	return service.NewMessage(line).WithContext(restoredContext)
}

// checkExpiry lets any other message expire, as its sender meant it to.
func checkExpiry(m *message.Message, msg *service.Message, now int64) error {
	if m.Expiration > 0 && m.Expiration <= now && msg.Context().Value(restoredKey{}) != nil {
		return ErrExpired
	}
	return nil
}
