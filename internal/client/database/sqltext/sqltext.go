// Package sqltext finds the parameters of a query, and the columns into which they go unchanged. It reads no more of
// the SQL than that takes, and leaves every complaint to the database.
package sqltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Lexicon is how a database's SQL falls into tokens.
type Lexicon struct {
	token *regexp.Regexp
	// marks are the characters with which a parameter begins.
	marks string
}

func newLexicon(marks, tokens string) *Lexicon {
	const common = `--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" + `|::|[\w$\x{80}-\x{10FFFF}]+|\S`
	return &Lexicon{marks: marks, token: regexp.MustCompile(`(?s)^\s*(` + tokens + "|" + common + ")")}
}

// The lexicons.
var (
	Postgres = newLexicon("$", `[eE]'(?:[^'\\]|\\.|'')*'|\$(?:[a-zA-Z_]\w*)?\$`)
	MySQL    = newLexicon("?", `#[^\n]*|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"`)
	SQLite   = newLexicon("?$", `\?\d*|\[[^\]]*\]`)
)

// Query is a text with one or more statements.
type Query struct {
	text   string
	tokens []string
	// Uses are in the order of the text. A parameter with a number can have several.
	Uses []Use
	// Parameters is how many values the query takes.
	Parameters int
	// Verb is the first token in capitals, and is empty if there is none.
	Verb string
	// Several is set if there is more than one statement.
	Several bool
	// Folding is set if one statement can take the values of many runs.
	Folding *Folding
}

// Use is one mention of a parameter.
type Use struct {
	// Parameter counts from 0, through all the statements.
	Parameter int
	// Table is empty unless the value goes straight into a column. That is then Column, or else the one at Position.
	Table    Name
	Column   string
	Position int
	// Cast is set if the query says what type the value has.
	Cast bool
	// Arithmetic is set if the value stands beside such an operator, and ByNumber if digits stand on the other side.
	Arithmetic, ByNumber bool

	start, end int
}

// Name is the parts of a table's name, each as it is written in SQL.
type Name []string

func (n Name) String() string { return strings.Join(n, ".") }

// Unquote gives the name that an identifier stands for. One without quotes is in lower case, as PostgreSQL reads it.
func Unquote(identifier string) string {
	if len(identifier) < 2 || !strings.ContainsAny(identifier[:1], "\"`['") {
		return strings.ToLower(identifier)
	}
	mark := identifier[len(identifier)-1:]
	return strings.ReplaceAll(identifier[1:len(identifier)-1], mark+mark, mark)
}

// Has reports whether the tokens follow each other somewhere, in any case, and not as the end of a qualified name.
func (q *Query) Has(tokens ...string) bool {
	for i := 0; i+len(tokens) <= len(q.tokens); i++ {
		if (i == 0 || q.tokens[i-1] != ".") && slices.EqualFunc(q.tokens[i:i+len(tokens)], tokens, strings.EqualFold) {
			return true
		}
	}
	return false
}

// Rewrite gives the text with whatever replace makes of each use.
func (q *Query) Rewrite(replace func(u Use, written string) string) string {
	var text strings.Builder
	done := 0
	for _, u := range q.Uses {
		text.WriteString(q.text[done:u.start])
		text.WriteString(replace(u, q.text[u.start:u.end]))
		done = u.end
	}
	text.WriteString(q.text[done:])
	return text.String()
}

// Parse never fails. Of a form that it does not know, it finds only the parameters.
func (l *Lexicon) Parse(text string) *Query {
	p := parser{Query: &Query{text: text}, uses: map[int]int{}}
	for at := 0; ; {
		match := l.token.FindStringSubmatchIndex(text[at:])
		if match == nil {
			break
		}
		start := at + match[2]
		at += match[3]
		token := text[start:at]
		number, err := strconv.Atoi(token[1:])
		switch marked := strings.Contains(l.marks, token[:1]); {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"), l == MySQL && token[0] == '#':
			continue
		case marked && token == "?":
			number = p.Parameters + 1
			fallthrough
		case marked && err == nil && number > 0:
			p.uses[len(p.tokens)] = len(p.Uses)
			p.Uses, p.Parameters = append(p.Uses, Use{Parameter: number - 1, start: start, end: at}), max(p.Parameters, number)
		case l == Postgres && token[0] == '$': // This opens a string, which the same token closes.
			_, rest, _ := strings.Cut(text[at:], token)
			at = len(text) - len(rest)
		}
		p.tokens, p.starts = append(p.tokens, token), append(p.starts, start)
	}
	if len(p.tokens) > 0 {
		p.Verb = strings.ToUpper(p.tokens[0])
	}
	if p.read(); l == MySQL {
		p.Folding = p.folding()
	}
	return p.Query
}

type parser struct {
	*Query
	starts []int       // This has the offset of each token.
	uses   map[int]int // This has the index of the Use for each token that is a parameter.
}

