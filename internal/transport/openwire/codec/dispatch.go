package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// MessageID is the broker's id of a message, as it is encoded. An ack repeats it.
type MessageID []byte

// Sequence gives the number that the broker gave the message on its arrival.
func (id MessageID) Sequence() int64 { return int64(binary.BigEndian.Uint64(id[len(id)-8:])) }

// Dispatch is a message for a consumer, cut into its fields but not yet decoded.
type Dispatch struct {
	Consumer int64
	// Empty is set where there is no message. Such a dispatch ends a browse, or answers a pull.
	Empty bool
	// From is the one destination in which the message was waiting.
	From       Address
	ID         MessageID
	Expiration int64
	// Size is that of the frame, and Kept is how much of it the dispatch holds.
	Size, Kept int64

	// fault says why not all of the fields could be read.
	fault       error
	messageType byte
	to          Address
	originalTo  Address
	replyTo     Address

	group, correlation, jmsType, user []byte
	groupSequence, redeliveries       int32
	persistent, compressed            bool
	priority                          byte
	timestamp                         int64

	// contentSize is known even where the frame was cut, and content is only its start.
	content     []byte
	contentSize int
	properties  []byte
}

var errCut = errors.New("its headers and properties are too large to be read")

// ReadDispatch reads a frame into d, which then holds memory of its own. It fails only if it cannot tell whom the frame is
// for. Any later fault makes the message unreadable.
func ReadDispatch(frame framed.Frame, d *Dispatch) error {
	data := frame.Keep(frame.Data)
	f := fieldsOf(data)
	f.skip("bh")
	*d = Dispatch{Consumer: f.consumer(), From: f.address(), Empty: !f.Bool(), Size: int64(frame.Size), Kept: int64(len(data) + len(frame.Tail))}
	if f.Err() != nil {
		return fmt.Errorf("%w in a dispatch", ErrMalformed)
	}
	if d.Empty {
		return nil
	}
	d.readHeaders(&f)
	if f.Bool() {
		d.contentSize = int(f.Int32())
		d.readContent(&f, frame)
	}
	d.readTrailer(&f)
	switch {
	case f.Err() != nil && frame.Cut():
		d.fault = errCut
	case f.Err() != nil, d.ID == nil, d.From == nil:
		d.fault = ErrMalformed
	}
	return nil
}

func (d *Dispatch) readHeaders(f *fields) {
	if d.messageType = f.Byte(); d.messageType < typeMessage || d.messageType > typeBlobMessage {
		f.Fail(ErrMalformed)
	}
	f.skip("ho") // The object is the producer.
	d.to = f.address()
	f.skip("o") // This is the sender's transaction.
	d.originalTo = f.address()
	if start := f.Rest(); f.has(typeMessageID) {
		f.skip(layouts[typeMessageID])
		d.ID = f.since(start)
	}
	f.skip("o") // This is the original transaction.
	d.group, d.groupSequence, d.correlation = f.text(), f.Int32(), f.text()
	d.persistent, d.Expiration, d.priority = f.Bool(), f.Int64(), f.Byte()
	d.replyTo, d.timestamp, d.jmsType = f.address(), f.Int64(), f.text()
}

// readContent leaves f after the content. In a frame that was cut, that place is in the tail, unless the properties are huge.
func (d *Dispatch) readContent(f *fields, frame framed.Frame) {
	if !frame.Cut() || d.contentSize <= f.Len() {
		d.content = f.Take(d.contentSize)
		return
	}
	d.content = f.Rest()
	after := frame.Size - (len(frame.Data) - f.Len()) - d.contentSize
	if after < 0 || after > len(frame.Tail) {
		f.Fail(framed.ErrShort)
		return
	}
	*f = fieldsOf(frame.Tail[len(frame.Tail)-after:])
}

func (d *Dispatch) readTrailer(f *fields) {
	d.properties = f.bytes()
	f.skip("oo") // These are the subject of an advisory, and the consumer that it is meant for.
	d.compressed = f.Bool()
	f.skip("ial") // The int is the message's own count of redeliveries, which lags on a durable subscription.
	d.user = f.text()
	f.skip("bballb")
	if d.messageType == typeBlobMessage {
		f.skip(blobLayout)
	}
	d.redeliveries = f.Int32()
}
