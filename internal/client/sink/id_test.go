package sink

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var orders = Namespace{Source: "queue\x00orders", Scope: "invoices"}

func order(body message.Body) *message.Message {
	return &message.Message{ID: message.ID{Value: "ID:host-1:1:1"}, Timestamp: 1_700_000_000_000, Body: body}
}

func idOf(t *testing.T, n Namespace, m *message.Message) ID {
	id, ok := n.OfMessage(m)
	require.True(t, ok)
	return id
}

// Users' databases and topics hold these ids. If one changes, a message that is in doubt during an
// upgrade is written twice.
func TestStoredIDsNeverChange(t *testing.T) {
	entries := message.Map{{Key: "n", Value: int32(7)}, {Key: "parts", Value: message.List{1.5, true, nil, []byte{0xff}, message.Char('x')}}}
	for want, id := range map[string]ID{
		"2564d2f3d561f0560de99a99f9414245": orders.OfKey("order-17"),
		"8600ba1a77fc987f3ce6126939b9bb2d": idOf(t, orders, order(message.Text([]byte("hello")))),
		"f16b9c051086748dd5138cc4bd0f2768": idOf(t, orders, order(message.Body{Value: entries})),
	} {
		assert.Equal(t, want, hex.EncodeToString(id[:]))
	}
}

func TestAnIDIgnoresWhatARedeliveryChanges(t *testing.T) {
	a, b := message.Entry{Key: "a", Value: int32(1)}, message.Entry{Key: "b", Value: int32(2)}
	first, again := order(message.Body{Value: message.Map{a, b}}), order(message.Body{Value: message.Map{b, a}})
	again.Redeliveries, again.Properties = 3, message.Map{{Key: "JMSXDeliveryCount", Value: int32(4)}}
	assert.Equal(t, idOf(t, orders, first), idOf(t, orders, again))
}

func TestWhatCouldBeAnotherMessageHasAnotherID(t *testing.T) {
	hello := func() *message.Message { return order(message.Text([]byte("hello"))) }
	later, renamed := hello(), hello()
	later.Timestamp++
	renamed.ID.Value = "ID:host-1:1:2"
	seen := map[ID]string{}
	for name, id := range map[string]ID{
		"original":  idOf(t, orders, hello()),
		"timestamp": idOf(t, orders, later),
		"id":        idOf(t, orders, renamed),
		"body":      idOf(t, orders, order(message.Text([]byte("hello!")))),
		"list":      idOf(t, orders, order(message.Body{Value: message.List{"a", "b"}})),
		"joined":    idOf(t, orders, order(message.Body{Value: message.List{"ab"}})),
		"source":    idOf(t, Namespace{Source: "queue\x00refunds", Scope: orders.Scope}, hello()),
		"scope":     idOf(t, Namespace{Source: orders.Source, Scope: "audit"}, hello()),
		"boundary":  idOf(t, Namespace{Source: orders.Source + "in", Scope: "voices"}, hello()),
		"key":       orders.OfKey("ID:host-1:1:1"),
	} {
		assert.NotContains(t, seen, id, "%s and %s", name, seen[id])
		seen[id] = name
	}
}

func TestAMessageWithNoIDHasNone(t *testing.T) {
	_, ok := orders.OfMessage(&message.Message{Body: message.Text([]byte("hello"))})
	assert.False(t, ok)
}
