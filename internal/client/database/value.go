package database

import (
	"math"
	"strconv"
	"time"
)

// Value is nil, a bool, an int64, a float64, a string, a []byte, a time.Time, a Decimal or a Document.
type Value = any

// Decimal is the text of a number that no int64 holds, and that a float64 might round.
type Decimal string

// Document is the JSON of an object or an array.
type Document string

// Row has a value for each column, or for each parameter of a query.
type Row []Value

// Footprint estimates the row's bytes.
func (r Row) Footprint() int64 {
	const overhead = 32
	bytes := overhead * (len(r) + 1)
	for _, v := range r {
		switch v := v.(type) {
		case string:
			bytes += len(v)
		case []byte:
			bytes += len(v)
		case Decimal:
			bytes += len(v)
		case Document:
			bytes += len(v)
		}
	}
	return int64(bytes)
}

// plain gives a value one of the types that every driver takes.
func plain(v Value) any {
	switch v := v.(type) {
	case Decimal:
		return string(v)
	case Document:
		return string(v)
	case time.Time:
		return v.UTC()
	}
	return v
}

// AppendText spells any value but nil. A time is in UTC.
func AppendText(text []byte, v Value) []byte {
	switch v := v.(type) {
	case bool:
		return strconv.AppendBool(text, v)
	case int64:
		return strconv.AppendInt(text, v, 10)
	case float64:
		if size := math.Abs(v); size == 0 || 1e-6 <= size && size < 1e21 {
			return strconv.AppendFloat(text, v, 'f', -1, 64)
		}
		return strconv.AppendFloat(text, v, 'g', -1, 64)
	case string:
		return append(text, v...)
	case []byte:
		return append(text, v...)
	case time.Time:
		return v.UTC().AppendFormat(text, time.RFC3339Nano)
	case Decimal:
		return append(text, v...)
	case Document:
		return append(text, v...)
	}
	panic("a row has a value of a type that Value does not list")
}

// IsMidnight reports whether a time is the start of a day in its own zone.
func IsMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour+minute+second+t.Nanosecond() == 0
}
