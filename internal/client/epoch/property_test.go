package epoch

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A delivery is a number that is never reused, and a send lists the passes whose data it carries.
type (
	send    []*pass
	attempt = Attempt[int, send]
)

// pass is what the model knows of an attempt.
type pass struct {
	*attempt
	connection int
	acked      bool
	carriedBy  int // So many sends were staged with its data.
	sent       int // So many of those have been committed.
}

// world is a broker and a pipeline that do whatever rapid draws, in any order.
type world struct {
	*Ledger[int, send]
	limit      message.Amount
	now        time.Time
	connection int
	last       int
	allowed    int64
	received   int64
	unsettled  map[int]Item[int]
	passes     map[*attempt]*pass
	all        []*pass
	running    []*pass
	committing []*attempt
	moving     []*DeadLetter[int]
	// firstPastLimit has the first delivery of each connection that was past MaxDeliveries.
	firstPastLimit map[int]int
	// pulled is set where deliveries settle together.
	pulled bool
}

// seeded runs a property with seed 1, unless -rapid.seed gives another, as make chaos does.
func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

func drawMixing(t *rapid.T) Mixing {
	return rapid.SampledFrom([]Mixing{MayMerge, MayBatch, Separate}).Draw(t, "mixing")
}

func drawFailure(t *rapid.T) failure.Error {
	return failure.Error{Err: errRejected, Kind: failure.Kind(rapid.IntRange(0, 2).Draw(t, "kind"))}
}

func newWorld(t *rapid.T) *world {
	config := Config{
		Policy:      Policy{Count: rapid.IntRange(0, 5).Draw(t, "count"), Eager: rapid.Bool().Draw(t, "eager")},
		Backoff:     func(int) time.Duration { return time.Second },
		MaxAttempts: rapid.IntRange(0, 2).Draw(t, "attempts"),
		Mixing:      drawMixing(t),
		Ordering:    Ordering(rapid.IntRange(0, 1).Draw(t, "ordering")),
	}
	config.PaceWindow = config.Policy.Eager && rapid.Bool().Draw(t, "paced")
	config.MaxDeliveries = config.MaxAttempts * 2
	w := &world{
		Ledger: New[int, send](config),
		limit:  message.Amount{Messages: rapid.Int64Range(1, 20).Draw(t, "window"), Bytes: 100},
		now:    time.Unix(1e9, 0), unsettled: map[int]Item[int]{}, passes: map[*attempt]*pass{}, firstPastLimit: map[int]int{},
	}
	w.Connect(w.limit, rapid.Bool().Draw(t, "rotates"))
	return w
}

func (w *world) deliver(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "deliveries") {
		w.allowed = max(w.allowed, w.Allowance().Messages)
		if w.received == w.allowed {
			return
		}
		w.Deliver(w.drawItem(t), w.now)
	}
}

func (w *world) drawItem(t *rapid.T) Item[int] {
	w.last++
	w.received++
	item := Item[int]{Delivery: w.last, Size: rapid.Int64Range(1, 12).Draw(t, "size")}
	item.Redeliveries = max(0, rapid.IntRange(-30, 5).Draw(t, "redeliveries"))
	if w.config.Ordering == ByKey {
		item.Key = rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "key")
	}
	if limit := w.config.MaxDeliveries; limit > 0 && item.Redeliveries >= limit && w.firstPastLimit[w.connection] == 0 {
		w.firstPastLimit[w.connection] = w.last
	}
	w.unsettled[w.last] = item
	return item
}

func (w *world) next(t *rapid.T) {
	for a, _ := w.Next(w.now); a != nil; a, _ = w.Next(w.now) {
		for _, item := range a.Epoch.Items {
			require.Contains(t, w.unsettled, item.Delivery, "handed out a delivery that we do not hold")
			require.NotEqual(t, w.firstPastLimit[w.connection], item.Delivery, "ran a connection's first message past max_deliveries")
			w.checkOrder(t, item)
		}
		p := &pass{attempt: a, connection: w.connection}
		w.passes[a], w.all, w.running = p, append(w.all, p), append(w.running, p)
	}
}

func (w *world) checkOrder(t *rapid.T, item Item[int]) {
	if item.Key == "" {
		return
	}
	for _, other := range w.unsettled {
		require.False(t, other.Key == item.Key && other.Delivery < item.Delivery, "overtook an unsettled message of its key")
	}
	for _, p := range w.running {
		require.False(t, slices.ContainsFunc(p.Epoch.Items, func(other Item[int]) bool { return other.Key == item.Key }),
			"two messages of one key are in the pipeline")
	}
}

// pick favours running passes, but also answers for ones that ended long ago.
func (w *world) pick(t *rapid.T) *pass {
	if len(w.all) == 0 {
		t.Skip("nothing has been handed out")
	}
	if len(w.running) > 0 && rapid.IntRange(0, 5).Draw(t, "stale") > 0 {
		return rapid.SampledFrom(w.running).Draw(t, "running")
	}
	return w.all[rapid.IntRange(0, len(w.all)-1).Draw(t, "any")]
}

// GoString keeps rapid from printing the whole ledger with each draw.
func (p *pass) GoString() string { return fmt.Sprintf("a pass of epoch %d", p.Epoch.Number) }

func (w *world) ack(p *pass) {
	p.acked = p.acked || slices.Contains(w.running, p)
	w.running = remove(w.running, p)
	w.Ack(p.attempt, w.now)
}

