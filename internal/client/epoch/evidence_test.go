package epoch

import (
	"testing"
	"time"
)

// hasty would move a message at its first failure.
var hasty = Config{Policy: Policy{Count: 1}, MaxAttempts: 1, Mixing: Separate, Hearing: time.Second}

func TestAFewMessagesMoveWithNoSuccessOnceTheyHaveHadTheirHearing(t *testing.T) {
	play(t, hasty, roomy, `
		deliver a b c d
		fail a b c d -> dead
		move         ->
		wait 1s
		move         -> a max_attempts b max_attempts c max_attempts d max_attempts
		moved
		# Those four still count, also on the next connection.
		reconnect
		deliver e
		fail e       -> parked`)
}

func TestTheFifthFailureIsAnOutageUntilALaterMessageSucceeds(t *testing.T) {
	play(t, hasty, roomy, `
		deliver a b c d e
		fail a b c d -> dead
		fail e       -> parked
		wait 1h
		move         ->
		fail a       -> parked
		outage       -> true
		deliver f
		next         -> f
		pass f
		outage       -> false
		fail b       -> dead
		move         -> b max_attempts`)
}

func TestASuccessVouchesForNoLaterMessageOfItsBatch(t *testing.T) {
	config := hasty
	config.Policy.Count = 6
	play(t, config, roomy, `
		deliver a b c d e f
		next              -> a b c d e f
		blame a b c d e f -> retried
		pass a
		wait 1s
		next              -> b c d e f
		nack b            -> apart
		wait 1s
		next              -> b c
		blame b c         -> parked`)
}

func TestAPermanentErrorMovesItsMessageInAMassFailure(t *testing.T) {
	play(t, hasty, roomy, `
		deliver a b c d e
		fail a b c d e   -> parked
		wait 100ms
		next             -> a
		nack a permanent -> dead
		move             -> a permanent_errors`)
}

func TestAMessageWhoseFarEndIsNotReachedNeverMoves(t *testing.T) {
	play(t, hasty, roomy, `
		deliver a b
		next             -> a
		nack a unreached -> parked
		next             -> b
		pass b
		wait 1h
		next             -> a
		nack a unreached -> retried`)
}

func TestAPulledMessageThatFailsGetsWitnessesBeforeItMoves(t *testing.T) {
	play(t, hasty, roomy, `
		together
		pull a  -> 1
		fail a  -> dead
		joint   ->
		pull b  -> 1
		next    -> b
		ack b
		joint   -> b a max_attempts`)
}

func TestASuccessVouchesForNoBatchThatFailsAfterIt(t *testing.T) {
	config := hasty
	config.Policy.Count = 5
	play(t, config, roomy, `
		deliver a b c d e f
		next      -> a b c d e
		wait 1s
		next      -> f
		pass f
		# The service goes down while the first batch is still being written.
		nack a    -> retried
		wait 1s
		next      -> a b c d e
		nack a    -> apart
		wait 1s
		next      -> a b
		blame a b -> parked`)
}

func TestAMassFailureOutlastsItsSession(t *testing.T) {
	fails := func(name string) string { return "\ndeliver " + name + "\nnext -> " + name + "\nnack " + name + " -> " }
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 2, Mixing: Separate}, roomy,
		fails("a")+"retried"+fails("b")+"retried"+fails("c")+"retried"+fails("d")+"retried"+fails("e")+"parked"+`
		wait 100ms
		next     -> e
		nack e   -> parked
		reconnect`+fails("f")+"parked")
}

func TestOnlyAFailureInABatchOfOneMovesAMessage(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2}, MaxAttempts: 5, Mixing: Separate}, roomy, `
		deliver a b
		next                 -> a b
		blame a a permanent  -> retried
		next                 -> a
		blame a a permanent  -> dead`)
}

func TestACallThatWasUnderWayEndsNoOutage(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, Mixing: Separate}, roomy, `
		deliver a b
		next           -> a
		next           -> b
		nack a outage  -> parked
		wait 1s
		next           -> a
		nack a outage  -> parked
		pass b
		outage         -> true`)
}

func TestAMessageThatAGoodOneFollowsIsNoMassFailureHoweverSlowTheCommit(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2}, MaxAttempts: 5, Mixing: Separate}, roomy, `
		deliver a A b B c C d D e E
		next       -> a A
		next       -> b B
		next       -> c C
		next       -> d D
		next       -> e E
		blame a a  -> retried
		blame b b  -> retried
		blame c c  -> retried
		blame d d  -> retried
		blame e e  -> retried
		ack e
		wait 1s
		next       -> a
		blame a a  -> retried`)
}

func TestAMessageThatHasFailedAProcessorLeavesItsRoomWhileItWaits(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 5, Mixing: Separate, RetryRoom: 1}, roomy, `
		deliver a b c
		next       -> a
		next       -> b
		next       -> c
		nack a     -> retried
		room       -> 97
		blame b b  -> retried
		room       -> 98
		blame c c  -> retried
		room       -> 98`)
}
