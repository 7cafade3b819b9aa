package amqpcodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errTooDeep = fmt.Errorf("lists and maps nest deeper than %d", message.MaxDepth)

// value decodes a field. Binary and opaque values share its memory.
func (f Field) value(depth int) (message.Value, error) {
	switch {
	case f.IsNull():
		return nil, nil
	case f.is(codeString8):
		return stringOf(f.Bytes()), nil
	case f.is(codeSymbol8):
		return message.Symbol(f.Bytes()), nil
	case f.is(codeBinary8):
		return f.Bytes(), nil
	case f.is(codeList8), f[0] == codeList0:
		return f.list(depth + 1)
	case f.is(codeMap8):
		return f.entries(depth + 1)
	}
	return f.scalar(), nil
}

func (f Field) scalar() message.Value {
	switch f[0] {
	case codeTrue, codeFalse, codeBool:
		return f.Bool()
	case codeUbyte:
		return uint8(f.Int())
	case codeUshort:
		return uint16(f.Int())
	case codeUint0, codeSmallUint, codeUint:
		return uint32(f.Int())
	case codeUlong0, codeSmallUlong, codeUlong:
		return uint64(f.Int())
	case codeByte:
		return int8(f.Int())
	case codeShort:
		return int16(f.Int())
	case codeSmallInt, codeInt:
		return int32(f.Int())
	case codeSmallLong, codeLong:
		return f.Int()
	case codeTimestamp:
		return message.Timestamp(f.Int())
	case codeFloat:
		return math.Float32frombits(binary.BigEndian.Uint32(f[1:]))
	case codeDouble:
		return math.Float64frombits(binary.BigEndian.Uint64(f[1:]))
	case codeChar:
		return message.Char(binary.BigEndian.Uint32(f[1:]))
	case codeUUID:
		return message.UUID(f[1:])
	}
	return message.Opaque(f)
}

func (f Field) list(depth int) (message.List, error) {
	count, rest, err := f.items()
	switch {
	case err != nil:
		return nil, err
	case depth > message.MaxDepth:
		return nil, errTooDeep
	case count > 0 && !f.is(codeList8):
		return nil, ErrMalformed
	}
	list := make(message.List, 0, min(count, 64))
	for range count {
		var item Field
		item, rest, err = Cut(rest)
		if err != nil {
			return nil, err
		}
		v, err := item.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(withRoom(list, count), v)
	}
	return list, nil
}

func (f Field) entries(depth int) (message.Map, error) {
	if depth > message.MaxDepth {
		return nil, errTooDeep
	}
	count, _, _ := f.items() // Pairs reports the error
	m := make(message.Map, 0, min(count/2, 64))
	err := f.Pairs(func(key, value Field) error {
		entry, err := decodeEntry(key, value, depth)
		m = append(withRoom(m, count/2), entry)
		return err
	})
	return m, err
}

// withRoom doubles a full slice, up to the count that was declared for it. That leaves far less garbage than append's
// own growth, and still takes no memory for items that are only declared.
func withRoom[S ~[]E, E any](items S, count int) S {
	if len(items) < cap(items) {
		return items
	}
	return append(make(S, 0, min(2*len(items), count)), items...)
}

func decodeEntry(key, value Field, depth int) (entry message.Entry, err error) {
	entry.Key, err = key.value(depth)
	if err == nil {
		entry.Value, err = value.value(depth)
	}
	return entry, err
}

var errOpaque = errors.New("an opaque value is not one AMQP value")

func (w *Writer) value(value message.Value) error {
	switch v := value.(type) {
	case nil:
		w.Null()
	case bool:
		w.Bool(v)
	case string:
		variable(w, codeString8, v)
	case message.Symbol:
		w.Symbol(string(v))
	case []byte:
		w.Binary(v)
	case int8:
		w.item(codeByte, byte(v))
	case int16:
		w.item(codeShort, byte(v>>8), byte(v))
	case int32:
		w.fixed32(codeInt, uint32(v))
	case int64:
		w.fixed64(codeLong, uint64(v))
	case uint8:
		w.Ubyte(v)
	case uint16:
		w.item(codeUshort, byte(v>>8), byte(v))
	case uint32:
		w.Uint(v)
	case uint64:
		w.fixed64(codeUlong, v)
	case float32:
		w.fixed32(codeFloat, math.Float32bits(v))
	case float64:
		w.fixed64(codeDouble, math.Float64bits(v))
	case message.Char:
		w.fixed32(codeChar, uint32(v))
	case message.Timestamp:
		w.fixed64(codeTimestamp, uint64(v))
	case message.UUID:
		w.item(codeUUID)
		w.Buf = append(w.Buf, v[:]...)
	case message.Opaque:
		// It may come from a file, and must not be able to add fields or sections.
		if _, rest, err := Cut(v); err != nil || len(rest) > 0 {
			return errOpaque
		}
		w.item(v...)
	case message.List:
		return w.list(v)
	case message.Map:
		m := w.Map()
		defer w.End(m)
		return w.entries(v)
	default:
		return fmt.Errorf("AMQP has no type for %T", value)
	}
	return nil
}

func (w *Writer) list(items message.List) error {
	defer w.End(w.begin(codeList8))
	for _, item := range items {
		if err := w.value(item); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) entries(m message.Map) error {
	for _, e := range m {
		if err := errors.Join(w.value(e.Key), w.value(e.Value)); err != nil {
			return err
		}
	}
	return nil
}