func (p *parser) at(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ";"
	}
	return p.tokens[i]
}

// is reports whether a token is one of the words, which have spaces between them.
func (p *parser) is(i int, words string) bool {
	return slices.Contains(strings.Fields(words), strings.ToUpper(p.at(i)))
}

// target reads the table that follows a verb and its modifiers, and gives the index of the token behind that.
func (p *parser) target(verb int) (Name, int) {
	i := verb + 1
	for p.is(i, "OR IGNORE LOW_PRIORITY HIGH_PRIORITY DELAYED") || p.is(i-1, "OR") {
		i++
	}
	for p.is(i, "INTO ONLY") {
		i++
	}
	if p.is(i, "( ;") {
		return nil, i
	}
	name := Name{p.at(i)}
	for i++; p.is(i, "."); i += 2 {
		name = append(name, p.at(i+1))
	}
	return name, i
}

// clauses end a list that has no brackets.
const clauses = "; ) FROM WHERE ON RETURNING GROUP HAVING ORDER LIMIT WHEN UNION EXCEPT INTERSECT"

func (p *parser) read() {
	var table Name
	for i := range p.tokens {
		first := p.is(i-1, ";")
		if first && !p.is(i, ";") {
			table, p.Several = nil, p.Several || i > 0
		}
		switch u, isUse := p.uses[i]; {
		case isUse:
			p.Uses[u].Cast = p.is(i+1, "::") || p.is(i-2, "CAST") && p.is(i+1, "AS")
			before, after := p.is(i-1, "+ - * /"), p.is(i+1, "+ - * /")
			p.Uses[u].Arithmetic, p.Uses[u].ByNumber = before || after, before && isDigits(p.at(i-2)) || after && isDigits(p.at(i+2))
		case p.is(i, "INSERT REPLACE MERGE") && (first || p.is(i+1, "INTO") && !p.is(i-1, "OR")):
			var next int
			table, next = p.target(i)
			if p.is(next, "AS") {
				next += 2
			}
			p.insert(table, next)
		case p.is(i, "INSERT") && p.is(i-1, "THEN"):
			p.insert(table, i+1)
		case p.is(i, "UPDATE") && !p.is(i-1, "DO THEN KEY FOR"):
			var next int
			if table, next = p.target(i); p.is(next, "AS") {
				next++
			}
			// In an update of several tables, a column may be any one's.
			if !p.is(next, "SET") && !p.is(next+1, "SET") {
				table = nil
			}
		case p.is(i, "SET"), p.is(i, "UPDATE") && p.is(i-1, "KEY"):
			items, _ := p.list(i + 1)
			for _, item := range items {
				if qualified := item.size() == 5 && p.is(item.start+1, "."); (item.size() == 3 || qualified) && p.is(item.end-2, "=") {
					p.place(item.end-1, table, Unquote(p.at(item.end-3)), 0)
				}
			}
		}
	}
}

func isDigits(token string) bool { return strings.Trim(token, "0123456789") == "" }

// insert reads what follows the table: its columns, if they are named, and then VALUES or a plain SELECT.
func (p *parser) insert(table Name, i int) {
	var columns []span
	if p.is(i, "(") {
		columns, i = p.list(i + 1)
		i++
	}
	if p.is(i, "OVERRIDING") {
		i += 3
	}
	row := func(start int) (end int) {
		items, end := p.list(start)
		for n, item := range items {
			switch {
			case p.is(item.end-1, "*"): // This stands for any number of columns.
				return end
			case item.size() != 1 && (item.size() != 3 || !p.is(item.start+1, "AS")):
			case columns == nil:
				p.place(item.start, table, "", n)
			case n < len(columns) && columns[n].size() == 1:
				p.place(item.start, table, Unquote(p.at(columns[n].start)), 0)
			}
		}
		return end
	}
	if p.is(i, "SELECT") {
		row(i + 1)
		return
	}
	for p.is(i, "VALUES VALUE ,") && p.is(i+1, "(") {
		i = row(i+2) + 1
	}
}

// span is some tokens, without the one at end.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

// list reads items that have commas between them, and gives the index of the token that ends the last.
func (p *parser) list(i int) (items []span, end int) {
	for start, depth := i, 0; ; i++ {
		switch {
		case i >= len(p.tokens), depth == 0 && p.is(i, clauses):
			return append(items, span{start, i}), i
		case p.is(i, "( [ CASE"):
			depth++
		case depth > 0 && p.is(i, ") ] END"):
			depth--
		case depth == 0 && p.is(i, ","):
			items, start = append(items, span{start, i}), i+1
		}
	}
}

// place notes a column, if the token is a parameter.
func (p *parser) place(token int, table Name, column string, position int) {
	if u, ok := p.uses[token]; ok && table != nil {
		p.Uses[u].Table, p.Uses[u].Column, p.Uses[u].Position = table, column, position
	}
}
