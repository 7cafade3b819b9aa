package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// pairLines gives the guarantee from each input to each output that its messages can reach. An input's own row
// cannot, since the same input is exactly once into a joined output and at least once into any other.
func pairLines(findings []finding, whole shape.Shape) string {
	var lines strings.Builder
	for _, r := range whole.Routes {
		line := fmt.Sprintf("%s -> %s: %s", r.Input, r.Output, pairGuarantee(r, findings, whole))
		fmt.Fprintln(&lines, convert.Printable(line))
	}
	if lines.Len() > 0 {
		lines.WriteString("\n")
	}
	return lines.String()
}

// pairGuarantee is the output's own, unless the config, a failed check or the input takes something from it.
func pairGuarantee(r shape.Route, findings []finding, whole shape.Shape) string {
	input, inputUnknown := verdictsAt(r.Input, findings)
	output, outputUnknown := verdictsAt(r.Output, findings)
	if weakened := cmp.Or(whole.GuaranteeOn(r), inputUnknown, outputUnknown); weakened != "" {
		return weakened
	}
	for _, f := range input {
		if r.Rides && !f.Joinable {
			return "none: the input has no transaction to join"
		}
		if f.Loses {
			return f.Guarantee
		}
	}
	// The URLs of one output may lead to brokers that differ.
	var guarantees []string
	for _, f := range output {
		if !slices.Contains(guarantees, f.Guarantee) {
			guarantees = append(guarantees, f.Guarantee)
		}
	}
	return strings.Join(guarantees, ", or ")
}

// verdictsAt gives what a component met at each URL that answered, or else says why nothing is known of it.
func verdictsAt(site shape.Site, findings []finding) (met []finding, unknown string) {
	for _, f := range findings {
		switch {
		case f.component.path != site.Path || f.excused:
		case f.err != nil:
			return nil, "unknown until " + f.component.String() + " passes"
		default:
			met = append(met, f)
		}
	}
	if len(met) == 0 {
		return nil, "unknown, since what a template makes is not checked"
	}
	return met, ""
}
