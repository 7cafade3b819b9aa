// Package claims decides which replica may write a delivery to Kafka. It does no I/O and reads no clock.
//
// Kafka has no unique key, but one partition has an order that all readers agree on. A replica writes its
// records, and a claim that lists their deliveries' ids, in one transaction. Every replica reads the
// partition of claims, uncommitted and with the markers that end transactions, into a Table of its own.
//
//  1. Before it commits, a replica reads up to its own claim.
//  2. If an earlier claim that shares an id is still open, it waits for that claim's marker. Waits go only
//     to lower offsets, so they cannot form a circle.
//  3. If a committed claim shares an id, it aborts.
//  4. A claim is released, by a tombstone, once the broker has confirmed the ack of every one of its ids.
//     Only a released claim is forgotten by a table, or compacted out of the log.
//  5. A table notes the latest time by which a claim that it lacks may have been released. A replica
//     commits only if its connection to the broker has been proved alive since then.
//  6. A producer writes no further claim after one that did not commit.
//
// Rule 5 is what makes forgetting safe, however long a replica is frozen. A released delivery was acked
// on some connection, so any other connection that still holds it had died before the release. Such a
// connection cannot be proved alive afterwards. The rule compares times on one process's monotonic clock,
// and never measures a duration.
//
// Rule 6 is for a reader that stalls between a claim and its marker, while compaction removes both. It
// then takes a later marker of that producer for the claim's own. If that is a commit, the claim did commit
// too. If it is an abort, the claim had aborted or had been released, which rule 5 covers.
package claims

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Kind says what an entry of the log is.
type Kind uint8

// The kinds of entry.
const (
	Foreign   Kind = iota // It is none of ours, and only takes up its offset.
	Claimed               // It is a claim, in the open transaction of its producer.
	Committed             // It is the marker that commits its producer's transaction.
	Aborted               // It is the marker that aborts it.
	Released              // It is a claim's tombstone.
)

// Entry is one record of the log.
type Entry struct {
	Kind     Kind
	Offset   int64
	Producer int64
	// Written is when the cluster appended the entry.
	Written time.Time
	Key     Key
	Claim   Claim
}

// claim is what a table knows of one claim.
type claim struct {
	Claim
	key      Key
	offset   int64
	producer int64
	written  time.Time
	// number names the claim in the index, once it has committed.
	number uint32
	releasing
}

// find gives the place of an id in the claim.
func (c *claim) find(id sink.ID) (i int, listed bool) {
	return slices.BinarySearchFunc(c.IDs, id, sink.ID.Compare)
}

// Table holds the claims that one replica has read. It is not safe for concurrent use.
type Table struct {
	limits Limits
	next   int64 // This is the offset after the last entry.

	open       map[int64]*claim // A producer has at most one open claim.
	committed  index
	unreleased map[Key]*claim // These are open or committed.
	// former has the claims, open or committed, whose ids are of version 1.
	former map[*claim]bool
	forgetting
}

// NewTable returns a table that is to be given the log from its start.
func NewTable(limits Limits) *Table {
	return &Table{limits: limits, open: map[int64]*claim{}, committed: newIndex(), unreleased: map[Key]*claim{}, former: map[*claim]bool{}}
}

// Next gives the offset after the last entry that the table has had.
func (t *Table) Next() int64 { return t.next }

// Size counts the ids of the committed claims that the table holds.
func (t *Table) Size() int { return t.committed.ids }

// HoldsFormer reports whether some claim has ids of version 1.
func (t *Table) HoldsFormer() bool { return len(t.former) > 0 }

