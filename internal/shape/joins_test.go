package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

const keyed = "input: { jms_input: { identity: '${! this.id }' } }; "

func both(a, b string) string {
	return "output: { broker: { pattern: fan_out_fail_fast, outputs: [ " + a + ", " + b + " ] } }"
}

func TestASinkIsAJoinedOutput(t *testing.T) {
	for _, sink := range []string{"TABLE", "TOPIC", "TOKEN"} {
		checkFindings(t, map[string][]found{
			"pipeline: { processors: [ DEDUPE ] }; output: " + sink: {{dedupeBeforeJoin, firstProcessor}},
			"buffer: { memory: {} }; output: " + sink:               {{bufferBeforeJoin, "buffer"}},
			"output: { broker: { batching: { POLICY, processors: [ ARCHIVE ] }, outputs: [ " + sink + " ] } }": {
				{epochsMerged, "output.broker.batching.processors.0"},
			},
			"output: { retry: { " + both(sink, "JOIN") + " } }":       {{retriedAboveJoin, "output"}},
			"output: { broker: { outputs: [ JOIN, " + sink + " ] } }": nil,
			both(sink, "JOIN"): nil,
		})
		assert.Equal(t, epoch.Separate, Of(configOf(t, "output: "+sink)).Mixing)
	}
	assert.ErrorContains(t, Of(configOf(t, "pipeline: { processors: [ DEDUPE ] }; output: TABLE")).Refusal(), "jms_input.identity")
	assert.Equal(t, epoch.MayMerge, Of(configOf(t,
		"output: { sql_output: { transactions: join, args_mapping: 'root = [ json().from_all() ]', batching: { POLICY } } }")).Mixing)
}

func TestAJoinedOutputNeedsOneOfOurInputs(t *testing.T) {
	unfed := []found{{joinUnfed, "output"}}
	checkFindings(t, map[string][]found{
		"input: { stdin: {} }; output: JOIN":                                  unfed,
		"input: { jms_input: { mode: browse } }; output: TABLE":               unfed,
		"input: { stdin: {} }; output: { fallback: [ TABLE, SEND ] }":         {{joinUnfed, "output.fallback.0"}},
		"input: { stdin: {} }; output: { fallback: [ JOIN, SEND ] }":          {{optionalJoinUnfed, "output.fallback.0"}},
		"input: { broker: { inputs: [ { stdin: {} }, IN ] } }; output: TABLE": nil,
		"input: { resource: elsewhere }; output: TABLE":                       nil,
	})
	part, err := Parse("output: { sql_output: { transactions: join } }")
	assert.NoError(t, err)
	assert.Empty(t, Of(Config{Stream: part}).Findings, "a part of a config")
}

func TestWhichOutputsJoinWhichInputs(t *testing.T) {
	const (
		kafka, outbox = "input: { kafka_input: {} }; ", "input: { sql_input: { delete: true } }; "
		scan, mixed   = "input: { sql_input: { delete: false } }; ", "input: { broker: { inputs: [ IN, { kafka_input: {} } ] } }; "
	)
	for _, input := range []string{kafka, outbox} {
		checkFindings(t, map[string][]found{
			input + "output: JOIN": {{stateQueueMissing, "output"}},
			input + "output: { jms_output: { transactions: join, state_queue: '' } }":         {{stateQueueMissing, "output"}},
			input + "output: { jms_output: { transactions: join, state_queue: ${UNSET_Q} } }": nil,
		})
		for _, sink := range []string{"TABLE", "TOPIC", "TOKEN"} {
			checkFindings(t, map[string][]found{
				input + "output: " + sink: nil,
				input + "pipeline: { processors: [ DEDUPE ] }; output: " + sink: {{dedupeBeforeJoin, firstProcessor}},
				input + "buffer: { memory: {} }; output: " + sink:               {{bufferBeforeJoin, "buffer"}},
				input + "output: { retry: { " + both(sink, "HTTP") + " } }":     {{retriedAboveJoin, "output"}},
				input + "output: { broker: { batching: { POLICY, processors: [ ARCHIVE ] }, outputs: [ " + sink + " ] } }": {
					{epochsMerged, "output.broker.batching.processors.0"},
				},
			})
			assert.True(t, Of(configOf(t, input+"output: "+sink)).Distinct)
			assert.False(t, Of(configOf(t, input+"pipeline: { processors: [ ARCHIVE ] }; output: "+sink)).Distinct)
		}
	}
	checkFindings(t, map[string][]found{
		scan + "output: TABLE": nil,
		scan + "output: TOPIC": {{scanJoined, "output"}},
		scan + "output: TOKEN": {{scanJoined, "output"}},
		scan + "output: JOIN":  {{scanJoined, "output"}},
		mixed + "output: JOIN": {{stateQueueMissing, "output"}},
		mixed + "output: { switch: { cases: [ { check: '@kafka_topic == null', output: JOIN }, { output: TABLE } ] } }": nil,
	})
	assert.Equal(t, []string{"input"}, Of(configOf(t, both("JOIN", "TOKEN"))).JoinedBySends)
	assert.Empty(t, Of(configOf(t, both("TABLE", "TOKEN"))).JoinedBySends)
}

