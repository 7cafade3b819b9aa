package epoch

import (
	"testing"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var triples = Config{Policy: Policy{Count: 3}, Mixing: Separate}

func TestABlamedMessageAloneRunsAgainAndItsSendIsDropped(t *testing.T) {
	play(t, triples, roomy, `
		deliver a b c
		next      -> a b c
		stage a A B C
		blame a b -> retried
		ack a
		commit    -> a c A C
		committed
		wait 1s
		next      -> b
		next      ->`)
}

func TestWhereEpochsMergeADroppedSendTakesTheOthersWithIt(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 3}}, roomy, `
		deliver a b c
		next      -> a b c
		# This one send may hold the data of all three.
		stage a A
		blame a a -> retried
		ack a
		commit    ->
		next      -> b c`)
}

func TestAJoinedWriteWaitsForEveryEarlierMessageButOneThatHasFailed(t *testing.T) {
	play(t, separate(pairs), roomy, `
		deliver a b c d
		next             -> a b
		next             -> c d
		stage c C D
		ack c
		commit           ->
		# Nobody knows yet which of the two has failed.
		nack a permanent -> apart
		commit           ->
		next             -> a
		next             -> b
		stage b B
		ack b
		commit           ->
		nack a           -> retried
		commit           -> b B c d C D`)
}

func TestMessagesThatWereBlamedTogetherOvertakeNoneBetweenThem(t *testing.T) {
	play(t, triples, roomy, `
		deliver a b c
		next        -> a b c
		keep a rest
		stage a B
		blame a a c -> retried
		ack rest
		wait 1s
		next        -> a c
		stage a A C
		ack a
		commit      -> b B a c A C`)
}

func TestWritesThatFillTheWindowWhileTheyWaitLetTheEarlierEpochRun(t *testing.T) {
	play(t, separate(pairs), message.Amount{Messages: 10, Bytes: 8}, `
		deliver a b c d
		next   -> a b
		next   -> c d
		stage c CCCC DDDD
		ack c
		nack a -> retried
		commit ->
		wait 1s
		next   -> a b`)
}
