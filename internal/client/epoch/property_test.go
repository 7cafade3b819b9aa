package epoch

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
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

// world is a broker and a pipeline that do whatever the history chooses, in any order.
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
	// toSource says whether a send is for the source, and not for a sink.
	toSource func(*historytest.T) bool
}

func drawMixing(t *historytest.T) Mixing {
	return historytest.OneOf(t, "mixing", MayMerge, MayBatch, Separate)
}

func drawFailure(t *historytest.T) failure.Error {
	return failure.Error{Err: errRejected, Kind: failure.Kind(t.Int("kind", 0, 2))}
}

func newWorld(t *historytest.T) *world {
	config := Config{
		Policy:      Policy{Count: t.Int("count", 0, 5), Eager: t.Bool("eager")},
		Backoff:     func(int) time.Duration { return time.Second },
		MaxAttempts: t.Int("attempts", 0, 2),
		Mixing:      drawMixing(t),
		Ordering:    Ordering(t.Int("ordering", 0, 1)),
	}
	config.PaceWindow = config.Policy.Eager && t.Bool("paced")
	config.MaxDeliveries = config.MaxAttempts * 2
	w := &world{
		Ledger: New[int, send](config),
		limit:  message.Amount{Messages: int64(t.Int("window", 1, 20)), Bytes: 100},
		now:    time.Unix(1e9, 0), unsettled: map[int]Item[int]{}, passes: map[*attempt]*pass{}, firstPastLimit: map[int]int{},
		toSource: func(*historytest.T) bool { return true },
	}
	w.Connect(Terms{Window: w.limit, Rotates: t.Bool("rotates")})
	return w
}

func (w *world) deliver(t *historytest.T) {
	for range t.Int("deliveries", 1, 6) {
		w.allowed = max(w.allowed, w.Allowance().Messages)
		if w.received == w.allowed {
			return
		}
		w.Deliver(w.drawItem(t), w.now)
	}
}

func (w *world) drawItem(t *historytest.T) Item[int] {
	w.last++
	w.received++
	item := Item[int]{Delivery: w.last, Size: int64(t.Int("size", 1, 12))}
	item.Redeliveries = max(0, t.Int("redeliveries", -30, 5))
	if w.config.Ordering == ByKey {
		item.Key = historytest.OneOf(t, "key", "", "a", "b", "c")
	}
	if limit := w.config.MaxDeliveries; limit > 0 && item.Redeliveries >= limit && w.firstPastLimit[w.connection] == 0 {
		w.firstPastLimit[w.connection] = w.last
	}
	w.unsettled[w.last] = item
	return item
}

