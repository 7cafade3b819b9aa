package register

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
)

type action struct {
	name string
	// weight is how often it happens, at most. Each history draws its own share of that.
	weight int
	fault  bool
	do     func(*replica)
}

// awake is for the steps that a frozen replica does not take.
func awake(do func(*replica)) func(*replica) {
	return func(r *replica) {
		if r.steps >= r.frozenUntil {
			do(r)
		}
	}
}

var actions = []action{
	{"produce", 6, false, func(r *replica) { r.produce() }},
	{"dispatch", 20, false, (*replica).dispatch},
	{"step", 120, false, awake((*replica).step)},
	{"settle", 20, false, awake(func(r *replica) { r.settle(true) })},

	{"freeze until the source gives up", 4, true, awake(func(r *replica) {
		r.frozenUntil, r.session.dead = r.steps+r.random.IntN(400), true
		if r.random.IntN(2) == 0 {
			r.dropConnection()
		}
	})},
	{"lose the source's answer", 3, true, awake(func(r *replica) { r.settle(false) })},
	{"lose the source", 3, true, awake((*replica).reconnect)},
	{"lose the broker's answer", 15, true, awake(func(r *replica) {
		if r.stage >= toSend {
			r.commit(false)
		}
	})},
	{"lose the broker", 10, true, func(r *replica) { r.dropConnection() }},
	{"have the broker hang up on a send", 120, true, func(r *replica) {
		if r.stage == toSend {
			r.dropConnection()
		}
	}},
	{"crash", 2, true, (*replica).crash},
	{"fork", 1, true, (*replica).fork},
	{"repair", 1, true, func(r *replica) { r.repair() }},
	{"let a month pass", 1, true, func(r *replica) { r.now = r.now.Add(30 * 24 * time.Hour) }},
}

// mix gives each history its own share of each action, since some faults hide others.
func mix(random *rand.Rand) (names []string) {
	for _, a := range actions {
		if !a.fault || random.IntN(5) < 3 {
			names = append(names, slices.Repeat([]string{a.name}, 1+a.weight/2+random.IntN(a.weight))...)
		}
	}
	return names
}

func TestEveryMessageIsSentOnceInRandomHistories(t *testing.T) {
	historytest.Check(t, func(t *historytest.T) {
		luck := rand.NewPCG(0, 0)
		w := &world{fatalf: t.Fatalf, random: rand.New(luck), now: time.Unix(1e9, 0), placed: t.Bool("placed"), sent: map[int]int{}, abandoned: map[int]bool{}}
		for range t.Int("replicas", 1, 4) {
			w.replicas = append(w.replicas, w.newReplica())
		}
		w.repair()
		steps := map[string]func(*historytest.T){}
		for _, a := range actions {
			steps[a.name] = func(t *historytest.T) {
				luck.Seed(uint64(t.Roll("luck", 1e6)), 0)
				w.now, w.steps = w.now.Add(time.Millisecond), w.steps+1
				a.do(w.replicas[t.Roll("replica", len(w.replicas))])
			}
		}
		t.Walk(1500, mix, steps, func(*historytest.T) {})
		w.finish()
	})
}
