package openwire

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

var errUnknownDelivery = errors.New("an ack names a delivery that is settled, unreadable or from another connection")

// unacked is a delivery that awaits its ack.
type unacked struct {
	consumer *consumer
	position int64
	from     codec.Address
	id       codec.MessageID
}

// run is one ack, of deliveries that a consumer got one right after the other.
type run struct {
	codec.Ack
	tags []transport.Tag
}

// record notes the fresh arrivals, and what has become of those that were taken. The burst has a delivery for each of those, in
// order, except for the expired ones. The subscription's lock must be held.
func (s *subscription) record(fresh, taken []arrival, expired []int) {
	for i := range fresh {
		s.noteArrival(&fresh[i])
	}
	s.expire(taken, expired)
	deliveries := s.burst
	for i := range taken {
		if len(expired) > 0 && expired[0] == i {
			expired = expired[1:]
			continue
		}
		a, d := &taken[i], &deliveries[0]
		if deliveries = deliveries[1:]; d.Unreadable != nil {
			s.noteSize(a.Kept)
			continue
		}
		s.noteSize(d.Size)
		s.handed = s.handed.Plus(message.Amount{Messages: 1, Bytes: d.Size})
		s.unacked[d.Tag] = unacked{consumer: a.consumer, position: a.position, from: a.From, id: a.ID}
	}
}

// expire hands expired messages back to the broker, which moves them to its dead-letter queue or drops them. A browser only
// passes over them.
func (s *subscription) expire(arrivals []arrival, indexes []int) {
	if len(indexes) == 0 || s.source.Browse || s.stopped {
		return
	}
	w := s.conn.newWriter()
	for _, i := range indexes {
		a := &arrivals[i]
		w.Ack(vital, codec.Ack{Kind: codec.Expired, Consumer: a.Consumer, From: a.From, First: a.ID, Last: a.ID, Count: 1})
		a.consumer.held--
	}
	s.conn.writer.Queue(w.Batch)
}

// runsOf gives the acks for some deliveries, in the order of their consumers.
//
// An ack covers all that its consumer got between its two ends, and in a transaction the broker does not check its count. So a run
// ends wherever a position is missing. That dispatch may be set aside, or still in the pipeline, or in another transaction.
func (s *subscription) runsOf(tags []transport.Tag) ([]run, error) {
	type tagged struct {
		unacked
		tag transport.Tag
	}
	deliveries := make([]tagged, len(tags))
	s.mu.Lock()
	for i, tag := range tags {
		deliveries[i] = tagged{s.unacked[tag], tag}
	}
	s.mu.Unlock()
	if slices.ContainsFunc(deliveries, func(d tagged) bool { return d.consumer == nil }) {
		return nil, errUnknownDelivery
	}
	slices.SortFunc(deliveries, func(a, b tagged) int {
		return cmp.Or(cmp.Compare(a.consumer.number, b.consumer.number), cmp.Compare(a.position, b.position))
	})

	var runs []run
	sorted := make([]transport.Tag, len(deliveries))
	for i := range deliveries {
		d, before := &deliveries[i], &deliveries[max(0, i-1)]
		if i > 0 && d.tag == before.tag {
			return nil, errUnknownDelivery
		}
		// A source of several destinations may hold one id twice, and the broker would take the first for the end of a range.
		if d.consumer != before.consumer || d.position != before.position+1 || s.several {
			runs = append(runs, run{Ack: codec.Ack{Kind: codec.Consumed, Consumer: d.consumer.number, First: d.id}})
		}
		r := &runs[len(runs)-1]
		sorted[i] = d.tag
		r.From, r.Last, r.Count = d.from, d.id, r.Count+1
		r.tags = sorted[i+1-int(r.Count) : i+1]
	}
	return runs, nil
}

// settle queues the exchange that commits some acks, or that has them where there is no transaction. The lower prefetches must go
// first, or the broker would fill the room at once.
func (s *subscription) settle(runs []run, x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range runs {
		for _, tag := range r.tags {
			delete(s.unacked, tag)
		}
		s.release(s.consumers[r.Consumer-firstConsumer], int64(r.Count))
	}
	if s.stopped {
		x.queue()
		return
	}
	s.tellPrefetches()
	x.queue()
	s.regrant()
}

// challengeHolders leaves out a consumer that holds nothing. One that has never had a message would not meet the challenge.
func (s *subscription) challengeHolders(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.consumers {
		if k.held > 0 && s.queue != nil {
			x.Challenge(x.ask(), k.number, s.queue)
		}
	}
}

// giveBack closes the consumers. The broker counts a delivery against each message up to the last that the pipeline has seen, and
// against none of the later ones.
func (s *subscription) giveBack(x *exchange, held []transport.Held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.halt()
	// What one consumer gives back must not go to the next.
	for _, k := range s.consumers[1:] {
		if s.queue != nil {
			x.SetPrefetch(vital, k.number, s.queue, 0)
		}
	}
	for _, k := range s.consumers {
		x.RemoveConsumer(x.ask(), k.number, s.lastDelivered(k, held))
	}
}

func (s *subscription) lastDelivered(k *consumer, held []transport.Held) int64 {
	var last unacked
	for _, h := range held {
		d := s.unacked[h.Tag]
		switch {
		case d.consumer != k || !h.Seen:
		case last.consumer != nil && s.sharesQueue() && !bytes.Equal(d.from, last.from):
			return codec.AllDelivered // One message would have only those of its own queue counted.
		case d.position > last.position:
			last = d
		}
	}
	if last.consumer == nil {
		return codec.NoneDelivered
	}
	return last.id.Sequence()
}
