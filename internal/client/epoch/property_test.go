package epoch

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A delivery is a number that is never reused, and a send lists the trips whose data it carries.
type (
	send    []*trip
	attempt = Attempt[int, send]
)

// trip is what the model knows of an attempt.
type trip struct {
	*attempt
	connection int
	acked      bool
	carriedBy  int // sends that were staged with its data
	sent       int // those of them that have been committed
}

// world is a broker and a pipeline that do whatever rapid draws.
type world struct {
	*Ledger[int, send]
	limit      message.Amount
	now        time.Time
	connection int
	last       int
	allowed    int64
	received   int64
	unsettled  map[int]bool
	trips      map[*attempt]*trip
	all        []*trip
	running    []*trip
	committing []*attempt
}

func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

func newWorld(t *rapid.T) *world {
	w := &world{
		Ledger: New[int, send](Config{
			Policy:      Policy{Count: rapid.IntRange(0, 5).Draw(t, "count"), Eager: rapid.Bool().Draw(t, "eager")},
			Backoff:     func(int) time.Duration { return time.Second },
			MaxAttempts: rapid.IntRange(0, 2).Draw(t, "attempts"),
		}),
		limit: message.Amount{Messages: rapid.Int64Range(1, 20).Draw(t, "window"), Bytes: 100},
		now:   time.Unix(1e9, 0), unsettled: map[int]bool{}, trips: map[*attempt]*trip{},
	}
	w.Connect(w.limit)
	return w
}

func (w *world) deliver(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "deliveries") {
		if w.allowed = max(w.allowed, w.Allowance().Messages); w.received < w.allowed {
			w.last++
			w.received++
			w.unsettled[w.last] = true
			w.Deliver(Item[int]{Delivery: w.last, Size: rapid.Int64Range(1, 12).Draw(t, "size")}, w.now)
		}
	}
}

func (w *world) next(t *rapid.T) {
	for a, _ := w.Next(w.now); a != nil; a, _ = w.Next(w.now) {
		for _, item := range a.Epoch.Items {
			require.True(t, w.unsettled[item.Delivery], "handed out a delivery that we do not hold")
		}
		tr := &trip{attempt: a, connection: w.connection}
		w.trips[a], w.all, w.running = tr, append(w.all, tr), append(w.running, tr)
	}
}

// pick favours running trips, but also answers for ones that ended long ago.
func (w *world) pick(t *rapid.T) *trip {
	if len(w.all) == 0 {
		t.Skip("nothing has been handed out")
	}
	if len(w.running) > 0 && rapid.IntRange(0, 5).Draw(t, "stale") > 0 {
		return w.running[rapid.IntRange(0, len(w.running)-1).Draw(t, "running")]
	}
	return w.all[rapid.IntRange(0, len(w.all)-1).Draw(t, "any")]
}

func (w *world) ack(tr *trip) {
	tr.acked = tr.acked || slices.Contains(w.running, tr)
	w.running = remove(w.running, tr)
	w.Ack(tr.attempt)
}

// stage merges the data of any running trips into a send that names only the first.
func (w *world) stage(t *rapid.T) {
	owner := w.pick(t)
	var merged send
	for _, tr := range w.running {
		if tr == owner || rapid.Bool().Draw(t, "merged") {
			merged = append(merged, tr)
		}
	}
	if w.Stage(owner.attempt, merged) == nil {
		for _, tr := range merged {
			tr.carriedBy++
		}
	}
}

func (w *world) begin(t *rapid.T) {
	if attempts := w.BeginCommit(); len(attempts) > 0 {
		require.Empty(t, w.committing, "two commits at once")
		w.committing = attempts
	}
}

