package sqltext

import (
	"slices"
	"strings"
)

// Folding is an INSERT of one tuple in MySQL, which has the same effect with many tuples as when it is run once for each.
// The server takes the tuples in order, so a later one updates what an earlier one has inserted.
type Folding struct {
	Table              Name
	head, tuple, after string
}

// For gives the statement for so many tuples.
func (f *Folding) For(tuples int) string {
	return f.head + strings.Repeat(f.tuple+",", tuples-1) + f.tuple + f.after
}

const (
	// clocks are read once for a whole statement, and need no brackets.
	clocks = "CURRENT_TIMESTAMP CURRENT_TIME CURRENT_DATE UTC_TIMESTAMP UTC_TIME UTC_DATE LOCALTIME LOCALTIMESTAMP SYSDATE"
	// beforeBracket has the words that are known to read nothing but the row at hand.
	beforeBracket = "VALUES VALUE IF IFNULL NULLIF COALESCE GREATEST LEAST CONCAT ROUND AND OR NOT IN WHEN THEN ELSE " + operators
	operators     = "= < > + - * / , ("
)

// folding gives nil for all but the plainest statements. A clock, a subquery or a function might be evaluated only once for
// all tuples, and MySQL runs what some comments hold.
func (p *parser) folding() *Folding {
	hides := func(mark string) bool { return strings.Contains(p.text, mark) }
	if p.Several || len(p.Uses) == 0 || !p.is(0, "INSERT REPLACE") || slices.ContainsFunc([]string{"/*", "--", "#", `\`, "@"}, hides) {
		return nil
	}
	table, i := p.target(0)
	if p.is(i, "(") {
		_, i = p.list(i + 1)
		i++
	}
	if !p.is(i, "VALUES VALUE") || !p.is(i+1, "(") {
		return nil
	}
	open := i + 1
	items, end := p.list(open + 1)
	parameters := 0
	for _, item := range items {
		if _, isUse := p.uses[item.start]; isUse && item.size() == 1 {
			parameters++
		} else if !p.isConstant(item) {
			return nil
		}
	}
	if parameters < len(p.Uses) || !p.is(end, ")") || !p.updatesPlainly(end+1) {
		return nil
	}
	from, to := p.starts[open], p.starts[end]+1
	return &Folding{table, p.text[:from], p.text[from:to], p.text[to:]}
}

func (p *parser) isConstant(item span) bool {
	first := p.at(item.start)
	return item.size() == 1 && (isDigits(first) || first[0] == '\'' || p.is(item.start, "NULL DEFAULT TRUE FALSE"))
}

// updatesPlainly judges what follows the tuple.
func (p *parser) updatesPlainly(i int) bool {
	if p.is(i, "AS") {
		i += 2
	}
	if !p.is(i, "; ON") {
		return false
	}
	for ; i < len(p.tokens); i++ {
		if p.is(i, "SELECT TABLE WITH RETURNING FOR "+clocks) || p.is(i, "(") && (!p.is(i-1, beforeBracket) || p.is(i-2, ".") && !p.is(i-1, operators)) {
			return false
		}
	}
	return true
}
