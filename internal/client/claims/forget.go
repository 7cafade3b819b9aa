package claims

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Limits bound what a table and its log hold.
//
// Rule 5 needs no released claim to be kept at all. They are kept for two other repeats: a new message
// with the business key of an old one, and a message that a broker brings back because it crashed
// before the ack that it had confirmed reached its disk.
type Limits struct {
	// Retention is how long a claim is kept after its release.
	Retention time.Duration
	// RecentIDs is how many ids of released claims are kept, not counting business keys. A broker can
	// lose only its latest acks, so memory need not grow with the rate.
	RecentIDs int
	// Unreleased is how long a claim may wait for its release before it is given up. A crash leaves such
	// a claim when its acks were confirmed and its tombstone was not sent.
	Unreleased time.Duration
}

// pausesInRetention is how many pauses between releases, however long, it takes to use up the retention
// on the traffic clock.
const pausesInRetention = 10

// forgetting is the part of a Table that lets claims go.
type forgetting struct {
	// keyed and unkeyed hold the released claims, oldest first.
	keyed, unkeyed []*claim
	unkeyedIDs     int
	// lacking is the time of rule 5, or zero while the table lacks nothing.
	lacking time.Time

	// traffic is a clock that runs only while claims are being released. An outage of the broker all but
	// stops it, so that the claims which its redeliveries will need do not expire meanwhile.
	traffic     time.Duration
	lastRelease time.Time

	// lastWritten is when the cluster appended the latest entry, by its clock, and lastRead when we read it, by ours.
	lastWritten, lastRead time.Time
}

// age gives the least time that can have passed since the cluster appended an entry. It compares no reading of the
// cluster's clock with one of ours, so the two need not agree.
func (f *forgetting) age(written, now time.Time) time.Duration {
	return f.lastWritten.Sub(written) + now.Sub(f.lastRead)
}

// releasing is the part of a claim that leads to its end.
type releasing struct {
	// acked marks the ids whose ack this replica has had confirmed, and acks counts them.
	acked []bool
	acks  int
	// overdue is set once the claim has outlived Limits.Unreleased.
	overdue bool
	// asked is set once Acked has asked for the tombstone.
	asked bool

	// since is the traffic clock's reading when the claim last became overdue, was asked for or was released.
	since time.Duration
	// releaseWritten is by the cluster's clock, and releaseRead by ours.
	releaseWritten, releaseRead time.Time
}

// Acked records that the broker has confirmed the acks of these deliveries, and returns the claims for
// which the caller is to write tombstones. Those include the claims that have been given up.
func (t *Table) Acked(ids []sink.ID, now time.Time) (tombstones []Key) {
	for _, id := range ids {
		c := t.committed.of(id)
		if c == nil || c.asked || !c.releaseRead.IsZero() {
			continue
		}
		if c.acked == nil {
			c.acked = make([]bool, len(c.IDs))
		}
		if i, _ := c.find(id); !c.acked[i] {
			c.acked[i] = true
			c.acks++
		}
	}
	for _, c := range t.unreleased {
		if !c.overdue && t.age(c.written, now) > t.limits.Unreleased {
			c.overdue, c.since = true, t.traffic
		}
		// A tombstone can be lost, so an overdue claim is asked for again and again.
		if !c.asked && c.acks == len(c.IDs) || c.overdue && t.traffic-c.since >= t.limits.Retention {
			c.asked, c.since, tombstones = true, t.traffic, append(tombstones, c.key)
		}
	}
	slices.Sort(tombstones)
	return tombstones
}

// released does not close a claim that is open: only its marker can say whether it took effect.
func (t *Table) released(c *claim, written, now time.Time) {
	t.traffic += min(max(written.Sub(t.lastRelease), 0), t.limits.Retention/pausesInRetention)
	t.lastRelease = written

	delete(t.unreleased, c.key)
	c.Topics = nil // Nobody asks for them any more, and a claim may be kept for long.
	c.releasing = releasing{since: t.traffic, releaseWritten: written, releaseRead: now}
	if c.Keyed {
		t.keyed = append(t.keyed, c)
	} else {
		t.unkeyed, t.unkeyedIDs = append(t.unkeyed, c), t.unkeyedIDs+len(c.IDs)
	}
	t.Forget(now)
}

// Forget drops the released claims that are past the limits. A business key goes by its age,
// since the user counts on it being free again.
func (t *Table) Forget(now time.Time) {
	for len(t.keyed) > 0 && t.age(t.keyed[0].releaseWritten, now) > t.limits.Retention {
		t.keyed = t.forgetFirst(t.keyed)
	}
	for len(t.unkeyed) > 0 {
		oldest := t.unkeyed[0]
		if t.traffic-oldest.since <= t.limits.Retention && t.unkeyedIDs-len(oldest.IDs) < t.limits.RecentIDs {
			return
		}
		t.unkeyed, t.unkeyedIDs = t.forgetFirst(t.unkeyed), t.unkeyedIDs-len(oldest.IDs)
	}
}

func (t *Table) forgetFirst(queue []*claim) []*claim {
	t.drop(queue[0])
	t.lack(queue[0].releaseRead)
	queue[0] = nil
	return queue[1:]
}

// lack notes that the table may lack a claim that had been released by that time.
func (t *Table) lack(releasedBy time.Time) {
	if releasedBy.After(t.lacking) {
		t.lacking = releasedBy
	}
}
