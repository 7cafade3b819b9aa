package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Outcome is the broker's answer to a send. Err is nil only if it took the message.
type Outcome struct {
	Err      error
	declared ID
}

// Receipts gathers the outcomes of sends. They may be read once Await has returned nil.
type Receipts struct {
	Outcomes []Outcome
	awaited  int
	since    time.Time // when the first of the awaited sends was written
}

// receipt is where the outcome of one unsettled send goes.
type receipt struct {
	link  *Link
	to    *Receipts
	index int
}

// maxTransferOverhead is room for a frame header and a transfer with the longest transaction id.
const maxTransferOverhead = 128

// Send writes a message as soon as the broker has room, within the transaction txn unless that is nil. The outcome
// will be stored in to.Outcomes[index]. An error means that the connection has ended.
func (a *Adapter) Send(ctx context.Context, link *Link, payload []byte, txn ID, to *Receipts, index int) error {
	return a.SendWithin(ctx, 0, link, payload, txn, to, index)
}

// ErrNoCredit says that a message was not sent, and that the connection lives on.
var ErrNoCredit = errors.New("the broker gives no credit to send")

// SendWithin is Send, except that it returns ErrNoCredit if the link is still without credit after some time. With no
// patience given, it waits for ever.
func (a *Adapter) SendWithin(ctx context.Context, patience time.Duration, link *Link, payload []byte, txn ID, to *Receipts, index int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	link.senders++
	defer func() {
		link.senders--
		a.answerDrain(link)
	}()
	if link.maxMessageSize > 0 && int64(len(payload)) > link.maxMessageSize {
		to.Outcomes[index].Err = fmt.Errorf("the message has %d bytes, and the broker takes at most %d", len(payload), link.maxMessageSize)
		return nil
	}
	err := a.awaitTurn(ctx, link, patience)
	if err != nil || link.ended != nil {
		to.Outcomes[index].Err = link.ended
		return err
	}

	s := &a.session
	id := s.nextDelivery
	s.nextDelivery++
	s.unsettled[id] = receipt{link: link, to: to, index: index}
	if to.awaited == 0 {
		to.since = time.Now()
	}
	to.awaited++
	link.deliveryCount++
	link.credit--
	payload = a.writeTransfer(link, id, txn, payload)
	if len(payload) == 0 {
		return nil
	}

	link.sending = true
	defer a.progress()
	for len(payload) > 0 {
		err = a.await(ctx, a.hasRoom)
		if err != nil || link.ended != nil {
			break
		}
		payload = a.writeTransfer(link, id, txn, payload)
	}
	link.sending = false
	return err
}

// awaitTurn waits until a message can begin on a link, or the link has ended.
func (a *Adapter) awaitTurn(ctx context.Context, link *Link, patience time.Duration) error {
	ready := func() bool { return link.ended != nil || (link.credit > 0 && !link.sending && a.hasRoom()) }
	if patience == 0 || ready() {
		return a.await(ctx, ready)
	}
	overdue := false
	defer time.AfterFunc(patience, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		overdue = true
		a.progress()
	}).Stop()
	err := a.await(ctx, func() bool { return ready() || (overdue && link.credit == 0) })
	if err == nil && !ready() {
		return ErrNoCredit
	}
	return err
}

func (a *Adapter) hasRoom() bool {
	return ahead(a.session.outgoingEnd, a.session.nextOutgoing) > 0 && len(a.out.Buf) < maxBuffered
}

// writeTransfer writes one frame of a message, and returns what did not fit.
func (a *Adapter) writeTransfer(link *Link, id uint32, txn ID, payload []byte) []byte {
	n := min(len(payload), a.peer.maxFrameSize-maxTransferOverhead)
	var tag [4]byte
	binary.BigEndian.PutUint32(tag[:], id)

	out := &a.out
	f := out.begin(amqpcodec.Transfer)
	out.Uint(link.handle)
	out.Uint(id)
	out.Binary(tag[:])
	out.Uint(0)     // message format
	out.Bool(false) // settled
	out.Bool(n < len(payload))
	if txn != nil {
		out.Null()
		state := out.Composite(amqpcodec.TransactionalState)
		out.Binary(txn)
		out.End(state)
	}
	out.end(f, payload[:n])

	a.session.nextOutgoing++
	if a.session.nextOutgoing%(outgoingWindow/4) == 0 {
		a.sendFlow(nil) // some brokers count our outgoing window down
	}
	if len(out.Buf) >= writeChunk {
		a.flush()
	}
	return payload[n:]
}

// Await waits for the outcome of every send.
func (a *Adapter) Await(ctx context.Context, r *Receipts) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.await(ctx, func() bool { return r.awaited == 0 })
}

// SendBlocked reports whether a commit that began to write at least d ago still has an unanswered message.
func (a *Adapter) SendBlocked(d time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.session.unsettled {
		if r.link.role == Sender && time.Since(r.to.since) >= d {
			return true
		}
	}
	return false
}

func (a *Adapter) resolve(id uint32, outcome Outcome) {
	if r, ok := a.session.unsettled[id]; ok {
		delete(a.session.unsettled, id)
		r.to.Outcomes[r.index] = outcome
		r.to.awaited--
	}
}

func (a *Adapter) onDisposition(f *fields) error {
	fromReceiver, settled := f[dispositionRole].Bool(), f[dispositionSettled].Bool()
	first, last := f[dispositionFirst].Uint32(), f[dispositionLast].Uint32()
	if f[dispositionLast].IsNull() {
		last = first
	}
	if !fromReceiver {
		a.noticeTakeBack(f[dispositionState])
		a.session.confirming = slices.DeleteFunc(a.session.confirming, func(id uint32) bool {
			return settled && id-first <= last-first
		})
		return nil
	}
	outcome, final, err := a.outcome(f[dispositionState])
	if err != nil || (!final && !settled) {
		return err
	}
	if span := last - first; span < uint32(len(a.session.unsettled)) {
		for i := range span + 1 {
			a.resolve(first+i, outcome)
		}
	} else { // a range may be far wider than what we have sent
		for id := range a.session.unsettled {
			if id-first <= span {
				a.resolve(id, outcome)
			}
		}
	}
	if !settled {
		a.out.disposition(asSender, first, last, true, nil)
		a.flush()
	}
	return nil
}

// maxTxnIDSize is twice what part 4 allows, since Artemis's ids have 36 bytes.
const maxTxnIDSize = 64

var (
	errNotTaken  = errors.New("the broker did not keep the message, as when it has nowhere to route it")
	errNoOutcome = errors.New("the broker settled the message without accepting it")
)

// outcome reads a delivery state, and reports whether it is an outcome at all.
func (a *Adapter) outcome(state amqpcodec.Field) (outcome Outcome, final bool, err error) {
	var f [transactionalOutcome + 1]amqpcodec.Field
	kind, err := state.Composite(f[:])
	if kind == amqpcodec.TransactionalState && err == nil {
		kind, err = f[transactionalOutcome].Composite(f[:])
	}
	switch kind {
	case amqpcodec.Accepted:
	case amqpcodec.Declared:
		outcome.declared = slices.Clone(f[declaredTxnID].Bytes())
		if len(outcome.declared) > maxTxnIDSize {
			err = amqpcodec.ErrMalformed
		}
	case amqpcodec.Rejected:
		outcome.Err = a.remoteError(f[rejectedError])
	case amqpcodec.Released, amqpcodec.Modified:
		outcome.Err = errNotTaken
	default:
		return Outcome{Err: errNoOutcome}, false, err
	}
	return outcome, true, err
}
