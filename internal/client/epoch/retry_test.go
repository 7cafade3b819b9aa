package epoch

import (
	"testing"
)

func TestOnlyThePoisonMessageGoesOnFailing(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 4}, MaxAttempts: 2}, roomy, `
		deliver a b c d
		next    -> a b c d
		nack a  -> retried
		nack a  -> ignored
		commit  ->
		next    -> in 100ms
		wait 1s
		next    -> a b c d
		nack a  -> apart
		wait 1s
		next    -> a b
		# One retry at a time, so that no output batches them together again.
		next    -> in 10s
		ack a
		next    -> c d
		nack c  -> apart
		wait 1s
		next    -> c
		nack c  -> retried
		next    -> d
		ack d
		wait 1s
		next    -> c
		nack c  -> dead
		commit  -> a b d
		move    -> c max_attempts`)
}

func TestTheLastChanceRunsAlone(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		# The failure may have been that of b.
		nack a  -> retried
		wait 1s
		next    -> in 10s
		ack b
		next    -> a
		next    -> in 10s
		nack a  -> dead
		next    -> c`)
}

func TestAMessageStaysIfItsDeadLetterIsRefused(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a
		next    -> a
		nack a  -> dead
		move    -> a max_attempts
		unmoved
		move    ->
		wait 1s
		next    -> a`)
}

func TestSeparateEpochsAreHuntedSideBySide(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 4}, MaxAttempts: 1, Mixing: Separate}, roomy, `
		deliver a b c d e f g h
		next    -> a b c d
		nack a  -> retried
		wait 1s
		next    -> a b c d
		next    -> e f g h
		nack a  -> apart
		# A whole retry has just been of no use, so this epoch gets none.
		nack e  -> apart
		wait 1s
		next    -> a b
		next    -> c d
		next    -> e f
		nack a  -> apart
		wait 1s
		next    -> g h
		next    -> a
		next    -> b
		pass b
		nack a  -> dead`)
}

func TestAPermanentErrorMovesAMessageAtItsFirstFailureAlone(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2}, MaxAttempts: 5, Mixing: Separate}, roomy, `
		deliver a b
		next              -> a b
		nack a permanent  -> apart
		wait 1s
		next              -> a
		next              -> b
		nack a permanent  -> dead
		move              -> a permanent_errors`)
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 5, Mixing: MayBatch}, roomy, `
		deliver a b
		next              -> a
		next              -> b
		# The output may have batched them, and failed both for one.
		nack a permanent  -> retried
		nack b permanent  -> retried
		wait 1s
		next              -> a
		next              -> in 10s
		pass a
		next              -> b
		nack b permanent  -> dead`)
}

func TestABlockedDeadLetterHoldsUpNoCommit(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a b
		next    -> a
		nack a  -> dead
		move    -> a max_attempts
		next    -> b
		ack b
		commit  -> b`)
}

func TestAMessageThatKeepsComingBackEndsUpAloneAndIsThenMovedUnrun(t *testing.T) {
	config := Config{Policy: Policy{Eager: true, Count: 25}, MaxAttempts: 5, MaxDeliveries: 7, Mixing: Separate}
	play(t, config, roomy, `
		# Only the first delivery can tell how wide the window should be.
		room       -> 1
		deliver a*1
		room       -> 99
		reconnect  -> a*1
		deliver a*4
		room       -> 99
		reconnect  -> a*4
		deliver a*6
		room       -> 0
		next       -> a*6
		room       -> 0
		reconnect
		deliver a*7
		next       ->
		move       -> a*7 max_deliveries
		# A move that is refused is tried again, and the message is still not run.
		unmoved
		move       ->
		wait 1s
		next       ->
		move       -> a*7 max_deliveries
		moved
		room       -> 1
		deliver b*6
		next       -> b*6
		# A neighbour that merely fails must not block the queue.
		nack b*6   -> retried
		room       -> 1
		deliver c
		room       -> 98`)
}

func TestANarrowWindowOpensForAnOutputThatWaitsForACount(t *testing.T) {
	play(t, ones, roomy, `
		deliver a*6
		next  -> a*6
		next  -> in 10s
		wait 10s
		next  ->
		room  -> 99`)
}

func TestAnEpochThatSkipsItsWholeRetryGetsTwoRoundsOfPieces(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 16}, MaxAttempts: 1, Mixing: Separate}, roomy, `
		deliver a b c d e f g h i j k l m n o p
		next              -> a b c d e f g h i j k l m n o p
		nack a permanent  -> apart
		wait 1s
		next              -> a b c d
		next              -> e f g h
		next              -> i j k l
		next              -> m n o p
		nack a permanent  -> apart
		wait 1s
		next              -> a b
		next              -> c d
		nack a permanent  -> apart
		wait 1s
		next              -> a`)
}
