package convert

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// This file keeps what was written for one message, or for one broker, from being sent on with another.

const (
	// DuplicateIDProperty makes Artemis drop a message whose value it has seen. It is never inherited:
	// the pieces of a split would share it, and a relay's repeats after a crash would be refused for ever.
	DuplicateIDProperty = provider.DuplicateIDProperty
	// ReplayedIDProperty holds the id that a replayed dead letter first had. Receivers tell repeats by it, so it is
	// never inherited either.
	ReplayedIDProperty = "replayed_message_id"
)

// inheritable reports whether one of a received message's properties passes to the messages that are made from it.
func inheritable(name string, among message.Map) bool {
	return name != DuplicateIDProperty && name != ReplayedIDProperty &&
		!provider.IsOwnProperty(name) && !provider.IsSpentProperty(name, among)
}

// Inheritance gives copies of the properties and annotations of a received message that may be sent on.
func Inheritance(m *message.Message) (properties, annotations message.Map) {
	return without(m.Properties, func(name string) bool {
		return !inheritable(name, m.Properties) || m.FromJava && provider.IsVendorProperty(name)
	}), inheritedAnnotations(m)
}

// withholds reports whether a received property is a vendor's that the config has not asked to send on. The vendor's
// client wrote it about the original, which is nil if unknown. On a new message it may be false, or be refused.
func (e *Encoder) withholds(name string, original *message.Message) bool {
	java := e.throughJava || original != nil && original.FromJava
	return java && provider.IsVendorProperty(name) && !provider.Listed(e.vendorProperties, name)
}

// KeepLasting gives m, which was encoded from msg, the vendor's properties that are still true of it. They all are if
// it is a replay of the received message. Any other message with the same bytes keeps those that say how to read them.
// Text needs none, since the client encodes it anew, as the destination asks.
func (e *Encoder) KeepLasting(m *message.Message, msg *service.Message) {
	original := OriginalOf(msg)
	if e.Format == FormatEnvelope || original == nil || original.Lasting == nil || !sameBody(m, original) {
		return
	}
	_, replayed := m.Properties.Get(ReplayedIDProperty)
	m.Lasting = without(original.Lasting, func(name string) bool {
		now, wanted := e.metadata(msg, name)
		was, _ := original.Lasting.Get(name)
		return !wanted || !untouched(now, was) || !replayed && (m.Body.Type != message.BytesBody || !provider.DescribesBytes(name))
	})
}

func sameBody(a, b *message.Message) bool {
	return a.Body.Type == b.Body.Type && a.Body.Kept == b.Body.Kept && bytes.Equal(a.Body.Data, b.Body.Data) && reflect.DeepEqual(a.Body.Value, b.Body.Value)
}

func inheritedAnnotations(m *message.Message) message.Map {
	return without(m.Annotations, func(name string) bool {
		return provider.IsOwnAnnotation(name) || provider.IsScheduleAnnotation(name)
	})
}

// unmark takes from the message of an envelope what its last broker wrote, and what has done its work. The original is
// the message that the pipeline received, or nil for an envelope from elsewhere, such as a file.
func (e *Encoder) unmark(m, original *message.Message) {
	stated := m.Properties
	// received reports whether a property came from a broker, and not from whoever wrote or changed the envelope.
	received := func(name string) bool {
		if original == nil {
			return m.Timestamp != 0 // only a message that has been sent has a creation time
		}
		now, _ := stated.Get(name)
		was, ok := original.Properties.Get(name)
		return ok && reflect.DeepEqual(now, was)
	}
	if original == nil || sameBody(m, original) {
		m.Lasting = without(stated, func(name string) bool { return !provider.IsVendorProperty(name) || !received(name) })
	}
	m.Properties = without(stated, func(name string) bool {
		own, spent := provider.IsOwnProperty(name), provider.IsSpentProperty(name, stated)
		if own && !received(name) {
			e.warnUnsent(name)
		}
		return own || (spent || e.withholds(name, original)) && received(name)
	})
	for _, annotation := range m.Annotations {
		if name, _ := annotation.Name(); provider.IsScheduleAnnotation(name) {
			e.scheduleWarning.Do(func() {
				e.Log.Warnf("The annotation %.100q of an envelope is not sent: to delay a message, set deliveryTime or delivery_delay", name)
			})
		}
	}
	m.Annotations = inheritedAnnotations(m)
}

// warnUnsent reports the first of a broker's own properties that the pipeline sets.
func (e *Encoder) warnUnsent(name string) {
	e.ownWarning.Do(func() {
		e.Log.Warnf("The property %.100q is not sent, nor any other that only a broker or its client may write", name)
	})
}

// WithoutNames gives a copy of m less the entries whose names start with one of the prefixes.
func WithoutNames(m message.Map, prefixes []string) message.Map {
	return without(m, func(name string) bool { return startsWithAny(name, prefixes) })
}

func without(m message.Map, drop func(name string) bool) (kept message.Map) {
	for _, e := range m {
		if name, _ := e.Name(); !drop(name) {
			kept = append(kept, e)
		}
	}
	return kept
}

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
