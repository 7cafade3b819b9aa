package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

const (
	headerSize     = 8 // of a frame, and of the protocol header
	dataOffsetByte = 4 // the byte of a frame header that says where the body starts, in words of 4 bytes
	protocolMagic  = "AMQP"
)

// fields has room for those of the longest performative, attach.
type fields [14]amqpcodec.Field

// frame is a parsed frame. Its slices are good until the next is read.
type frame struct {
	raw     []byte
	kind    amqpcodec.Descriptor // Unknown for a heart-beat or a protocol header
	fields  fields
	payload []byte
}

func (f *frame) parse(raw []byte) error {
	f.raw, f.kind = raw, amqpcodec.Unknown
	if len(raw) < headerSize {
		return amqpcodec.ErrMalformed
	}
	if string(raw[:len(protocolMagic)]) == protocolMagic {
		return nil
	}
	offset := 4 * int(raw[dataOffsetByte])
	if offset < headerSize || offset > len(raw) {
		return amqpcodec.ErrMalformed
	}
	if offset == len(raw) {
		return nil
	}
	performative, payload, err := amqpcodec.Cut(raw[offset:])
	if err != nil {
		return err
	}
	f.payload = payload
	f.kind, err = performative.Composite(f.fields[:])
	return err
}

// recomposed encodes a frame whose fields have been changed.
func (f *frame) recomposed() []byte {
	raw := slices.Concat(f.raw[:headerSize], amqpcodec.Compose(f.kind, f.fields[:]...))
	binary.BigEndian.PutUint32(raw, uint32(len(raw)))
	raw[dataOffsetByte] = headerSize / 4
	return raw
}

// Read gives go-amqp the frames that are its business, and handles the rest on the way.
func (a *Adapter) Read(p []byte) (int, error) {
	var f frame
	for len(a.forward) == 0 {
		err := a.readFrame(&f)
		if err != nil || f.kind != amqpcodec.Transfer || len(a.arrived) >= maxBurst {
			a.deliver() // This comes first, so that whoever waits for this frame finds the earlier deliveries.
		}
		if err == nil {
			err = a.handle(&f)
		}
		if err != nil && f.kind == amqpcodec.Close {
			a.answerClose(err)
		}
		if err != nil {
			return 0, a.Fail(err)
		}
	}
	n := copy(p, a.forward)
	a.forward = a.forward[n:]
	return n, nil
}

func (a *Adapter) readFrame(f *frame) error {
	head, err := a.peek(headerSize)
	if !a.gotHeader && socket.HungUp(err) {
		return fmt.Errorf("%w; check that the port speaks AMQP, and whether it needs TLS", transport.ErrHungUp)
	}
	if err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(head)
	switch {
	case string(head[:len(protocolMagic)]) == protocolMagic:
		if string(head[5:]) != "\x01\x00\x00" {
			return fmt.Errorf("%w: its version of AMQP is not 1.0", transport.ErrWrongProtocol)
		}
		size, a.gotHeader = headerSize, true
	case !a.gotHeader:
		return fmt.Errorf("%w: it did not answer in AMQP", transport.ErrWrongProtocol)
	case size > MaxFrameSize:
		return fmt.Errorf("the broker sent a frame of %d bytes, past the agreed limit of %d", size, MaxFrameSize)
	}
	raw, err := a.peek(int(size))
	if err != nil {
		return err
	}
	_, _ = a.in.Discard(len(raw))
	return f.parse(raw)
}

// peek returns the next n bytes. If it must wait for them, it first passes on the deliveries that have arrived.
func (a *Adapter) peek(n int) ([]byte, error) {
	if a.in.Buffered() < n {
		a.deliver()
	}
	return a.in.Peek(n)
}

func (a *Adapter) handle(f *frame) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if f.kind == amqpcodec.Transfer {
		return a.onTransfer(f)
	}
	defer a.progress()
	if a.ping.takes(f) {
		return nil
	}
	if a.inquiring(f) {
		return a.onInquiry(f)
	}
	switch f.kind {
	case amqpcodec.Flow:
		return a.onFlow(&f.fields)
	case amqpcodec.Disposition:
		return a.onDisposition(&f.fields)
	case amqpcodec.SASLOutcome:
		if code := f.fields[saslOutcomeCode].Int(); code != 0 {
			return fmt.Errorf("%w (SASL outcome %d)", transport.ErrLoginRefused, code)
		}
	case amqpcodec.Open:
		a.onOpen(&f.fields)
	case amqpcodec.Begin:
		a.session.onBegin(&f.fields)
	case amqpcodec.Attach:
		if a.onAttach(&f.fields) {
			f.raw = f.recomposed()
		}
	case amqpcodec.Detach:
		if err := a.onDetach(&f.fields); err != nil {
			return err
		}
	case amqpcodec.End, amqpcodec.Close:
		return a.closedBy(f.fields[closeError])
	}
	a.forward = f.raw
	return nil
}

func (a *Adapter) onOpen(f *fields) {
	const minMaxFrameSize, maxSentFrameSize = 512, 1 << 20
	a.peer = peer{maxFrameSize: maxSentFrameSize, offers: f[openOffered].Symbols(), backups: readBackups(f[openProperties])}
	if !f[openMaxFrameSize].IsNull() {
		a.peer.maxFrameSize = int(min(max(f[openMaxFrameSize].Int(), minMaxFrameSize), maxSentFrameSize))
	}
}
