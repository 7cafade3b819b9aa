package schema

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// FieldError says what is wrong with one part of a value, as in "field lines[2].price is not a number". A codec makes
// one as it returns from the part, with InField, InItem and InEntry, so that a path costs nothing until there is an error.
type FieldError struct {
	// Err continues a sentence about the part, and quotes no value.
	Err error
	// steps lead from the part out to the whole value.
	steps []string
}

// longestPath bounds the steps that an error shows, since a recursive schema allows very many.
const longestPath = 16

// Path names the part. It is empty for the whole value.
func (e *FieldError) Path() string {
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > longestPath {
		steps = slices.Replace(steps, longestPath/2, len(steps)-longestPath/2, ".(more)")
	}
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}

func (e *FieldError) Error() string {
	if len(e.steps) == 0 {
		return "the message " + e.Err.Error()
	}
	return "field " + e.Path() + " " + e.Err.Error()
}

func (e *FieldError) Unwrap() error { return e.Err }

// InField says that an error arose in a field. An unknown field's name comes from the payload, so a name that does not
// look like one is left out.
func InField(name string, err error) error {
	const longestName = 64
	if name == "" || len(name) > longestName || strings.ContainsFunc(name, isNotInName) {
		name = "(an odd name)"
	}
	return within("."+name, err)
}

func isNotInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-#:$.", r)
}

// InItem says that an error arose in an array's item.
func InItem(index int, err error) error { return within("["+strconv.Itoa(index)+"]", err) }

// InEntry says that an error arose in a map's entry. The key is data, so it is not named.
func InEntry(err error) error { return within("[*]", err) }

// InMessage makes a whole sentence of an error, whether or not it arose in a part. Encode and Decode end with it.
func InMessage(err error) error {
	if _, ok := errors.AsType[*FieldError](err); ok || err == nil {
		return err
	}
	return &FieldError{Err: err}
}

func within(step string, err error) error {
	located, ok := errors.AsType[*FieldError](err)
	if !ok {
		located = &FieldError{Err: err}
	}
	located.steps = append(located.steps, step)
	return located
}
