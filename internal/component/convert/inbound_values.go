package convert

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// plainValue gives a wire value as Bloblang can work with it, sharing nothing that can change.
//
// Bloblang cannot add to an int32 or a float32, so narrow numbers become int and json.Number. No
// Bloblang cast gives those types, which is how the way out tells them from a width that was chosen.
func plainValue(v message.Value) any {
	switch v := v.(type) {
	case int8:
		return int(v)
	case int16:
		return int(v)
	case int32:
		return int(v)
	case uint8:
		return int(v)
	case uint16:
		return int(v)
	case uint32:
		return int(v)
	case float32:
		return floatNumber(v)
	case message.Timestamp:
		return int64(v)
	case message.Symbol:
		return string(v)
	case message.Char:
		if !utf8.ValidRune(rune(v)) {
			return int(v) // half of a surrogate pair
		}
		return string(rune(v))
	case message.UUID:
		return v.String()
	case []byte:
		return append([]byte{}, v...)
	case message.Opaque:
		return append([]byte{}, v...)
	case message.List:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plainJSON(item)
		}
		return items
	case message.Map:
		return plainMap(v)
	}
	return v
}

// plainJSON is plainValue for the inside of a payload. Benthos would turn a whole payload with a NaN
// into no bytes at all, and text that is not UTF-8 into replacement characters.
func plainJSON(v message.Value) any {
	plain := plainValue(v)
	if s, ok := plain.(string); ok && !utf8.ValidString(s) {
		return []byte(s)
	}
	f, _ := v.(float64)
	if narrow, ok := v.(float32); ok {
		f = float64(narrow)
	}
	if name, ok := message.NonFiniteName(f); ok {
		return name
	}
	return plain
}

// plainMap gives an object, or an array of [key, value] pairs where an object would lose an entry.
func plainMap(m message.Map) any {
	fields := make(map[string]any, len(m))
	for _, e := range m {
		if name := entryName(e); utf8.ValidString(name) {
			fields[name] = nil
		}
	}
	if len(fields) < len(m) {
		return plainValue(pairsOf(m))
	}
	for _, e := range m {
		fields[entryName(e)] = plainJSON(e.Value)
	}
	return fields
}

func pairsOf(m message.Map) message.List {
	pairs := make(message.List, len(m))
	for i, e := range m {
		pairs[i] = message.List{e.Key, e.Value}
	}
	return pairs
}

// entryName gives a key of any type as text.
func entryName(e message.Entry) string {
	if name, ok := e.Name(); ok {
		return name
	}
	switch e.Key.(type) {
	case message.List, message.Map:
		return "\xff" // This invalid name makes plainMap give pairs. A name of JSON text would double in size at each level.
	}
	text, _ := jsonText(plainJSON(e.Key)) // plainJSON gives only what JSON can hold
	return strings.Trim(text, `"`)
}

// floatNumber keeps a fraction on whole values, so that Bloblang treats them as floats too.
func floatNumber(f float32) json.Number { return json.Number(message.FormatFloat(float64(f), 32)) }

// Narrowed undoes plainValue's widening of a Java int or float, so that a selector's arithmetic wraps
// and rounds as it does on a broker.
func Narrowed(value any) any {
	switch v := value.(type) {
	case int:
		if v == int(int32(v)) {
			return int32(v)
		}
	case json.Number:
		if f, err := strconv.ParseFloat(string(v), 32); err == nil && floatNumber(float32(f)) == v {
			return float32(f)
		}
	}
	return value
}

// jsonText reports false for a value that JSON cannot hold. The cause would quote the value.
func jsonText(v any) (string, bool) {
	written, err := text.WriteJSON(v)
	return string(written), err == nil
}

// Printable keeps a reason that quotes a binary payload from being refused in its turn.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(text, "?"))
}