// stage stages a send on a pass. Where the pipeline can merge, it also carries the data of any others.
func (w *world) stage(t *rapid.T, owner *pass, bytes int64) {
	var merged send
	for _, p := range w.running {
		if p == owner || (w.config.Mixing == MayMerge && rapid.Bool().Draw(t, "merged")) {
			merged = append(merged, p)
		}
	}
	if w.Stage(owner.attempt, bytes, merged) == nil {
		for _, p := range merged {
			p.carriedBy++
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
	if w.begin(t); len(w.committing) > 0 {
		w.confirm(t)
	}
}

// confirm has the broker confirm the commit that has begun.
func (w *world) confirm(t *rapid.T) {
	for _, a := range w.committing {
		for _, p := range slices.Concat(a.Sends...) {
			p.sent++
		}
	}
	for _, a := range w.committing {
		p := w.passes[a]
		require.Equal(t, w.connection, p.connection, "settled on another connection")
		require.True(t, p.acked, "committed without its ack")
		require.Equal(t, p.carriedBy, p.sent, "committed ahead of a send that carries its data")
		w.settle(t, a.Epoch)
	}
	w.committing = nil
	w.Committed(w.now)
}

func (w *world) settle(t *rapid.T, e *Epoch[int]) {
	for _, item := range e.Items {
		require.Contains(t, w.unsettled, item.Delivery, "settled twice")
		delete(w.unsettled, item.Delivery)
	}
}

func (w *world) refuse(t *rapid.T) {
	w.begin(t)
	if len(w.committing) > 0 {
		blamed := w.committing[rapid.IntRange(0, len(w.committing)-1).Draw(t, "blamed")]
		w.committing = nil
		w.Refused(map[*attempt]failure.Error{blamed: drawFailure(t)}, w.now)
	}
}

func (w *world) beginMove(t *rapid.T) {
	if letters, _ := w.BeginMove(3, w.now); len(letters) > 0 {
		require.Empty(t, w.moving, "two moves at once")
		w.moving = letters
	}
}

func (w *world) move(t *rapid.T) {
	w.beginMove(t)
	w.confirmMove(t)
}

func (w *world) confirmMove(t *rapid.T) {
	for _, d := range w.moving {
		require.Len(t, d.Epoch.Items, 1)
		require.Positive(t, w.config.MaxAttempts)
		if d.Rule == MaxAttempts {
			require.GreaterOrEqual(t, d.Epoch.Failures(), w.config.MaxAttempts)
		}
		w.settle(t, d.Epoch)
	}
	w.moving = nil
	w.Moved(w.now)
}

func (w *world) disconnect(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "rarely") > 0 {
		return
	}
	for _, r := range w.Disconnect() {
		w.settle(t, &Epoch[int]{Items: r.Items})
	}
	require.Empty(t, w.unsettled, "these were not given back")
	if w.pulled {
		w.ConnectTogether(w.limit, w.budget.stock)
	} else {
		w.Connect(w.limit, rapid.Bool().Draw(t, "rotates"))
	}
	w.connection++
	w.allowed, w.received, w.committing, w.moving = 0, 0, nil, nil
}

func (w *world) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"deliver": w.deliver, "next": w.next, "begin": w.begin, "commit": w.commit, "refuse": w.refuse,
		"beginMove": w.beginMove, "move": w.move, "disconnect": w.disconnect,
		"refuseMove": func(*rapid.T) {
			if len(w.moving) > 0 {
				w.MoveRefused(map[*DeadLetter[int]]bool{w.moving[0]: true}, w.now)
				w.moving = nil
			}
		},
		"stage": func(t *rapid.T) { w.stage(t, w.pick(t), rapid.SampledFrom([]int64{1, 5, 60, 400}).Draw(t, "bytes")) },
		"ack":   func(t *rapid.T) { w.ack(w.pick(t)) },
		"nack": func(t *rapid.T) {
			p := w.pick(t)
			w.running = remove(w.running, p)
			w.Nack(p.attempt, drawFailure(t), w.now)
		},
		"wait": func(t *rapid.T) {
			w.now = w.now.Add(time.Duration(rapid.IntRange(1, 12).Draw(t, "seconds")) * time.Second)
		},
		"": func(t *rapid.T) {
			require.EqualValues(t, len(w.unsettled), w.Held().Messages)
			require.LessOrEqual(t, w.Held().Messages, w.limit.Messages)
		},
	}
}

// live draws a history from the actions, and then lets the work end.
func (w *world) live(t *rapid.T, actions map[string]func(*rapid.T), commit func(*rapid.T)) {
	for range 5 { // One Repeat gives too short a history.
		t.Repeat(actions)
	}

	// Nothing is stranded: once the pipeline stages and acks, everything commits.
	for range 300 {
		for len(w.running) > 0 {
			w.stage(t, w.running[0], 1)
			w.ack(w.running[0])
		}
		if commit(t); !w.pulled {
			w.move(t)
		}
		w.now = w.now.Add(time.Second)
		w.next(t)
	}
	require.Empty(t, w.unsettled)
	require.Zero(t, w.Held())
	require.Zero(t, w.window.unseen+w.window.failing+w.outage.suspects+w.order.waiting+int64(len(w.order.lanes)), "a count has drifted")
}

func TestRandomInterleavingsKeepTheInvariants(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		w := newWorld(t)
		w.live(t, w.actions(), w.commit)
	})
}
