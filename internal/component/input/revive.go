package input

import (
	"cmp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// This file undoes deadletter.go, for the jms command.

// OriginOf gives where a dead letter came from: as we noted it, or as a broker did, or else where it was first sent.
func OriginOf(m *message.Message) message.Destination {
	ours, _ := m.Properties.Get(deadLetterOrigin)
	origin, _ := message.ParseDestination(convert.HeaderText(ours)) // One that is malformed counts as none.
	return cmp.Or(origin, provider.NotedOrigin(m), m.To)
}

// FirstID gives the id that a message had before it was ever dead-lettered or replayed.
func FirstID(m *message.Message) string {
	dead, _ := m.Properties.Get(deadLetterMessageID)
	replayed, _ := m.Properties.Get(convert.ReplayedIDProperty)
	return cmp.Or(convert.HeaderText(dead), convert.HeaderText(replayed), m.ID.MessageID())
}

// Moved copies a received message for another destination. An expiry that has passed would have the broker drop it there.
// A broker's note of its origin cannot be sent on, so it becomes ours.
func Moved(original *message.Message, to message.Destination, now int64) *message.Message {
	m := *original
	m.To, m.UserID, m.Redeliveries, m.FirstAcquirer = to, nil, 0, false
	if m.Expiration <= now {
		m.Expiration = 0
	}
	m.Properties, m.Annotations = convert.Inheritance(original)
	if id, ok := original.Properties.Get(convert.ReplayedIDProperty); ok {
		m.Properties = append(m.Properties, message.Entry{Key: convert.ReplayedIDProperty, Value: id})
	}
	_, ours := m.Properties.Get(deadLetterOrigin)
	if origin := provider.NotedOrigin(original); !ours && !origin.IsZero() {
		m.Properties = append(m.Properties, message.Entry{Key: deadLetterOrigin, Value: origin.String()})
	}
	return &m
}

// Revived makes a dead letter look as it did before, but for its expiry. As in a replay by a pipeline, a property holds
// its first id.
func Revived(letter *message.Message, origin message.Destination, now int64) *message.Message {
	m := Moved(letter, origin, now)
	m.Expiration = 0
	m.Properties = convert.WithoutNames(m.Properties, []string{deadLetterPrefix})
	noteID(m, FirstID(letter))
	return m
}

// NoteFirstID keeps the first id of a message from Moved in a property, which outlasts a new id. A dead letter has
// one already, and a second would make its replay by a pipeline look like no change.
func NoteFirstID(m *message.Message) {
	if _, noted := m.Properties.Get(deadLetterMessageID); !noted {
		noteID(m, FirstID(m))
	}
}

func noteID(m *message.Message, id string) {
	if id != "" {
		m.Properties = slices.DeleteFunc(m.Properties, func(p message.Entry) bool { return p.Key == convert.ReplayedIDProperty })
		m.Properties = append(m.Properties, message.Entry{Key: convert.ReplayedIDProperty, Value: id})
	}
}
