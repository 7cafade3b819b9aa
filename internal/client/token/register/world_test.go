package register

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// deliveryLimit is how often the world's broker delivers a message before it takes it off its queue.
const deliveryLimit = 4

// world is a source, a broker and some replicas, which do whatever the history chooses. A message is a number.
type world struct {
	fatalf func(format string, args ...any)
	random *rand.Rand
	now    time.Time
	steps  int
	// placed is set if the source is a log, which settles in the order of its offsets.
	placed   bool
	replicas []*replica

	// holders has, for each message, the session that the source has given it to. settled marks those that are gone.
	holders []*session
	settled []bool
	// queue has the tokens that nobody holds.
	queue []*stored
	// forked is set from a fork to its repair. Only then may a message be sent twice.
	forked, everForked bool
	sent               map[int]int
	// abandoned has the messages whose claims a crash has left with nobody to release them.
	abandoned map[int]bool
}

// stored is a token as the broker keeps it.
type stored struct {
	record     []byte
	deliveries int
}

// session is a connection to the source. Its replica does not know when it has died.
type session struct {
	dead      bool
	confirmed time.Time
	// unsent have yet to be sent, and sent wait for their ack.
	unsent, sent []int
}

// stage is what a replica does next.
type stage int

const (
	toTake stage = iota
	toJudge
	toConfirm
	toSend
	toPassOn
)

type replica struct {
	*world
	memory      Replica
	session     *session
	frozenUntil int

	stage stage
	turn  *Turn
	// token is nil once the broker has taken it back, which the replica learns only from its commit.
	token *stored
	work  []int
	// stopped is set if its latest verdict was Forked.
	stopped bool
}

func (w *world) newReplica() *replica { return &replica{world: w, session: &session{}} }

func (w *world) idOf(n int) sink.ID {
	if w.placed {
		return sink.IDAt(7, uint64(n))
	}
	id := sink.Lowest
	binary.BigEndian.PutUint64(id[4:], uint64(n)*0x9e3779b97f4a7c15)
	return id
}

func (w *world) idsOf(messages []int) (ids []sink.ID) {
	for _, n := range messages {
		ids = append(ids, w.idOf(n))
	}
	slices.SortFunc(ids, sink.ID.Compare)
	return ids
}

func (w *world) produce() { w.holders, w.settled = append(w.holders, nil), append(w.settled, false) }

// dispatch gives a replica the first message that no live session has.
func (r *replica) dispatch() {
	for n, holder := range r.holders {
		if !r.session.dead && !r.settled[n] && (holder == nil || holder.dead) {
			r.holders[n], r.session.unsent = r.session, append(r.session.unsent, n)
			return
		}
	}
}

// reconnect drops the session. A turn that is under way goes on without its work.
func (r *replica) reconnect() {
	r.session.dead, r.session = true, &session{}
	if r.stage != toTake {
		r.stage = toPassOn
	}
}

// settle acks what has been sent. If the answer is lost, nobody releases those claims.
func (r *replica) settle(answered bool) {
	if r.session.dead {
		r.reconnect()
		return
	}
	slices.Sort(r.session.sent)
	for len(r.session.sent) > 0 && (!r.placed || slices.Index(r.settled, false) == r.session.sent[0]) {
		n := r.session.sent[0]
		if r.session.sent, r.settled[n] = r.session.sent[1:], true; r.sent[n] == 0 {
			r.fatalf("message %d was acked and never sent", n)
		}
		if answered {
			r.memory.Release([]sink.ID{r.idOf(n)})
		} else {
			r.abandoned[n] = true
		}
	}
	if !answered {
		r.reconnect()
	}
}

func (r *replica) step() {
	switch r.stage {
	case toTake:
		r.take()
	case toJudge:
		r.judge()
	case toConfirm:
		if r.stage, r.session.confirmed = toJudge, r.now; r.session.dead {
			r.reconnect()
		}
	default:
		r.commit(true)
	}
}

func (r *replica) take() {
	if len(r.queue) == 0 {
		return
	}
	r.token, r.queue = r.queue[0], r.queue[1:]
	token, err := Unmarshal(r.token.record)
	if err != nil {
		r.fatalf("a token cannot be read: %v", err)
	}
	r.turn, r.stage = r.memory.Take(token, r.token.deliveries > 0, r.now), toJudge
	r.token.deliveries++
	r.work = slices.Clone(r.session.unsent[:min(len(r.session.unsent), 1+r.random.IntN(4))])
}

func (r *replica) judge() {
	verdict := r.turn.Judge(r.idsOf(r.work), r.session.confirmed)
	r.stage, r.stopped = toPassOn, verdict == Forked
	switch {
	case verdict == Unsure:
		r.stage = toConfirm
	case verdict == Clear && len(r.work) > 0:
		r.stage = toSend
	case verdict == Conflict:
		r.done(slices.DeleteFunc(r.work, func(n int) bool { return !r.turn.Token.Lists(r.idOf(n)) }))
	}
}