// Apply adds the next entry of the log. now must be no earlier than when the entry was fetched.
func (t *Table) Apply(e Entry, now time.Time) {
	if e.Offset > t.next {
		t.lack(now) // Compaction has been here, and may have taken released claims.
	}
	t.next, t.lastWritten, t.lastRead = e.Offset+1, e.Written, now

	switch open := t.open[e.Producer]; {
	case e.Kind == Claimed:
		if open != nil {
			t.drop(open) // Its marker has been compacted away, and so has the claim itself.
		}
		c := &claim{Claim: e.Claim, key: e.Key, offset: e.Offset, producer: e.Producer, written: e.Written}
		t.open[e.Producer], t.unreleased[e.Key] = c, c
		if len(c.IDs) > 0 && c.IDs[0].Compare(sink.Lowest) < 0 {
			t.former[c] = true
		}
	case e.Kind == Committed && open != nil:
		t.commit(open)
	case e.Kind == Aborted && open != nil:
		t.drop(open)
	case e.Kind == Released && t.unreleased[e.Key] != nil:
		t.released(t.unreleased[e.Key], e.Written, now)
	}
}

// Commit records that the cluster has confirmed the commit of this replica's claim, whose marker may be
// yet to come.
func (t *Table) Commit(key Key) {
	if c := t.unreleased[key]; c != nil && t.open[c.producer] == c {
		t.commit(c)
	}
}

func (t *Table) commit(c *claim) {
	delete(t.open, c.producer)
	t.committed.add(c)
}

func (t *Table) drop(c *claim) {
	delete(t.former, c)
	delete(t.unreleased, c.key)
	if t.open[c.producer] == c {
		delete(t.open, c.producer)
		return
	}
	t.committed.remove(c)
}

// Taken says which of the ids have a committed claim.
func (t *Table) Taken(ids []sink.ID) map[sink.ID]bool {
	taken := map[sink.ID]bool{}
	for _, id := range ids {
		if t.committed.of(id) != nil {
			taken[id] = true
		}
	}
	return taken
}

// Unreleased gives the producers and the topics of the committed claims on the ids that have yet to be released.
func (t *Table) Unreleased(ids []sink.ID) (producers []int64, topics []string) {
	seen := map[*claim]bool{}
	for _, id := range ids {
		if c := t.committed.of(id); c != nil && t.unreleased[c.key] == c && !seen[c] {
			seen[c], producers, topics = true, append(producers, c.producer), append(topics, c.Topics...)
		}
	}
	return producers, topics
}

// Verdict says what a replica is to do about a claim.
type Verdict uint8

// The verdicts.
const (
	Wait     Verdict = iota // Ask again when the table has had more entries.
	Conflict                // Some id has a committed claim.
	Lapsed                  // The claim is no longer open, as when its transaction has timed out.
	Unsure                  // Commit if the broker now answers a round trip. There is no need to ask again.
	Clear                   // Go ahead.
)

// Foresee gives Wait, Conflict or Clear for a claim that has yet to be written. It saves a transaction
// that would have to abort or to wait, and proves nothing.
func (t *Table) Foresee(ids []sink.ID) Verdict { return t.rivals(ids, t.next) }

// Judge gives the verdict on this replica's open claim, which the cluster put at offset. confirmed is the
// start of the latest round trip that the broker answered, on the connection that holds the deliveries.
func (t *Table) Judge(key Key, offset int64, confirmed time.Time) Verdict {
	own := t.unreleased[key]
	switch {
	case own == nil && t.next <= offset:
		return Wait
	case own == nil || t.open[own.producer] != own:
		return Lapsed
	}
	verdict := t.rivals(own.IDs, offset)
	if verdict == Clear && !t.lacking.IsZero() && !confirmed.After(t.lacking) {
		return Unsure
	}
	return verdict
}

// rivals judges ids by the committed claims, and by the open ones before an offset.
func (t *Table) rivals(ids []sink.ID, before int64) Verdict {
	if slices.ContainsFunc(ids, func(id sink.ID) bool { return t.committed.of(id) != nil }) {
		return Conflict
	}
	for _, c := range t.open {
		if c.offset < before && overlap(c.IDs, ids) {
			return Wait
		}
	}
	return Clear
}

// overlap reports whether two sorted lists share an id.
func overlap(a, b []sink.ID) bool {
	for len(a) > 0 && len(b) > 0 {
		switch order := a[0].Compare(b[0]); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
