package core

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/assembly"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// reclaimAfter is how long credit may go unused while another consumer is starved.
const reclaimAfter = 100 * time.Millisecond

var (
	errNoConsumer = fmt.Errorf("%w: it is for a consumer that we do not have", wire.ErrMalformed)
	errBadChunks  = fmt.Errorf("%w: the chunks of a large message do not add up", wire.ErrMalformed)
)

// receiver is the consumers of a connection's one source.
type receiver struct {
	conn      *conn
	source    transport.Source
	handler   transport.Handler
	consumers []consumer

	// handing is held while deliveries are decoded and handed on, which keeps them in order. It is taken before mu.
	handing sync.Mutex
	decoder wire.Decoder
	burst   []transport.Delivery
	// surplus has the deliveries that came before there was room for them.
	surplus []wire.Delivery

	mu     sync.Mutex
	credit credit
	// granted is the most that Allow has been given, and handed is what has been handed on, the unreadable too.
	granted, handed  message.Amount
	started, stopped bool
	reclaiming       bool
	lastTag          transport.Tag
	unsettled        map[transport.Tag]delivered
	probing          probing
}

// consumer is one of a receiver's. Only the reader uses its large message.
type consumer struct {
	account account
	large   *wire.Delivery
	body    assembly.Buffer
}

// delivered is how the broker knows a delivery.
type delivered struct{ consumer, messageID int64 }

func newReceiver(c *conn, source transport.Source, handler transport.Handler) *receiver {
	r := &receiver{
		conn: c, source: source, handler: handler, consumers: make([]consumer, source.Consumers),
		decoder: wire.Decoder{From: source.Destination, Limit: source.MaxMessageBytes}, unsettled: map[transport.Tag]delivered{},
		probing: newProbing(),
	}
	for id := range r.consumers {
		a := &r.consumers[id].account
		a.consumer, r.credit.accounts = int64(id), append(r.credit.accounts, a)
	}
	return r
}

// start is called once the broker has every consumer.
func (r *receiver) start() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.started = true
	r.grant(r.credit.topUp)
}

func (c *conn) surplusLoop() {
	for {
		select {
		case <-c.allowed:
			c.receiver.Load().handOn()
		case <-c.Done():
			return
		}
	}
}

// Allow makes conn a transport.Creditor.
func (c *conn) Allow(total message.Amount) {
	r := c.receiver.Load()
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	total = message.Amount{Messages: max(total.Messages, r.granted.Messages), Bytes: max(total.Bytes, r.granted.Bytes)}
	r.credit.allowed, r.granted = r.credit.allowed.Plus(total.Minus(r.granted)), total
	r.grant(r.credit.topUp)
	if r.credit.arrived.Messages > r.handed.Messages {
		select {
		case c.allowed <- struct{}{}:
		default:
		}
	}
}

// grant writes what a method of credit decides. The caller holds mu.
func (r *receiver) grant(decide func(grant)) {
	if !r.started || r.stopped {
		return
	}
	var w wire.Writer
	decide(func(consumer int64, bytes int32) {
		if w.Batch == nil {
			w = newWriter(r.conn.main.channel)
		}
		w.Credit(consumer, bytes)
	})
	if w.Batch != nil {
		r.conn.out.Queue(w.Batch)
	}
	if !r.reclaiming && r.credit.starved() && r.conn.Err() == nil {
		r.reclaiming = true
		before := r.credit.arrived
		time.AfterFunc(reclaimAfter, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.reclaiming = false; r.credit.arrived == before && r.credit.starved() {
				r.grant(r.credit.reclaim)
			} else {
				r.grant(r.credit.topUp)
			}
		})
	}
}

// receive takes a packet for a consumer.
func (r *receiver) receive(p *wire.Packet) error {
	if p.Type == wire.TypeChunk {
		return r.receiveChunk(p)
	}
	d, err := p.Delivery()
	large := p.Type == wire.TypeLargeDelivery
	if err != nil {
		return err
	}
	to := r.consumer(d.Consumer)
	if to == nil {
		return errNoConsumer
	}
	if sequence, is := d.Marker(); is && !large && r.answerProbe(sequence) {
		return nil
	}
	if large && to.large != nil {
		return errBadChunks
	}
	r.mu.Lock()
	to.account.balance -= p.Cost
	cost := p.Cost
	if large {
		to.large, to.account.owed, cost = new(d), d.BodySize+1, cost+d.BodySize
	}
	r.credit.arrive(cost, wireSize(&d))
	r.probing.packets++
	r.mu.Unlock()
	if !large {
		r.admit(&d)
	}
	return nil
}

