package subscription

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Record says what a durable subscription was made with. It is kept at the broker, because few brokers will tell a
// client that. Its fields and digests are therefore a stored format.
type Record struct {
	// Terms is a digest of all that the broker was given. While it stays the same, the backlog is safe.
	Terms string `json:"terms"`

	// The rest only explains a change.
	Topic    string `json:"topic"`
	Selector string `json:"selector"`
	NoLocal  bool   `json:"no_local"`
	Protocol string `json:"protocol"`
}

// RecordPrefix starts the name of each queue that holds a Record.
const RecordPrefix = "benthos_jms.subscription."

// maxQuoted keeps a record within the 10 KiB that Classic allows a STOMP header, even if every byte has to be escaped.
const maxQuoted = 600

// Record describes the subscription of a plan. It reports false where none is to be kept.
func (r *Request) Record(p Plan, b transport.Broker) (Record, bool) {
	topics, s := &b.Topics, p.Source.Subscription
	if r.Destination.Kind != message.Topic || !r.Durable || topics.Unrecorded || !topics.Durable && !topics.NamedQueues {
		return Record{}, false
	}
	// Only a joined output publishes on an input's connection, so without one the flag can have no effect.
	noLocal := s.NoLocal && b.AtomicAck
	var written, filter string
	if r.Selector != nil {
		written = r.Selector.String()
	}
	if p.Filter != nil {
		filter = written
	}
	return Record{
		Terms: digest("%q %q %q %t %q %q %t %t",
			p.Source.Destination, p.Source.Selector, filter, noLocal, p.ClientID, s.Name, s.Global, topics.OwnNames),
		Topic: clip(r.Destination.String()), Selector: clip(written), NoLocal: noLocal, Protocol: b.Protocol,
	}, true
}

// RecordName is the same for every topic, selector and protocol that may be tried under one subscription's name.
func (r *Request) RecordName(b transport.Broker) string {
	key := digest("%q %q", r.ClientID, r.name())
	if b.Topics.NamedQueues { // A permission that covers the subscription's queue is likely to cover this name too.
		return "benthos-jms-" + r.readableName() + "-" + key
	}
	return RecordPrefix + key // IBM MQ allows 48 characters, and no hyphen.
}

// TopicKey stands for the record's topic in the name of a queue.
func (r Record) TopicKey() string { return digest("%q", r.Topic) }

// Changed gives the refusal of a config that wants something else than the stored record.
func (r *Request) Changed(stored, wanted Record) error {
	changed := transport.SubscriptionChanged{Name: r.name()}
	switch {
	case stored.Topic == "":
		changed.What = "topic or selector"
	case stored.Topic != wanted.Topic:
		changed.What, changed.Stored = "topic", stored.Topic
	case stored.Selector != wanted.Selector:
		return transport.SelectorChanged(r.name(), stored.Selector)
	case stored.NoLocal != wanted.NoLocal:
		changed.What, changed.Stored = "no_local", fmt.Sprint(stored.NoLocal)
	case stored.Protocol != wanted.Protocol:
		changed.What, changed.Stored = "protocol", stored.Protocol
	default:
		changed.What = "config"
	}
	return changed
}

func digest(format string, args ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return fmt.Sprintf("%x", sum[:8])
}

func clip(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuoted], "") + "..."
}
