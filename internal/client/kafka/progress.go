package kafka

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partitionID names a partition.
type partitionID struct {
	topic  string
	number int32
}

// partition has the records of one assignment of a partition whose offsets are yet to be committed.
type partition struct {
	// records are in the order of their offsets, and the first done of them have been acked.
	records []*Fetched
	done    int
	// revoked is set once no more of the records may be handed out.
	revoked bool
}

// Fetched is a record that has been read.
type Fetched struct {
	*kgo.Record
	// TopicID tells a topic from any other of its name. It is zero before Kafka 3.1.
	TopicID [16]byte

	partition *partition
	bytes     int
	acked     bool
}

// batch is records that are waiting for the pipeline.
type batch struct {
	records  []*Fetched
	failures int
	due      time.Time
}

// progress decides what to hand out and which offsets may be committed. It does no I/O and reads no clock.
type progress struct {
	partitions map[partitionID]*partition
	waiting    []batch
	// held and bytes measure the records that are not yet committed, and committable counts those that could be.
	held, bytes, committable int
}

// add takes fetched records, of which those that are not control records make one batch.
func (p *progress) add(records []*Fetched) {
	var fresh batch
	for _, r := range records {
		id := partitionID{r.Topic, r.Partition}
		if p.partitions[id] == nil {
			p.partitions[id] = &partition{}
		}
		r.partition, r.bytes = p.partitions[id], (&Record{Key: r.Key, Value: r.Value, Headers: r.Headers}).size()
		r.partition.records = append(r.partition.records, r)
		p.held, p.bytes = p.held+1, p.bytes+r.bytes
		if r.Attrs.IsControl() {
			p.ack(r) // Committing past a transaction's marker lets the group's lag reach zero.
		} else {
			fresh.records = append(fresh.records, r)
		}
	}
	if len(fresh.records) > 0 {
		p.waiting = append(p.waiting, fresh)
	}
}

// take gives the oldest batch that is due. If none is, it may say when one will be.
func (p *progress) take(now time.Time) (_ batch, wake time.Time) {
	for i := range p.waiting {
		p.waiting[i].records = slices.DeleteFunc(p.waiting[i].records, func(r *Fetched) bool { return r.partition.revoked })
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(b batch) bool { return len(b.records) == 0 })
	for i, b := range p.waiting {
		if !b.due.After(now) {
			p.waiting = slices.Delete(p.waiting, i, i+1)
			return b, time.Time{}
		}
		if wake.IsZero() || b.due.Before(wake) {
			wake = b.due
		}
	}
	return batch{}, wake
}

func (p *progress) ack(records ...*Fetched) {
	for _, r := range records {
		r.acked = true
		for q := r.partition; q.done < len(q.records) && q.records[q.done].acked; q.done++ {
			p.committable++
		}
	}
}

// The wait before a batch's first retry doubles with each failure, up to a limit.
const firstBackoff, maxBackoff = 10 * time.Millisecond, 5 * time.Second

// nack has a batch tried again in halves, so that a record which always fails ends up alone.
func (p *progress) nack(b batch, now time.Time) {
	due := now.Add(min(firstBackoff<<min(b.failures, 10), maxBackoff))
	var halves []batch
	for half := range slices.Chunk(b.records, (len(b.records)+1)/2) {
		halves = append(halves, batch{records: slices.Clone(half), failures: b.failures + 1, due: due})
	}
	p.waiting = append(halves, p.waiting...)
}

// checkpoint says, for each partition, how many records a commit covers.
type checkpoint map[*partition]int

// checkpoint gives the offsets before which every record has been acked.
func (p *progress) checkpoint() (checkpoint, map[string]map[int32]kgo.EpochOffset) {
	covered, offsets := checkpoint{}, map[string]map[int32]kgo.EpochOffset{}
	for id, q := range p.partitions {
		if q.done == 0 {
			continue
		}
		if offsets[id.topic] == nil {
			offsets[id.topic] = map[int32]kgo.EpochOffset{}
		}
		last := q.records[q.done-1]
		covered[q], offsets[id.topic][id.number] = q.done, kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}
	}
	return covered, offsets
}

// committed lets go of the records that a checkpoint covers. No partition may have been dropped since it was made.
func (p *progress) committed(covered checkpoint) {
	for q, n := range covered {
		p.letGo(q, n)
	}
}

// revoke stops handing out a partition's records. Acks still count, until it is dropped.
func (p *progress) revoke(id partitionID) {
	if q := p.partitions[id]; q != nil {
		q.revoked = true
	}
}

// drop forgets a partition. A late ack has no effect, even if the partition is assigned to us again.
func (p *progress) drop(id partitionID) {
	if q := p.partitions[id]; q != nil {
		q.revoked = true
		p.letGo(q, len(q.records))
		delete(p.partitions, id)
	}
}

func (p *progress) letGo(q *partition, n int) {
	for _, r := range q.records[:n] {
		p.held, p.bytes = p.held-1, p.bytes-r.bytes
	}
	done := min(q.done, n)
	q.records, q.done, p.committable = slices.Delete(q.records, 0, n), q.done-done, p.committable-done
}
