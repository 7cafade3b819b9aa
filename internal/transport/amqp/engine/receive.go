package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
	"github.com/benthos-jms/benthos-jms/internal/transport/assembly"
)

// Incoming is one whole delivery.
type Incoming struct {
	ID   uint32
	Size int64
	// Expansion is how much more than Size the message takes once it is decoded. It counts against the window too.
	Expansion int64
	// Excess is set instead where the two would be over the limit on a message, and says by how much.
	Excess int64
	// Payload holds only the start, where the headers are, of a message that was too large to keep.
	Payload []byte
	// Spared is set on a message that is too large, and that Link.KeepsWhole has had kept.
	Spared bool
	Format uint32

	arriving assembly.Buffer // It is empty once the delivery is whole.
	cut      bool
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
	switch {
	case link.partial != nil:
		in = *link.partial
	case f.fields[transferID].IsNull():
		return errors.New("the broker sent a delivery without an id")
	default:
		s.noteID(in.ID)
	}
	in.add(f.payload, link)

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
	in.complete(link)
	size := in.Size + in.Expansion
	s.received.Messages++
	s.received.Bytes += size
	s.averageSize = max(1, cmp.Or(s.averageSize, size)*7/8+size/8)
	a.arrived = append(a.arrived, in)
	return nil
}

func (in *Incoming) add(payload []byte, link *Link) {
	first := in.Size == 0
	if first {
		in.arriving.Add(payload)
	}
	if in.Size += int64(len(payload)); in.Size > link.maxBytes {
		in.overLimit(link)
	}
	if !first && !in.cut {
		in.arriving.Add(payload)
	}
}

// overLimit lets go of all but the start of a message, unless it is spared.
func (in *Incoming) overLimit(link *Link) {
	if in.cut || in.Spared {
		return
	}
	if in.Spared = link.KeepsWhole != nil && link.KeepsWhole(in.arriving.Bytes()); !in.Spared {
		in.arriving.Truncate(MaxFrameSize)
		in.cut = true
	}
}

func (in *Incoming) complete(link *Link) {
	if in.Size <= link.maxBytes {
		in.Expansion = amqpcodec.Expansion(in.arriving.Bytes())
	}
	if excess := in.Size + in.Expansion - link.maxBytes; excess > 0 && in.Expansion > 0 {
		in.Expansion, in.Excess = 0, excess
		in.overLimit(link)
	}
	in.Payload, in.arriving, in.cut = in.arriving.Bytes(), assembly.Buffer{}, false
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
