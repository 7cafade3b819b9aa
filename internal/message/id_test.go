package message_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

func TestIDsReadAsInJava(t *testing.T) {
	const uuid = "ID:AMQP_UUID:ab000000-0000-0000-0000-0000000000cd"
	for _, c := range []struct {
		wire                 any
		message, correlation string
	}{
		{nil, "", ""},
		{"ID:x", "ID:x", "ID:x"},
		{"x", "ID:AMQP_NO_PREFIX:x", "x"},
		{"ID:AMQP_ULONG:7", "ID:AMQP_STRING:ID:AMQP_ULONG:7", "ID:AMQP_STRING:ID:AMQP_ULONG:7"},
		{uint64(7), "ID:AMQP_ULONG:7", "ID:AMQP_ULONG:7"},
		{[]byte{0x0A, 0xFF}, "ID:AMQP_BINARY:0AFF", "ID:AMQP_BINARY:0AFF"},
		{message.UUID{0: 0xAB, 15: 0xCD}, uuid, uuid},
	} {
		id := message.ID{Value: c.wire}
		assert.Equal(t, c.message, id.MessageID())
		assert.Equal(t, c.correlation, id.CorrelationID())
	}
}

func TestMalformedTypedIDStaysText(t *testing.T) {
	for _, s := range []string{"ID:AMQP_ULONG:-1", "ID:AMQP_UUID:nope", "ID:AMQP_BINARY:ABC"} {
		assert.Equal(t, s, message.ParseCorrelationID(s).Value)
	}
}

func TestIDRoundTrip(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		id := messagetest.ID(t)
		require.Equal(t, id, message.ParseMessageID(id.MessageID()))
		require.Equal(t, id, message.ParseCorrelationID(id.MessageID()))
		if id.Value != "" { // which reads as unset
			require.Equal(t, id, message.ParseCorrelationID(id.CorrelationID()))
		}
	})
}
