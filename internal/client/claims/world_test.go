package claims

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// world is a broker, a log of claims and some replicas, each of which acts in the smallest steps that the
// real one does. It knows the truth, and fails if a message is written twice or acked unwritten.
type world struct {
	fatalf func(string, ...any)
	random *rand.Rand
	limits Limits
	keyed  bool
	now    time.Time
	steps  int

	messages []*worldMessage
	log      []*logEntry
	// transactions has the latest of each producer.
	transactions map[int64]*transaction
	tombstones   []Key // These are on their way to the log.
	replicas     []*replica
	made         int64 // This numbers producers and keys.
}

type worldMessage struct {
	id      sink.ID
	holder  *connection
	acked   bool
	written bool
}

// connection is one to the broker. Its replica learns that it has died only by using it.
type connection struct {
	dead      bool
	confirmed time.Time
	// socket has the deliveries that the replica has yet to read, and held those that it has.
	socket, held []*worldMessage
}

type logEntry struct {
	Entry
	of        *transaction
	compacted bool
}

type transaction struct {
	claim    *logEntry
	messages []*worldMessage
	// outcome is Committed or Aborted once the coordinator has decided. The marker comes later.
	outcome Kind
	marked  bool
	// commitSent is set if a commit is on its way, which can outlast its sender.
	commitSent bool
	released   bool
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func pick[T any](w *world, items []T) (item T, ok bool) {
	if len(items) == 0 {
		return item, false
	}
	return items[w.random.IntN(len(items))], true
}

func idsOf(messages []*worldMessage) (ids []sink.ID) {
	for _, m := range messages {
		ids = append(ids, m.id)
	}
	slices.SortFunc(ids, sink.ID.Compare)
	return ids
}

func (w *world) send() {
	n := len(w.messages)
	w.messages = append(w.messages, &worldMessage{id: sink.ID{byte(n * 37), byte(n), byte(n >> 8)}})
}

// dispatch gives a connection any message that no live one holds.
func (w *world) dispatch(c *connection) {
	const window = 3
	if c.dead || len(c.socket)+len(c.held) >= window {
		return
	}
	var ready []*worldMessage
	for _, m := range w.messages {
		if !m.acked && (m.holder == nil || m.holder.dead) {
			ready = append(ready, m)
		}
	}
	if m, ok := pick(w, ready); ok {
		m.holder, c.socket = c, append(c.socket, m)
	}
}

func (w *world) append(e Entry, of *transaction) *logEntry {
	e.Offset, e.Written = int64(len(w.log)), w.now
	w.log = append(w.log, &logEntry{Entry: e, of: of})
	return w.log[e.Offset]
}

func (w *world) decide(x *transaction, outcome Kind) {
	if x.outcome != Foreign {
		return
	}
	if x.outcome = outcome; outcome == Aborted {
		return
	}
	for _, m := range x.messages {
		if m.written {
			w.fatalf("message %x is written twice", m.id[:3])
		}
		m.written = true
	}
}

func (w *world) unmarked() (open []*transaction) {
	for _, e := range w.log {
		if e.Kind == Claimed && !e.of.marked {
			open = append(open, e.of)
		}
	}
	return open
}

// coordinate takes one of the steps of Kafka's coordinator.
func (w *world) coordinate() {
	switch x, ok := pick(w, w.unmarked()); {
	case !ok:
	case x.outcome != Foreign:
		x.marked = true
		w.append(Entry{Kind: x.outcome, Producer: x.claim.Producer}, x)
	case x.commitSent:
		w.decide(x, Committed)
	}
}

// timeOut aborts an open transaction, whatever its replica is doing.
func (w *world) timeOut() {
	if x, ok := pick(w, w.unmarked()); ok {
		w.decide(x, Aborted)
	}
}

func (w *world) appendTombstone() {
	if len(w.tombstones) == 0 {
		return
	}
	key := w.tombstones[0]
	w.tombstones = w.tombstones[1:]
	x := w.log[slices.IndexFunc(w.log, func(e *logEntry) bool { return e.Key == key })].of
	x.released = true
	w.append(Entry{Kind: Released, Producer: -1, Key: key}, x)
}

// compact removes each entry that Kafka's cleaner could, with probability p. It has no lag at all, and
// spares only what follows an open transaction, and the last entry.
func (w *world) compact(p float64) {
	for _, e := range w.log[:max(len(w.log)-1, 0)] {
		if e.Kind == Claimed && !e.of.marked {
			return
		}
		removable := e.of == nil || e.of.claim.compacted || e.Kind == Claimed && (e.of.outcome == Aborted || e.of.released)
		e.compacted = e.compacted || removable && w.chance(p)
	}
}

// stage says what a replica does next.
type stage uint8

const (
	toClaim stage = iota
	toJudge
	toConfirm
	toCommit
	toHearCommit
	toAck
	toRelease
)

// replica follows the steps of kafka.Sink and of the consumer that calls it.
type replica struct {
	*world
	// frozenUntil and deafUntil are steps of the history. A deaf replica fetches nothing from the log.
	frozenUntil, deafUntil int

	conn     *connection
	producer int64

	table   *Table
	start   int64
	fetched []Entry // These are in the socket's buffer.
	cursor  int

	stage stage
	work  []*worldMessage
	x     *transaction
	// waits counts the steps for which the table has told it to wait.
	waits int
}

func (w *world) newReplica() *replica {
	r := &replica{world: w, conn: &connection{confirmed: w.now}}
	r.newProducer()
	r.reload()
	return r
}

func (r *replica) newProducer() {
	r.made++
	r.producer = r.made
}

func (r *replica) reload() {
	r.table, r.fetched, r.cursor, r.waits = NewTable(r.limits), nil, 0, 0
	r.start = r.append(Entry{Kind: Released, Producer: -1, Key: "claim/none"}, nil).Offset
}

func (r *replica) fetch(most int) {
	for ; r.cursor < len(r.log) && len(r.fetched) < most; r.cursor++ {
		if e := r.log[r.cursor]; !e.compacted {
			r.fetched = append(r.fetched, e.Entry)
		}
	}
}

func (r *replica) apply() {
	for _, e := range r.fetched {
		r.table.Apply(e, r.now)
	}
	r.fetched = nil
	r.table.Forget(r.now)
}

func (r *replica) readSocket() {
	r.conn.held, r.conn.socket = append(r.conn.held, r.conn.socket...), nil
}

// giveUp leaves whatever the replica was doing with Kafka. Its fence may or may not get through.
func (r *replica) giveUp() {
	if r.stage >= toJudge && r.stage <= toHearCommit {
		if r.chance(0.7) {
			r.decide(r.x, Aborted)
		}
		r.newProducer() // This is rule 6.
	}
	r.stage = toClaim
}

func (r *replica) reconnect() {
	r.giveUp()
	r.conn.dead = true
	r.conn = &connection{confirmed: r.now}
}

func (r *replica) step() {
	switch r.stage {
	case toClaim:
		r.claim()
	case toJudge:
		switch r.table.Judge(r.x.claim.Key, r.x.claim.Offset, r.conn.confirmed) {
		case Wait:
			r.waits++
		case Conflict, Lapsed:
			r.giveUp()
		case Unsure:
			r.stage = toConfirm
		case Clear:
			r.stage = toCommit
		}
	case toConfirm:
		if r.conn.dead {
			r.reconnect()
			return
		}
		r.conn.confirmed, r.stage = r.now, toCommit
	case toCommit:
		r.x.commitSent, r.stage = true, toHearCommit
	case toHearCommit:
		switch r.x.outcome {
		case Committed:
			r.table.Commit(r.x.claim.Key)
			r.stage = toAck
		case Aborted:
			r.giveUp()
		}
	case toAck:
		r.ack()
	case toRelease:
		r.tombstones, r.stage = append(r.tombstones, r.table.Acked(idsOf(r.work), r.now)...), toClaim
	}
}

func (r *replica) claim() {
	held := r.conn.held
	if previous := r.transactions[r.producer]; len(held) == 0 || previous != nil && !previous.marked {
		return
	}
	// Epochs finish in any order.
	r.random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
	r.work = slices.Clone(held[:1+r.random.IntN(len(held))])
	ids, verdict := idsOf(r.work), Wait
	if r.table.Next() > r.start {
		verdict = r.table.Foresee(ids)
	}
	switch verdict {
	case Wait:
		r.waits++
	case Conflict:
		taken := r.table.Taken(ids)
		r.work, r.stage = slices.DeleteFunc(r.work, func(m *worldMessage) bool { return !taken[m.id] }), toAck
	default:
		r.made++
		r.x, r.stage, r.waits = &transaction{messages: r.work}, toJudge, 0
		key := Key(fmt.Sprint(keyPrefix, r.made))
		r.x.claim = r.append(Entry{Kind: Claimed, Producer: r.producer, Key: key, Claim: Claim{IDs: ids, Keyed: r.keyed}}, r.x)
		r.transactions[r.producer] = r.x
	}
}

func (r *replica) ack() {
	if r.conn.dead {
		r.reconnect()
		return
	}
	for _, m := range r.work {
		if !m.written {
			r.fatalf("message %x is acked, and was never written", m.id[:3])
		}
		m.acked = true
	}
	r.conn.held = slices.DeleteFunc(r.conn.held, func(m *worldMessage) bool { return m.acked })
	r.conn.confirmed, r.stage = r.now, toRelease
}
