package epoch

import "testing"

func TestAnOutageParksEpochsWholeWhileOneProbes(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2}, MaxAttempts: 1}, roomy, `
		deliver a A b B c C d D e E
		next           -> a A
		next           -> b B
		next           -> c C
		next           -> d D
		nack a outage  -> parked
		nack b outage  -> parked
		nack c outage  -> parked
		nack d outage  -> parked
		outage         -> false
		next           -> in 100ms
		wait 100ms
		next           -> a A
		next           -> in 10s
		nack a outage  -> parked
		outage         -> true
		next           -> in 200ms
		wait 200ms
		# Fresh epochs take turns with the parked ones.
		next           -> e E
		ack e
		commit         -> e E
		outage         -> true
		committed
		outage         -> false
		next           -> b B
		next           -> c C
		next           -> d D
		next           -> a A`)
}

func TestAPoisonMessageThatLooksLikeAnOutageIsMovedWhileOthersSucceed(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 2, Mixing: Separate}, roomy, `
		deliver p a
		next           -> p
		nack p outage  -> parked
		next           -> a
		pass a
		wait 1s
		next           -> p
		nack p outage  -> retried
		wait 1s
		next           -> p
		# Nothing has succeeded since the last failure.
		nack p outage  -> parked
		deliver b
		next           -> b
		pass b
		wait 1s
		next           -> p
		nack p outage  -> dead`)
}

func TestACallThatWasUnderWayProvesNothing(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1, Mixing: Separate}, roomy, `
		deliver a b
		next           -> a
		next           -> b
		nack b outage  -> parked
		pass a
		wait 1s
		next           -> b
		nack b outage  -> parked`)
}

func TestAFewSuccessesBlameNoneOfManyThatFail(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1, Mixing: Separate}, roomy, `
		deliver a b filtered
		next           -> a
		next           -> b
		nack a outage  -> parked
		nack b outage  -> parked
		next           -> filtered
		pass filtered
		wait 1s
		next           -> a
		nack a outage  -> parked`)
}

func TestProbesShrinkWhenNoWholeEpochCanSucceed(t *testing.T) {
	failedProbe := `
		wait 1s
		next           -> a b p
		nack a outage  -> parked`
	play(t, Config{Policy: Policy{Count: 3}, Mixing: Separate}, roomy, `
		deliver a b p`+failedProbe+failedProbe+failedProbe+failedProbe+failedProbe+`
		wait 1s
		next           -> a
		pass a
		next           -> b p
		nack b outage  -> retried`)
}

func TestAFullDestinationIsAnOutageThoughThePipelineAcks(t *testing.T) {
	refusal := `
		wait 1s
		next              -> a
		stage a A
		ack a
		commit            -> a A
		refused a outage  -> parked`
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a`+refusal+refusal+refusal+`
		outage            -> true`)
}
