package shape

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var tapParts = strings.NewReplacer(
	"GATE", "{ reject_errored: HTTP }",
	"ROUTES", "{ switch: { cases: [ { check: this.a, output: HTTP }, { output: TABLE } ] } }",
)

func tapsOf(t *testing.T, sections string, resourcesChange bool) Taps {
	config := configOf(t, tapParts.Replace(sections))
	config.ResourcesChange = resourcesChange
	return Of(config).Taps
}

func TestTapsGoWhereAFailureTravelsUnchanged(t *testing.T) {
	routes := func(at string) []string {
		return []string{at + ".switch.cases.0.output", at + ".switch.cases.1.output"}
	}
	const first = "output.broker.outputs.0"
	root := []string{"output"}
	for output, want := range map[string]Taps{
		"HTTP":                       {Gates: root},
		"GATE":                       {Gates: root},
		"ROUTES":                     {Gates: root, Writes: routes("output")},
		"{ reject_errored: ROUTES }": {Gates: root, Writes: routes("output.reject_errored")},
		"{ broker: { pattern: greedy, outputs: [ ROUTES ], batching: { POLICY } } }": {Gates: root, Writes: routes(first)},

		// What blends after a tap does no harm, unless a joined output stages the result.
		"{ reject_errored: { http_client: {}, processors: [ ARCHIVE ] } }":                                            {Gates: root},
		"{ switch: { cases: [ { output: { reject_errored: HTTP, processors: [ ARCHIVE ] } } ] } }":                    {Gates: root, Writes: routes("output")[:1]},
		"{ reject_errored: { sql_output: { transactions: join }, processors: [ ARCHIVE ] } }":                         {},
		"{ reject_errored: { jms_output: { transactions: join, batching: { count: 1, processors: [ ARCHIVE ] } } } }": {},
		"{ reject_errored: { inproc: elsewhere } }":                                                                   {},
		"{ reject_errored: HTTP, processors: [ ARCHIVE ] }":                                                           {},

		// These outputs act on a failed write, which must therefore reach them.
		"{ fallback: [ ROUTES, HTTP ] }":                                                   {Gates: root},
		"{ retry: { output: ROUTES } }":                                                    {Gates: root},
		"{ drop_on: { error_patterns: [ x ], output: ROUTES } }":                           {Gates: root},
		"{ broker: { outputs: [ ROUTES ] } }":                                              {Gates: root},
		"{ broker: { pattern: fan_out_sequential_fail_fast, outputs: [ ROUTES, HTTP ] } }": {Gates: root},
		"{ switch: { retry_until_success: true, cases: [ { output: GATE } ] } }":           {Gates: root},
		"{ resource: out }; output_resources: [ { label: out, reject_errored: ROUTES } ]":  {Gates: root},
	} {
		got := tapsOf(t, "output: "+output, false)
		assert.Equal(t, want, Taps{Gates: outermost(got.Gates), Writes: got.Writes}, output)
	}
	assert.NotContains(t, tapsOf(t, "output: { retry: { output: GATE } }", false).Gates, "output.retry.output", "it was asked to retry")
}

func outermost(paths []string) (kept []string) {
	for _, path := range paths {
		if !slices.ContainsFunc(paths, func(other string) bool { return strings.HasPrefix(path, other+".") }) {
			kept = append(kept, path)
		}
	}
	return kept
}

func TestNoTapFollowsAStepThatCanBlendDeliveries(t *testing.T) {
	for processor, tapped := range map[string]bool{
		"MAP": true,
		"{ unarchive: { format: lines } }, { split: {} }":             true,
		"{ for_each: [ { unarchive: { format: lines } }, ARCHIVE ] }": true,
		"{ try: [ { mapping: 'root = content().from_all()' } ] }":     true,
		"{ parallel: { processors: [ ARCHIVE ] } }":                   true,
		"{ resource: plain }":                                         true,

		"ARCHIVE":                        false,
		"{ for_each: [ MAP ] }, ARCHIVE": false,
		"ARCHIVE, { unarchive: { format: lines } }":                      false,
		"{ mapping: 'root = content().from_all()' }":                     false,
		"{ mapping: 'root = content().from(0)' }":                        false,
		"{ mapping: 'root = if batch_index() > 0 { deleted() }' }":       false,
		`{ mapping: 'from "file.blobl"' }`:                               false,
		"{ insert_part: {} }":                                            false,
		"{ select_parts: {} }":                                           false,
		"{ http: { batch_as_multipart: true } }":                         false,
		"{ branch: { processors: [ ARCHIVE ] } }":                        false,
		"{ workflow: { branches: { a: { processors: [ ARCHIVE ] } } } }": false,
		"{ workflow: { branch_resources: [ gathers ] } }":                false,
		"{ switch: [ { processors: [ ARCHIVE ] } ] }":                    false,
		"{ resource: gathers }":                                          false,
		"{ resource: missing }":                                          false,
		"{ for_each: [ { unheard_of: {} } ] }":                           false,
	} {
		const rest = "; output: { reject_errored: ROUTES }; processor_resources: " +
			"[ { label: plain, noop: {} }, { label: gathers, branch: { processors: [ ARCHIVE ] } } ]"
		for _, place := range []string{
			"pipeline: { processors: [ % ] }",
			"input: { jms_input: { batching: { processors: [ % ] } } }",
			"input: { broker: { inputs: [ IN, { kafka_input: {}, processors: [ % ] } ] } }",
		} {
			sections := strings.Replace(place, "%", processor, 1)
			taps := tapsOf(t, sections+rest, false)
			assert.Equal(t, []bool{tapped, tapped}, []bool{len(taps.Gates) > 0, len(taps.Writes) > 0}, sections)
		}
	}
}

func TestTapsNeedOneOfOurInputsRightAboveThem(t *testing.T) {
	for sections, tapped := range map[string]bool{
		"input: { sql_input: {} }": true,
		"input: { broker: { inputs: [ IN, { generate: {}, processors: [ ARCHIVE ] } ] } }": true,
		"input: { generate: {} }":              false,
		"input: { inproc: elsewhere }":         false,
		"input: { read_until: { input: IN } }": false,
		"buffer: { memory: {} }":               false,
		"buffer: { system_window: {} }":        false,
	} {
		assert.Equal(t, tapped, len(tapsOf(t, sections+"; output: GATE", false).Gates) > 0, sections)
	}
}

func TestAResourceThatCanBeReplacedBarsEveryTap(t *testing.T) {
	for _, sections := range []string{
		"pipeline: { processors: [ { resource: p } ] }; output: GATE; processor_resources: [ { label: p, noop: {} } ]",
		"output: { reject_errored: { resource: out } }; output_resources: [ { label: out, drop: {} } ]",
	} {
		assert.NotEmpty(t, tapsOf(t, sections, false), sections)
		assert.Empty(t, tapsOf(t, sections, true), sections)
	}
}
