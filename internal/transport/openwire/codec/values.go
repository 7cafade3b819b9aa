package codec

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// The tags of the values in properties, maps and streams.
const (
	tagNull = iota
	tagBoolean
	tagByte
	tagChar
	tagShort
	tagInt
	tagLong
	tagDouble
	tagFloat
	tagString
	tagBytes
	tagMap
	tagList
	tagLongString
)

// leastEntry is the size of an entry with an empty key and a null.
const leastEntry = 3

var (
	errTooManyValues = errors.New("too many values")
	errTooDeep       = errors.New("has lists or maps that are nested too deeply")
	errNotUTF8       = errors.New("is not valid UTF-8, which a Java string must be")
	errTooLong       = errors.New("is longer than the 65,535 bytes that OpenWire has for it")
	errNoJMSType     = errors.New("has a type that JMS lacks")
	errKeyNotText    = errors.New("has a key that is not text")
)

func get[T any](m message.Map, name string) (value T, ok bool) {
	found, _ := m.Get(name)
	value, ok = found.(T)
	return value, ok
}

// readMap reads properties or the body of a MapMessage, which may be absent.
func (dec *Decoder) readMap(data []byte) (message.Map, error) {
	if len(data) == 0 {
		return nil, nil
	}
	f := framed.NewCursor(data)
	entries := dec.entries(&f, 0)
	return entries, f.Err()
}

// readStream reads the body of a StreamMessage, which does not state its number of items.
func (dec *Decoder) readStream(data []byte) (message.List, error) {
	f, items := framed.NewCursor(data), message.List{}
	for f.Len() > 0 && dec.reserve(&f, 1) {
		items = append(items, dec.value(&f, 1))
	}
	return items, f.Err()
}

// reserve counts values that are about to be decoded, and fails if they would take the message past its limit.
func (dec *Decoder) reserve(f *framed.Cursor, values int) bool {
	if dec.values += int64(values); dec.limit > 0 && dec.size+dec.expansion() > dec.limit {
		f.Fail(errTooManyValues)
	}
	return f.Err() == nil
}

func (dec *Decoder) expansion() int64 { return message.Expansion(dec.values) }

func (dec *Decoder) entries(f *framed.Cursor, depth int) message.Map {
	n := f.Count(max(0, int(f.Int32())), leastEntry) // Java writes -1 for a null map.
	if !dec.reserve(f, 2*n) {
		return nil
	}
	entries := make(message.Map, 0, n)
	for range n {
		entry := message.Entry{Key: dec.key(f.Take(int(f.Uint16()))), Value: dec.value(f, depth+1)}
		if f.Err() != nil {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}

func (dec *Decoder) items(f *framed.Cursor, depth int) message.List {
	n := f.Count(int(f.Int32()), 1)
	if !dec.reserve(f, n) {
		return nil
	}
	items := make(message.List, n)
	for i := range items {
		items[i] = dec.value(f, depth+1)
	}
	return items
}

func (dec *Decoder) value(f *framed.Cursor, depth int) message.Value {
	if depth > message.MaxDepth {
		f.Fail(ErrMalformed)
	}
	switch f.Byte() {
	case tagNull:
	case tagBoolean:
		return f.Bool()
	case tagByte:
		return int8(f.Byte())
	case tagChar:
		return message.Char(f.Uint16())
	case tagShort:
		return int16(f.Uint16())
	case tagInt:
		return f.Int32()
	case tagLong:
		return f.Int64()
	case tagDouble:
		return math.Float64frombits(uint64(f.Int64()))
	case tagFloat:
		return math.Float32frombits(uint32(f.Int32()))
	case tagString:
		return stringFromJava(f.Take(int(f.Uint16())))
	case tagLongString:
		return stringFromJava(f.Sized())
	case tagBytes:
		return f.Sized()
	case tagMap:
		return dec.entries(f, depth)
	case tagList:
		return dec.items(f, depth)
	default:
		f.Fail(ErrMalformed)
	}
	return nil
}

// place is where a value is written, which decides how Java will read it.
type place struct {
	depth int
	// plain is set for a property or an entry of a MapMessage. Java writes their strings in its modified UTF-8 like all others, but
	// reads them as plain UTF-8.
	plain bool
}

func (w *Writer) entry(key string, value message.Value, at place) error {
	if err := w.shortText(key); err != nil {
		return err
	}
	return w.value(value, at)
}

func (w *Writer) entries(entries message.Map, at place) error {
	w.Int32(int32(len(entries)))
	for _, e := range entries {
		key, ok := e.Name()
		if !ok {
			return errKeyNotText
		}
		if err := w.entry(key, e.Value, at); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) items(items message.List, at place) error {
	for _, item := range items {
		if err := w.value(item, at); err != nil {
			return err
		}
	}
	return nil
}

// value writes a value as the narrowest Java type that holds every value of its own.
func (w *Writer) value(value message.Value, at place) error {
	if at.depth >= message.MaxDepth {
		return errTooDeep
	}
	switch v := value.(type) {
	case nil:
		w.Byte(tagNull)
	case bool:
		w.tagged(tagBoolean).Bool(v)
	case int8:
		w.tagged(tagByte).Byte(byte(v))
	case int16:
		w.tagged(tagShort).Uint16(uint16(v))
	case int32:
		w.tagged(tagInt).Int32(v)
	case int64:
		w.tagged(tagLong).Int64(v)
	case float32:
		w.tagged(tagFloat).Int32(int32(math.Float32bits(v)))
	case float64:
		w.tagged(tagDouble).Int64(int64(math.Float64bits(v)))
	case string:
		return w.stringValue(v, at)
	case []byte:
		w.tagged(tagBytes).Int32(int32(len(v)))
		w.Bytes(v)
	case message.Char:
		if v > math.MaxUint16 {
			return w.stringValue(string(rune(v)), at)
		}
		w.tagged(tagChar).Uint16(uint16(v))
	case message.Map:
		return w.tagged(tagMap).entries(v, place{depth: at.depth + 1})
	case message.List:
		w.tagged(tagList).Int32(int32(len(v)))
		return w.items(v, place{depth: at.depth + 1})
	default:
		wider, ok := message.Widened(v)
		if !ok {
			return errNoJMSType
		}
		return w.value(wider, at)
	}
	return nil
}

func (w *Writer) tagged(tag byte) *Writer {
	w.Byte(tag)
	return w
}

func (w *Writer) stringValue(s string, at place) error {
	if !utf8.ValidString(s) {
		return errNotUTF8
	}
	if !at.plain && !isPlainASCII(s) {
		s = string(toJava([]byte(s)))
	}
	if len(s) > math.MaxUint16 {
		w.tagged(tagLongString).Int32(int32(len(s)))
	} else {
		w.tagged(tagString).Uint16(uint16(len(s)))
	}
	w.Buf = append(w.Buf, s...)
	return nil
}

// shortText writes a string that is not null, in Java's form and after a length of two bytes.
func (w *Writer) shortText(s string) error {
	if !isPlainASCII(s) {
		if !utf8.ValidString(s) {
			return errNotUTF8
		}
		s = string(toJava([]byte(s)))
	}
	if len(s) > math.MaxUint16 {
		return errTooLong
	}
	w.Uint16(uint16(len(s)))
	w.Buf = append(w.Buf, s...)
	return nil
}

// salvaged gives as much of a string as shortText is sure to take.
func salvaged(s string) string {
	const most = math.MaxUint16 / 3 // No byte grows to more than three.
	return strings.ToValidUTF8(s[:min(len(s), most)], string(utf8.RuneError))
}
