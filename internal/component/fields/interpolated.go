package fields

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Interpolated is an interpolated field. Each of ours names or identifies something, so a missing value fails the
// message and never becomes the text null. Its errors name the field, and quote nothing of the message.
type Interpolated struct {
	// Optional lets a field that is one interpolation, and nothing else, be empty where that value is missing.
	Optional bool
	// Fallback is the Bloblang that errors suggest for a missing value, if a constant would be bad advice.
	Fallback string

	field     string
	guarded   *service.InterpolatedString
	whole     bool
	readsJSON bool
}

// Interpolated reads an interpolated field. It returns nil if the field is absent or does not parse.
func (r *Reader) Interpolated(field string) *Interpolated {
	if r.Linting && strings.Contains(r.Text(field), "${") {
		// Benthos lints the interpolation itself, with any functions that the program has added. All that
		// the caller needs to learn is that the value is not static.
		standIn, err := service.NewInterpolatedString("${! content() }")
		r.Check(field, err)
		return &Interpolated{field: field, guarded: standIn}
	}
	// The field is parsed as it was written first, so that an error points into the user's own text.
	if Read(r, field, r.Conf.FieldInterpolatedString) == nil {
		return nil
	}
	return r.InterpolatedPart(field, r.Text(field))
}

// InterpolatedPart parses some of the text of an interpolated field. It is not for lint.
func (r *Reader) InterpolatedPart(field, part string) *Interpolated {
	text, whole := host.GuardMissing(part)
	guarded, err := host.Interpolation(r.Conf.Resources(), text)
	if r.Check(field, err); err != nil {
		return nil
	}
	return &Interpolated{field: field, guarded: guarded, whole: whole, readsJSON: shape.ReadsJSON(part)}
}

// OptionalInterpolated reads an interpolated field that is Optional.
func (r *Reader) OptionalInterpolated(field string) *Interpolated {
	f := r.Interpolated(field)
	if f != nil {
		f.Optional = true
	}
	return f
}

// Static gives the field's text if that is the same for every message.
func (f *Interpolated) Static() (text string, static bool) { return f.guarded.Static() }

// TryString gives the field's text for a message within an input, where package host has yet to look at the payload.
func (f *Interpolated) TryString(msg *service.Message) (string, error) {
	if f.readsJSON && msg.HasBytes() {
		raw, _ := msg.AsBytes() // It never fails.
		if clean, err := text.JSON(raw); err != nil {
			return "", failure.Error{Err: fmt.Errorf("%s cannot read the payload: %w", f.field, err)}
		} else if len(clean) < len(raw) {
			msg = msg.Copy()
			msg.SetBytes(clean)
		}
	}
	text, err := f.guarded.TryString(msg)
	return text, f.explain(err)
}

// Texts gives a field's text for each message of a batch.
type Texts struct {
	field    *Interpolated
	executor *service.MessageBatchInterpolationExecutor
}

// In prepares the field for a batch.
func (f *Interpolated) In(batch service.MessageBatch) *Texts {
	return &Texts{f, batch.InterpolationExecutor(f.guarded)}
}

// TryString gives the text for message i.
func (t *Texts) TryString(i int) (string, error) {
	text, err := t.executor.TryString(i)
	return text, t.field.explain(err)
}

// Lookup is TryString for an Optional field whose empty text differs from a missing value.
func (t *Texts) Lookup(i int) (text string, present bool, err error) {
	text, err = t.executor.TryString(i)
	return text, err == nil, t.field.explain(err)
}

// TryBytes gives the text for message i. The caller must not change it.
func (t *Texts) TryBytes(i int) ([]byte, error) {
	text, err := t.executor.TryBytes(i)
	return text, t.field.explain(err)
}

// explain leaves out Bloblang's own error, because that quotes the values that it met.
func (f *Interpolated) explain(err error) error {
	if err == nil {
		return nil
	}
	fallback := cmp.Or(f.Fallback, `"none"`)
	switch {
	case !strings.Contains(err.Error(), host.MissingValue):
		err = fmt.Errorf("the interpolation of %s failed: give it a fallback with .catch(%s)", f.field, fallback)
	case f.Optional && f.whole:
		return nil
	default:
		err = fmt.Errorf("a value in %s is missing or null: give it a default with .or(%s)", f.field, fallback)
	}
	return failure.Error{Err: err} // An input may log an error of this type.
}
