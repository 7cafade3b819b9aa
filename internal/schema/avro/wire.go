package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var (
	errTooDeep  = fmt.Errorf("is nested more than %d levels deep", schema.MaxDepth)
	errCutShort = errors.New("is cut short, so the payload is corrupt or of another schema")
	errCorrupt  = errors.New("is not valid for its type, so the payload is corrupt or of another schema")
	errTooMany  = errors.New("has more values than a payload of this size may hold")
)

// encoder is the state of one call of Encode.
type encoder struct {
	out   []byte
	depth int
	// visited counts values, with a long text as several, and wasted is the work that went into branches of unions that were then not taken.
	visited, wasted int
}

func (e *encoder) encode(n node, value any) error {
	text, _ := value.(string)
	e.visited += 1 + len(text)/workOfValue
	return n.encode(e, value)
}

// nested encodes a value that a record, an array or a map holds.
func (e *encoder) nested(n node, value any) error {
	if e.depth == schema.MaxDepth {
		return errTooDeep
	}
	e.depth++
	err := e.encode(n, value)
	e.depth--
	return err
}

func (e *encoder) long(n int64) { e.out = binary.AppendVarint(e.out, n) }

func (e *encoder) text(s string) {
	e.long(int64(len(s)))
	e.out = append(e.out, s...)
}

// decoder is the state of one call of Decode. After an error it has no bytes left, and gives zeros.
type decoder struct {
	rest  []byte
	err   error
	depth int
	// room is roughly the memory that values may yet take. A null or an empty record takes no bytes of a payload, so
	// its size alone would be no bound.
	room int64
}

// These are roughly the bytes of memory that Go takes.
const sizeOfItem, sizeOfMember, sizeOfObject = 16, 64, 256

func newDecoder(payload []byte) *decoder {
	size := int64(len(payload))
	return &decoder{rest: payload, room: min(1<<20+2048*size, 128<<20+16*size)}
}

func (d *decoder) fail(err error) {
	if d.rest = nil; d.err == nil {
		d.err = err
	}
}

// reserve reports whether there is room for so many things of one size.
func (d *decoder) reserve(count, size int64) bool {
	if count > d.room/size {
		d.fail(errTooMany)
	} else {
		d.room -= count * size
	}
	return d.err == nil
}

// nested decodes a value that a record, an array or a map holds.
func (d *decoder) nested(n node) any {
	if d.depth == schema.MaxDepth {
		d.fail(errTooDeep)
		return nil
	}
	d.depth++
	value := n.decode(d)
	d.depth--
	return value
}

func (d *decoder) long() int64 {
	n, size := binary.Varint(d.rest)
	switch {
	case size == 0:
		d.fail(errCutShort)
	case size < 0:
		d.fail(errCorrupt)
	default:
		d.rest = d.rest[size:]
	}
	return n
}

// within reads a number that must be within bounds, which are inclusive.
func (d *decoder) within(least, most int64) int64 {
	n := d.long()
	if n < least || n > most {
		d.fail(errCorrupt)
		return 0
	}
	return n
}

// take gives a part of the payload, or nil if that has too few bytes.
func (d *decoder) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(d.rest)) {
		d.fail(errCutShort)
		return nil
	}
	taken, d.rest = d.rest[:size], d.rest[size:]
	return taken
}

// block reads how many items or entries come next, and reserves their memory. It gives zero at the end.
func (d *decoder) block(size int64) int {
	count := d.long()
	if count < 0 { // The block's size in bytes follows, for readers that skip it.
		count = -count
		d.within(0, int64(len(d.rest)))
	}
	if count < 0 {
		d.fail(errCorrupt)
	}
	if d.err != nil || !d.reserve(count, size) {
		return 0
	}
	return int(count)
}
