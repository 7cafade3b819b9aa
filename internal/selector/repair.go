package selector

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file writes selectors for the engine that Artemis and Classic share.
// Each rewrite avoids a wrong answer of that engine. docs/selectors.md lists those that no rewrite avoids.
//
//	written         the engine would           sent
//	NOT a = 1       read (NOT a) = 1           NOT (a = 1)
//	a <> 1          match a string             (a < 1 OR a > 1)
//	a <> 'x'        match a number             (a <> 'x' AND a LIKE '%')
//	a NOT IN ('x')  skip a number              (NOT (a IN ('x')) OR a NOT LIKE '%')
//	1 < a           skip a byte or a short     a > 1
//	a = b, a < b    match nulls, order text    the same, behind type checks
//	a + 1 > 2       join strings, or throw     the same, behind type checks
//	0b11, 7 / 2     refuse it, or compute 3.5  its value in decimal
//	ESCAPE '€'      misread the pattern        the pattern with ESCAPE '!'

// maxRendered stops nested comparisons of conditions, which repeat both sides.
const maxRendered = 32 * MaxLength

var (
	mirrored = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	// plainNumber is what the engine reads exactly as Java does.
	plainNumber = regexp.MustCompile(`^(0|[1-9]\d*|(\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)$`)
)

// condition returns text that is true exactly when n has the wanted truth
// value. NOT is pushed down to the leaves, so a rewrite may be false where
// n is unknown.
func (r *renderer) condition(n *node, want bool) string {
	if r.err != nil {
		return ""
	}
	switch n.form {
	case formLiteral:
		return truth(n.value.b == want)
	case formIdentifier:
		return negateUnless(want, r.identifier(n))
	case formNot:
		r.repaired = r.repaired || n.bare
		return r.condition(n.args[0], !want)
	case formAnd, formOr:
		parts := make([]string, len(n.args))
		for i, arg := range n.args {
			parts[i] = r.condition(arg, want)
		}
		if (n.form == formAnd) == want {
			return r.join(n, "AND", parts...)
		}
		return r.join(n, "OR", parts...)
	case formCompare:
		return r.comparison(n, want)
	case formIsNull:
		return negateUnless(want, r.identifier(n.args[0])+" IS NULL")
	case formIn:
		return r.in(n, want)
	}
	return negateUnless(want, r.like(n))
}

func (r *renderer) in(n *node, want bool) string {
	name := r.identifier(n.args[0])
	var items []string
	for _, item := range n.args[1:] {
		items = append(items, r.stringFor(n.args[0], item.value.s))
	}
	text := name + " IN (" + strings.Join(items, ", ") + ")"
	// The engine's IN is unknown, not false, of anything but a string.
	switch {
	case want && r.operands > 0:
		return fmt.Sprintf("(%s AND %s LIKE '%%')", text, name)
	case want:
		return text
	}
	r.repaired = true
	return fmt.Sprintf("(NOT (%s) OR %s NOT LIKE '%%')", text, name)
}

func (r *renderer) like(n *node) string {
	name := r.identifier(n.args[0])
	if r.values(n.args[0]) != nil {
		return name + " " + r.likeAsIn(n)
	}
	// The engine needs an escape character's code to be two hex digits.
	if e := n.pattern.escape; e != noEscape && (e < 0x10 || e > 0xff) {
		r.repaired = true
	}
	return name + " LIKE " + n.pattern.String()
}

func (r *renderer) comparison(n *node, want bool) string {
	operator, left, right := n.token.text, n.args[0], n.args[1]
	if left.form == formLiteral {
		// The engine promotes a byte or a short only on the left.
		operator, left, right = mirrored[operator], right, left
		r.repaired = true
	}
	if left.form == formIdentifier && right.form == formLiteral {
		text := negateUnless(want, r.withLiteral(left, operator, right))
		if !want && r.NullIsUnequal && (operator == "=" || operator == "<>") {
			r.repaired = true
			return r.join(n, "AND", r.known(left), text)
		}
		return text
	}

	r.repaired = true
	text := r.general(n, operator, left, right)
	if want {
		return text
	}
	return r.join(n, "AND", r.known(left), r.known(right), negateUnless(false, text))
}

// withLiteral writes a comparison with a literal. Its text is true, false or unknown exactly when the comparison is.
func (r *renderer) withLiteral(subject *node, operator string, literal *node) string {
	name := r.identifier(subject)
	// The engine's <> is true of unlike types.
	unequal := operator == "<>"
	r.repaired = r.repaired || unequal

	switch literal.class() {
	case classCondition:
		return name + " = " + truth(literal.value.b != unequal)
	case classString:
		text := name + " " + operator + " " + r.stringFor(subject, literal.value.s)
		if unequal {
			return "(" + text + " AND " + name + " LIKE '%')"
		}
		return text
	}
	if !plainNumber.MatchString(literal.token.text) || literal.value.i == math.MinInt64 {
		r.repaired = true
	}
	if unequal {
		return fmt.Sprintf("(%s < %s OR %[1]s > %[2]s)", name, number(literal.value))
	}
	return name + " " + operator + " " + number(literal.value)
}

