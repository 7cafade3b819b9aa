package epoch

import (
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestAnAckVouchesForItsOwnEpochAlone(t *testing.T) {
	play(t, pairs, roomy, `
		deliver a b c d e
		next    -> a b
		next    -> c d
		commit  ->
		ack c
		commit  -> c d
		committed
		ack c
		commit  ->
		ack a
		commit  -> a b`)
}

func TestAcksDuringACommitShareTheNext(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		next    -> c
		ack a
		commit  -> a
		ack c
		ack b
		commit  ->
		committed
		commit  -> b c`)
}

func TestAnAckFromAnEarlierConnectionSettlesNothing(t *testing.T) {
	play(t, pairs, roomy, `
		deliver a b c d e
		next       -> a b
		keep a old
		reconnect  -> e c d
		deliver a b
		next       -> a b
		ack old
		commit     ->
		ack a
		commit     -> a b`)
}

func TestPolicySeals(t *testing.T) {
	play(t, Config{Policy: Policy{Bytes: 4, Period: time.Minute}}, roomy, `
		deliver aaa bb c
		next      -> aaa bb
		next      -> in 1m0s
		wait 59s
		deliver d
		wait 1s
		next      -> c d`)
	play(t, Config{Policy: Policy{Eager: true, Count: 3}}, roomy, `
		deliver a
		next      -> a
		ack a
		deliver b c d e
		next      -> b c d
		next      -> e`)
}

func TestALullSealsAnEpochThatCannotFill(t *testing.T) {
	for _, policy := range []Policy{{Count: 9}, {Count: 9, Period: time.Hour, Draining: true}} {
		play(t, Config{Policy: policy}, roomy, `
			deliver a
			wait 900ms
			deliver b
			next    -> in 1s
			wait 1s
			next    -> a b`)
	}
}

func TestAFullWindowSeals(t *testing.T) {
	hourly := Config{Policy: Policy{Count: 2, Period: time.Hour}}
	play(t, hourly, message.Amount{Messages: 3, Bytes: 1000}, `
		deliver a b c
		room    -> 0
		next    -> a b
		# A commit is on its way, and would let the epoch fill.
		next    -> in 1s
		ack a
		commit  -> a b
		committed
		room    -> 2
		next    -> in 1h0m0s
		exhausted
		next    -> c`)
}

func TestTheBrokerCanBeExhaustedAgainBeforeACommitIsAnswered(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2, Period: time.Hour}}, roomy, `
		deliver a b
		exhausted
		next    -> a b
		ack a
		commit  -> a b
		written
		deliver c
		exhausted
		committed
		next    -> c`)
}

func TestAMessageLargerThanTheWindowPassesAndFillsIt(t *testing.T) {
	play(t, pairs, message.Amount{Messages: 100, Bytes: 12}, `
		deliver larger-than-the-window
		next    -> larger-than-the-window`)
}

func TestAnAttemptThatNeverReachedThePipelineGoesBackUnseen(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next       -> a
		next       -> b
		recall b
		reconnect  -> b`)
}

func TestTheUsersCheckSealsAfterItsDelivery(t *testing.T) {
	play(t, Config{Inspects: true}, roomy, `
		deliver a b c
		next             ->
		inspect 1        -> a
		inspect 2 seals  -> b
		next             -> a b
		reconnect        -> c`)
}
