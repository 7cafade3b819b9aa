package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const secondOutput = "output.broker.outputs.1"

func TestSinksThatCouldMuteEachOtherNeedLabels(t *testing.T) {
	table := func(label, dsn string) string {
		return "{ label: '" + label + "', sql_output: { driver: mysql, dsn: '" + dsn + "', transactions: join } }"
	}
	const (
		resource = "; output_resources: [ { label: rows, kafka_output: { transactions: join } } ]"
		labelled = "{ label: audit, kafka_output: { transactions: join } }"
	)
	missing := []found{{labelMissing, secondOutput}}
	checkFindings(t, map[string][]found{
		both("TOPIC", "TOPIC"):                                                    missing,
		both(labelled, labelled):                                                  missing,
		"input: { kafka_input: {} }; " + both("TOPIC", "TOPIC"):                   missing,
		both(table("", "a"), table("", "b")):                                      missing,
		keyed + both(table("", "a"), table("", "a")):                              missing,
		"output: { switch: { cases: [ { output: TOPIC }, { output: TOPIC } ] } }": {{labelMissing, "output.switch.cases.1.output"}},

		both("TABLE", "TOPIC"):                                      nil,
		both("TOPIC", labelled):                                     nil,
		both("TOPIC", "{ kafka_output: {} }"):                       nil,
		both(table("", "a"), table("", "a")):                        nil,
		both(table("", "a"), table("", "${UNSET_DSN}")):             nil,
		both(table("", "a"), table("second", "b")):                  nil,
		keyed + both(table("", "a"), table("second", "a")):          nil,
		both("{ resource: rows }", "{ resource: rows }") + resource: nil,
		both("{ resource: rows }", "TOPIC") + resource:              nil,
	})
	assert.Equal(t, noGuarantee, Of(configOf(t, both("TOPIC", "TOPIC"))).Guarantee("output.broker.outputs.0"))
}

func TestOutputsWithCommonClaimsSpellTheirInboxAlike(t *testing.T) {
	table := func(label, inbox string) string {
		return "{ label: '" + label + "', sql_output: { transactions: join, inbox: { table: '" + inbox + "' } } }"
	}
	misspelt := []found{{inboxSpeltTwice, secondOutput}}
	checkFindings(t, map[string][]found{
		both("TABLE", table("", "public.jms_inbox")): misspelt,
		both(table("", "seen"), table("", "Seen")):   misspelt,

		both("TABLE", table("", "jms_inbox")):              nil,
		both("TABLE", table("", "seen")):                   nil,
		both("TABLE", table("", "${UNSET_TABLE}")):         nil,
		both(table("", "a.seen"), table("", "b.seen")):     nil,
		both("TABLE", table("second", "public.jms_inbox")): nil,
	})
}

func TestAStateQueueServesOneOutput(t *testing.T) {
	token := func(fields string) string { return "{ jms_output: { transactions: join, " + fields + " } }" }
	shared := []found{{stateQueueShared, secondOutput}}
	java, unset := token("java: { command: j }, state_queue: s"), token("urls: [ 'tcp://${UNSET_HOST}:61616' ], state_queue: s")
	checkFindings(t, map[string][]found{
		both("TOKEN", "TOKEN"): shared,
		both("TOKEN", token("urls: [ 'tcp://a', 'tcp://b' ], state_queue: s")): shared,
		both(java, java): shared,

		both("TOKEN", token("urls: [ 'tcp://b' ], state_queue: other")): nil,
		both("TOKEN", token("urls: [ 'tcp://c' ], state_queue: s")):     nil,
		both("TOKEN", java): nil,
		both(unset, unset):  nil,
	})
}

func TestNoSinkIsPickedByChance(t *testing.T) {
	const resource = "; output_resources: [ { label: rows, sql_output: { transactions: join } } ]"
	for _, pattern := range []string{"greedy", "round_robin"} {
		among := func(outputs string) string {
			return "output: { broker: { pattern: " + pattern + ", " + outputs + " } }"
		}
		checkFindings(t, map[string][]found{
			among("outputs: [ TABLE, TOPIC ]"):     {{sinkByChance, "output"}},
			among("outputs: [ JOIN, TOKEN ]"):      {{sinkByChance, "output"}},
			among("copies: 2, outputs: [ TABLE ]"): {{sinkCopied, "output"}},
			among("copies: 2, outputs: [ TOKEN ]"): {{sinkCopied, "output"}},

			among("outputs: [ JOIN, JOIN ]"):                                        nil,
			among("copies: 2, outputs: [ JOIN ]"):                                   nil,
			among("copies: 2, outputs: [ { resource: rows } ]") + resource:          nil,
			among("outputs: [ { resource: rows }, { resource: rows } ]") + resource: nil,
		})
	}
}

func TestNoSwitchPicksASinkByChance(t *testing.T) {
	cases := func(list string) string { return "output: { switch: { cases: [ " + list + " ] } }" }
	byChance := []found{{switchByChance, "output"}}
	checkFindings(t, map[string][]found{
		cases("{ check: random_int() % 2 == 0, output: TABLE }, { output: TOPIC }"):                         byChance,
		cases("{ check: this.due < timestamp_unix(), output: JOIN }, { output: TOKEN }"):                    byChance,
		cases("{ check: counter() > 9, output: TABLE }, { check: this.a, output: HTTP }, { output: JOIN }"): byChance,

		cases("{ check: this.a.count() > 1, output: TABLE }, { output: TOPIC }"):                                nil,
		cases("{ check: this.due < now(), output: JOIN }, { output: JOIN }"):                                    nil,
		cases("{ check: random_int() % 2 == 0, continue: true, output: TABLE }, { output: TOPIC }"):             nil,
		cases("{ check: this.due < now(), output: HTTP }, { check: this.a, output: TABLE }, { output: TOPIC }"): nil,
		cases("{ check: this.a, output: TABLE }, { check: this.due > now(), output: TOPIC }"):                   nil,
	})
}

func TestABrokerMustLetASinksFailureReachTheInput(t *testing.T) {
	const deadLetters = "input: { jms_input: { redelivery: { dead_letter: d } } }; "
	checkFindings(t, map[string][]found{
		"output: { broker: { outputs: [ TABLE, TOPIC ] } }":                              {{sinksRetried, "output"}},
		"output: { broker: { pattern: fan_out_sequential, outputs: [ TABLE, TABLE ] } }": {{sinksRetried, "output"}},
		deadLetters + "output: { broker: { outputs: [ TABLE, JOIN ] } }":                 {{sinkRetried, "output"}},

		"output: { broker: { outputs: [ TABLE, JOIN ] } }":                                         nil,
		"output: { broker: { pattern: fan_out_sequential_fail_fast, outputs: [ TABLE, TOPIC ] } }": nil,
	})
}
