package shape

import (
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
	for output, want := range map[string]Taps{
		"HTTP":                       {},
		"GATE":                       {Gates: []string{"output"}},
		"ROUTES":                     {Writes: routes("output")},
		"{ reject_errored: ROUTES }": {Gates: []string{"output"}, Writes: routes("output.reject_errored")},
		"{ reject_errored: { fallback: [ ROUTES, GATE ] } }":                         {Gates: []string{"output"}},
		"{ broker: { pattern: fan_out_fail_fast, outputs: [ GATE, HTTP ] } }":        {Gates: []string{first}},
		"{ broker: { pattern: greedy, outputs: [ ROUTES ], batching: { POLICY } } }": {Writes: routes(first)},

		// What blends after a tap does no harm, unless a joined output stages the result.
		"{ reject_errored: { http_client: {}, processors: [ ARCHIVE ] } }":                                            {Gates: []string{"output"}},
		"{ switch: { cases: [ { output: { reject_errored: HTTP, processors: [ ARCHIVE ] } } ] } }":                    {Writes: routes("output")[:1]},
		"{ reject_errored: { sql_output: { transactions: join }, processors: [ ARCHIVE ] } }":                         {},
		"{ reject_errored: { jms_output: { transactions: join, batching: { count: 1, processors: [ ARCHIVE ] } } } }": {},
		"{ reject_errored: { inproc: elsewhere } }":                                                                   {},

		"{ fallback: [ GATE, ROUTES ] }":                                                                    {},
		"{ retry: { output: GATE } }":                                                                       {},
		"{ drop_on: { error_patterns: [ x ], output: ROUTES } }":                                            {},
		"{ broker: { outputs: [ GATE, ROUTES ] } }":                                                         {},
		"{ broker: { pattern: fan_out_sequential_fail_fast, outputs: [ GATE, HTTP ] } }":                    {},
		"{ switch: { retry_until_success: true, cases: [ { output: GATE } ] } }":                            {},
		"{ reject_errored: HTTP, processors: [ ARCHIVE ] }":                                                 {},
		"{ broker: { pattern: greedy, outputs: [ GATE ], batching: { POLICY, processors: [ ARCHIVE ] } } }": {},
		"{ resource: out }; output_resources: [ { label: out, reject_errored: ROUTES } ]":                   {},
	} {
		assert.Equal(t, want, tapsOf(t, "output: "+output, false), output)
	}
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
