package epoch

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// These tests run a ledger at the input's defaults against pipelines that make healthy messages look guilty.

// trial is such a ledger, with a broker that sends what it is allowed and confirms every commit.
type trial struct {
	*Ledger[int, int]
	now        time.Time
	sent       int
	done, dead []int
}

func newTrial(mixing Mixing, rotates bool) *trial {
	r := &trial{now: time.Unix(1e9, 0), Ledger: New[int, int](Config{
		Policy: Policy{Count: 500, Eager: true}, PaceWindow: true, Mixing: mixing, MaxAttempts: 5, MaxDeliveries: 7,
		Backoff:     func(n int) time.Duration { return min(10*time.Second, 100*time.Millisecond<<min(n-1, 10)) },
		OutageGrace: 10 * time.Minute,
	})}
	r.Connect(Terms{Window: message.Amount{Messages: 2000, Bytes: 1 << 30}, Rotates: rotates})
	return r
}

// step lets a tenth of a second pass, by which the queue has had so many messages. It returns the new attempts.
func (r *trial) step(queued int) (attempts []*Attempt[int, int]) {
	commitAll(r.Ledger, r.now, func(c Commit[int, int]) {
		for _, a := range c.Attempts {
			for _, item := range a.Epoch.Items {
				r.done = append(r.done, item.Delivery)
			}
		}
		for _, d := range c.Letters {
			r.dead = append(r.dead, d.Epoch.Items[0].Delivery)
		}
	})
	for r.now = r.now.Add(100 * time.Millisecond); ; {
		for ; r.sent < queued && int64(r.sent) < r.Allowance().Messages; r.sent++ {
			r.Deliver(Item[int]{Delivery: r.sent, Size: 1}, r.now)
		}
		a, _ := r.Next(r.now)
		if a == nil {
			return attempts
		}
		attempts = append(attempts, a)
	}
}

// answer fails all the attempts if any of their messages fails.
func (r *trial) answer(kind failure.Kind, fails func(int) bool, attempts ...*Attempt[int, int]) {
	failed := slices.ContainsFunc(attempts, func(a *Attempt[int, int]) bool {
		return slices.ContainsFunc(a.Epoch.Items, func(item Item[int]) bool { return fails(item.Delivery) })
	})
	for _, a := range attempts {
		if failed {
			r.Nack(a, failure.Error{Err: errRejected, Kind: kind}, r.now)
		} else {
			r.Ack(a, r.now)
		}
	}
}

func TestAnOutputThatBatchesSlowlyMovesOnlyThePoison(t *testing.T) {
	for _, period := range []int{10, 150, 600} { // in steps
		r := newTrial(MayBatch, false)
		var batch []*Attempt[int, int]
		for i := 1; i < 500_000 && len(r.done)+len(r.dead) < 100; i++ {
			if batch = append(batch, r.step(100)...); i%period == 0 {
				r.answer(failure.Ordinary, func(n int) bool { return n == 50 }, batch...)
				batch = nil
			}
		}
		assert.Equal(t, []int{50}, r.dead, "with a period of %d", period)
		assert.Len(t, r.done, 99)
	}
}

func TestAnOutputThatBatchesByCountAloneStillLetsPoisonMove(t *testing.T) {
	r := newTrial(MayBatch, false)
	var batch []*Attempt[int, int]
	messages := 0
	for i := range 36_000 {
		for _, a := range r.step(i) {
			if batch, messages = append(batch, a), messages+len(a.Epoch.Items); messages >= 20 {
				r.answer(failure.Ordinary, func(n int) bool { return n == 50 }, batch...)
				batch, messages = nil, 0
			}
		}
	}
	assert.Equal(t, []int{50}, r.dead)
	assert.Greater(t, len(r.done), 35_000)
}

func TestAnOutageBehindAFilterMovesNothing(t *testing.T) {
	for _, keepsOneIn := range []int{2, 10, 100} {
		r := newTrial(Separate, false)
		for i := range 3000 { // five minutes, at 100 messages a second
			for _, a := range r.step(10 * i) {
				r.answer(failure.Outage, func(n int) bool { return n%keepsOneIn == 0 }, a)
			}
		}
		assert.Empty(t, r.dead, "keeping one in %d", keepsOneIn)
	}
}

func TestASuspectThatLooksLikeAnOutageHoldsUpNoLineUp(t *testing.T) {
	r := newTrial(Separate, true)
	r.Deliver(Item[int]{Size: 1, Redeliveries: 6}, r.now)
	r.sent++
	for i := range 9000 {
		for _, a := range r.step(i / 10) {
			r.answer(failure.Outage, func(n int) bool { return n == 0 }, a)
		}
	}
	assert.Equal(t, []int{0}, r.dead)
	assert.Greater(t, len(r.done), 890)
}
