// Package fields declares and reads config fields, for every component.
package fields

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// The names of fields that several components have.
const (
	Destination  = "destination"
	Transactions = "transactions"
	Batching     = "batching"
)

// Reader reads config fields and collects their problems, so that its user checks once, at the end.
//
// Each component has one function that reads and validates its config through a Reader. The
// constructor, lint and the jms command all call that function, so they cannot disagree.
type Reader struct {
	Conf *service.ParsedConfig
	// Linting is set when lint is the caller. Lint may run far from where the config will: without its
	// files, its environment variables, or the plugins that a program adds. Nothing may be opened or built then.
	Linting bool
	// Err is the first problem.
	Err error

	faulty   []string // the fields that have a problem
	problems []error
}

// Check records a problem with a field, unless err is nil. Only a field's first problem counts,
// since any others tend to follow from it.
func (r *Reader) Check(field string, err error) {
	if err == nil || slices.Contains(r.faulty, field) {
		return
	}
	r.faulty, r.problems = append(r.faulty, field), append(r.problems, fmt.Errorf("%s: %w", field, err))
	r.Err = cmp.Or(r.Err, r.problems[0])
}

// AtStart returns a Reader whose problems stop a component from starting, but do not fail lint. It is
// for a check that an unset environment variable could fail, or that lint has always left to the start.
func (r *Reader) AtStart() *Reader {
	if r.Linting {
		return &Reader{Conf: r.Conf, Linting: true}
	}
	return r
}

// Require records a problem with a field, unless ok.
func (r *Reader) Require(ok bool, field, format string, args ...any) {
	if !ok {
		r.Check(field, fmt.Errorf(format, args...))
	}
}

// Read gets a field by its dotted path. An optional field that is absent gives the zero value.
func Read[T any](r *Reader, field string, get func(path ...string) (T, error)) (value T) {
	if path := strings.Split(field, "."); r.Conf.Contains(path...) {
		var err error
		value, err = get(path...)
		r.Check(field, err)
	}
	return value
}

// Text reads a string field.
func (r *Reader) Text(field string) string { return Read(r, field, r.Conf.FieldString) }

// Flag reads a boolean field.
func (r *Reader) Flag(field string) bool { return Read(r, field, r.Conf.FieldBool) }

// Choice reads an enum field. Benthos lints those itself.
func (r *Reader) Choice(field string, options ...string) string {
	value := r.Text(field)
	r.AtStart().Require(slices.Contains(options, value), field, "must be one of %s", strings.Join(options, ", "))
	return value
}

// Number reads a whole number within bounds, which are inclusive.
func (r *Reader) Number(field string, minValue, maxValue int) int {
	value := Read(r, field, r.Conf.FieldInt)
	r.Require(value >= minValue && value <= maxValue, field, "must be from %d to %d", minValue, maxValue)
	return value
}

// Duration reads a duration such as 30s.
func (r *Reader) Duration(field string, minValue time.Duration) time.Duration {
	value, err := time.ParseDuration(r.Text(field))
	r.Require(err == nil && value >= minValue, field, "must be a duration of at least %v", minValue)
	return value
}

// Size reads a number of bytes such as 64MiB.
func (r *Reader) Size(field string) int64 {
	value, err := humanize.ParseBytes(r.Text(field))
	r.Require(err == nil && value > 0 && value <= math.MaxInt64/2, field, "must be a size above zero, such as 64MiB")
	return int64(value)
}
