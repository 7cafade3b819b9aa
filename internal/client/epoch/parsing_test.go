package epoch

import (
	"testing"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// tight lets a pipeline that parses hold four bytes, in eager epochs of two.
var tight = message.Amount{Messages: 100, Bytes: 32}

func TestAPipelineThatParsesHoldsOnlyAPartOfTheWindow(t *testing.T) {
	play(t, Config{Policy: ones.Policy, Mixing: Separate, Parses: true}, tight, `
		deliver aa bb oversized c
		next -> aa
		next -> bb
		next ->
		ack aa
		next -> oversized
		ack bb
		next ->
		ack oversized
		next -> c`)
}

func TestAPipelineThatBatchesOrDoesNotParseMayHoldItAll(t *testing.T) {
	for _, config := range []Config{{Policy: ones.Policy, Mixing: MayBatch, Parses: true}, {Policy: ones.Policy, Mixing: Separate}} {
		play(t, config, tight, `
			deliver oversized c
			next -> oversized
			next -> c`)
	}
}

func TestEagerEpochsAreSmallerWhereTheyAreParsed(t *testing.T) {
	play(t, Config{Policy: Policy{Eager: true, Count: 10, Bytes: 8}, Mixing: Separate, Parses: true}, tight, `
		deliver a
		next -> a
		ack a
		deliver b c d e f
		next -> b c
		next -> d e
		next ->`)
}
