package historytest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A script is a history. Its first event holds the choices of the set-up.
type script []event

type event struct {
	name    string
	choices []choice
}

type choice struct {
	label string
	value int
}

// These events are no actions. They hold the choices that are made before the actions, and after them.
const (
	start  = "start"
	finish = "finish"
)

func (s script) String() string {
	var text strings.Builder
	for _, e := range s {
		if e.name == finish && len(e.choices) == 0 {
			continue
		}
		text.WriteString(e.name + ":")
		for _, c := range e.choices {
			fmt.Fprintf(&text, " %s=%d", c.label, c.value)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// parse skips blank lines, and comments that start with #.
func parse(text string) (s script, err error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, choices, _ := strings.Cut(line, ":")
		e := event{name: name}
		for word := range strings.FieldsSeq(choices) {
			label, digits, _ := strings.Cut(word, "=")
			value, err := strconv.Atoi(digits)
			if err != nil {
				return nil, fmt.Errorf("%q is not LABEL=NUMBER", word)
			}
			e.choices = append(e.choices, choice{label, value})
		}
		s = append(s, e)
	}
	if len(s) == 0 || s[0].name != start {
		return nil, fmt.Errorf("a script begins with %q", start+":")
	}
	return s, nil
}

// prune leaves out the events without which the history still fails, first in long runs and at last one by one.
func prune(s script, property func(*T)) script {
	for run := len(s) / 2; run > 0; run /= 2 {
		for i := 1; i+run <= len(s); {
			h := replay(slices.Concat(s[:i], s[i+run:]), property)
			if h.failure != "" && len(h.events) < len(s) {
				s = h.events
			} else {
				i += run
			}
		}
	}
	return s
}
