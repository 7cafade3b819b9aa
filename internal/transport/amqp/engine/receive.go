package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Incoming is one whole delivery.
type Incoming struct {
	ID   uint32
	Size int64
	// Payload is shorter than Size if the message was too large to keep. It then holds the first
	// frame, where the headers are.
	Payload []byte
	Format  uint32
}

// maxBurst is the most deliveries that are gathered before they are passed on, even if the socket has more.
const maxBurst = 256

func (a *Adapter) onTransfer(f *frame) error {
	s := &a.session
	s.nextIncoming++
	link := a.attached[f.fields[transferHandle].Uint32()]
	if link == nil || link.role != Receiver {
		return errUnknownLink
	}

	in := Incoming{ID: f.fields[transferID].Uint32(), Format: f.fields[transferFormat].Uint32()}
	if link.partial != nil {
		in = *link.partial
	} else if f.fields[transferID].IsNull() {
		return errors.New("the broker sent a delivery without an id")
	} else {
		s.noteID(in.ID)
	}
	in.add(f.payload, link.maxBytes)

	aborted := f.fields[transferAborted].Bool()
	if f.fields[transferMore].Bool() && !aborted {
		link.partial = new(in)
		a.grant() // the window may be smaller than the message
		return nil
	}
	link.partial = nil
	link.deliveryCount++
	link.credit -= min(link.credit, 1)
	if aborted {
		a.grant()
		a.progress()
		return nil
	}
	s.received.Messages++
	s.received.Bytes += in.Size
	s.averageSize = max(1, cmp.Or(s.averageSize, in.Size)*7/8+in.Size/8)
	a.arrived = append(a.arrived, in)
	return nil
}

func (in *Incoming) add(payload []byte, maxBytes int64) {
	in.Size += int64(len(payload))
	switch {
	case in.Size <= maxBytes || in.Payload == nil:
		if len(in.Payload) > 0 && cap(in.Payload)-len(in.Payload) < len(payload) {
			// Doubling copies a large message less often than append's own growth would.
			in.Payload = slices.Grow(in.Payload, int(min(in.Size, maxBytes-int64(len(in.Payload)))))
		}
		in.Payload = append(in.Payload, payload...)
	case len(in.Payload) > MaxFrameSize:
		in.Payload = slices.Clone(in.Payload[:MaxFrameSize])
	}
}

// deliver hands on what has arrived. It runs on the reader, without the lock.
func (a *Adapter) deliver() {
	if len(a.arrived) == 0 {
		return
	}
	a.receive(a.arrived)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session.delivered += int64(len(a.arrived))
	clear(a.arrived)
	a.arrived = a.arrived[:0]
	a.grant()
	if a.session.drains > 0 {
		a.progress()
	}
}

var (
	accepted = amqpcodec.Compose(amqpcodec.Accepted)
	released = amqpcodec.Compose(amqpcodec.Released)
	failed   = amqpcodec.Compose(amqpcodec.Modified, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Bool(true) }))
)

// Accept settles deliveries as consumed, within a transaction unless that is nil.
// Their ids are sorted in place.
func (a *Adapter) Accept(ids []uint32, txn ID) {
	if txn == nil {
		a.dispose(ids, true, accepted)
	} else {
		a.dispose(ids, true, txn.state(accepted))
	}
}

// Return gives deliveries back, counting an attempt against those that were seen.
func (a *Adapter) Return(seen, unseen []uint32) {
	a.dispose(seen, true, failed)
	a.dispose(unseen, true, released)
}

// dispose writes one disposition for each run of ids. A run never wraps around, since proton-j
// would misread it.
func (a *Adapter) dispose(ids []uint32, settled bool, state amqpcodec.Field) {
	slices.Sort(ids)
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(ids) > 0 && a.ending == nil {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		a.out.disposition(asReceiver, ids[0], ids[n-1], settled, state)
		ids = ids[n:]
	}
}

// AcceptAndConfirm accepts deliveries outside a transaction, and waits until the broker has settled the last few of
// them. AMQP has no answer to a settled disposition, so those are left unsettled. Even one answer shows that the broker
// has read the earlier acks too, but not that they succeeded. With none to wait for, the acks are only queued.
func (a *Adapter) AcceptAndConfirm(ctx context.Context, ids []uint32, confirmed int) error {
	slices.Sort(ids)
	settled, awaited := ids[:len(ids)-confirmed], ids[len(ids)-confirmed:]
	a.mu.Lock()
	a.session.confirming = append(a.session.confirming, awaited...)
	a.mu.Unlock()
	a.dispose(settled, true, accepted)
	a.dispose(awaited, false, accepted)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.flush()
	return a.await(ctx, func() bool {
		return !slices.ContainsFunc(a.session.confirming, func(id uint32) bool {
			_, found := slices.BinarySearch(awaited, id)
			return found
		})
	})
}
