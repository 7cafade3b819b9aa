// Package fields declares and reads config fields, for every component.
package fields

import (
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

// Reader reads config fields and keeps the first error, so that a constructor checks once.
// It repeats what lint checks, since lint can be turned off.
type Reader struct {
	Conf *service.ParsedConfig
	Err  error
}

// Check records a problem with a field, unless err is nil.
func (r *Reader) Check(field string, err error) {
	if r.Err == nil && err != nil {
		r.Err = fmt.Errorf("%s: %w", field, err)
	}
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

func (r *Reader) Text(field string) string { return Read(r, field, r.Conf.FieldString) }

func (r *Reader) Flag(field string) bool { return Read(r, field, r.Conf.FieldBool) }

func (r *Reader) Choice(field string, options ...string) string {
	value := r.Text(field)
	r.Require(slices.Contains(options, value), field, "must be one of %s", strings.Join(options, ", "))
	return value
}

func (r *Reader) Number(field string, least, most int) int {
	value := Read(r, field, r.Conf.FieldInt)
	r.Require(value >= least && value <= most, field, "must be from %d to %d", least, most)
	return value
}

func (r *Reader) Duration(field string, least time.Duration) time.Duration {
	value := Read(r, field, r.Conf.FieldDuration)
	r.Require(value >= least, field, "must be at least %v", least)
	return value
}

func (r *Reader) Size(field string) int64 {
	value, err := humanize.ParseBytes(r.Text(field))
	r.Require(err == nil && value > 0 && value <= math.MaxInt64/2, field, sizeComplaint)
	return int64(value)
}

const sizeComplaint = "must be a size above zero, such as 64MiB"

// LintUnless makes a rule that complains unless a Bloblang condition holds.
func LintUnless(condition, complaint string) string {
	return fmt.Sprintf(`root = if !(%s).catch(false) { [ %q ] } else { [] }`, condition, complaint)
}

// LintRules joins complaints, each after the Bloblang condition under which it is made.
func LintRules(conditionsAndComplaints ...string) string {
	rule := "root = []"
	for pair := range slices.Chunk(conditionsAndComplaints, 2) {
		rule += fmt.Sprintf("\nroot = if (%s).catch(false) { root.append(%q) }", pair[0], pair[1])
	}
	return rule
}

func NewNumberField(name string, least, most int) *service.ConfigField {
	return service.NewIntField(name).LintRule(LintUnless(
		fmt.Sprintf("this.number() >= %d && this.number() <= %d", least, most),
		fmt.Sprintf("%s must be from %d to %d", name, least, most)))
}

// IsDuration is a Bloblang condition. It does without parse_duration, which a build may not have
// registered, or not yet.
func IsDuration(value string, least time.Duration) string {
	const part = `([0-9]*[.]?[0-9]+)(ns|us|µs|ms|s|m|h)`
	return fmt.Sprintf(`(%[1]s.re_match("^(0|(%[2]s)+)$") && %[1]s.re_find_all_submatch("%[2]s").map_each(part -> part.index(1).number() * `+
		`{"ns": 1, "us": 1000, "µs": 1000, "ms": 1000000, "s": 1000000000, "m": 60000000000, "h": 3600000000000}.get(part.index(2))).sum() >= %[3]d)`,
		value, part, least)
}

func NewDurationField(name string, least time.Duration) *service.ConfigField {
	return service.NewDurationField(name).LintRule(LintUnless(
		IsDuration("this", least),
		fmt.Sprintf("%s must be a duration of at least %v", name, least)))
}

func NewSizeField(name string) *service.ConfigField {
	return service.NewStringField(name).LintRule(LintUnless(
		`this.string().re_match("(?i)^[0-9,]*[.]?[0-9]+ ?([kmgt]i?)?b?$") && this.string().re_match("[1-9]")`,
		name+" "+sizeComplaint))
}

// StaticLint makes a rule that complains unless a value, $v, is empty, interpolated or valid.
func StaticLint(valid, complaint string) string {
	return fmt.Sprintf(`let v = this.string()
root = if $v != "" && !$v.contains("${") && !(%s) { [ %q ] } else { [] }`, valid, complaint)
}