// general writes any other comparison. Its text is true when the comparison is true, and false when that is false.
func (r *renderer) general(n *node, operator string, left, right *node) string {
	a, b := left.class(), right.class()
	switch {
	case left.form == formLiteral && right.form == formLiteral:
		return truth(compare(operator, left.value, right.value).isTrue())
	case a != b && a != classAny && b != classAny:
		return truth(false)
	case a == classCondition || b == classCondition:
		same := operator == "="
		return r.join(n, "OR",
			r.join(n, "AND", r.boolean(left, true), r.boolean(right, same)),
			r.join(n, "AND", r.boolean(left, false), r.boolean(right, !same)))
	}

	// Arithmetic on anything but numbers throws, so it is guarded.
	var parts []string
	for _, name := range r.names(left, right) {
		parts = append(parts, isNumber(name))
	}
	numeric := r.join(n, "AND", append(parts, r.promoted(left)+" "+operator+" "+r.promoted(right))...)
	if a == classNumber || b == classNumber || operator != "=" && operator != "<>" {
		return numeric
	}

	// This tests for two strings or two booleans, since the engine orders those, and only those.
	x, y := r.identifier(left), r.identifier(right)
	other := x + " = " + y
	if operator == "<>" {
		other = fmt.Sprintf("(%s < %s OR %[1]s > %[2]s)", x, y)
	}
	return r.join(n, "OR", numeric, r.join(n, "AND", "NOT "+isNumber(x), other))
}

// boolean is like condition, except that a property of another type is
// neither true nor false.
func (r *renderer) boolean(n *node, want bool) string {
	if n.form == formIdentifier {
		return r.identifier(n) + " = " + truth(want)
	}
	r.operands++
	defer func() { r.operands-- }()
	return r.condition(n, want)
}

// known returns text that is true when n is not null.
func (r *renderer) known(n *node) string {
	if n.class() == classCondition {
		return r.join(n, "OR", r.condition(n, true), r.condition(n, false))
	}
	names := r.names(n)
	if len(names) == 0 {
		return truth(true)
	}
	return strings.Join(names, " IS NOT NULL AND ") + " IS NOT NULL"
}

func (r *renderer) names(nodes ...*node) []string {
	var names []string
	for _, n := range nodes {
		if n.form == formIdentifier {
			names = append(names, r.identifier(n))
		}
		names = append(names, r.names(n.args...)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// promoted widens a property to a type that the engine compares on either side.
func (r *renderer) promoted(n *node) string {
	if n.form == formIdentifier {
		return "1 * " + r.identifier(n)
	}
	return r.arithmetic(n)
}

func (r *renderer) arithmetic(n *node) string {
	switch v := n.value; {
	case n.form == formIdentifier:
		return r.identifier(n)
	case n.form == formArithmetic:
		return "(" + r.arithmetic(n.args[0]) + " " + n.token.text + " " + r.arithmetic(n.args[1]) + ")"
	case v.kind == kindLong && v.i >= -1<<31 && v.i <= 1<<31:
		// The engine drops the L of a small long, and then overflows.
		return fmt.Sprintf("(%d - %d)", v.i+1<<33, int64(1<<33))
	}
	return number(n.value)
}

func (r *renderer) join(at *node, operator string, parts ...string) string {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > maxRendered {
		r.fail(at.token, "too complex to rewrite for this broker: compare fewer conditions with each other")
		return ""
	}
	return "(" + strings.Join(parts, " "+operator+" ") + ")"
}

func number(v value) string {
	switch {
	case v.i == math.MinInt64:
		return "(-9223372036854775807 - 1)"
	case v.i == math.MinInt32:
		return "(-2147483647 - 1)"
	case v.kind <= kindLong:
		return strconv.FormatInt(v.i, 10)
	case math.IsNaN(v.f):
		return "(0.0 / 0.0)"
	case math.IsInf(v.f, 0):
		return fmt.Sprintf("(%.1f / 0.0)", math.Copysign(1, v.f))
	}
	text := strconv.FormatFloat(v.f, 'G', -1, 64)
	if !strings.ContainsAny(text, ".E") {
		text += ".0"
	}
	return text
}

func isNumber(name string) string {
	return fmt.Sprintf("(%s < 0 OR %[1]s >= 0)", name)
}

func negateUnless(want bool, text string) string {
	if want {
		return text
	}
	return "NOT (" + text + ")"
}

func truth(b bool) string {
	if b {
		return "TRUE"
	}
	return "FALSE"
}