func (w *world) next(t *historytest.T) {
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

func (w *world) checkOrder(t *historytest.T, item Item[int]) {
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

// onAPass makes an action that favours running passes, but also answers for ones that ended long ago.
func (w *world) onAPass(act func(*historytest.T, *pass)) func(*historytest.T) {
	return func(t *historytest.T) {
		switch {
		case len(w.running) > 0 && t.Int("stale", 0, 5) > 0:
			act(t, historytest.OneOf(t, "running", w.running...))
		case len(w.all) > 0:
			act(t, historytest.OneOf(t, "any", w.all...))
		}
	}
}

func (w *world) ack(p *pass) {
	p.acked = p.acked || slices.Contains(w.running, p)
	w.running = remove(w.running, p)
	w.Ack(p.attempt, w.now)
}

// stage stages a send on a pass. Where the pipeline can merge, it also carries the data of any others.
func (w *world) stage(t *historytest.T, owner *pass, bytes int64) {
	var merged send
	for _, p := range w.running {
		if p == owner || (w.config.Mixing == MayMerge && t.Bool("merged")) {
			merged = append(merged, p)
		}
	}
	if w.Stage(owner.attempt, w.toSource(t), bytes, merged) == nil {
		for _, p := range merged {
			p.carriedBy++
		}
	}
}

// begin begins every commit that is due, as if there were no sink.
func (w *world) begin(t *historytest.T) {
	w.BeginWrite(w.now)
	w.Written(false, w.now)
	w.beginCommits(t)
}

func (w *world) beginCommits(t *historytest.T) {
	for c, _ := w.BeginCommit(3, w.now); !c.Empty(); c, _ = w.BeginCommit(3, w.now) {
		if len(c.Attempts) > 0 {
			require.Empty(t, w.committing, "two commits at once")
			w.committing = c.Attempts
		}
		if len(c.Letters) > 0 {
			require.Empty(t, w.moving, "two moves at once")
			w.moving = c.Letters
		}
	}
}

func (w *world) commit(t *historytest.T) {
	if w.begin(t); len(w.committing) > 0 {
		w.confirm(t)
	}
}

// confirm has the broker confirm the commit that has begun.
func (w *world) confirm(t *historytest.T) {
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
	w.Committed(Commit[int, send]{Attempts: w.committing}, w.now)
	w.committing = nil
}

func (w *world) settle(t *historytest.T, e *Epoch[int]) {
	for _, item := range e.Items {
		require.Contains(t, w.unsettled, item.Delivery, "settled twice")
		delete(w.unsettled, item.Delivery)
	}
}

func (w *world) refuse(t *historytest.T) {
	w.begin(t)
	if len(w.committing) > 0 {
		blamed := w.committing[t.Int("blamed", 0, len(w.committing)-1)]
		w.Refused(Commit[int, send]{Attempts: w.committing}, map[*attempt]failure.Error{blamed: drawFailure(t)}, nil, w.now)
		w.committing = nil
	}
}

func (w *world) move(t *historytest.T) {
	w.beginCommits(t)
	w.confirmMove(t)
}

func (w *world) confirmMove(t *historytest.T) {
	for _, d := range w.moving {
		require.Len(t, d.Epoch.Items, 1)
		require.Positive(t, w.config.MaxAttempts)
		if d.Rule == MaxAttempts {
			require.GreaterOrEqual(t, d.Epoch.Failures(), w.config.MaxAttempts)
		}
		w.settle(t, d.Epoch)
	}
	w.Committed(Commit[int, send]{Letters: w.moving}, w.now)
	w.moving = nil
}

func (w *world) disconnect(t *historytest.T) {
	if t.Int("rarely", 0, 2) > 0 {
		return
	}
	for _, r := range w.Disconnect() {
		w.settle(t, &Epoch[int]{Items: r.Items})
	}
	require.Empty(t, w.unsettled, "these were not given back")
	terms := w.terms
	terms.Rotates = !w.pulled && t.Bool("rotates")
	w.Connect(terms)
	w.connection++
	w.allowed, w.received, w.committing, w.moving = 0, 0, nil, nil
}

func (w *world) actions() map[string]func(*historytest.T) {
	return map[string]func(*historytest.T){
		"deliver": w.deliver, "next": w.next, "begin": w.begin, "commit": w.commit, "refuse": w.refuse,
		"beginMove": w.beginCommits, "move": w.move, "disconnect": w.disconnect,
		"refuseMove": func(*historytest.T) {
			if len(w.moving) > 0 {
				w.Refused(Commit[int, send]{Letters: w.moving}, nil, map[*DeadLetter[int]]bool{w.moving[0]: true}, w.now)
				w.moving = nil
			}
		},
		"stage": w.onAPass(func(t *historytest.T, p *pass) { w.stage(t, p, historytest.OneOf[int64](t, "bytes", 1, 5, 60, 400)) }),
		"ack":   w.onAPass(func(_ *historytest.T, p *pass) { w.ack(p) }),
		"nack": w.onAPass(func(t *historytest.T, p *pass) {
			w.running = remove(w.running, p)
			w.Nack(p.attempt, drawFailure(t), w.now)
		}),
		"wait": func(t *historytest.T) {
			w.now = w.now.Add(time.Duration(t.Int("seconds", 1, 12)) * time.Second)
		},
	}
}

// live draws a history from the actions, and then lets the work end.
func (w *world) live(t *historytest.T, actions map[string]func(*historytest.T), commit func(*historytest.T)) {
	t.Repeat(actions, func(t *historytest.T) {
		require.Equal(t, int64(len(w.unsettled)), w.held().Messages)
		require.LessOrEqual(t, w.held().Messages, w.limit.Messages)
	})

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
	require.Zero(t, w.held())
	require.Zero(t, w.window.unseen+w.window.failing+w.outage.suspected+w.order.waiting+int64(len(w.order.lanes)), "a count has drifted")
}

func TestRandomInterleavingsKeepTheInvariants(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		w := newWorld(t)
		w.live(t, w.actions(), w.commit)
	})
}
