package epoch

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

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

// crashing is a queue with one message that kills its consumer. Like a real broker, it sends whatever it has
// been allowed, and counts a delivery against all that a dead consumer held.
type crashing struct {
	config          Config
	rotates         bool
	killer          int
	returned, fresh []Item[int]
	done, dead      []int
}

// live runs one consumer until it meets the killer, or the queue is empty. Epochs take turns at random.
func (q *crashing) live(t *rapid.T) {
	l, now := New[int, struct{}](q.config), time.Unix(1e9, 0)
	l.Connect(message.Amount{Messages: 100, Bytes: 1000}, q.rotates)
	var held []Item[int]
	var running []*Attempt[int, struct{}]
	settle := func(e *Epoch[int], to *[]int) {
		for _, item := range e.Items {
			*to = append(*to, item.Delivery)
			held = slices.DeleteFunc(held, func(other Item[int]) bool { return other.Delivery == item.Delivery })
		}
	}
	for allowed, sent := int64(0), int64(0); len(held)+len(q.returned)+len(q.fresh) > 0; now = now.Add(100 * time.Millisecond) {
		for allowed = max(allowed, l.Allowance().Messages); sent < allowed && len(q.returned)+len(q.fresh) > 0; sent++ {
			from := &q.returned
			if len(q.returned) == 0 {
				from = &q.fresh
			}
			held = append(held, shift(from))
			l.Deliver(held[len(held)-1], now)
		}
		letters, _ := l.BeginMove(10, now)
		for _, d := range letters {
			settle(d.Epoch, &q.dead)
		}
		l.Moved(now)
		if a, _ := l.Next(now); a != nil {
			running = append(running, a)
		}
		if len(running) == 0 || rapid.Bool().Draw(t, "busy") {
			continue
		}
		a := running[rapid.IntRange(0, len(running)-1).Draw(t, "turn")]
		if slices.ContainsFunc(a.Epoch.Items, func(item Item[int]) bool { return item.Delivery == q.killer }) {
			break
		}
		running = remove(running, a)
		l.Ack(a, now)
		settle(l.BeginCommit()[0].Epoch, &q.done)
		l.Committed(now)
	}
	for i := range held {
		held[i].Redeliveries++
	}
	if q.rotates {
		q.returned = append(q.returned, held...)
	} else {
		q.returned = append(held, q.returned...)
	}
}

func TestAKillerMovesAloneAndKeysKeepTheirOrder(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		const n = 150
		q := &crashing{rotates: rapid.Bool().Draw(t, "rotates"), killer: rapid.IntRange(0, n-1).Draw(t, "killer")}
		q.config = separate(limited(Config{Policy: Policy{Count: 25, Eager: true}, PaceWindow: true}))
		keys := rapid.IntRange(0, 8).Draw(t, "keys")
		for i := range n {
			q.fresh = append(q.fresh, Item[int]{Delivery: i, Size: 1})
			if keys > 0 {
				q.config.Ordering, q.fresh[i].Key = ByKey, fmt.Sprint(i%keys)
			}
		}
		for lives := 0; len(q.returned)+len(q.fresh) > 0; lives++ {
			require.Less(t, lives, 12, "the killer is never moved")
			q.live(t)
		}
		require.Equal(t, []int{q.killer}, q.dead)
		for key := range keys {
			require.True(t, slices.IsSorted(slices.DeleteFunc(slices.Clone(q.done), func(i int) bool { return i%keys != key })), "key %d", key)
		}
	})
}
