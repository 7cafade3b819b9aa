package fit

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// Microseconds is the most decimal places that PostgreSQL and MySQL keep of a second. Finer digits are dropped, since
// no column could be made to take them. Bloblang's now() has them, and is text like any that a sender wrote.
const Microseconds = 6

// wallClock is the layout of a time without a zone.
const wallClock = "2006-01-02 15:04:05.999999999"

var (
	errNotISO     = errors.New("the value is not a valid time in ISO 8601: read it with ts_parse, or with ts_format if it is a number")
	errTimeOfDay  = errors.New("the value has a time of day, and the column only a date: give the date with ts_format")
	errNotAClock  = errors.New("the value is not a time of day alone: give that with ts_format")
	hasTimeOfDay  = regexp.MustCompile(`\d[:T]\d`)
	hasDateOrZone = regexp.MustCompile(`\d ?[-+/]\d|\dZ|\d [A-Z]{3}`)
	fraction      = regexp.MustCompile(`\.\d+`)
)

// These are the spellings of ISO 8601 and its plain kin, with the most common first. Each also reads a fraction of a second.
var (
	wallLayouts  = []string{"2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04", "20060102T150405", "2006/01/02T15:04:05"}
	zonedLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700",
		"2006-01-02T15:04Z07:00", "2006-01-02Z07:00", "2006-01-02T15:04:05 Z", "20060102T150405Z0700", "20060102T150405Z07",
	}
)

// moment is a time as it was given. Without a zone, its Time is in UTC.
type moment struct {
	time.Time
	zoned bool
}

// readTime reports whether the value is a time or ISO 8601. Of other spellings, only a date alone is left to the
// database, since there is no telling whether it would drop a part of the rest.
func readTime(v database.Value) (moment, bool, error) {
	if t, ok := v.(time.Time); ok {
		return moment{t, true}, true, nil
	}
	text := strings.TrimSpace(textOf(v))
	iso := strings.Replace(strings.ToUpper(text), "UTC", "Z", 1)
	if day := len(time.DateOnly); len(iso) > day && iso[day] == ' ' {
		iso = iso[:day] + "T" + iso[day+1:]
	}
	layouts := wallLayouts
	if len(iso) > len(time.DateOnly) && strings.ContainsAny(iso[len(time.DateOnly):], "Z+-") {
		layouts = zonedLayouts
	}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, iso, time.UTC); err == nil {
			return moment{t, strings.Contains(layout, "Z")}, true, nil
		}
	}
	// MySQL reads the digits of any number as a date, even those of a Unix time.
	if hasTimeOfDay.MatchString(strings.TrimSuffix(text, " 00:00:00")) || numeral.MatchString(text) && len(text) != len("20060102") {
		return moment{}, false, errNotISO
	}
	return moment{}, false, nil
}

// Date takes a time only at midnight, and keeps the day that it is in the time's own zone.
func Date(v database.Value) (database.Value, error) {
	m, ok, err := readTime(v)
	if !ok {
		return v, err
	}
	// A time that was made from a number is in the zone of the machine.
	if m.Location() == time.Local && !database.IsMidnight(m.Time) {
		m.Time = m.UTC()
	}
	if !database.IsMidnight(m.Time) {
		return nil, errTimeOfDay
	}
	return m.Format(time.DateOnly), nil
}

// Timestamp is for a column that keeps so many decimal places of a second. It gives a time.Time if the value has a zone.
func Timestamp(places int) database.Rule {
	return func(v database.Value) (database.Value, error) {
		m, ok, err := readTime(v)
		if !ok {
			return v, err
		}
		cut := m.Truncate(time.Microsecond)
		switch {
		case cut.Nanosecond()%int(math.Pow10(9-places)) != 0:
			return nil, errTooFine(places)
		case m.zoned:
			return cut, nil
		}
		return cut.Format(wallClock), nil
	}
}

func errTooFine(places int) error {
	if places == 0 {
		return errors.New("the time has a fraction of a second: round it with ts_round, or widen the column")
	}
	return fmt.Errorf("the time has more than %d decimal places of a second: round it with ts_round, or widen the column", places)
}

// Instant is for a column that heeds a zone in any spelling which the database can read.
func Instant(places int) database.Rule {
	timestamp := Timestamp(places)
	return func(v database.Value) (database.Value, error) {
		fitted, err := timestamp(v)
		if errors.Is(err, errNotISO) {
			return seconds(textOf(v), places)
		}
		return fitted, err
	}
}

// In spells a time as the clocks of a zone show it.
func In(zone *time.Location) database.Rule {
	return func(v database.Value) (database.Value, error) {
		if t, ok := v.(time.Time); ok {
			return t.In(zone).Format(wallClock), nil
		}
		return v, nil
	}
}

// Clock is for a time of day, with a zone or without.
func Clock(places int, zoned bool) database.Rule {
	return func(v database.Value) (database.Value, error) {
		text := textOf(v)
		if _, dated := v.(time.Time); dated || !zoned && hasDateOrZone.MatchString(text) || numeral.MatchString(text) && len(text) != len("150405") {
			return nil, errNotAClock
		}
		return seconds(text, places)
	}
}

// seconds checks the fraction of a second in some text.
func seconds(text string, places int) (database.Value, error) {
	var err error
	text = fraction.ReplaceAllStringFunc(text, func(digits string) string {
		if digits = digits[:min(len(digits), 1+Microseconds)]; len(strings.TrimRight(digits, "0")) > 1+places {
			err = errTooFine(places)
		}
		return digits
	})
	return text, err
}
