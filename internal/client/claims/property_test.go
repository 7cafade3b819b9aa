package claims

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
	do     func(*world, *replica)
}

// awake is for the steps that a frozen replica does not take.
func awake(do func(*replica)) func(*world, *replica) {
	return func(_ *world, r *replica) {
		if r.steps >= r.frozenUntil {
			do(r)
		}
	}
}

const longestStall = 1000

// othersRun reports whether a stall of this replica would leave another to overtake it.
func (r *replica) othersRun() bool {
	return slices.ContainsFunc(r.replicas, func(o *replica) bool { return o != r && r.steps >= max(o.frozenUntil, o.deafUntil) })
}

var actions = []action{
	{"send", 3, false, func(w *world, _ *replica) { w.send() }},
	{"dispatch", 20, false, func(w *world, r *replica) { w.dispatch(r.conn) }},
	{"read the socket", 20, false, awake((*replica).readSocket)},
	{"fetch", 60, false, awake(func(r *replica) {
		if r.steps >= r.deafUntil {
			r.fetch(1 + r.random.IntN(8))
		}
	})},
	{"apply", 60, false, awake((*replica).apply)},
	{"step", 100, false, awake((*replica).step)},
	{"coordinate", 40, false, func(w *world, _ *replica) { w.coordinate() }},
	{"append a tombstone", 20, false, func(w *world, _ *replica) { w.appendTombstone() }},

	{"freeze until the broker gives up", 4, true, awake(func(r *replica) {
		if len(r.conn.socket)+len(r.conn.held) > 0 && r.othersRun() {
			r.frozenUntil, r.conn.dead = r.steps+r.random.IntN(longestStall), true
		}
	})},
	{"stall between a claim and its marker", 40, true, awake(func(r *replica) {
		if len(r.table.open) > 0 && r.stage == toClaim && r.steps >= r.deafUntil && r.othersRun() {
			r.deafUntil = r.steps + r.random.IntN(longestStall)
		}
	})},
	{"fail just after claiming", 30, true, awake(func(r *replica) {
		if r.stage == toJudge && r.waits == 0 {
			r.reconnect()
		}
	})},
	{"the broker drops a connection", 2, true, func(_ *world, r *replica) { r.conn.dead = true }},
	{"lose the broker, or its reply", 4, true, awake((*replica).reconnect)},
	{"lose Kafka, or its reply", 6, true, awake(func(r *replica) {
		if r.stage <= toHearCommit {
			r.giveUp()
		}
	})},
	{"time a transaction out", 6, true, func(w *world, _ *replica) { w.timeOut() }},
	{"lose a tombstone", 2, true, func(w *world, _ *replica) { w.tombstones = w.tombstones[min(1, len(w.tombstones)):] }},
	{"compact", 10, true, func(w *world, _ *replica) { w.compact(w.random.Float64()) }},
	{"let the retention pass", 5, true, func(w *world, _ *replica) { w.now = w.now.Add(2 * w.limits.Retention) }},
	{"read the log again", 1, true, awake((*replica).reload)},
	{"crash, and start late", 1, true, func(w *world, r *replica) {
		r.conn.dead = true
		*r = *w.newReplica()
	}},
}

// mix gives each history its own share of each action, since some faults hide others.
func mix(random *rand.Rand) (names []string) {
	for _, a := range actions {
		if !a.fault || random.Float64() < 0.6 {
			names = append(names, slices.Repeat([]string{a.name}, max(1+random.IntN(a.weight), a.weight/3))...)
		}
	}
	return names
}

func TestEveryMessageIsWrittenOnceInRandomHistories(t *testing.T) {
	historytest.Check(t, func(t *historytest.T) {
		luck := rand.NewPCG(0, 0)
		w := &world{
			fatalf: t.Fatalf, random: rand.New(luck),
			limits: Limits{Retention: time.Minute, RecentIDs: historytest.OneOf(t, "recent", 0, 3, 1000), Unreleased: 1000 * time.Hour},
			keyed:  t.Bool("keyed"), now: time.Unix(1e9, 0), transactions: map[int64]*transaction{},
		}
		for range t.Int("replicas", 2, 4) {
			w.replicas = append(w.replicas, w.newReplica())
		}
		// On a coarse clock, many events share a reading.
		ticks := historytest.OneOf(t, "ticks", 1, 0.002)
		var r *replica
		steps := map[string]func(*historytest.T){}
		for _, a := range actions {
			steps[a.name] = func(t *historytest.T) {
				r = w.replicas[t.Roll("replica", len(w.replicas))]
				// Each step has its own luck, so that it does the same in a script from which others have been pruned.
				luck.Seed(uint64(t.Roll("luck", 1e6)), 0)
				if w.chance(ticks) {
					w.now = w.now.Add(time.Nanosecond)
				}
				a.do(w, r)
				w.steps++
			}
		}
		t.Walk(4000, mix, steps, func(*historytest.T) { r.checkMemory() })
		w.finish()
		w.checkThatOldClaimsGo()
	})
}

