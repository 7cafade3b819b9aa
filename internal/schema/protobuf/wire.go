package protobuf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var errCorrupt = errors.New("is corrupt or cut short")

// A record is one occurrence of a field on the wire. Its zero value stands for the field's zero value.
type record struct {
	field *field
	bits  uint64 // A number has these.
	raw   []byte // Anything else has these, which are a part of the payload.
}

// records are in the order of their fields' numbers, and those of one field in the order of the wire.
type records []record

// split appends the records of a message. If that stands on the wire in several parts, they are merged, as Protobuf demands.
func (r records) split(m *message, parts records) (records, error) {
	for _, part := range parts {
		for rest := part.raw; len(rest) > 0; {
			number, wireType, n := protowire.ConsumeTag(rest)
			if n < 0 {
				return nil, errCorrupt
			}
			f := m.numbered(number)
			isPacked := f != nil && f.IsList() && f.wireType() != wireType && wireType == protowire.BytesType && f.content == nil
			// A payload names the schema that it was written in, so it has such a field only if it was passed on from a later one.
			if f == nil || f.wireType() != wireType && !isPacked {
				return nil, fmt.Errorf("has a field numbered %d, which the schema lacks or gives another type", number)
			}
			next, size := consume(f, wireType, rest[n:])
			if size < 0 {
				return nil, errCorrupt
			}
			if f.kind == protoreflect.StringKind && !utf8.Valid(next.raw) {
				return nil, schema.InField(f.key, errors.New("is not UTF-8"))
			}
			if rest = rest[n+size:]; !isPacked {
				r = append(r, next)
				continue
			}
			for items := next.raw; len(items) > 0; items = items[size:] {
				if next, size = consume(f, f.wireType(), items); size < 0 {
					return nil, errCorrupt
				}
				r = append(r, next)
			}
		}
	}
	if byNumber := func(a, b record) int { return cmp.Compare(a.field.number, b.field.number) }; !slices.IsSortedFunc(r, byNumber) {
		slices.SortStableFunc(r, byNumber)
	}
	return r, nil
}

// consume reads what follows a tag. The size is negative if that is corrupt.
func consume(f *field, wireType protowire.Type, rest []byte) (r record, size int) {
	r.field = f
	switch wireType {
	case protowire.VarintType:
		r.bits, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(rest)
		r.bits = uint64(bits)
	case protowire.Fixed64Type:
		r.bits, size = protowire.ConsumeFixed64(rest)
	case protowire.BytesType:
		r.raw, size = protowire.ConsumeBytes(rest)
	default:
		r.raw, size = protowire.ConsumeGroup(f.number, rest)
	}
	return r, size
}

// take removes a field's records from the front, so fields must be taken in the order of their numbers.
func (r *records) take(f *field) (taken records) {
	n := 0
	for n < len(*r) && (*r)[n].field == f {
		n++
	}
	taken, *r = (*r)[:n], (*r)[n:]
	return taken
}

// last gives the record that counts for a field that is neither repeated nor a message.
func (r records) last() record {
	if len(r) == 0 {
		return record{}
	}
	return r[len(r)-1]
}

// delimit puts the length of dst[start:] before it.
func delimit(dst []byte, start int) []byte {
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(dst, start, protowire.AppendVarint(length[:0], uint64(len(dst)-start))...)
}
