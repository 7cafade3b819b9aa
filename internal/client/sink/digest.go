package sink

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// digest is the SHA-256 of a list of fields, each of which follows its length as a big-endian uint64.
type digest struct {
	hash hash.Hash
	// pending gathers the small fields, since a write to the hash costs more than a copy.
	pending []byte
}

var digests = sync.Pool{New: func() any { return &digest{hash: sha256.New()} }}

func newDigest(fields ...string) *digest {
	d := digests.Get().(*digest)
	d.hash.Reset()
	d.text(fields...)
	return d
}

func (d *digest) number(n uint64) { d.pending = binary.BigEndian.AppendUint64(d.pending, n) }

func (d *digest) text(fields ...string) {
	for _, field := range fields {
		d.number(uint64(len(field)))
		d.pending = append(d.pending, field...)
	}
}

func (d *digest) bytes(b []byte) {
	d.number(uint64(len(b)))
	d.flush()
	d.hash.Write(b)
}

func (d *digest) flush() {
	d.hash.Write(d.pending)
	d.pending = d.pending[:0]
}

// sum ends the digest's use.
func (d *digest) sum() [sha256.Size]byte {
	defer digests.Put(d)
	d.flush()
	return [sha256.Size]byte(d.hash.Sum(d.pending))
}

func (d *digest) id() ID {
	sum := d.sum()
	return ID(sum[:])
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
			inner := newDigest()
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
		d.text("scalar", fmt.Sprint(v))
	}
}
