package database

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// Rule gives a value in a form that a column stores exactly, or says why there is none. It gets no nil, and passes
// on what the database will refuse by itself. Its error never quotes the value. Package fit has the rules.
type Rule func(Value) (Value, error)

// Then applies a second rule to what the first gives. Either may be nil.
func (r Rule) Then(next Rule) Rule {
	switch {
	case r == nil:
		return next
	case next == nil:
		return r
	}
	return func(v Value) (Value, error) {
		v, err := r(v)
		if err != nil {
			return nil, err
		}
		return next(v)
	}
}

// Column is where a value goes: a column of a table, or an operand in a query.
type Column struct {
	Name string
	Rule Rule // This is nil if the database needs no help.
	// Cast, if set, gives the type that the query must state for an operand's value, or nothing.
	Cast func(Value) string
}

// Layout has a Column for each value of a row, whose name is fit for an error.
type Layout []Column

// Tables gives those into which the writer's values go unchanged.
func (w *Writer) Tables() []sqltext.Name {
	var tables []sqltext.Name
	for _, u := range w.query.Uses {
		if u.Table != nil && !slices.ContainsFunc(tables, func(t sqltext.Name) bool { return slices.Equal(t, u.Table) }) {
			tables = append(tables, u.Table)
		}
	}
	return tables
}

// Layout takes the columns of each of the Tables, in the table's order. It asks operand about any other parameter.
func (w *Writer) Layout(columns map[string][]Column, operand func(sqltext.Use) Column) Layout {
	layout := make(Layout, w.query.Parameters)
	for _, u := range w.query.Uses {
		if column, ok := find(columns[u.Table.String()], u); ok {
			place := &layout[u.Parameter]
			if name := "column " + column.Name; place.Name == "" {
				place.Name = name
			} else if place.Name != name {
				place.Name += " or " + column.Name
			}
			place.Rule = place.Rule.Then(column.Rule)
		}
	}
	for i, u := range w.query.Uses {
		if place := &layout[u.Parameter]; place.Name == "" {
			*place = operand(u)
			place.Name = fmt.Sprintf("parameter %d", cmp.Or(w.written, w.query).Uses[i].Parameter+1)
		}
	}
	return layout
}

// find prefers a name in the same case, which only PostgreSQL insists on.
func find(columns []Column, u sqltext.Use) (Column, bool) {
	i := u.Position
	if u.Column != "" {
		if i = slices.IndexFunc(columns, func(c Column) bool { return c.Name == u.Column }); i < 0 {
			i = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, u.Column) })
		}
	}
	if i < 0 || i >= len(columns) {
		return Column{}, false
	}
	return columns[i], true
}

// ErrNotText refuses text that a database would garble, or keep for its readers to garble.
var ErrNotText = errors.New("the text is not UTF-8: convert it with decode_charset, or write bytes to a binary column")

// Fit appends the values of the rows, each as its rule gives it.
func (l Layout) Fit(values []Value, rows []Row) ([]Value, error) {
	for _, row := range rows {
		if len(row) != len(l) {
			return nil, sqlerr.ErrValueCount
		}
		for i, v := range row {
			var err error
			if v != nil && l[i].Rule != nil {
				v, err = l[i].Rule(v)
			}
			if text, ok := v.(string); ok && !utf8.ValidString(text) {
				err = ErrNotText
			}
			if err != nil {
				return nil, sqlerr.Errorf(sqlerr.BadRow, "%s cannot take its value exactly: %v", l[i].Name, err)
			}
			values = append(values, v)
		}
	}
	return values, nil
}

func (l Layout) casts() bool {
	return slices.ContainsFunc(l, func(c Column) bool { return c.Cast != nil })
}

// StatementFor gives the statement for the values that Fit has given.
func (w *Writer) StatementFor(l Layout, values []Value) string {
	if w.Target.Table != "" {
		return w.insertion(len(values) / len(l))
	}
	if !l.casts() {
		return w.Single
	}
	return w.query.Rewrite(func(u sqltext.Use, written string) string {
		if cast := l[u.Parameter].Cast; cast != nil {
			if kind := cast(values[u.Parameter]); kind != "" {
				return " CAST(" + written + " AS " + kind + ")"
			}
		}
		return written
	})
}
