package epoch

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// crashing is a queue with one message that kills its consumer, and some that merely fail. Like a real broker, it sends
// whatever it has been allowed, keeps each key with one consumer, and counts a delivery against all that a dead one held.
type crashing struct {
	config  Config
	rotates bool
	killer  int
	poison  []int
	random  *rand.Rand

	now             time.Time
	replicas        []*replica
	owners          map[string]*replica
	returned, fresh []Item[int]
	done, dead      []int
	crashes         int
}

// replica is a process that consumes from that queue, once it has started.
type replica struct {
	*Ledger[int, struct{}]
	starts        time.Time
	held          []Item[int]
	allowed, sent int64
	running       []*Attempt[int, struct{}]
}

func (q *crashing) newReplica() *replica {
	r := &replica{Ledger: New[int, struct{}](q.config), starts: q.now.Add(time.Duration(q.random.IntN(500)) * time.Millisecond)}
	r.Connect(Terms{Window: message.Amount{Messages: 100, Bytes: 1000}, Rotates: q.rotates})
	return r
}

// dispatch deals the messages out in turn, for as long as any replica may have one.
func (q *crashing) dispatch() {
	for dealt := true; dealt; {
		dealt = false
		for _, r := range q.replicas {
			if r.allowed = max(r.allowed, r.Allowance().Messages); r.sent < r.allowed && !q.now.Before(r.starts) {
				dealt = q.deal(r, &q.returned) || q.deal(r, &q.fresh) || dealt
			}
		}
	}
}

func (q *crashing) deal(r *replica, from *[]Item[int]) bool {
	i := slices.IndexFunc(*from, func(item Item[int]) bool { return cmp.Or(q.owners[item.Key], r) == r })
	if i < 0 {
		return false
	}
	item := (*from)[i]
	if *from = slices.Delete(*from, i, i+1); item.Key != "" {
		q.owners[item.Key] = r
	}
	r.held, r.sent = append(r.held, item), r.sent+1
	r.Deliver(item, q.now)
	return true
}

// crash takes back what a replica held, and puts a new one in its place.
func (q *crashing) crash(r *replica) {
	q.crashes++
	for _, item := range r.held {
		item.Redeliveries++
		q.returned = append(q.returned, item)
	}
	if !q.rotates {
		slices.SortFunc(q.returned, func(a, b Item[int]) int { return a.Delivery - b.Delivery })
	}
	for key, owner := range q.owners {
		if owner == r {
			delete(q.owners, key)
		}
	}
	q.replicas[slices.Index(q.replicas, r)] = q.newReplica()
}

func (r *replica) settle(e *Epoch[int], to *[]int) {
	for _, item := range e.Items {
		*to = append(*to, item.Delivery)
		r.held = slices.DeleteFunc(r.held, func(other Item[int]) bool { return other.Delivery == item.Delivery })
	}
}

// step has a replica do one of the things that its goroutines do side by side.
func (q *crashing) step(r *replica) {
	switch q.random.IntN(4) {
	case 0:
		if a, _ := r.Next(q.now); a != nil {
			r.running = append(r.running, a)
		}
	case 1:
		if len(r.running) > 0 {
			q.answer(r, r.running[q.random.IntN(len(r.running))])
		}
	case 2:
		r.BeginWrite(q.now)
		r.Written(q.now)
	case 3:
		c, _ := r.BeginCommit(10, q.now)
		for _, a := range c.Attempts {
			r.settle(a.Epoch, &q.done)
		}
		for _, d := range c.Letters {
			r.settle(d.Epoch, &q.dead)
		}
		r.Committed(c, q.now)
	}
}

func (q *crashing) answer(r *replica, a *Attempt[int, struct{}]) {
	holds := func(numbers ...int) bool {
		return slices.ContainsFunc(a.Epoch.Items, func(item Item[int]) bool { return slices.Contains(numbers, item.Delivery) })
	}
	switch r.running = remove(r.running, a); {
	case holds(q.killer):
		q.crash(r)
	case holds(q.poison...):
		r.Nack(a, failure.Error{Err: errRejected}, q.now)
	default:
		r.Ack(a, q.now)
	}
}

func TestAKillerTakesNoHealthyMessageWithItAndKeysKeepTheirOrder(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		const n = 60
		q := &crashing{
			rotates: t.Bool("rotates"), killer: t.Int("killer", 0, n-1),
			random: rand.New(rand.NewPCG(uint64(t.Roll("seed", 1<<30)), 0)), now: time.Unix(1e9, 0), owners: map[string]*replica{},
			config: separate(limited(Config{
				Policy: Policy{Count: 25, Eager: true}, PaceWindow: true, Backoff: func(n int) time.Duration { return 50 * time.Millisecond << n },
			})),
		}
		for range t.Int("poisons", 0, 3) {
			q.poison = append(q.poison, t.Int("poison", 0, n-1))
		}
		keys := t.Int("keys", 0, 8)
		for i := range n {
			q.fresh = append(q.fresh, Item[int]{Delivery: i, Size: 1})
			if keys > 0 {
				q.config.Ordering, q.fresh[i].Key = ByKey, fmt.Sprint(i%keys)
			}
		}
		for range t.Int("replicas", 1, 3) {
			q.replicas = append(q.replicas, q.newReplica())
		}
		for end := q.now.Add(10 * time.Minute); len(q.done)+len(q.dead) < n; q.now = q.now.Add(5 * time.Millisecond) {
			// Several brokers give a message up after its tenth delivery.
			if q.crashes >= 10 || q.now.After(end) {
				t.Fatalf("%d messages are settled after %d crashes", len(q.done)+len(q.dead), q.crashes)
			}
			q.dispatch()
			q.step(q.replicas[q.random.IntN(len(q.replicas))])
		}
		require.Equal(t, slices.Compact(slices.Sorted(slices.Values(append(q.poison, q.killer)))), slices.Sorted(slices.Values(q.dead)))
		for key := range keys {
			require.True(t, slices.IsSorted(slices.DeleteFunc(slices.Clone(q.done), func(i int) bool { return i%keys != key })), "key %d", key)
		}
	})
}
