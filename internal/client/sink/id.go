package sink

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// ID identifies a delivery, and is the same each time that the broker delivers its message.
//
// Sinks store ids, so their recipe is a stored format, and this is its version 1. An id is the first 128
// bits of the SHA-256 of a list of fields, each of which follows its length as a big-endian uint64.
type ID [16]byte

// Compare orders ids as their bytes do.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// Namespace is what the ids of one input and one sink have in common.
type Namespace struct {
	// Source names the queue or the subscription, since the copies of a topic's message share their id.
	Source string
	// Scope is Sink.Scope.
	Scope string
}

// OfKey gives the id of any message that has a business key.
func (n Namespace) OfKey(key string) ID {
	d := n.begin("key")
	d.text(key)
	return d.id()
}

// OfMessage gives the id of a message, unless it has no JMSMessageID. The timestamp and the body are
// included because senders do reuse ids, and a repeat is better than a loss. The body alone would not
// do, since two equal orders are legal.
func (n Namespace) OfMessage(m *message.Message) (ID, bool) {
	messageID := m.ID.MessageID()
	if messageID == "" {
		return ID{}, false
	}
	d := n.begin("message")
	d.text(messageID)
	d.number(uint64(m.Timestamp))
	d.bytes(m.Body.Data)
	d.value(m.Body.Value)
	return d.id(), true
}

func (n Namespace) begin(kind string) *digest {
	d := &digest{hash: sha256.New()}
	for _, field := range [...]string{"benthos-jms id 1", n.Source, n.Scope, kind} {
		d.text(field)
	}
	return d
}

type digest struct {
	hash    hash.Hash
	scratch [sha256.Size]byte
}

func (d *digest) number(n uint64) { d.hash.Write(binary.BigEndian.AppendUint64(d.scratch[:0], n)) }
func (d *digest) text(s string)   { d.bytes([]byte(s)) }
func (d *digest) id() ID          { return ID(d.hash.Sum(d.scratch[:0])) }

func (d *digest) bytes(b []byte) {
	d.number(uint64(len(b)))
	d.hash.Write(b)
}

func (d *digest) value(v message.Value) {
	switch v := v.(type) {
	case nil:
		d.text("null")
	case []byte:
		d.text("bytes")
		d.bytes(v)
	case message.List:
		d.text("list")
		d.number(uint64(len(v)))
		for _, item := range v {
			d.value(item)
		}
	case message.Map:
		// A broker that converts a map for each delivery need not keep its entries in one order.
		entries := make([]ID, len(v))
		for i, entry := range v {
			inner := &digest{hash: sha256.New()}
			inner.value(entry.Key)
			inner.value(entry.Value)
			entries[i] = inner.id()
		}
		slices.SortFunc(entries, ID.Compare)
		d.text("map")
		d.number(uint64(len(v)))
		for _, entry := range entries {
			d.bytes(entry[:])
		}
	default:
		d.text("scalar")
		d.text(fmt.Sprint(v))
	}
}
