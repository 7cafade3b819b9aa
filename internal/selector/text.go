package selector

import "strings"

// TextOnly reports whether the selector reads only properties, and each only as a string. Only such
// a selector can judge a message whose properties have lost their types.
func (s *Selector) TextOnly() bool { return s.root == nil || s.root.textOnly() }

func (n *node) textOnly() bool {
	switch n.form {
	case formAnd, formOr, formNot:
		for _, arg := range n.args {
			if !arg.textOnly() {
				return false
			}
		}
		return true
	case formCompare:
		a, b := n.args[0], n.args[1]
		return a.isProperty() && b.class() == classString || b.isProperty() && a.class() == classString
	case formIn, formLike:
		return n.args[0].isProperty()
	}
	return n.form == formLiteral
}

func (n *node) isProperty() bool {
	return n.form == formIdentifier && !strings.HasPrefix(n.token.text, "JMS")
}
