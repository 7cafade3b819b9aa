package database

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Output is the statements that run for each message, in their order. It has at least one.
type Output []*Writer

// NewOutput makes no connection.
func (db *DB) NewOutput(targets ...Target) Output {
	o := make(Output, len(targets))
	for i, target := range targets {
		o[i] = db.NewWriter(target)
	}
	return o
}

// Change is what one message writes. A pointer to one is a sink.Write.
type Change struct {
	// Rows has, for each statement of the Output, the rows for which it runs.
	Rows [][]Row
	// Turn is zero unless the message has come through a switch.
	Turn Turn
}

// Footprint estimates the bytes of all the rows.
func (c *Change) Footprint() (bytes int64) {
	for _, rows := range c.Rows {
		for _, row := range rows {
			bytes += row.Footprint()
		}
	}
	return bytes
}

// Count gives the number of rows.
func (c *Change) Count() (n int) {
	for _, rows := range c.Rows {
		n += len(rows)
	}
	return n
}

// Verify finds a missing table, column or right in any statement, as far as that can be done without writing.
func (o Output) Verify(ctx context.Context) error {
	for _, w := range o {
		if err := w.Verify(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Write commits the changes in one transaction.
func (o Output) Write(ctx context.Context, changes ...*Change) error {
	var s sequence
	s.add(o, changes...)
	return (&Write{DB: o[0].DB, Steps: s.steps}).commit(ctx)
}

// identity goes into stored ids. It is the set of the tables and the queries, so the order of the list does not matter,
// and a list of one is known as that table or query alone is. Anything coarser would let unrelated pipelines pass for
// one, and drop each other's messages.
func (o Output) identity() string {
	names := make([]string, len(o))
	for i, w := range o {
		names[i] = cmp.Or(w.Target.Table, w.Target.Query)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "\x00")
}

// Targets are those of several statements.
type Targets []Target

func (targets Targets) String() string {
	var names []string
	for _, t := range targets {
		if name := t.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, " and "), "the database")
}
