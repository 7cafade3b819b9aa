package epoch

import (
	"testing"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestNoEpochCommitsAheadOfSendsThatMayCarryItsData(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		stage a A+B
		next    -> c
		ack b
		ack c
		commit  ->
		ack a
		commit  -> a A+B b c
		stage a late -> refused`)
}

func TestDiscardedSendsRerunWhateverTheyMayCarry(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next    -> a
		next    -> b
		stage a A+B
		ack b
		nack a  -> retried
		commit  ->
		next    -> b`)
	// The same when the send names an epoch of a lost connection.
	play(t, ones, roomy, `
		deliver a
		next       -> a
		reconnect  ->
		deliver b
		next       -> b
		stage a A+B
		ack a
		ack b
		commit     ->
		next       -> b`)
}

func TestARefusedSendFailsOnlyItsEpoch(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next    -> a
		stage a A
		ack a
		next    -> b
		stage b B
		ack b
		commit  -> a A b B
		refused a -> retried
		commit  -> b B
		committed
		wait 1s
		next    -> a
		ack a
		commit  -> a`)
}

func TestEpochsThatCannotMergeDoNotVoidEachOther(t *testing.T) {
	for _, mixing := range []Mixing{MayBatch, Separate} {
		play(t, Config{Policy: Policy{Count: 1}, Mixing: mixing}, roomy, `
			deliver a b c
			next    -> a
			next    -> b
			next    -> c
			stage a A
			stage b B
			stage c C
			ack b
			ack c
			nack a  -> retried
			commit  -> b B c C`)
	}
}

func TestEpochsSlowerThanOurPatienceStillCommit(t *testing.T) {
	play(t, ones, roomy, `
		deliver a
		next       -> a
		stage a A
		keep a old
		reconnect  ->
		deliver b c
		wait 1m
		# However old the orphan is, the wait for it begins only now.
		next       -> in 10s
		wait 11s
		next       -> b
		stage old X
		ack old
		# The orphan has voided b, so the wait for b is twice as long.
		next       -> in 20s
		wait 11s
		stage b B
		ack b
		next       -> b
		next       -> in 20s
		stage b B
		ack b
		commit     -> b B`)
}

func TestStagedSendsCountAgainstTheWindow(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, Mixing: Separate}, message.Amount{Messages: 100, Bytes: 8}, `
		deliver a b
		next    -> a
		stage a 12345678
		bytes   -> 10
		next    ->
		pass a
		bytes   -> 1
		next    -> b`)
}

func TestAnEpochThatStagesWithoutBoundRunsAgainInPieces(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2}, Mixing: Separate}, message.Amount{Messages: 100, Bytes: 4}, `
		deliver a b
		next    -> a b
		stage a 0123456789
		bytes   -> 12
		stage a 0123456789
		stage a 0123456789
		bytes   -> 2
		ack a   -> overflowed
		commit  ->
		next    -> a
		stage a 01234567890123456789
		ack a
		commit  -> a 01234567890123456789`)
}
