package text

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// WriteJSON gives what a json.Encoder without HTML escapes gives, less the line feed, about twice as fast. It writes
// the usual values itself, and has such an encoder write the rest.
func WriteJSON(value any) ([]byte, error) {
	w := writers.Get().(*writer)
	w.out, w.err = w.out[:0], nil
	w.value(value, 0)
	out, err := w.out, w.err
	if cap(out) <= largestKept {
		out = bytes.Clone(out)
		writers.Put(w)
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// largestKept is the largest buffer that is used again.
const largestKept = 64 << 10

var writers = sync.Pool{New: func() any { return new(writer) }}

type writer struct {
	out []byte
	err error
}

func (w *writer) value(value any, depth int) {
	if depth > maxDepth { // Only the encoder notices a value that holds itself.
		w.encode(value)
		return
	}
	switch v := value.(type) {
	case nil:
		w.out = append(w.out, "null"...)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case string:
		w.string(v)
	case int64:
		w.out = strconv.AppendInt(w.out, v, 10)
	case int:
		w.out = strconv.AppendInt(w.out, int64(v), 10)
	case float64:
		w.float(v)
	case json.Number:
		if v == "" || numberLength(v) < len(v) {
			w.encode(value)
		} else {
			w.out = append(w.out, v...)
		}
	case []any:
		w.array(v, depth+1)
	case map[string]any:
		w.object(v, depth+1)
	default:
		w.encode(value)
	}
}

func (w *writer) encode(value any) {
	if w.err != nil {
		return
	}
	out := bytes.NewBuffer(w.out)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if w.err = encoder.Encode(value); w.err == nil {
		w.out = out.Bytes()[:out.Len()-1]
	}
}

func (w *writer) float(f float64) {
	const exactIntegers, leastPlain, leastWithExponent = 1 << 53, 1e-6, 1e21
	switch size := math.Abs(f); {
	case size < exactIntegers && f == math.Trunc(f) && (f != 0 || !math.Signbit(f)):
		w.out = strconv.AppendInt(w.out, int64(f), 10)
	case size >= leastPlain && size < leastWithExponent:
		w.out = strconv.AppendFloat(w.out, f, 'f', -1, 64)
	default:
		w.encode(f)
	}
}

func (w *writer) string(s string) {
	// The encoder replaces what is not UTF-8, and escapes the two separators that JavaScript takes for line ends.
	if !utf8.ValidString(s) || strings.IndexByte(s, "\u2028"[0]) >= 0 && strings.ContainsAny(s, "\u2028\u2029") {
		w.encode(s)
	} else {
		w.out = appendQuoted(w.out, s)
	}
}

func (w *writer) array(items []any, depth int) {
	if items == nil {
		w.value(nil, 0)
		return
	}
	w.out = append(w.out, '[')
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if w.value(item, depth); w.err != nil {
			return
		}
	}
	w.out = append(w.out, ']')
}

func (w *writer) object(object map[string]any, depth int) {
	if object == nil {
		w.value(nil, 0)
		return
	}
	members := make([]member, 0, usualMembers)
	for name, value := range object {
		if members = append(members, member{name, value}); len(members) == len(object) {
			break // To learn that a map has no more costs as much as several members.
		}
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	w.out = append(w.out, '{')
	for i, m := range members {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.string(m.name)
		w.out = append(w.out, ':')
		if w.value(m.value, depth); w.err != nil {
			return
		}
	}
	w.out = append(w.out, '}')
}
