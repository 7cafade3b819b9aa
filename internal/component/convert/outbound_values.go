package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

var (
	errNotJSON    = errors.New("holds a value that JSON cannot show, such as NaN")
	errNestedText = errors.New("holds text that is not valid UTF-8, which JSON cannot show")
)

// untouched reports whether v is what a pipeline was given for a wire value, or what that becomes
// when it is written as JSON and parsed again.
func untouched(v any, wire message.Value) bool {
	switch wire := wire.(type) {
	case message.List:
		items, ok := v.([]any)
		return ok && slices.EqualFunc(items, wire, untouched)
	case message.Map:
		fields, ok := v.(map[string]any)
		if !ok {
			_, paired := plainMap(wire).([]any)
			return paired && untouched(v, pairsOf(wire))
		}
		return len(fields) == len(wire) && !slices.ContainsFunc(wire, func(e message.Entry) bool {
			field, ok := fields[entryName(e)]
			return !ok || !untouched(field, e.Value)
		})
	}
	return sameScalar(v, plainValue(wire)) || sameScalar(v, plainJSON(wire))
}

func sameScalar(v, plain any) bool {
	switch plain := plain.(type) {
	case []byte:
		if s, ok := v.(string); ok {
			return s == base64.StdEncoding.EncodeToString(plain)
		}
		b, ok := v.([]byte)
		return ok && bytes.Equal(b, plain)
	case float64:
		if f, ok := v.(float64); ok {
			return math.Float64bits(f) == math.Float64bits(plain)
		}
	}
	if n, ok := v.(json.Number); ok && v != plain {
		encoded, _ := jsonText(plain)
		return string(n) == encoded
	}
	return v == plain
}

// restorer turns a pipeline's values into wire values, with the types of those it left untouched.
type restorer struct {
	original *message.Message
	floats   map[json.Number]float32 // These are the original's floats, gathered when first needed.
}

// value converts the pipeline's value v. was is the wire value that the original had in that place. JMS allows
// no nesting, so an object or an array becomes JSON text, unless was is one too.
func (r *restorer) value(v any, was message.Value) (message.Value, error) {
	if untouched(v, was) {
		return was, nil
	}
	switch t := v.(type) {
	case nil, bool, int8, int16, int32, int64, uint8, uint16, uint32, float32, float64, []byte:
		return v, nil
	case string:
		if !utf8.ValidString(t) {
			return []byte(t), nil
		}
		return v, nil
	case int:
		if int(int32(t)) == t {
			return int32(t), nil
		}
		return int64(t), nil
	case uint:
		return r.value(uint64(t), nil)
	case uint64:
		if t <= math.MaxInt64 {
			return int64(t), nil // Java has no unsigned long
		}
		return v, nil
	case json.Number:
		return r.number(t), nil
	case time.Time:
		return t.Format(time.RFC3339Nano), nil
	case map[string]any:
		if before, ok := was.(message.Map); ok {
			return r.entries(t, before)
		}
	case []any:
		if before, ok := was.(message.List); ok {
			return r.items(t, before)
		}
	}
	encoded, ok := jsonText(v)
	if !ok {
		return nil, errNotJSON
	}
	if text.Writable(v) != nil { // The encoder has put replacement characters for it.
		return nil, errNestedText
	}
	return encoded, nil
}

// number converts a json.Number, which is either a Java float that a mapping moved or a number from a
// JSON document. The latter must keep its precision, so only a float that the original holds becomes a float32.
func (r *restorer) number(n json.Number) message.Value {
	if !strings.ContainsAny(string(n), ".eEIN") {
		if i, err := strconv.ParseInt(string(n), 10, 64); err == nil {
			return i
		}
		return string(n) // keeps every digit
	}
	if r.floats == nil {
		r.floats = map[json.Number]float32{}
		r.gatherFloats(r.original.Properties)
		r.gatherFloats(r.original.Body.Value)
	}
	if f, ok := r.floats[n]; ok {
		return f
	}
	if f, err := n.Float64(); err == nil {
		return f
	}
	return string(n)
}

func (r *restorer) gatherFloats(v message.Value) {
	switch v := v.(type) {
	case float32:
		r.floats[floatNumber(v)] = v
	case message.List:
		for _, item := range v {
			r.gatherFloats(item)
		}
	case message.Map:
		for _, e := range v {
			r.gatherFloats(e.Value)
		}
	}
}

// entries keeps the order and key types of the map that was there, and adds new keys sorted.
func (r *restorer) entries(fields map[string]any, before message.Map) (message.Map, error) {
	out := make(message.Map, 0, len(fields))
	done := make(map[string]bool, len(before))
	for _, e := range before {
		name := entryName(e)
		if _, ok := fields[name]; ok && !done[name] {
			done[name] = true
			out = append(out, e)
		}
	}
	kept := len(out)
	for name := range fields {
		if !done[name] {
			out = append(out, message.Entry{Key: name})
		}
	}
	slices.SortFunc(out[kept:], byEntryName)
	for i, e := range out {
		var err error
		if out[i].Value, err = r.value(fields[entryName(e)], e.Value); err != nil {
			return nil, fmt.Errorf("entry %q %w", entryName(e), err)
		}
	}
	return out, nil
}

func byEntryName(a, b message.Entry) int { return strings.Compare(entryName(a), entryName(b)) }

// items matches each item with the one in its place, counted from the start or else from the end,
// so that adding or removing items costs their neighbours nothing.
func (r *restorer) items(items []any, before message.List) (message.List, error) {
	out := make(message.List, len(items))
	for i, item := range items {
		var was message.Value
		if i < len(before) {
			was = before[i]
		}
		if j := i + len(before) - len(items); j >= 0 && !untouched(item, was) && untouched(item, before[j]) {
			was = before[j]
		}
		var err error
		if out[i], err = r.value(item, was); err != nil {
			return nil, fmt.Errorf("item %d %w", i, err)
		}
	}
	return out, nil
}
