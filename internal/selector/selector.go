// Package selector implements the JMS message selector language (Jakarta
// Messaging 3.1, section 3.8.1): it parses selectors, evaluates them, and
// renders them for a broker.
package selector

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	// MaxLength is the longest selector, in bytes.
	MaxLength = 32 << 10
	// MaxDepth bounds nested parentheses, NOTs and signs, and the operators
	// in one arithmetic expression. Chains of AND or OR do not count.
	MaxDepth = 100
)

// Selector is a compiled selector. It is safe for concurrent use.
type Selector struct {
	text   string
	tokens []token
	root   *node // nil for the empty selector
}

// Error is a fault in a selector's text. It never quotes a literal.
type Error struct {
	Column int // in characters from the start of the text, from 1
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("column %d: %s", e.Column, e.Reason)
}

func errorAt(text string, offset int, reason string) error {
	return &Error{Column: utf8.RuneCountInString(text[:offset]) + 1, Reason: reason}
}

// Parse compiles a selector, or returns an *Error. Blank text matches every
// message.
func Parse(text string) (*Selector, error) {
	if len(text) > MaxLength {
		return nil, errorAt(text, MaxLength, fmt.Sprintf("a selector may be at most %d bytes long", MaxLength))
	}
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	root, err := parse(text, tokens)
	if err != nil {
		return nil, err
	}
	return &Selector{text: text, tokens: tokens, root: root}, nil
}

// String returns the selector as it was written.
func (s *Selector) String() string { return s.text }

// Matches reports whether the selector is true of a message. lookup gives a
// property, or a header by its JMS name: nil (absent), a bool, a string, a
// json.Number, or any Go integer or float. Any other value is present but
// unlike everything. JMSDeliveryMode is "PERSISTENT" or "NON_PERSISTENT", and
// JMSTimestamp is in milliseconds.
func (s *Selector) Matches(lookup func(name string) any) bool {
	return s.root == nil || s.root.eval(lookup).isTrue()
}

// Identifiers returns the headers and properties that the selector reads,
// sorted and without repeats.
func (s *Selector) Identifiers() []string {
	var names []string
	for _, t := range s.tokens {
		if t.kind == tokenIdentifier {
			names = append(names, t.text)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