func (w *world) commit(t *rapid.T) {
	if w.begin(t); len(w.committing) == 0 {
		return
	}
	for _, a := range w.committing {
		for _, merged := range a.Sends {
			for _, tr := range merged {
				tr.sent++
			}
		}
	}
	for _, a := range w.committing {
		tr := w.trips[a]
		require.Equal(t, w.connection, tr.connection, "settled on another connection")
		if a.Failure == nil {
			require.True(t, tr.acked, "committed without its ack")
			require.Equal(t, tr.carriedBy, tr.sent, "committed ahead of a send that carries its data")
		} else {
			require.Len(t, a.Epoch.Items, 1)
			require.Empty(t, a.Sends, "a failed attempt's sends were committed")
			require.Positive(t, w.config.MaxAttempts)
			require.GreaterOrEqual(t, a.Epoch.Failures(), w.config.MaxAttempts)
		}
		for _, item := range a.Epoch.Items {
			require.True(t, w.unsettled[item.Delivery], "settled twice")
			delete(w.unsettled, item.Delivery)
		}
	}
	w.committing = nil
	w.Committed(w.now)
}

func (w *world) refuse(t *rapid.T) {
	if w.begin(t); len(w.committing) > 0 {
		blamed := w.committing[rapid.IntRange(0, len(w.committing)-1).Draw(t, "blamed")]
		w.committing = nil
		w.Refused(map[*attempt]error{blamed: errRejected}, w.now)
	}
}

func (w *world) disconnect(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "rarely") > 0 {
		return
	}
	w.Disconnect()
	w.Connect(w.limit)
	w.connection++
	w.allowed, w.received, w.committing = 0, 0, nil
	clear(w.unsettled)
}

func TestRandomInterleavingsKeepTheInvariants(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		w := newWorld(t)
		for range 5 { // longer histories than one Repeat gives
			t.Repeat(map[string]func(*rapid.T){
				"deliver": w.deliver, "next": w.next, "stage": w.stage,
				"begin": w.begin, "commit": w.commit, "refuse": w.refuse, "disconnect": w.disconnect,
				"seal": func(*rapid.T) { w.Seal() },
				"ack":  func(t *rapid.T) { w.ack(w.pick(t)) },
				"nack": func(t *rapid.T) {
					tr := w.pick(t)
					w.running = remove(w.running, tr)
					w.Nack(tr.attempt, errRejected, w.now)
				},
				"wait": func(t *rapid.T) {
					w.now = w.now.Add(time.Duration(rapid.IntRange(1, 12).Draw(t, "seconds")) * time.Second)
				},
				"": func(t *rapid.T) {
					require.EqualValues(t, len(w.unsettled), w.Held().Messages)
					require.LessOrEqual(t, w.Held().Messages, w.limit.Messages)
				},
			})
		}

		// Nothing is stranded: once the pipeline acks, everything commits.
		for range 100 {
			for len(w.running) > 0 {
				w.ack(w.running[0])
			}
			w.commit(t)
			w.now = w.now.Add(time.Second)
			w.next(t)
		}
		require.Empty(t, w.unsettled)
		require.Zero(t, w.Held())
	})
}

func TestANeighbourRepeatsAtMostThreeTimes(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 1000).Draw(t, "messages")
		poison := rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 3).Draw(t, "poison")
		l := New[int, send](Config{Policy: Policy{Count: n}, MaxAttempts: 5, Backoff: func(int) time.Duration { return 0 }})
		l.Connect(message.Amount{Messages: int64(n), Bytes: 1})
		now, trips := time.Unix(1e9, 0), make([]int, n)
		for i := range n {
			l.Deliver(Item[int]{Delivery: i}, now)
		}
		for a, _ := l.Next(now); a != nil; a, _ = l.Next(now) {
			for _, item := range a.Epoch.Items {
				trips[item.Delivery]++
			}
			if slices.ContainsFunc(a.Epoch.Items, func(item Item[int]) bool { return slices.Contains(poison, item.Delivery) }) {
				l.Nack(a, errRejected, now)
			} else {
				l.Ack(a)
			}
		}
		for _, a := range l.BeginCommit() {
			for _, item := range a.Epoch.Items {
				if slices.Contains(poison, item.Delivery) {
					require.Error(t, a.Failure)
					require.Equal(t, 5, a.Epoch.Failures())
				} else if a.Failure != nil || trips[item.Delivery] > 1+3 {
					t.Fatalf("neighbour %d made %d trips, and ended with %v", item.Delivery, trips[item.Delivery], a.Failure)
				}
			}
		}
		l.Committed(now)
		require.Zero(t, l.Held())
	})
}
