package database

import (
	"slices"
	"strings"
)

// stepsOf puts the writes of a commit in order: message by message, and for one message output by output. So a row of
// `orders` comes before its `lines`, and an upsert and a delete of one key take effect as they were queued.
func stepsOf(parts []Part) []Step {
	var m merger
	for _, p := range parts {
		if len(p.Writes) == 0 {
			continue
		}
		rows := make([]Row, len(p.Writes))
		for i, write := range p.Writes {
			rows[i] = write.(Row)
		}
		m.lanes = append(m.lanes, &lane{Step: Step{p.Inbox.writer, rows}, places: p.Places})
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
		next, earliest := -1, 0
		for i, l := range m.lanes {
			if l.taken < len(l.Rows) && (next < 0 || l.places[l.taken] < earliest) {
				next, earliest = i, l.places[l.taken]
			}
		}
		if next < 0 {
			return m.steps
		}
		m.take(next)
	}
}

// take adds the next row of a lane, after the rows that the lanes before it have from the same message.
func (m *merger) take(index int) {
	l := m.lanes[index]
	for i, before := range m.lanes[:index] {
		for before.taken < before.ends[l.places[l.taken]] {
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
