package epoch

import (
	"testing"
	"time"
)

var keyed = Config{Policy: Policy{Count: 9, Period: time.Hour}, Ordering: ByKey, MaxAttempts: 2, Mixing: Separate}

func TestAKeyWaitsForItsOwnEarlierMessagesAlone(t *testing.T) {
	play(t, keyed, roomy, `
		deliver a:1 b:1 a:2 b:2 unordered
		# The epoch does not sit out its period while messages wait behind it.
		next      -> a:1 b:1 unordered
		next      ->
		nack a:1  -> apart
		next      -> a:1
		next      -> b:1
		next      -> unordered
		nack a:1  -> retried
		ack b:1
		commit    -> b:1
		next      -> in 100ms
		committed
		deliver b:3
		next      -> b:2
		wait 1s
		next      -> a:1
		nack a:1  -> dead
		deliver a:3
		next      ->
		move      -> a:1 max_attempts
		moved
		next      -> a:2`)
}

func TestAnOrphanIsNotOvertaken(t *testing.T) {
	play(t, keyed, roomy, `
		deliver a:1 a:2
		next       -> a:1
		keep a:1 old
		reconnect  -> a:2
		deliver a:1 a:2
		next       ->
		ack old
		next       -> a:1`)
}

func TestAMessageThatIsSetAsideIsNotOvertaken(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, Ordering: ByKey}, roomy, `
		deliver a:1
		aside a
		deliver a:3 b:1
		next       -> a:1
		next       -> b:1
		pass a:1 b:1
		next       ->
		# This one's key is unknown.
		aside
		deliver b:2 unordered
		next       -> unordered
		next       ->
		reconnect  -> a:3 b:2`)
}

func TestFollowersGoBackInTheOrderOfTheirArrival(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 4}, Ordering: ByKey}, roomy, `
		deliver a:1 b:1 c:1 d:1 d:2 b:2 a:2 c:2 b:3
		next      -> a:1 b:1 c:1 d:1
		reconnect -> d:2 b:2 a:2 c:2 b:3
	`)
}
