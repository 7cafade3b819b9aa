package jvm

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	errNotUTF8   = errors.New("is not valid UTF-8, which a Java string must be")
	errNoJMSType = errors.New("has a type that JMS lacks")
)

// value reads what the helper has written, which it has bounded in depth.
func (f *fields) value() message.Value {
	switch f.int8() {
	case typeBoolean:
		return f.flag()
	case typeByte:
		return int8(f.int8())
	case typeShort:
		return int16(f.int16())
	case typeInt:
		return f.int32()
	case typeLong:
		return f.int64()
	case typeFloat:
		return math.Float32frombits(uint32(f.int32()))
	case typeDouble:
		return math.Float64frombits(uint64(f.int64()))
	case typeChar:
		return message.Char(f.int16())
	case typeString:
		return f.string()
	case typeBytes:
		return f.bytes()
	case typeList:
		return f.items()
	case typeMap:
		return f.entries()
	}
	return nil
}

func (f *fields) items() message.List {
	list := message.List{}
	for f.hasItem() {
		list = append(list, f.value())
	}
	return list
}

func (f *fields) entries() message.Map {
	entries := message.Map{}
	for f.hasItem() {
		entries = append(entries, message.Entry{Key: f.value(), Value: f.value()})
	}
	return entries
}

// value writes a value as the narrowest Java type that holds every value of its own.
func (r *request) value(v message.Value) error {
	switch v := v.(type) {
	case nil:
		r.int8(typeNull)
	case bool:
		r.int8(typeBoolean).flag(v)
	case int8:
		r.int8(typeByte).int8(uint8(v))
	case int16:
		r.int8(typeShort).int16(uint16(v))
	case int32:
		r.int8(typeInt).int32(int(v))
	case int64:
		r.int8(typeLong).int64(v)
	case float32:
		r.int8(typeFloat).int32(int(math.Float32bits(v)))
	case float64:
		r.int8(typeDouble).int64(int64(math.Float64bits(v)))
	case string:
		if !utf8.ValidString(v) {
			return errNotUTF8
		}
		r.text(v)
	case []byte:
		r.int8(typeBytes).bytes(v)
	case message.Char:
		if v > math.MaxUint16 {
			return r.value(string(rune(v)))
		}
		r.int8(typeChar).int16(uint16(v))
	case message.List:
		return r.int8(typeList).items(v)
	case message.Map:
		return r.int8(typeMap).entries(v)
	default:
		wider, ok := message.Widened(v)
		if !ok {
			return errNoJMSType
		}
		return r.value(wider)
	}
	return nil
}

func (r *request) items(list message.List) error {
	for _, item := range list {
		if err := r.value(item); err != nil {
			return err
		}
	}
	r.int8(typeEnd)
	return nil
}

func (r *request) entries(entries message.Map) error {
	for _, e := range entries {
		if err := r.entry(e); err != nil {
			return err
		}
	}
	r.int8(typeEnd)
	return nil
}

func (r *request) entry(e message.Entry) error {
	name, ok := e.Name()
	switch {
	case !ok:
		return errors.New("has a key that is not text")
	case !utf8.ValidString(name):
		return errNotUTF8
	}
	return r.text(name).value(e.Value)
}
