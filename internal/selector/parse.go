package selector

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

type form uint8

const (
	formLiteral form = iota
	formIdentifier
	formArithmetic // a sign is a multiplication by 1 or -1
	formCompare    // BETWEEN is two of these
	formAnd
	formOr
	formNot
	formIsNull
	formIn
	formLike
)

type node struct {
	form    form
	token   token // the literal, identifier or operator
	args    []*node
	value   value   // formLiteral
	pattern pattern // formLike
	height  int     // formArithmetic: the operators on its longest path
	// bare marks a NOT whose operand ActiveMQ's engine would misread.
	bare bool
}

// class is what can be known of an expression's type before there is a message.
type class uint8

const (
	classAny class = iota
	classCondition
	classNumber
	classString
)

func (n *node) class() class {
	switch {
	case n.form == formIdentifier:
		return classAny
	case n.form == formArithmetic, n.value.isNumber():
		return classNumber
	case n.value.kind == kindString:
		return classString
	}
	return classCondition
}

// parser descends by precedence. After its first error it sees only the end of
// the text, so that every rule unwinds without checks of its own.
type parser struct {
	text   string
	tokens []token
	depth  int
	group  *node // the latest expression in parentheses
	err    error
}

func parse(text string, tokens []token) (*node, error) {
	if tokens[0].kind == tokenEnd {
		return nil, nil
	}
	p := &parser{text: text, tokens: tokens}
	root := p.or()
	if t := p.tokens[0]; t.kind != tokenEnd {
		p.fail(t, "expected an operator or the end of the selector")
	}
	p.require(classCondition, root)
	return root, p.err
}

func (p *parser) fail(at token, reason string) {
	if p.err == nil {
		p.err = errorAt(p.text, at.start, reason)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) sees(symbols ...string) bool {
	return p.tokens[0].kind == tokenSymbol && slices.Contains(symbols, p.tokens[0].text)
}

func (p *parser) accept(symbol string) bool {
	if !p.sees(symbol) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.fail(p.tokens[0], "expected "+symbol)
	}
}

func (p *parser) require(want class, nodes ...*node) {
	for _, n := range nodes {
		switch got := n.class(); {
		case got == want, got == classAny:
		case want == classNumber:
			p.fail(n.token, "expected a number: strings and booleans allow only = and <>")
		default:
			p.fail(n.token, "expected a condition, such as a comparison")
		}
	}
}

func (p *parser) limitDepth(at token, depth int) {
	if depth > MaxDepth {
		p.fail(at, fmt.Sprintf("a selector may nest at most %d deep", MaxDepth))
	}
}

func (p *parser) nested(at token, rule func() *node) *node {
	p.depth++
	p.limitDepth(at, p.depth)
	n := rule()
	p.depth--
	return n
}

func (p *parser) or() *node  { return p.chain(formOr, "OR", p.and) }
func (p *parser) and() *node { return p.chain(formAnd, "AND", p.not) }

func (p *parser) chain(f form, keyword string, rule func() *node) *node {
	first := rule()
	if !p.sees(keyword) {
		return first
	}
	n := &node{form: f, token: p.tokens[0], args: []*node{first}}
	for p.accept(keyword) {
		n.args = append(n.args, rule())
	}
	p.require(classCondition, n.args...)
	return n
}

func (p *parser) not() *node {
	if !p.sees("NOT") {
		return p.predicate()
	}
	t := p.next()
	operand := p.nested(t, p.not)
	p.require(classCondition, operand)
	// ActiveMQ reads NOT a = 1 as (NOT a) = 1.
	bare := operand.form != formIdentifier && operand != p.group
	return &node{form: formNot, token: t, args: []*node{operand}, bare: bare}
}

func (p *parser) predicate() *node {
	left := p.sum()
	if p.sees("=", "<>", "<", "<=", ">", ">=") {
		t := p.next()
		return p.compare(t, t.text, left, p.sum())
	}
	if !p.sees("IS", "NOT", "BETWEEN", "IN", "LIKE") {
		return left
	}

	negated := p.accept("NOT")
	n := &node{token: p.tokens[0], args: []*node{left}}
	switch {
	case p.accept("BETWEEN"):
		return p.between(n.token, left, negated)
	case p.accept("IN"):
		n.form = formIn
		p.expect("(")
		for more := true; more; more = p.accept(",") {
			n.args = append(n.args, p.string())
		}
		p.expect(")")
	case p.accept("LIKE"):
		n.form, n.pattern = formLike, p.pattern()
	case !negated && p.accept("IS"):
		n.form, negated = formIsNull, p.accept("NOT")
		p.expect("NULL")
	default:
		p.fail(n.token, "expected BETWEEN, IN or LIKE")
	}
	if left.form != formIdentifier {
		p.fail(n.token, "IN, LIKE and IS NULL need an identifier on their left")
	}
	if negated {
		return &node{form: formNot, token: n.token, args: []*node{n}}
	}
	return n
}

