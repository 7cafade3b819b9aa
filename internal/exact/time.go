package exact

import (
	"strings"
	"time"
)

// Unit is what a timestamp counts from the start of 1970.
type Unit struct {
	count func(time.Time) int64
	// Instant gives the time that a count stands for.
	Instant func(int64) time.Time
}

// These are the units.
var (
	Millis = Unit{time.Time.UnixMilli, time.UnixMilli}
	Micros = Unit{time.Time.UnixMicro, time.UnixMicro}
	Nanos  = Unit{time.Time.UnixNano, func(n int64) time.Time { return time.Unix(0, n) }}
)

// Count reports false for a time that is finer than the unit, or beyond its range.
func (u Unit) Count(instant time.Time) (_ int64, exact bool) {
	count := u.count(instant)
	return count, u.Instant(count).Equal(instant)
}

// HasPicoseconds reports whether the text of a time has a digit other than 0 after the nine that time.Parse reads.
func HasPicoseconds(text string) bool {
	const nanoseconds = 9
	fraction, _ := cutDigits(text[strings.IndexAny(text, ".,")+1:])
	return len(strings.TrimRight(fraction, "0")) > nanoseconds
}