func wireSize(d *wire.Delivery) int64 { return int64(len(d.Header)) + d.BodySize }

func (r *receiver) consumer(id int64) *consumer {
	if id < 0 || id >= int64(len(r.consumers)) {
		return nil
	}
	return &r.consumers[id]
}

// receiveChunk keeps none of a body that is too large. It must still take every chunk, or the consumer would get nothing else.
func (r *receiver) receiveChunk(p *wire.Packet) error {
	chunk, err := p.Chunk()
	if err != nil {
		return err
	}
	to := r.consumer(chunk.Consumer)
	if to == nil || to.large == nil {
		return errNoConsumer
	}
	r.mu.Lock()
	to.account.balance -= p.Cost
	missing := to.account.owed - 1 - int64(len(chunk.Data))
	if to.account.owed = missing + 1; chunk.Last {
		to.account.owed = 0
	}
	r.probing.packets++
	r.mu.Unlock()
	if missing < 0 || chunk.Last != (missing == 0) {
		return errBadChunks
	}
	if to.large.BodySize <= wire.EncodedLimit(r.source.MaxMessageBytes) {
		to.body.Add(chunk.Data)
	}
	if d := to.large; chunk.Last {
		d.Body, to.large, to.body = to.body.Bytes(), nil, assembly.Buffer{}
		r.admit(d)
	}
	return nil
}

// admit adds a whole delivery to the burst, or else to the surplus.
func (r *receiver) admit(d *wire.Delivery) {
	r.handing.Lock()
	defer r.handing.Unlock()
	if len(r.surplus) > 0 || !r.decodeIfRoom(d) {
		d.Own()
		r.surplus = append(r.surplus, *d)
	}
}

// decodeIfRoom adds a delivery to the burst, unless the window is full. The caller holds handing.
func (r *receiver) decodeIfRoom(in *wire.Delivery) bool {
	r.mu.Lock()
	room := r.credit.allowed.Minus(r.handed)
	full := r.stopped || room.Messages <= 0 || room.Bytes <= 0
	r.mu.Unlock()
	if full {
		return false
	}
	decoded, err := r.decoder.Decode(in)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastTag++
	taken := message.Amount{Messages: 1, Bytes: decoded.Size}
	r.handed = r.handed.Plus(taken)
	r.credit.arrived.Bytes += decoded.Size - wireSize(in)
	if err != nil {
		r.credit.allowed = r.credit.allowed.Plus(taken) // It stays unsettled, and must block no other.
	} else if !r.source.Browse {
		r.unsettled[r.lastTag] = delivered{in.Consumer, decoded.ID}
	}
	r.burst = append(r.burst, transport.Delivery{
		Tag: r.lastTag, Size: decoded.Size, Expansion: decoded.Expansion, Message: decoded.Message, Unreadable: err,
	})
	return true
}

// handOn gives the handler all that has arrived and has room, and grants the credit that is due.
func (r *receiver) handOn() {
	r.handing.Lock()
	defer r.handing.Unlock()
	for len(r.surplus) > 0 && r.decodeIfRoom(&r.surplus[0]) {
		r.surplus[0], r.surplus = wire.Delivery{}, r.surplus[1:]
	}
	r.mu.Lock()
	r.grant(r.credit.topUp)
	r.mu.Unlock()
	if len(r.burst) > 0 {
		r.handler(transport.Burst{Deliveries: r.burst})
		clear(r.burst)
		r.burst = r.burst[:0]
	}
}

// writeAcks names each delivery. One cumulative ack would also take any earlier delivery that we have set aside, or have
// never seen because an interceptor dropped it. The receiver may be nil.
func (r *receiver) writeAcks(request *request, tags []transport.Tag) error {
	if len(tags) == 0 {
		return nil
	}
	if r == nil {
		return errors.New("there is no delivery to ack")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, tag := range tags {
		d, held := r.unsettled[tag]
		if !held {
			return errors.New("a delivery to ack is unreadable, or has been acked before")
		}
		delete(r.unsettled, tag)
		request.Ack(d.consumer, d.messageID, false)
	}
	return nil
}

// giveBack prepares the closing of the session, which rolls back. The broker then counts an attempt only against what was
// acked, so we ack what the pipeline has seen. Restarts thus do not use up the broker's redelivery limit for the rest.
func (r *receiver) giveBack(request *request, held []transport.Held) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	request.expect(wire.TypeSuccess).Stop() // Otherwise what is rolled back would come straight back to us.
	for _, h := range held {
		if d, unsettled := r.unsettled[h.Tag]; unsettled && h.Seen {
			request.Ack(d.consumer, d.messageID, false)
		}
	}
}
