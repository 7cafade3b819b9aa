package avro

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// A time is text. A number is taken for the count that Avro stores, which is also what a time is decoded to if RFC 3339
// has no such year. Text of digits is no count, since 20261231 would be a wrong one.

const (
	wallClock    = "2006-01-02T15:04:05.999999999"
	timeOfDay    = "15:04:05.999999999"
	secondsInDay = 24 * 60 * 60
)

func spell(t time.Time, layout string, count int64) any {
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return count
	}
	return t.Format(layout)
}

type timestamp struct {
	count integer
	unit  exact.Unit
	// local is set for what a clock on a wall shows, in no zone.
	local bool
}

func (t timestamp) encode(e *encoder, value any) error {
	if classOf(value).isNumber() {
		return t.count.encode(e, value)
	}
	read := schema.Time
	if t.local {
		read = localTime
	}
	instant, err := read(value)
	if err != nil {
		return err
	}
	count, fits := t.unit.Count(instant)
	if !fits {
		return schema.ErrTooFine
	}
	e.long(count)
	return nil
}

// localTime also takes a time in UTC, which is what a database's column without a zone is read as.
func localTime(value any) (time.Time, error) {
	instant, err := schema.Time(value)
	if text, ok := value.(string); ok && err != nil && !errors.Is(err, schema.ErrTooFine) {
		instant, err = schema.Time(text + "Z")
	}
	if _, offset := instant.Zone(); offset != 0 || err != nil && !errors.Is(err, schema.ErrTooFine) {
		err = errors.New("is not a time without a zone, such as 2026-12-31T23:59:59: convert it with .ts_format()")
	}
	return instant, err
}

func (t timestamp) decode(d *decoder) any {
	count := d.long()
	if t.local {
		return spell(t.unit.Instant(count), wallClock, count)
	}
	return spell(t.unit.Instant(count), time.RFC3339Nano, count)
}

type date struct{ count integer }

var errNotDate = errors.New("is not a date such as 2026-12-31: convert it with .ts_format()")

// encode takes a timestamp only at midnight, and keeps the day that it is in the timestamp's own zone.
func (t date) encode(e *encoder, value any) error {
	if classOf(value).isNumber() {
		if _, err := exact.Int(value, 1000_01_01, 9999_12_31); err == nil {
			return errNotDate // That is a date without its hyphens, far sooner than a count of days.
		}
		return t.count.encode(e, value)
	}
	text, _ := value.(string)
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		day, err = schema.Time(value)
	}
	_, offset := day.Zone()
	seconds := day.Unix() + int64(offset)
	if err != nil || seconds%secondsInDay != 0 || day.Nanosecond() != 0 {
		return errNotDate
	}
	return t.count.encode(e, seconds/secondsInDay)
}

func (t date) decode(d *decoder) any {
	days := d.within(t.count.least, t.count.most)
	return spell(time.Unix(days*secondsInDay, 0), time.DateOnly, days)
}

// clock is a time of day.
type clock struct{ unit time.Duration }

func (c clock) last() int64 { return int64(secondsInDay*time.Second/c.unit) - 1 }

func (c clock) encode(e *encoder, value any) error {
	if classOf(value).isNumber() {
		return integer{0, c.last()}.encode(e, value)
	}
	text, _ := value.(string)
	shown, err := time.Parse(time.DateTime, "1970-01-01 "+text)
	if err != nil || strings.HasPrefix(text, " ") {
		return errors.New("is not a time of day such as 23:59:59.5")
	}
	sinceMidnight := time.Duration(shown.UnixNano())
	if sinceMidnight%c.unit != 0 || exact.HasPicoseconds(text) {
		return errors.New("is finer than the schema's unit: cut it in a mapping")
	}
	e.long(int64(sinceMidnight / c.unit))
	return nil
}

// decode gives the count of a time that is not within a day, as PostgreSQL's 24:00:00 is not.
func (c clock) decode(d *decoder) any {
	count := d.long()
	if count < 0 || count > c.last() {
		return count
	}
	return time.Unix(0, count*int64(c.unit)).UTC().Format(timeOfDay)
}

const durationSize = 12

// newDuration makes a record of a duration's three counts.
func newDuration() *record {
	r := &record{names: map[string]bool{}}
	for _, name := range []string{"months", "days", "milliseconds"} {
		r.fields = append(r.fields, field{name: name, node: durationPart{}, absent: constant(make([]byte, 4), nil)})
		r.names[name] = true
	}
	return r
}

type durationPart struct{}

func (durationPart) encode(e *encoder, value any) error {
	n, err := exact.Int(value, 0, math.MaxUint32)
	e.out = binary.LittleEndian.AppendUint32(e.out, uint32(n))
	return err
}

func (durationPart) decode(d *decoder) any {
	if raw := d.take(4); d.err == nil {
		return int64(binary.LittleEndian.Uint32(raw))
	}
	return nil
}