func TestAnIdentityNeedsASink(t *testing.T) {
	idle := []found{{identityIdle, "input"}}
	checkFindings(t, map[string][]found{
		keyed + "output: JOIN":                    idle,
		keyed + "output: { sql_output: {} }":      idle,
		keyed + "output: TOKEN":                   {{identityOnlyNames, "input"}},
		keyed + both("TOKEN", "TABLE"):            nil,
		keyed + both("JOIN", "TOPIC"):             nil,
		keyed + "output: { resource: elsewhere }": nil,
	})
}

func TestTheStoresOwnInputsAreFollowed(t *testing.T) {
	for _, input := range []string{"input: { kafka_input: {} }; ", "input: { sql_input: {} }; "} {
		buffered := input + "buffer: { memory: {} }; "
		checkFindings(t, map[string][]found{buffered + "output: HTTP": {{bufferAcks, "buffer"}}})
		s := Of(configOf(t, buffered+"output: { s3_output: {} }"))
		assert.Empty(t, s.Unseen)
		assert.Equal(t, bufferAcks.guarantee, s.Guarantee("input"))
		assert.Equal(t, bufferAcks.guarantee, s.Guarantee("output"))
	}
}

func TestRedpandaConnectsNamesAreFoundAtAnyDepth(t *testing.T) {
	for sections, advice := range map[string]string{
		"input: { kafka: {} }": "input kafka belongs to Redpanda Connect, and is not in benthos-jms: use kafka_input",
		"input: { broker: { inputs: [ IN, { redpanda: {} } ] } }":                                               "use kafka_input",
		"input_resources: [ { label: a, sql_select: {} } ]":                                                     "use sql_input",
		"pipeline: { processors: [ { try: [ { sql_raw: {} } ] } ] }":                                            "write with sql_output",
		"pipeline: { processors: [ { schema_registry_encode: { avro: { raw_json: true } } } ] }":                "has no field avro: remove it",
		"pipeline: { processors: [ { schema_registry_decode: { jwt: {} } } ] }":                                 "has no field jwt: use oauth2",
		"pipeline: { processors: [ { schema_registry_decode: { protobuf: { emit_default_values: true } } } ] }": "use protobuf.emit_unpopulated",
		"input: { amqp_1: {} }":                          "use jms_input",
		"output: { amqp_1: {} }":                         "use jms_output",
		"output: { kafka_output: { addresses: [ a ] } }": "kafka_output has no field addresses: use seed_brokers",
		"output: { broker: { batching: { processors: [ { parquet_encode: {} } ] } } }": "use s3_output, with format: parquet",
		"output: { reject_errored: { kafka_franz: {} } }":                              "use kafka_output",
		"output: { fallback: [ SEND, { sql_insert: {} } ] }":                           "use sql_output",
		"output_resources: [ { label: a, aws_s3: {} } ]":                               "use s3_output",
	} {
		if names := ConnectNames(configOf(t, sections)); assert.Len(t, names, 1, sections) {
			assert.Contains(t, names[0].Advice, advice)
		}
	}
	assert.Empty(t, ConnectNames(configOf(t, "output: { label: kafka, http_client: { headers: { kafka: {} } } }")))
}

