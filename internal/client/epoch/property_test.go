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

// A delivery is a number that is never reused.
type attempt = Attempt[int, *send]

// send is a message that the pipeline has made from a delivery. It carries the data of some passes.
type send struct {
	from    int
	carries []*pass
	blamed  bool
}

// pass is what the model knows of an attempt.
type pass struct {
	*attempt
	connection int
	acked      bool
	staged     []*send
	blamed     map[int]bool
	carriedBy  int // So many sends were staged with its data.
	sent       int // So many of those have been committed.
}

// world is a broker and a pipeline that do whatever the history chooses, in any order.
type world struct {
	*Ledger[int, *send]
	account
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
	// fresh is set if no message has been delivered before, so that no line-up changes their order.
	fresh bool
	// pulled is set where deliveries settle together.
	pulled bool
	// toSource says whether a send is for the source, and not for a sink.
	toSource func(*historytest.T) bool
}

func drawMixing(t *historytest.T) Mixing {
	return historytest.OneOf(t, "mixing", MayMerge, MayBatch, Separate)
}

func drawFailure(t *historytest.T) failure.Error {
	return failure.Error{Err: errRejected, Kind: failure.Kind(t.Int("kind", 0, int(failure.Invalid)))}
}

func newWorld(t *historytest.T) *world {
	config := Config{
		Policy:      Policy{Count: t.Int("count", 0, 5), Eager: t.Bool("eager")},
		Backoff:     func(int) time.Duration { return time.Second },
		MaxAttempts: t.Int("attempts", 0, 2),
		Mixing:      drawMixing(t),
		Ordering:    Ordering(t.Int("ordering", 0, 1)),
	}
	config.Hearing = time.Duration(t.Int("hearing", 0, 1)) * 5 * time.Second
	config.PaceWindow = config.Policy.Eager && t.Bool("paced")
	config.MaxDeliveries, config.Parses = config.MaxAttempts*2, t.Bool("parses")
	w := &world{
		Ledger: New[int, *send](config), account: newAccount(), fresh: t.Bool("fresh"),
		limit: message.Amount{Messages: int64(t.Int("window", 1, 20)), Bytes: 100},
		now:   time.Unix(1e9, 0), unsettled: map[int]Item[int]{}, passes: map[*attempt]*pass{}, firstPastLimit: map[int]int{},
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
	item.BodySize = item.Size
	if !w.fresh {
		item.Redeliveries = max(0, t.Int("redeliveries", -30, 5))
	}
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
			require.True(t, w.holds(item), "handed out a delivery that we do not hold")
			require.NotEqual(t, w.firstPastLimit[w.connection], item.Delivery, "ran a connection's first message past max_deliveries")
			w.checkOrder(t, item)
		}
		w.handedOut(a.Epoch.Items)
		p := &pass{attempt: a, connection: w.connection}
		w.passes[a], w.all, w.running = p, append(w.all, p), append(w.running, p)
	}
}

func (w *world) holds(item Item[int]) bool { return w.unsettled[item.Delivery].Delivery != 0 }

