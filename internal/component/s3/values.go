package s3

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// This file and numbers.go turn a message's values into Parquet's. A value that would not read back
// as it was is refused, and none is rounded, cut or guessed at.

var errMissing = errors.New("is null or missing: make the column optional, or give it a value in a mapping")

func toBoolean(value any) (parquet.Value, error) {
	if b, ok := value.(bool); ok {
		return parquet.BooleanValue(b), nil
	}
	return parquet.Value{}, errors.New("is neither true nor false")
}

func toText(value any) (parquet.Value, error) {
	raw, ok := value.([]byte)
	if s, isString := value.(string); isString {
		raw, ok = []byte(s), true
	}
	if !ok {
		return parquet.Value{}, errors.New("is not text: convert it with .string(), or change the column's type")
	}
	if !utf8.Valid(raw) {
		return parquet.Value{}, fmt.Errorf("cannot be stored: %w", text.ErrNotUTF8)
	}
	return parquet.ByteArrayValue(raw), nil
}

// toBytes refuses text, which could stand for its own bytes or be base64.
func toBytes(value any) (parquet.Value, error) {
	if b, ok := value.([]byte); ok {
		return parquet.ByteArrayValue(b), nil
	}
	return parquet.Value{}, errors.New(`is not bytes: convert it with .bytes() or .decode("base64")`)
}

func toJSON(value any) (parquet.Value, error) {
	if err := text.Writable(value); err != nil {
		return parquet.Value{}, fmt.Errorf("cannot be stored: %w", err)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return parquet.Value{}, errors.New("has a value that JSON cannot hold")
	}
	return parquet.ByteArrayValue(encoded), nil
}

func toDate(value any) (parquet.Value, error) {
	const secondsInDay = 24 * 60 * 60
	text, _ := value.(string)
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return parquet.Value{}, errors.New("is not a date such as 2026-12-31")
	}
	return parquet.Int32Value(int32(day.Unix() / secondsInDay)), nil
}

// timeUnit is what a timestamp column counts.
type timeUnit struct {
	declared parquet.TimeUnit
	exact.Unit
}

var timeUnits = map[string]timeUnit{
	"millis": {parquet.Millisecond, exact.Millis},
	"micros": {parquet.Microsecond, exact.Micros},
	"nanos":  {parquet.Nanosecond, exact.Nanos},
}

// timestampType refuses a number, which could count seconds or milliseconds.
func timestampType(unit timeUnit) columnType {
	return columnType{parquet.Timestamp(unit.declared), func(value any) (parquet.Value, error) {
		instant, ok := value.(time.Time)
		text, isText := value.(string)
		if isText {
			var err error
			instant, err = time.Parse(time.RFC3339Nano, text)
			ok = err == nil
		}
		if !ok {
			return parquet.Value{}, errors.New("is not a timestamp such as 2026-12-31T23:59:59Z: convert it with .ts_parse(), or a number of seconds with .ts_round()")
		}
		count, fits := unit.Count(instant)
		if !fits || exact.HasPicoseconds(text) {
			return parquet.Value{}, errors.New("is finer than the column's unit, or beyond its range: round it with .ts_round(), or change the unit")
		}
		return parquet.Int64Value(count), nil
	}}
}
