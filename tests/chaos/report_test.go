package chaos

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A result is one row of the table. Only its own test writes to it.
type result struct {
	name             string
	messages, window int
	faults           map[string]int
	notes            []string
	lost, hangs      int
	misplaced        int // in the broker's DLQ, or healthy and in dead_letter
	repeats, worst   int // in all, and the most after one fault
	excused          int // the repeats that are a flaw of the broker
	audited, failed  bool
	took             time.Duration
}

// possible drops the faults that a target cannot be made to have, and notes why.
func (r *result) possible(faults []fault, tg harness.Target) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		if f.impossible == nil || f.impossible(tg) == "" {
			return false
		}
		r.notes = append(r.notes, fmt.Sprintf("left out: %s on %s/%s: %s", f.name, tg.Kind, tg.Protocol, f.impossible(tg)))
		return true
	})
}

func (r *result) excuse(repeats int, f *flaw) {
	if r.excused += repeats; repeats > 0 {
		r.notes = append(r.notes, fmt.Sprintf("by broker: after %s, %s %s", f.fault, f.kind, f.what))
	}
}

type report struct {
	mu   sync.Mutex
	rows []*result
}

var results report

func (r *report) add(test string) *result {
	r.mu.Lock()
	defer r.mu.Unlock()
	row := &result{name: strings.TrimPrefix(test, "Test"), faults: map[string]int{}}
	r.rows = append(r.rows, row)
	return row
}

func (r *report) print(w io.Writer) {
	if len(r.rows) == 0 {
		return
	}
	slices.SortFunc(r.rows, func(a, b *result) int { return strings.Compare(a.name, b.name) })
	total := &result{name: "total", faults: map[string]int{}, audited: true}
	for _, row := range r.rows {
		total.add(row)
	}
	rows := append(slices.Clone(r.rows), total)

	fmt.Fprintf(w, "\nchaos: -size %s -seed %d\n\n", *size, *seed)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tmessages\twindow\tfaults\tlost\twrongly dead\thangs\trepeats\tby broker\tworst fault\tseconds\tverdict")
	for _, row := range rows {
		fmt.Fprintln(table, row.figures())
	}
	fmt.Fprintln(table, "\nrun\tfaults by kind")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\n", row.name, row.kinds())
	}
	_ = table.Flush()
	for _, note := range slices.Compact(slices.Sorted(slices.Values(total.notes))) {
		fmt.Fprintln(w, note)
	}
}

func (r *result) add(row *result) {
	r.messages += row.messages
	r.lost += row.lost
	r.misplaced += row.misplaced
	r.hangs += row.hangs
	r.repeats += row.repeats
	r.took += row.took
	r.worst = max(r.worst, row.worst)
	r.audited, r.failed = r.audited && row.audited, r.failed || row.failed
	r.excused += row.excused
	r.notes = append(r.notes, row.notes...)
	for name, n := range row.faults {
		r.faults[name] += n
	}
}

func (r *result) figures() string {
	faults := 0
	for _, n := range r.faults {
		faults += n
	}
	known := func(is bool, n int) string {
		if !is {
			return "-"
		}
		return fmt.Sprint(n)
	}
	verdict := "ok"
	if r.failed {
		verdict = "FAILED"
	}
	return fmt.Sprintf("%s\t%d\t%s\t%d\t%s\t%s\t%d\t%s\t%d\t%s\t%.0f\t%s",
		r.name, r.messages, known(r.window > 0, r.window), faults,
		known(r.audited, r.lost), known(r.audited, r.misplaced), r.hangs, known(r.audited, r.repeats), r.excused,
		known(r.worst > 0 || (r.audited && r.repeats == r.excused), r.worst), r.took.Seconds(), verdict)
}

func (r *result) kinds() string {
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(r.faults)) {
		kinds = append(kinds, fmt.Sprintf("%s %d", name, r.faults[name]))
	}
	return strings.Join(kinds, ", ")
}
