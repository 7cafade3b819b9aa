package database

import (
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Value is nil, a bool, an int64, a float64, a string, a []byte, a time.Time, a Decimal or a Document.
type Value = any

// Decimal is the text of a number that no int64 holds, and that a float64 might round.
type Decimal string

// Document is the JSON of an object or an array.
type Document string

// Row has a value for each column, or for each parameter of a query. It is a sink.Write.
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

// BindFinite is the Bind of a database that has no NaN or infinity.
func BindFinite(v Value) (any, error) {
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, sqlerr.Errorf(sqlerr.BadRow, "a number is not finite")
	}
	return v, nil
}
