package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKafkaNeedsToBeToldHowLongToKeepKeys(t *testing.T) {
	const keyedInput = "input: { jms_input: { identity: '${! @id }' } }; "
	checkFindings(t, map[string][]found{
		keyedInput + "output: { kafka_output: { topic: t, transactions: join } }":                            {{keysForgotten, "output"}},
		keyedInput + "output: { kafka_output: { topic: t, transactions: join, claims: { retention: 1h } } }": nil,
		keyedInput + "output: { sql_output: { table: t, transactions: join } }":                              nil,
		"output: { kafka_output: { topic: t, transactions: join } }":                                         nil,
	})
}

func TestWritesAreDistinctUnlessMessagesMayBeMerged(t *testing.T) {
	for sections, want := range map[string]bool{
		"pipeline: { processors: [ MAP ] }; output: TABLE":                               true,
		"pipeline: { processors: [ ARCHIVE ] }; output: TABLE":                           false,
		"pipeline: { processors: [ { some_plugin: {} } ] }; output: TABLE":               false,
		"input: { jms_input: { batching: { processors: [ ARCHIVE ] } } }; output: TABLE": false,
	} {
		assert.Equal(t, want, Of(configOf(t, sections)).Distinct, sections)
	}
}
