package shape

import (
	"slices"
	"strings"
)

var lookupImpossible = &rule{
	harm: refused, guarantee: noGuarantee,
	text: "%s sends to a jndi: name, which needs the jndi field on that output, or both java and jndi on the jms_input that it joins",
}

// impossibleLookups reports each joined output that leaves a JNDI name to its inputs, none of which can look one up.
func (w *walker) impossibleLookups() {
	looksUp := func(input Site) bool {
		return slices.ContainsFunc(w.met, func(c component) bool {
			return c.Path == input.Path && (c.Name != "jms_input" || c.sets("java") && c.sets("jndi"))
		})
	}
	for _, c := range w.met {
		if c.Name != "jms_output" || !strings.HasPrefix(c.fields.field("destination").text(), "jndi:") || c.sets("jndi") || c.isToken() {
			continue
		}
		joins := func(a arrival) bool { return a.output.Path == c.Path }
		served := func(a arrival) bool { return joins(a) && looksUp(a.input) }
		if slices.ContainsFunc(w.arrivals, joins) && !slices.ContainsFunc(w.arrivals, served) {
			w.report(lookupImpossible, c.Site, Site{}, c.Site)
		}
	}
}

// sets reports whether the component has a block of that name with anything in it.
func (c component) sets(block string) bool { return len(c.fields.field(block).keys()) > 0 }
