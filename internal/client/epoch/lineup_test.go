package epoch

import "testing"

func limited(config Config) Config {
	config.MaxAttempts, config.MaxDeliveries = 5, 7
	return config
}

func TestSuspectsOfARotatingBrokerRunInALineUp(t *testing.T) {
	play(t, separate(limited(pairs)), roomy, `
		reconnect rotating
		deliver a*7 b*7 c*7 d e
		next      -> in 1s
		move      -> a*7 max_deliveries
		moved
		wait 1s
		next      -> b*7
		next      ->
		pass b*7
		next      -> c*7
		next      ->
		pass c*7
		next      -> d e
	`)
}

func TestALineUpRunsBackwardAndThenForward(t *testing.T) {
	play(t, separate(limited(pairs)), roomy, `
		reconnect rotating
		deliver a*5 b*5 c*5 d
		wait 1s
		next      -> c*5
		pass c*5
		next      -> b*5
		reconnect rotating -> a*5 d
		deliver a*6 b*6 d*1
		wait 1s
		next      -> a*6
	`)
}

func TestALineUpKeepsTheOrderOfEachKey(t *testing.T) {
	config := separate(limited(pairs))
	config.Ordering = ByKey
	play(t, config, roomy, `
		reconnect rotating
		deliver j:1*5 k:1*5 j:2*5 k:2*5
		wait 1s
		next      -> k:1*5
		pass k:1*5
		next      -> k:2*5
		pass k:2*5
		next      -> j:1*5
	`)
}

func TestALineUpWaitsOnlyAWhileForOneThatHasFailed(t *testing.T) {
	play(t, separate(limited(pairs)), roomy, `
		deliver a*6
		next            -> a*6
		nack a*6 outage -> parked
		deliver b*6
		next            -> in 100ms
		wait 10s
		next            -> a*6
		nack a*6 outage -> parked
		next            -> b*6
	`)
}

func TestALineUpGoesOnBesideADeadLetterThatIsRefused(t *testing.T) {
	play(t, separate(limited(pairs)), roomy, `
		deliver a*7
		move     -> a*7 max_deliveries
		unmoved
		deliver b*5
		next     -> in 10s
		wait 10s
		next     -> b*5
	`)
}

// The caller looks for dead letters after a delivery, and not after Next.
func TestALineUpNeitherHoldsTheCondemnedNorRisksThoseNearestToTheLimit(t *testing.T) {
	play(t, separate(limited(pairs)), roomy, `
		reconnect rotating
		deliver a*5 b*6 c*5 d*7
		move      -> d*7 max_deliveries
		moved
		wait 1s
		next      -> b*6
		pass b*6
		next      -> c*5
	`)
}

func TestALineUpGivesWayToAnOutputThatWaitsForMore(t *testing.T) {
	play(t, limited(pairs), roomy, `
		reconnect rotating
		deliver a*6 b*6 c*6
		wait 1s
		next      -> a*6
		next      -> in 10s
		wait 10s
		next      -> b*6 c*6
	`)
}
