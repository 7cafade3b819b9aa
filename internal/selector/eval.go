package selector

import "slices"

func (n *node) eval(lookup func(string) any) value {
	switch n.form {
	case formLiteral:
		return n.value
	case formIdentifier:
		return valueOf(lookup(n.token.text))
	case formArithmetic:
		return calculate(n.token.text, n.args[0].eval(lookup), n.args[1].eval(lookup))
	case formCompare:
		return compare(n.token.text, n.args[0].eval(lookup), n.args[1].eval(lookup))
	case formAnd, formOr:
		return n.evalChain(lookup)
	}

	v := n.args[0].eval(lookup)
	switch {
	case n.form == formIsNull:
		return boolean(v.kind == kindNull)
	case v.kind == kindNull:
		return v
	case n.form == formNot:
		return boolean(!v.isTrue())
	case n.form == formIn:
		return boolean(slices.ContainsFunc(n.args[1:], func(item *node) bool { return item.value == v }))
	}
	return boolean(v.kind == kindString && n.pattern.matches(v.s))
}

// evalChain is three-valued: one true decides an OR and one false an AND,
// whatever else is unknown.
func (n *node) evalChain(lookup func(string) any) value {
	decisive := n.form == formOr
	result := boolean(!decisive)
	for _, arg := range n.args {
		switch v := arg.eval(lookup); {
		case v.kind == kindNull:
			result = v
		case v.isTrue() == decisive:
			return boolean(decisive)
		}
	}
	return result
}
