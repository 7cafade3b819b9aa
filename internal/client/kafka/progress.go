package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// partitionID names a partition.
type partitionID struct {
	topic  string
	number int32
}

// partition has the records of one assignment of a partition whose offsets are yet to be committed.
type partition struct {
	// slots are in the order of their offsets. The first committable of them are done, and the next is not.
	slots       []*slot
	committable int
	// revoked is set once no more of the records may be delivered.
	revoked bool
	// resuming counts the records to come that an earlier member may have delivered, without committing their offsets.
	resuming int
}

// slot is a record's place in its partition.
type slot struct {
	partition *partition
	// next is the offset to commit once this record and all before it are done.
	next kgo.EpochOffset
	// record is nil once it is done, so that those which wait behind a failing record take little memory.
	record *Fetched
	// delivered is set while a session has the record.
	delivered bool
	// resumed is set if an earlier member or session may have delivered the record.
	resumed bool
	// claims are those of sinks on a record that is done. They are released once its offset has been committed.
	claims engine.Claims
}

// progress decides what to deliver and which offsets may be committed. It does no I/O and reads no clock.
type progress struct {
	partitions map[partitionID]*partition
	// waiting has the records that are yet to be delivered. Those of one partition are in their order.
	waiting []*Fetched
	// held counts the records whose offsets are not yet committed, and committable those whose offsets could be.
	held, committable int
	// delivered counts the records that the session has.
	delivered int
}

// of gives a partition that is assigned to us.
func (p *progress) of(id partitionID) *partition {
	if p.partitions[id] == nil {
		p.partitions[id] = &partition{}
	}
	return p.partitions[id]
}

// add takes records as they were fetched.
func (p *progress) add(records []*Fetched) {
	for _, r := range records {
		q := p.of(partitionID{r.Topic, r.Partition})
		r.slot = &slot{partition: q, next: kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}, record: r, resumed: q.resuming > 0}
		q.slots, q.resuming = append(q.slots, r.slot), max(0, q.resuming-1)
		p.held++
		if r.Attrs.IsControl() {
			p.done(r) // Committing past a transaction's marker lets the group's lag reach zero.
		} else {
			p.waiting = append(p.waiting, r)
		}
	}
}

// deliver gives the next records while any room is left, and says how much they take.
func (p *progress) deliver(room message.Amount) (records []*Fetched, taken message.Amount) {
	for _, r := range p.waiting {
		if taken.Messages >= room.Messages || taken.Bytes >= room.Bytes {
			break
		}
		r.slot.delivered = true
		records, taken.Messages, taken.Bytes = append(records, r), taken.Messages+1, taken.Bytes+r.size()
	}
	p.delivered += len(records)
	clear(p.waiting[:len(records)])
	p.waiting = p.waiting[len(records):]
	return records, taken
}

// done records that a record needs nothing more. That has no effect once its partition has been dropped, even if the
// partition has been assigned to us again.
func (p *progress) done(r *Fetched) {
	if r.slot.delivered {
		p.delivered--
	}
	r.slot.record, r.slot.delivered = nil, false
	for q := r.slot.partition; q.committable < len(q.slots) && q.slots[q.committable].record == nil; q.committable++ {
		p.committable++
	}
}

// giveBack has every record that was delivered and is not done come again, unless its partition has been revoked.
func (p *progress) giveBack() {
	var again []*Fetched
	for _, q := range p.partitions {
		for _, s := range q.slots {
			if s.delivered && !q.revoked {
				again, s.resumed = append(again, s.record), true
			}
			s.delivered = false
		}
	}
	p.waiting, p.delivered = append(again, p.waiting...), 0
}

// checkpoint says, for each partition, how many records a commit of offsets covers.
type checkpoint map[*partition]int

// offsets are by topic and partition, as franz-go takes them.
type offsets = map[string]map[int32]kgo.EpochOffset

// checkpoint gives the offsets before which every record is done.
func (p *progress) checkpoint() (checkpoint, offsets) {
	covered, next := checkpoint{}, offsets{}
	for id, q := range p.partitions {
		if q.committable == 0 {
			continue
		}
		if next[id.topic] == nil {
			next[id.topic] = map[int32]kgo.EpochOffset{}
		}
		covered[q], next[id.topic][id.number] = q.committable, q.slots[q.committable-1].next
	}
	return covered, next
}

// committed lets go of the records that a checkpoint covers, and gives their claims. No partition may have been dropped
// since it was made.
func (p *progress) committed(covered checkpoint) (settled []engine.Claims) {
	for q, n := range covered {
		for _, s := range q.slots[:n] {
			if s.claims != nil {
				settled = append(settled, s.claims)
			}
		}
		p.letGo(q, n)
	}
	return settled
}

// revoke stops delivering the records of some partitions, and reports whether the session has any of them.
// Those can still be done, until their partition is dropped.
func (p *progress) revoke(ids []partitionID) (delivered bool) {
	for _, id := range ids {
		if q := p.partitions[id]; q != nil {
			q.revoked = true
			delivered = delivered || slices.ContainsFunc(q.slots, func(s *slot) bool { return s.delivered })
		}
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(r *Fetched) bool { return r.slot.partition.revoked })
	return delivered
}

// drop forgets some partitions, and reports whether the session has any of their records.
func (p *progress) drop(ids []partitionID) (delivered bool) {
	delivered = p.revoke(ids)
	for _, id := range ids {
		if q := p.partitions[id]; q != nil {
			p.letGo(q, len(q.slots))
			delete(p.partitions, id)
		}
	}
	return delivered
}

func (p *progress) letGo(q *partition, n int) {
	done := min(q.committable, n)
	q.slots, q.committable = slices.Delete(q.slots, 0, n), q.committable-done
	p.held, p.committable = p.held-n, p.committable-done
}
