package database

import (
	"slices"
	"strings"
)

// Switched is a row whose message has come through a switch.
type Switched struct {
	Row
	Turn
}

// Turn is a message's place among those that have come to a switch.
type Turn struct{ Switch, Number int64 }

func (t Turn) before(other Turn) bool { return t.Switch == other.Switch && t.Number < other.Number }

// stepsOf puts the writes of a commit in order: message by message, and for one message output by output, except that
// its parts keep the order in which they came to a switch. So a row of `orders` comes before its `lines`, and an upsert
// and a delete of one key take effect as they were queued.
func stepsOf(parts []Part) []Step {
	var m merger
	for _, p := range parts {
		if len(p.Writes) == 0 {
			continue
		}
		rows, turns := make([]Row, len(p.Writes)), make([]Turn, len(p.Writes))
		for i, write := range p.Writes {
			if switched, ok := write.(Switched); ok {
				write, turns[i] = switched.Row, switched.Turn
			}
			rows[i] = write.(Row)
		}
		m.lanes = append(m.lanes, &lane{Step: Step{p.Inbox.writer, rows}, places: p.Places, turns: turns})
	}
	if len(m.lanes) > 1 {
		for _, l := range m.lanes {
			l.ends = map[int]int{}
			for i, place := range l.places {
				l.ends[place] = i + 1
			}
		}
		if !m.tableByTable() {
			return m.merge()
		}
	}
	for _, l := range m.lanes {
		m.steps = append(m.steps, l.Step)
	}
	return m.steps
}

// merger interleaves the rows of several outputs. Each keeps its own order, which a pipeline may have sorted.
type merger struct {
	lanes []*lane
	steps []Step
}

// lane is the rows of one output.
type lane struct {
	Step
	places []int
	turns  []Turn
	// ends has, for the place of each message, the index after its last row.
	ends map[int]int
	// taken counts the rows that are in a step.
	taken int
}

// tableByTable reports whether each output can write all its rows in one go, which is much faster. Plain inserts into
// different tables affect each other through foreign keys, and those hold if the rows that they refer to come first.
func (m *merger) tableByTable() bool {
	for i, l := range m.lanes {
		sameTable := func(other *lane) bool {
			return strings.EqualFold(WithoutSchema(other.Target.Table), WithoutSchema(l.Target.Table))
		}
		missesFirst := func(place int) bool { return m.lanes[0].ends[place] == 0 }
		if l.Target.Table == "" || slices.ContainsFunc(m.lanes[:i], sameTable) || slices.ContainsFunc(l.places, missesFirst) {
			return false
		}
	}
	return true
}

func (m *merger) merge() []Step {
	for {
		next := -1
		for i, l := range m.lanes {
			if l.taken < len(l.Rows) && (next < 0 || l.precedes(m.lanes[next])) {
				next = i
			}
		}
		if next < 0 {
			return m.steps
		}
		m.take(next)
	}
}

// precedes compares the next rows of two lanes.
func (l *lane) precedes(other *lane) bool {
	place, others := l.places[l.taken], other.places[other.taken]
	return place < others || place == others && l.turns[l.taken].before(other.turns[other.taken])
}

// take adds the next row of a lane, after the rows that the lanes before it have from the same message, unless those
// came to a switch later.
func (m *merger) take(index int) {
	l := m.lanes[index]
	for i, before := range m.lanes[:index] {
		for before.taken < before.ends[l.places[l.taken]] && !l.turns[l.taken].before(before.turns[before.taken]) {
			m.take(i)
		}
	}
	from := l.taken
	if last := len(m.steps) - 1; last >= 0 && m.steps[last].Writer == l.Writer {
		from, m.steps = from-len(m.steps[last].Rows), m.steps[:last]
	}
	l.taken++
	m.steps = append(m.steps, Step{l.Writer, l.Rows[from:l.taken]})
}
