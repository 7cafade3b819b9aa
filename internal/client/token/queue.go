// Package token sends to a broker exactly once, from a source that shares no transaction with it. It plays the rules of
// package register on a state queue, which holds two messages. The token goes from replica to replica. The marker is never
// consumed, and shows that there is a token even while somebody holds that.
package token

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// The messages of a state queue are a stored format. Each is persistent, and has these two properties. A token's body is
// the bytes of its record, and any other's is the text of a marker in JSON.
const (
	roleProperty = "benthos_jms_state"
	// nameProperty is random, so that a selector can pick one message.
	nameProperty = "benthos_jms_name"
)

// role is what a message of a state queue is for.
type role string

const (
	roleToken  role = "token"
	roleMarker role = "marker"
	// roleFlag says that an Init is at work.
	roleFlag role = "flag"
)

// Owner is the output that a state queue belongs to.
type Owner struct {
	Destination string `json:"destination"`
	Label       string `json:"label"`
}

func (o Owner) String() string {
	text := fmt.Sprintf("an output that sends to %.200q", o.Destination)
	if o.Label != "" {
		text += fmt.Sprintf(" and has the label %.200q", o.Label)
	}
	return text
}

type marker struct {
	Note    string `json:"note"`
	Version int    `json:"version"`
	// ID tells this state queue from one of the same name on another broker.
	ID string `json:"id"`
	Owner
}

const markerVersion = 1

func newMarker(id string, owner Owner) marker {
	return marker{Note: "benthos-jms keeps this queue so that it sends each message once. Leave its messages here.", Version: markerVersion, ID: id, Owner: owner}
}

func (m marker) message(queue message.Destination, r role) *message.Message {
	text, _ := json.Marshal(m) // It has only strings and a number.
	return stateMessage(queue, r, message.Text(text))
}

func tokenMessage(queue message.Destination, t register.Token) *message.Message {
	return stateMessage(queue, roleToken, message.Bytes(t.Marshal()))
}

func stateMessage(queue message.Destination, r role, body message.Body) *message.Message {
	name := rand.Text()
	return &message.Message{
		To: queue, ID: message.ParseMessageID("ID:benthos-jms-" + name), Persistent: true, Priority: message.DefaultPriority, Timestamp: time.Now().UnixMilli(),
		Properties: message.Map{{Key: roleProperty, Value: string(r)}, {Key: nameProperty, Value: name}}, Body: body,
	}
}

func property(m *message.Message, name string) string {
	value, _ := m.Properties.Get(name)
	text, _ := value.(string)
	return text
}

// maxStateBytes leaves room for a repair that has merged two full tokens.
const maxStateBytes = 4 * register.MaxSize

// source asks for the messages in which a property has a value.
func source(queue message.Destination, property, value string) transport.Source {
	return transport.Source{
		Destination: queue, Selector: fmt.Sprintf("%s = '%s'", property, value),
		Consumers: 1, Window: message.Amount{Messages: 100, Bytes: 4 * maxStateBytes}, MaxMessageBytes: maxStateBytes,
	}
}

// Supports says why a broker could not keep a token in a queue, or returns nil.
func Supports(broker transport.Broker, queue message.Destination) error {
	const otherwise = "remove state_queue and set transactions to auto, which is at least once"
	switch {
	case broker.Provider.Speaks(provider.AMQP) && !broker.HasCredit && !broker.SettlesTogether && broker.Provider.Capabilities[provider.AMQP].AtomicAck:
		return fmt.Errorf("%s cannot pass a token from replica to replica: use an amqp:// URL, or %s", broker, otherwise)
	case !broker.AtomicSend || !broker.AtomicAck || !broker.Browses || broker.Selectors == nil || !broker.HasCredit && !broker.SettlesTogether:
		return fmt.Errorf("%s cannot receive and send in one transaction, which a state_queue needs: use the vendor's client if that can, or %s", broker, otherwise)
	case broker.Names.Several(queue) || broker.Names.Qualified(queue):
		return fmt.Errorf("the state_queue %q must be the plain name of one queue", queue.Name)
	}
	if err := broker.Names.CheckTarget(queue); err != nil {
		return fmt.Errorf("state_queue: %w", err)
	}
	return nil
}
