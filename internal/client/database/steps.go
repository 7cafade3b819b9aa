package database

import (
	"slices"
	"strings"
)

// Turn is a message's place among those that have come to a switch.
type Turn struct{ Switch, Number int64 }

func (t Turn) before(other Turn) bool { return t.Switch == other.Switch && t.Number < other.Number }

// sequence makes steps of changes, and reorders nothing: a trigger, a foreign key or a later statement could see that.
// Rows that follow each other in one statement share a step.
type sequence struct {
	steps []Step
	// latest is where the rows of the latest change begin, in the last step.
	latest int
}

func (s *sequence) add(o Output, changes ...*Change) {
	for _, change := range changes {
		for i, rows := range change.Rows {
			switch last := len(s.steps) - 1; {
			case len(rows) == 0:
			case last >= 0 && s.steps[last].Writer == o[i]:
				s.latest, s.steps[last].Rows = len(s.steps[last].Rows), append(s.steps[last].Rows, rows...)
			default:
				if len(o) > 1 || o[i].Target.Table == "" { // A query may follow.
					s.partLatest()
				}
				// The change may be tried again, so an append must copy.
				s.steps, s.latest = append(s.steps, Step{o[i], slices.Clip(rows)}), 0
			}
		}
	}
}

// partLatest gives the rows of the latest change an insert of their own. A query may ask for the id that they have
// generated, and MySQL gives the first id of a statement.
func (s *sequence) partLatest() {
	if last := len(s.steps) - 1; s.latest > 0 && s.steps[last].Target.Table != "" {
		insert := s.steps[last]
		s.steps = append(s.steps[:last], Step{insert.Writer, insert.Rows[:s.latest]}, Step{insert.Writer, insert.Rows[s.latest:]})
	}
}

// stepsOf puts the writes of a commit in order: message by message, and for one message output by output, except that
// its parts keep the order in which they came to a switch. So a row of `orders` comes before its `lines`, and an upsert
// and a delete of one key take effect as they were queued.
func stepsOf(parts []Part) []Step {
	var m merger
	for _, p := range parts {
		if len(p.Writes) == 0 {
			continue
		}
		changes := make([]*Change, len(p.Writes))
		for i, write := range p.Writes {
			changes[i] = write.(*Change)
		}
		m.lanes = append(m.lanes, &lane{output: p.Inbox.output, changes: changes, places: p.Places})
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
		m.add(l.output, l.changes...)
	}
	return m.steps
}

// merger interleaves the changes of several outputs. Each keeps its own order, which a pipeline may have sorted.
type merger struct {
	sequence
	lanes []*lane
}

// lane is the changes of one output.
type lane struct {
	output  Output
	changes []*Change
	places  []int
	// ends has, for the place of each message, the index after its last change.
	ends map[int]int
	// taken counts the changes that are in the sequence.
	taken int
}

// tableByTable reports whether each output can write all its rows in one go, which is much faster. Plain inserts into
// different tables affect each other through foreign keys, and those hold if the rows that they refer to come first.
func (m *merger) tableByTable() bool {
	for i, l := range m.lanes {
		sameTable := func(other *lane) bool {
			return strings.EqualFold(other.onlyTable(), l.onlyTable())
		}
		missesFirst := func(place int) bool { return m.lanes[0].ends[place] == 0 }
		if l.onlyTable() == "" || slices.ContainsFunc(m.lanes[:i], sameTable) || slices.ContainsFunc(l.places, missesFirst) {
			return false
		}
	}
	return true
}

// onlyTable is empty unless the output does nothing but insert into one table.
func (l *lane) onlyTable() string {
	if len(l.output) > 1 {
		return ""
	}
	return WithoutSchema(l.output[0].Target.Table)
}

// turn is that of the next change.
func (l *lane) turn() Turn { return l.changes[l.taken].Turn }

func (m *merger) merge() []Step {
	for {
		next := -1
		for i, l := range m.lanes {
			if l.taken < len(l.changes) && (next < 0 || l.precedes(m.lanes[next])) {
				next = i
			}
		}
		if next < 0 {
			return m.steps
		}
		m.take(next)
	}
}

// precedes compares the next changes of two lanes.
func (l *lane) precedes(other *lane) bool {
	place, others := l.places[l.taken], other.places[other.taken]
	return place < others || place == others && l.turn().before(other.turn())
}

// take adds the next change of a lane, after those that the lanes before it have from the same message, unless they
// came to a switch later.
func (m *merger) take(index int) {
	l := m.lanes[index]
	for i, before := range m.lanes[:index] {
		for before.taken < before.ends[l.places[l.taken]] && !l.turn().before(before.turn()) {
			m.take(i)
		}
	}
	m.add(l.output, l.changes[l.taken])
	l.taken++
}
