package epoch

import "testing"

func TestWritesShrinkAfterOneWasTooSlowAndGrowWhileTheyAreQuick(t *testing.T) {
	play(t, separate(pairs), roomy, `
		deliver a b c d e f
		next      -> a b
		ack a
		commit    -> a b
		wait 8s
		slow
		commit    ->
		next      -> a
		next      -> b
		next      -> c
		ack a
		ack b
		commit    -> a
		wait 2s
		committed
		commit    -> b
		wait 1s
		committed
		next      -> d
		next      -> e f`)
}

func TestAPullAsksForNoMoreThanOneWriteMayHold(t *testing.T) {
	play(t, separate(pairs), roomy, `
		together
		pull a -> 1
		pull b -> 1
		next   -> a b
		ack a
		commit -> a b
		slow
		reconnect
		together
		pull a -> 1
		pull   -> 0`)
}