// Random histories all but never reach the one that rule 6 is for.
func TestAStalledReplicaTakesNoLaterCommitForThatOfAnAbortedClaim(t *testing.T) {
	w := &world{
		fatalf: t.Fatalf, random: rand.New(rand.NewPCG(1, 0)), limits: Limits{Retention: time.Minute, Unreleased: time.Hour},
		now: time.Unix(1e9, 0), transactions: map[int64]*transaction{},
	}
	writer, stalled := w.newReplica(), w.newReplica()
	w.replicas = []*replica{writer, stalled}
	run := func(r *replica, steps int) {
		for range steps {
			r.readSocket()
			r.fetch(len(w.log))
			r.apply()
			r.step()
			w.coordinate()
			w.appendTombstone()
		}
	}
	w.send()
	w.dispatch(writer.conn)
	run(writer, 1)
	run(stalled, 1) // It sees the claim open, and reads no further for now.
	w.timeOut()
	writer.reconnect()
	w.dispatch(stalled.conn)

	w.send()
	w.dispatch(writer.conn)
	run(writer, 20)
	for _, e := range w.log {
		e.compacted = e.Kind == Claimed || e.Kind == Aborted // Only the second claim's marker and tombstone are left.
	}
	run(stalled, 20)
	w.finish()
}

// checkMemory holds a table to its limits, and to holding nothing that its queues do not account for.
func (r *replica) checkMemory() {
	const largestClaim = 3
	t := r.table
	if t.unkeyedIDs >= r.limits.RecentIDs+largestClaim {
		r.fatalf("a table holds %d ids of released claims", t.unkeyedIDs)
	}
	if most := largestClaim * (len(t.unreleased) + len(t.keyed) + len(t.unkeyed)); t.Size() > most {
		r.fatalf("a table holds %d ids, and its claims can have only %d", t.Size(), most)
	}
}

// finish ends the faults, and fails unless every message is then acked. Only the timeouts go on.
func (w *world) finish() {
	const patience = 20
	for round := 0; slices.ContainsFunc(w.messages, func(m *worldMessage) bool { return !m.acked }) || round < patience; round++ {
		if round > 100*(len(w.messages)+patience) {
			w.fatalf("the work does not end")
		}
		w.now = w.now.Add(time.Millisecond)
		for _, x := range w.unmarked() {
			if !slices.ContainsFunc(w.replicas, func(r *replica) bool { return r.x == x && r.stage != toClaim }) {
				w.decide(x, Aborted)
			}
			w.coordinate()
		}
		w.appendTombstone()
		for _, r := range w.replicas {
			if r.conn.dead {
				r.reconnect()
			}
			// Only a claim whose marker was compacted away may keep a replica waiting for ever.
			if r.waits > patience && (r.table.Next() <= r.start || r.missedAMarker()) {
				r.giveUp()
				r.reload()
			}
			w.dispatch(r.conn)
			r.readSocket()
			r.fetch(len(w.log))
			r.apply()
			r.step()
		}
	}
}

func (r *replica) missedAMarker() bool {
	for _, c := range r.table.open {
		if r.log[c.offset].compacted {
			return true
		}
	}
	return false
}

// checkThatOldClaimsGo fails unless time and traffic clear every claim so far out of the tables and the log,
// even those that a crash left unreleased.
func (w *world) checkThatOldClaimsGo() {
	old := int64(len(w.log))
	w.now = w.now.Add(2 * w.limits.Unreleased)
	for range 3 * pausesInRetention {
		// A replica gives claims up only as it has acks confirmed, so each needs some.
		for _, r := range w.replicas {
			w.now = w.now.Add(w.limits.Retention)
			w.send()
			w.dispatch(r.conn)
		}
		w.finish()
	}
	w.compact(1)
	for _, e := range w.log[:old] {
		if !e.compacted {
			w.fatalf("the log keeps offset %d for ever", e.Offset)
		}
	}
	for _, r := range w.replicas {
		for _, c := range r.table.committed.claims {
			if c.offset < old {
				w.fatalf("a table keeps the claim at offset %d for ever", c.offset)
			}
		}
		for _, c := range r.table.open {
			if c.offset < old {
				w.fatalf("a table keeps the open claim at offset %d for ever", c.offset)
			}
		}
	}
}
