package jsonschema

import (
	"errors"
	"slices"
)

// A node is a compiled schema.
type node struct {
	// rules has one for each keyword that constrains a value.
	rules []rule
	// inPlace has the schemas that this one applies to the value itself, and not to a part of it.
	inPlace []*node
}

// A rule checks a value against one keyword. It passes a value of a type that the keyword does not speak of.
type rule func(c *checking, value any) breach

// A breach says why a value does not fit. Its zero value says that it does.
type breach struct {
	err error
	// depth counts the steps from the value down to the part at fault.
	depth int
}

func (b breach) found() bool { return b.err != nil }

// If two alternatives of a recursive schema share a property, each level of a payload can double the work. So a payload has
// steps enough to apply each schema to each of its values, and these to spare.
const (
	stepsForAny   = 100_000
	stepsPerValue = 50
)

// mostNested bounds how many schemas are being applied at once, and so the stack.
const mostNested = 10_000

var errTooLong = errors.New("takes too long to check against the alternatives of its schema")

// checking is the work on one value.
type checking struct {
	// steps stays negative once they have run out. No verdict holds then.
	steps  int
	nested int
}

func (c *checking) check(n *node, value any) (b breach) {
	if c.steps--; c.steps < 0 || c.nested == mostNested {
		c.steps = -1
		return breach{err: errTooLong}
	}
	c.nested++
	for _, rule := range n.rules {
		if b = rule(c, value); b.found() {
			break
		}
	}
	c.nested--
	return b
}

// anyLoops reports whether one of the schemas applies itself to the same value, which would never end.
func anyLoops(nodes []*node) bool {
	entered, left := map[*node]bool{}, map[*node]bool{}
	var loopsFrom func(*node) bool
	loopsFrom = func(n *node) bool {
		if entered[n] {
			return !left[n]
		}
		entered[n] = true
		left[n] = !slices.ContainsFunc(n.inPlace, loopsFrom)
		return !left[n]
	}
	return slices.ContainsFunc(nodes, loopsFrom)
}
