package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// What Benthos then does with a failed message is tested in package host.

func TestAGateStandsWhereNothingBeneathItHandlesAFailure(t *testing.T) {
	const first, second = "output.switch.cases.0.output", "output.switch.cases.1.output"
	for output, want := range map[string]Failures{
		"SEND":                                {Gates: []string{"output"}},
		"{ retry: { output: SEND } }":         {Gates: []string{"output", "output.retry.output"}},
		"{ dynamic: {} }":                     {Gates: []string{"output"}},
		"{ inproc: elsewhere }":               {},
		"{ file: { path: '${! error() }' } }": {},
		"{ switch: { cases: [ { check: errored(), output: SEND }, { output: SEND } ] } }": {
			Gates: []string{first, second}, Handlers: []string{first},
		},
		"{ switch: { cases: [ { check: errored() == false, output: SEND }, { output: SEND } ] } }": {
			Gates: []string{first, second}, Handlers: []string{second},
		},
		"{ fallback: [ { reject_errored: SEND }, SEND ] }": {
			Gates: []string{"output.fallback.0.reject_errored", "output.fallback.1"}, Handlers: []string{"output.fallback.1"},
		},
	} {
		got := Of(configOf(t, "output: "+output)).Failures
		assert.Equal(t, want.Gates, got.Gates, output)
		assert.Equal(t, want.Handlers, got.Handlers, output)
	}
}

func TestAServerThatAnswersByTheFailureHandlesIt(t *testing.T) {
	const server = "input: { http_server: { sync_response: { status: '${! if errored() { 400 } else { 200 } }' } } }; "
	assert.Equal(t, []string{"output"}, Of(configOf(t, server+"output: { sync_response: {} }")).Failures.Handlers)
	assert.Equal(t, []string{"output"}, Of(configOf(t, server+"output: SEND")).Failures.Gates)
}

func TestOnlyAConfigThatAsksForItAcknowledgesAFailure(t *testing.T) {
	const mapped, lenient = "pipeline: { processors: [ MAP ] }; ", "error_handling: { strict: false }; "
	checkFindings(t, map[string][]found{
		lenient + mapped + "output: JOIN": {{failureAcked, firstProcessor}},

		lenient + mapped + "output: { reject_errored: JOIN }":                         nil,
		lenient + "pipeline: { processors: [ MAP, { catch: [] } ] }":                  nil,
		mapped + "output: JOIN":                                                       nil,
		"pipeline: { processors: [ MAP, ARCHIVE, { retry: {} }, { workflow: {} } ] }": nil,
	})
	assert.Equal(t, failureAcked.guarantee, Of(configOf(t, lenient+mapped+"output: JOIN")).Guarantee("output"))
}