func (r *replica) done(messages []int) {
	r.session.unsent = slices.DeleteFunc(r.session.unsent, func(n int) bool { return slices.Contains(messages, n) })
	r.session.sent = append(r.session.sent, messages...)
}

// commit ends the turn. It has no effect if the broker has dropped the connection.
func (r *replica) commit(answered bool) {
	if r.stage != toSend {
		r.work = nil
	}
	if r.stage = toTake; r.token == nil {
		return
	}
	next, _ := r.turn.Next(r.idsOf(r.work), len(r.work) > 0, r.random.Uint64(), r.now)
	r.queue, r.token = append(r.queue, &stored{record: next.Marshal()}), nil
	for _, n := range r.work {
		if r.sent[n]++; r.sent[n] > 1 && !r.forked {
			r.fatalf("message %d was sent twice", n)
		}
	}
	if answered {
		r.turn.Passed(next)
		r.done(r.work)
	}
}

// dropConnection has the broker take the token back. Any number of sends may end so, since a message can be their cause.
// A turn that only passes the token on is taken not to fail again and again.
func (r *replica) dropConnection() (dropped bool) {
	if r.token == nil {
		return true
	}
	if r.stage != toSend && r.token.deliveries >= deliveryLimit-1 {
		return false
	}
	if r.token.deliveries >= deliveryLimit {
		r.fatalf("the token has reached the broker's delivery limit")
	}
	r.queue, r.token = slices.Insert(r.queue, 0, r.token), nil
	return true
}

func (r *replica) crash() {
	if !r.dropConnection() {
		return
	}
	for n := range r.settled {
		if slices.Contains(r.memory.released, r.idOf(n)) {
			r.abandoned[n] = true
		}
	}
	r.session.dead = true
	*r = *r.newReplica()
}

// fork commits as Classic can when it closes a consumer: the sends take effect, and the token also goes back.
func (r *replica) fork() {
	if old := r.token; old != nil && r.stage >= toSend && !r.forked && old.deliveries < deliveryLimit-1 {
		r.forked, r.everForked, r.queue = true, true, append(r.queue, old)
		r.commit(r.random.IntN(2) == 0)
	}
}

// repair takes every token, so it waits until no replica has one.
func (w *world) repair() {
	if slices.ContainsFunc(w.replicas, func(r *replica) bool { return r.token != nil }) {
		return
	}
	var tokens []Token
	for _, s := range w.queue {
		token, _ := Unmarshal(s.record)
		tokens = append(tokens, token)
	}
	// The clock of whoever repairs may be behind.
	merged := Merged(tokens, w.random.Uint64(), w.now.Add(-time.Duration(w.random.IntN(2))*time.Hour))
	w.queue, w.forked = []*stored{{record: merged.Marshal()}}, false
}

// calm lets every replica work for a while with no fault.
func (w *world) calm(rounds int) {
	for range rounds {
		for _, r := range w.replicas {
			w.now = w.now.Add(time.Millisecond)
			for range 4 {
				r.dispatch()
			}
			for r.step(); r.stage != toTake; {
				r.step()
			}
			r.settle(true)
		}
		w.random.Shuffle(len(w.replicas), func(i, j int) { w.replicas[i], w.replicas[j] = w.replicas[j], w.replicas[i] })
	}
}

// finish checks that a fork stops everybody, that the work then ends, and that the token is left with nothing needless.
func (w *world) finish() {
	if w.forked {
		w.calm(30)
		if slices.ContainsFunc(w.replicas, func(r *replica) bool { return !r.stopped }) {
			w.fatalf("a replica goes on although there are two tokens")
		}
		// A replica that starts now has seen no number go back.
		late := w.newReplica()
		late.take()
		if late.judge(); !late.stopped {
			w.fatalf("a new replica goes on with a forked token")
		}
		late.commit(true)
		w.repair()
	}
	for range len(w.settled) + 10 {
		if w.calm(1); !slices.Contains(w.settled, false) {
			break
		}
	}
	w.calm(3)
	if n := slices.Index(w.settled, false); n >= 0 || len(w.queue) != 1 {
		w.fatalf("the work does not end: message %d is left, and %d tokens", n, len(w.queue))
	}
	token, _ := Unmarshal(w.queue[0].record)
	if len(token.Ranges) > 1 {
		w.fatalf("one log takes %d ranges", len(token.Ranges))
	}
	for n := range w.settled {
		if !w.placed && !w.everForked && token.Lists(w.idOf(n)) && !w.abandoned[n] {
			w.fatalf("the claim of message %d has outlived its release", n)
		}
	}
}
