package database

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// partOf has a row for each place, which holds that place. A name in capitals is that of a query, and any other of a table.
func partOf(name string, places ...int) Part {
	target := Target{Table: name}
	if name == strings.ToUpper(name) {
		target = Target{Query: name}
	}
	p := Part{Inbox: &Inbox{output: Output{{Target: target}}}, Places: places}
	for _, place := range places {
		p.Writes = append(p.Writes, &Change{Rows: [][]Row{{{place}}}})
	}
	return p
}

// listOf has for each place a row in its first table, and two in its second.
func listOf(first, second string, places ...int) Part {
	p := Part{Inbox: &Inbox{output: Output{{Target: Target{Table: first}}, {Target: Target{Table: second}}}}, Places: places}
	for _, place := range places {
		p.Writes = append(p.Writes, &Change{Rows: [][]Row{{{place}}, {{place}, {place}}}})
	}
	return p
}

func TestAListIsKnownByTheSetOfItsTablesAndQueries(t *testing.T) {
	identity := func(targets ...Target) string {
		return (&DB{Dialect: Dialect{Insert: InsertValues}}).NewOutput(targets...).NewInbox("inbox", time.Hour).Target()
	}
	orders, lines, purge := Target{Table: "orders"}, Target{Table: "lines"}, Target{Query: "DELETE FROM lines", Item: "queries.0"}
	// Inboxes hold ids that are made of these three.
	assert.Equal(t, "orders", identity(orders))
	assert.Equal(t, "DELETE FROM lines", identity(purge))
	assert.Equal(t, "DELETE FROM lines\x00lines\x00orders", identity(purge, orders, lines))
	assert.Equal(t, identity(purge, orders, lines), identity(lines, Target{Table: "orders", Columns: []string{"id"}}, purge, lines))
}

func TestAChangeCountsTheBytesOfEveryRow(t *testing.T) {
	row := Row{strings.Repeat("x", 1000)}
	assert.Equal(t, 3*row.Footprint(), (&Change{Rows: [][]Row{{row}, nil, {row, row}}}).Footprint())
}

func TestStepsKeepTheOrderOfMessagesAndThenOfOutputs(t *testing.T) {
	for name, c := range map[string]struct {
		parts []Part
		want  string
	}{
		"one output keeps its own order":    {[]Part{partOf("A", 2, 0, 1)}, "A201"},
		"an output with no rows is no step": {[]Part{partOf("A"), partOf("B", 0, 1)}, "B01"},
		"queries alternate":                 {[]Part{partOf("A", 0, 1), partOf("B", 0, 0, 1)}, "A0 B00 A1 B1"},
		"the cases of a switch":             {[]Part{partOf("A", 1, 2, 4), partOf("B", 0, 3)}, "B0 A12 B3 A4"},
		"inserts go table by table":         {[]Part{partOf("a", 0, 1, 2), partOf("b", 0, 0, 2), partOf("c", 1)}, "a012 b002 c1"},
		"unless the first lacks a message":  {[]Part{partOf("a", 0, 2), partOf("b", 0, 1, 2)}, "a0 b01 a2 b2"},
		"or two may be one table":           {[]Part{partOf("a", 0, 1), partOf("s.a", 0, 1)}, "a0 s.a0 a1 s.a1"},
		"or one is a query":                 {[]Part{partOf("a", 0, 1), partOf("B", 0, 1)}, "a0 B0 a1 B1"},
		"a sorted output still goes first":  {[]Part{partOf("A", 2, 1, 0), partOf("B", 0, 1, 2)}, "A210 B012"},
		"also before a third":               {[]Part{partOf("A", 0, 1), partOf("B", 1, 0), partOf("C", 0, 1)}, "A01 B10 C01"},
		"a list is never regrouped":         {[]Part{listOf("a", "b", 0, 1, 2)}, "a0 b00 a1 b11 a2 b22"},
		"nor is an output beside it":        {[]Part{listOf("a", "b", 0, 1), partOf("c", 0, 1)}, "a0 b00 c0 a1 b11 c1"},
	} {
		var got []string
		for _, step := range stepsOf(c.parts) {
			text := step.Target.Table + step.Target.Query
			for _, row := range step.Rows {
				text += fmt.Sprint(row[0])
			}
			got = append(got, text)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func TestEachIDIsClaimedOnceInATableAndInOneOrder(t *testing.T) {
	part := func(table string, retention time.Duration, ids ...byte) Part {
		p := Part{Inbox: &Inbox{Table: table, retention: retention}}
		for _, id := range ids {
			p.IDs = append(p.IDs, sink.ID{id})
		}
		return p
	}
	a, b, short, other := part("x", time.Hour, 1, 3), part("x", time.Hour, 2, 3), part("x", time.Minute, 3, 4), part("y", time.Hour, 3)
	for _, parts := range [][]Part{{a, b, short, other}, {other, short, b, a}} {
		var got []Part
		for _, c := range claimsOf(parts) {
			got = append(got, Part{Inbox: c.Inbox, Work: c.Work})
		}
		assert.Equal(t, []Part{part("x", time.Hour, 1, 2, 3), part("x", time.Minute, 4), other}, got)
	}
	assert.Equal(t, part("x", time.Minute, 3, 4), short, "the work may be tried again")
}