// checkSequence fails if a joined attempt takes effect ahead of an earlier delivery that has not itself failed.
// done tells the deliveries that need wait for nothing more.
func (w *world) checkSequence(t *historytest.T, a *attempt, done func(delivery int) bool) {
	if len(a.Sends) == 0 || w.config.Ordering != Unordered || !w.fresh {
		return
	}
	items := a.Epoch.Items
	for d, item := range w.unsettled {
		own := slices.ContainsFunc(items, func(other Item[int]) bool { return other.Delivery == d })
		neverRuns := item.Unreadable != nil || item.Record != nil
		if last := items[len(items)-1].Delivery; d < last && !own && !neverRuns && !w.overtakable[d] && !done(d) {
			t.Fatalf("delivery %d overtook %d, which has not itself failed", last, d)
		}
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

func (w *world) nack(t *historytest.T, p *pass) {
	w.running = remove(w.running, p)
	cause := drawFailure(t)
	w.noteFate(t, p.Epoch, cause, w.Nack(p.attempt, cause, w.now))
}

// noteFate enters a failure of a whole epoch in the account.
func (w *world) noteFate(t *historytest.T, e *Epoch[int], cause failure.Error, fate Fate) {
	if fate == Ignored || fate == Overflowed {
		return
	}
	w.failed(e.Items, cause.Kind, false)
	if len(e.Items) == 1 && cause.Kind == failure.Permanent && w.config.MaxAttempts > 0 && w.config.Mixing == Separate {
		require.Equal(t, DeadLettered, fate, "kept a message with a permanent error")
	}
}

// blame has the pipeline blame some items of a pass, singly or in two groups, and then answer for the others.
func (w *world) blame(t *historytest.T, p *pass) {
	items, blamed := p.Epoch.Items, map[int]bool{}
	var blames []Blame
	var groups [2][]int
	stages := t.Bool("stages")
	for i, item := range items {
		if stages {
			w.stageFrom(t, p, item, 1)
		}
		how := t.Int("how", 0, 4)
		switch blamed[item.Delivery] = how > 1; how {
		case 2, 3:
			groups[how-2] = append(groups[how-2], i)
		case 4:
			blames = append(blames, Blame{Items: []int{i}, Cause: drawFailure(t), Own: true})
		}
	}
	for _, group := range groups {
		if len(group) > 0 {
			blames = append(blames, Blame{Items: group, Cause: drawFailure(t)})
		}
	}
	for i := range w.Exclude(p.attempt, blames, func(s *send) bool { return blamed[s.from] }, w.now) {
		w.failed(pick(items, blames[i].Items), blames[i].Cause.Kind, true)
	}
	if slices.Contains(w.running, p) {
		for _, s := range p.staged {
			// Where epochs merge, the send may hold the data of the pass's other items too, so the pass still needs it.
			if s.blamed = blamed[s.from]; s.blamed && w.config.Mixing != MayMerge {
				p.carriedBy--
			}
		}
		p.blamed = blamed
	}
	if t.Int("rest", 0, 3) < 3 {
		w.ack(p)
	} else {
		w.nack(t, p)
	}
}

// stage stages a send on a pass. Where the pipeline can merge, it also carries the data of any others.
func (w *world) stage(t *historytest.T, owner *pass, bytes int64) {
	w.stageFrom(t, owner, historytest.OneOf(t, "from", owner.Epoch.Items...), bytes)
}

func (w *world) stageFrom(t *historytest.T, owner *pass, from Item[int], bytes int64) {
	s := &send{from: from.Delivery}
	for _, p := range w.running {
		if p == owner || (w.config.Mixing == MayMerge && t.Bool("merged")) {
			s.carries = append(s.carries, p)
		}
	}
	if w.Stage(owner.attempt, w.toSource(t), bytes, s) == nil {
		owner.staged = append(owner.staged, s)
		for _, p := range s.carries {
			p.carriedBy++
		}
	}
}

// begin begins every commit that is due, as if there were no sink.
func (w *world) begin(t *historytest.T) {
	w.BeginWrite(w.now)
	w.endWriting(false)
	w.beginCommits(t)
}

// endWriting ends a write that has succeeded. Where deliveries settle together, that is all the success there can be.
func (w *world) endWriting(claimed bool) {
	for _, a := range w.writing {
		if w.pulled {
			w.succeededWith(a.Epoch.Items)
		}
	}
	if claimed {
		w.Mute()
	}
	w.Written(w.now)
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
		for _, d := range c.Letters {
			w.checkLetter(t, d)
		}
	}
}

func (w *world) commit(t *historytest.T) {
	if w.begin(t); len(w.committing) > 0 {
		w.confirm(t)
	}
}

// perform has the sends of some attempts take effect.
func (w *world) perform(t *historytest.T, attempts []*attempt) {
	for _, a := range attempts {
		for _, s := range a.Sends {
			require.False(t, s.blamed, "performed a send of a message that was blamed")
			for _, p := range s.carries {
				p.sent++
			}
		}
		for _, item := range a.Epoch.Items {
			require.False(t, w.passes[a].blamed[item.Delivery], "settled a message by the attempt in which it was blamed")
		}
	}
}

// confirm has the broker confirm the commit that has begun.
func (w *world) confirm(t *historytest.T) {
	w.perform(t, w.committing)
	for _, a := range w.committing {
		p := w.passes[a]
		require.Equal(t, w.connection, p.connection, "settled on another connection")
		require.True(t, p.acked, "committed without its ack")
		require.Equal(t, p.carriedBy, p.sent, "committed ahead of a send that carries its data")
		w.checkSequence(t, a, func(int) bool { return false })
		w.succeededWith(a.Epoch.Items)
		w.settle(t, a.Epoch)
	}
	w.Committed(Commit[int, *send]{Attempts: w.committing}, w.now)
	w.committing = nil
}

func (w *world) settle(t *historytest.T, e *Epoch[int]) {
	for _, item := range e.Items {
		require.True(t, w.holds(item), "settled twice")
		delete(w.unsettled, item.Delivery)
	}
}

func (w *world) refuse(t *historytest.T) {
	w.begin(t)
	if senders := slices.DeleteFunc(slices.Clone(w.committing), func(a *attempt) bool { return len(a.Sends) == 0 }); len(senders) > 0 {
		w.refuseSends(t, Commit[int, *send]{Attempts: w.committing}, historytest.OneOf(t, "blamed", senders...), drawFailure(t))
		w.committing = nil
	}
}

func (w *world) refuseSends(t *historytest.T, c Commit[int, *send], blamed *attempt, cause failure.Error) {
	w.noteFate(t, blamed.Epoch, cause, w.Refused(c, map[*attempt]failure.Error{blamed: cause}, nil, w.now)[blamed])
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
	w.Committed(Commit[int, *send]{Letters: w.moving}, w.now)
	w.moving = nil
}

func (w *world) disconnect(t *historytest.T) {
	if t.Int("rarely", 0, 2) > 0 {
		return
	}
	for _, r := range w.Disconnect() {
		w.settle(t, &Epoch[int]{Items: r.Items})
		w.rolledBack(r.Items)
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
				w.Refused(Commit[int, *send]{Letters: w.moving}, nil, map[*DeadLetter[int]]bool{w.moving[0]: true}, w.now)
				w.moving = nil
			}
		},
		"stage": w.onAPass(func(t *historytest.T, p *pass) { w.stage(t, p, historytest.OneOf[int64](t, "bytes", 1, 5, 60, 400)) }),
		"ack":   w.onAPass(func(_ *historytest.T, p *pass) { w.ack(p) }),
		"nack":  w.onAPass(w.nack),
		"blame": w.onAPass(w.blame),
		"failAll": func(t *historytest.T) {
			for w.next(t); len(w.running) > 0; {
				w.nack(t, w.running[0])
			}
		},
		"passAll": func(t *historytest.T) {
			for w.next(t); len(w.running) > 0; {
				p := w.running[len(w.running)-1]
				w.stage(t, p, historytest.OneOf[int64](t, "bytes", 1, 60))
				w.ack(p)
			}
		},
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
	for i := 0; i < 300 && len(w.unsettled)+len(w.running) > 0; i++ {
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
	require.Zero(t, w.window.unseen+w.window.failing+w.window.blamed+w.outage.suspected+w.order.waiting+int64(len(w.order.lanes)), "a count has drifted")
	require.Equal(t, [2]int{}, [2]int{w.inPipeline, w.retrying}, "a count of the pipeline has drifted")
}

func TestRandomInterleavingsKeepTheInvariants(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		w := newWorld(t)
		w.live(t, w.actions(), w.commit)
	})
}