func TestWhereMessagesMergeNoneMayMissTheSinkAndUseUpItsKey(t *testing.T) {
	const (
		merging = "input: { jms_input: { identity: '${! this.id }', batching: { processors: [ ARCHIVE ] } } }; "
		filter  = `{ mapping: 'root = if this.type.lowercase() == "created" { deleted() }' }`
		piped   = "pipeline: { processors: [ " + filter + " ] }; output: { reject_errored: TABLE }"
		routed  = "output: { switch: { cases: [ { check: this.type == 1, output: SEND }, { output: TOPIC } ] } }"
		typed   = "input: { jms_input: { identity: '${! this.id }/${! this.type }', batching: { processors: [ ARCHIVE ] } } }; "
	)
	used := func(at string) []found { return []found{{keyUsedUp, at}} }
	checkFindings(t, map[string][]found{
		merging + piped:  used(firstProcessor),
		merging + routed: used("output"),
		merging + "pipeline: { processors: [ { bounds_check: {} } ] }; output: { sql_output: { transactions: join, batching: { POLICY } } }": used(firstProcessor),
		merging + "output: { sql_output: { transactions: join, batching: { POLICY, processors: [ { bounds_check: {} } ] } } }":               used("output.sql_output.batching.processors.0"),
		merging + "output: { fallback: [ TABLE, SEND ] }":                                         used("output"),
		merging + "output: { broker: { pattern: round_robin, outputs: [ TABLE, SEND ] } }":        used("output"),
		typed + "output: { switch: { cases: [ { check: this.type == now(), output: TOPIC } ] } }": used("output"),
		typed + "pipeline: { processors: [ { switch: [ { check: this.test, processors: [ { mapping: root = deleted() }, { catch: [] } ] } ] } ] }; " +
			"output: TABLE": used(firstProcessor + ".switch.0.processors.0"),

		merging + "pipeline: { processors: [ " + filter + " ] }; output: TOKEN": {{identityOnlyNames, "input"}},

		keyed + piped:  nil,
		keyed + routed: nil,
		piped:          nil,
		typed + piped:  nil,
		typed + routed: nil,
		merging + both("TABLE", "{ processors: [ { bounds_check: {} } ], jms_output: { transactions: join } }"):            nil,
		merging + "output: { switch: { cases: [ { check: this.eu, continue: true, output: SEND }, { output: TOPIC } ] } }": nil,
	})
}

func TestAJoinedOutputLeavesAJNDINameOnlyToAnInputThatCanLookItUp(t *testing.T) {
	const output = "output: { jms_output: { destination: 'jndi:out', transactions: join } }"
	refused := []found{{lookupImpossible, "output"}}
	checkFindings(t, map[string][]found{
		output: refused,
		"input: { jms_input: { jndi: { file: f } } }; " + output:                                     refused,
		"input: { jms_input: { java: { command: j } } }; " + output:                                  refused,
		"input: { jms_input: { java: { command: j }, jndi: { file: f } } }; " + output:               nil,
		"input: { resource: elsewhere }; " + output:                                                  nil,
		"output: { jms_output: { destination: 'jndi:out', transactions: join, jndi: { file: f } } }": nil,
	})
}

func TestSeveralConnectionsJoinOnlyWhereNothingMerges(t *testing.T) {
	const spread = "input: { jms_input: { connections: 2 } }; "
	const merged = "output: { broker: { batching: { POLICY, processors: [ ARCHIVE ] }, outputs: [ "
	const archive = "output.broker.batching.processors.0"
	checkFindings(t, map[string][]found{
		spread + "output: JOIN":  nil,
		spread + "output: TABLE": nil,
		spread + "output: { broker: { batching: { POLICY }, outputs: [ JOIN ] } }":                                nil,
		spread + merged + "SEND ] } }":                                                                            nil,
		spread + merged + "JOIN ] } }":                                                                            {{epochsMerged, archive}},
		spread + merged + "TOPIC ] } }":                                                                           {{epochsMerged, archive}},
		spread + "pipeline: { processors: [ { unheard_of: {} } ] }; output: { reject_errored: JOIN }":             {{connectionsUnseen, firstProcessor}},
		spread + both("JOIN", "{ broker: { batching: { POLICY, processors: [ ARCHIVE ] }, outputs: [ SEND ] } }"): {{connectionsUnproven, "input"}},

		"input: { jms_input: { connections: 2, redelivery: { dead_letter: d } } }; output: { broker: { batching: { POLICY }, outputs: [ SEND ] } }": {
			{poisonSpread, "output"},
		},
	})
}