func (p *parser) compare(at token, operator string, left, right *node) *node {
	if operator != "=" && operator != "<>" {
		p.require(classNumber, left, right)
	}
	at.text = operator
	return &node{form: formCompare, token: at, args: []*node{left, right}}
}

// between expands as the specification does. NOT BETWEEN is not the negation
// of BETWEEN: both are false of a string.
func (p *parser) between(at token, subject *node, negated bool) *node {
	low := p.sum()
	p.expect("AND")
	high := p.sum()
	if negated {
		return &node{form: formOr, token: at, args: []*node{p.compare(at, "<", subject, low), p.compare(at, ">", subject, high)}}
	}
	return &node{form: formAnd, token: at, args: []*node{p.compare(at, ">=", subject, low), p.compare(at, "<=", subject, high)}}
}

func (p *parser) pattern() pattern {
	text, escape := p.string().value.s, noEscape
	if p.accept("ESCAPE") {
		t := p.string().token
		if utf8.RuneCountInString(t.text) != 1 {
			p.fail(t, "ESCAPE takes exactly one character")
		}
		escape, _ = utf8.DecodeRuneInString(t.text)
	}
	return compilePattern(text, escape)
}

func (p *parser) string() *node {
	t := p.next()
	if t.kind != tokenString {
		p.fail(t, "expected a string in single quotes")
	}
	return &node{token: t, value: value{kind: kindString, s: t.text}}
}

func (p *parser) sum() *node {
	n := p.product()
	for p.sees("+", "-") {
		n = p.arithmetic(p.next(), n, p.product())
	}
	return n
}

func (p *parser) product() *node {
	n := p.signed()
	for p.sees("*", "/") {
		n = p.arithmetic(p.next(), n, p.signed())
	}
	return n
}

// arithmetic folds constants, so that a broker never computes them its own way.
func (p *parser) arithmetic(operator token, left, right *node) *node {
	p.require(classNumber, left, right)
	if left.form == formLiteral && right.form == formLiteral {
		if v := calculate(operator.text, left.value, right.value); v.isNumber() {
			return &node{token: operator, value: v}
		}
	}
	height := max(left.height, right.height) + 1
	p.limitDepth(operator, height)
	return &node{form: formArithmetic, token: operator, args: []*node{left, right}, height: height}
}

func (p *parser) signed() *node {
	if !p.sees("+", "-") {
		return p.primary()
	}
	t := p.next()
	negative := t.text == "-"
	if p.tokens[0].kind == tokenNumber {
		return p.number(negative)
	}
	factor := &node{value: value{kind: kindInt, i: 1}}
	if negative {
		factor.value.i = -1
	}
	t.text = "*"
	return p.arithmetic(t, factor, p.nested(t, p.signed))
}

func (p *parser) number(negative bool) *node {
	t := p.next()
	v, ok := parseNumber(t.text, negative)
	if !ok {
		p.fail(t, "this number is malformed or out of range")
	}
	return &node{token: t, value: v}
}

func (p *parser) primary() *node {
	t := p.tokens[0]
	switch {
	case t.kind == tokenIdentifier:
		return &node{form: formIdentifier, token: p.next()}
	case t.kind == tokenString:
		return p.string()
	case t.kind == tokenNumber:
		return p.number(false)
	case p.sees("TRUE", "FALSE"):
		return &node{token: p.next(), value: boolean(t.text == "TRUE")}
	case p.accept("("):
		p.group = p.nested(t, p.or)
		p.expect(")")
		return p.group
	case p.sees("NULL"):
		p.fail(t, "write IS NULL or IS NOT NULL to test for a missing value")
	default:
		p.fail(t, "expected an identifier, a literal or (")
	}
	return &node{form: formIdentifier, token: t}
}
