package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Delivery is a message as it has arrived, before it is decoded.
type Delivery struct {
	Consumer int64
	// Count counts the attempts to deliver the message, this one included. A browser and a marker have 0.
	Count int32
	// Header has all but the body. It is nil if it lay in the part of an oversized packet that was dropped.
	Header []byte
	// Body is shorter than BodySize if it was too large to keep.
	Body     []byte
	BodySize int64
	// Borrowed is set where the bytes lie in the reader's buffer.
	Borrowed bool
}

// Own makes the delivery safe to hold after the next read.
func (d *Delivery) Own() {
	if d.Borrowed {
		d.Header, d.Body, d.Borrowed = bytes.Clone(d.Header), bytes.Clone(d.Body), false
	}
}

// Delivery reads a TypeDelivery, or a TypeLargeDelivery, whose body follows in chunks.
func (p *Packet) Delivery() (Delivery, error) {
	if p.Type == TypeLargeDelivery {
		return p.largeDelivery()
	}
	// The body comes first, so of an oversized packet we need both ends.
	const trailerSize = 12
	c := framed.NewCursor(p.Data)
	d := Delivery{BodySize: int64(c.Int32()) - bodyStart, Borrowed: p.Borrowed}
	headerSize := int64(p.Size) - lengthSize - d.BodySize - trailerSize
	if d.BodySize < 0 || headerSize < 0 {
		return d, fmt.Errorf("%w: a body is longer than its delivery", ErrMalformed)
	}
	end := p.Tail
	if !p.Cut() {
		d.Body = c.Take(int(d.BodySize))
		end = c.Rest()
	}
	end, trailer := end[:len(end)-trailerSize], end[len(end)-trailerSize:]
	if from := int64(len(end)) - headerSize; from >= 0 {
		d.Header = end[from:]
	}
	d.Consumer, d.Count = int64(binary.BigEndian.Uint64(trailer)), int32(binary.BigEndian.Uint32(trailer[8:]))
	return d, nil
}

func (p *Packet) largeDelivery() (Delivery, error) {
	c := framed.NewCursor(p.Data)
	d := Delivery{Consumer: c.Int64(), Count: c.Int32(), BodySize: c.Int64(), Header: p.Keep(c.Rest())}
	if d.BodySize < 0 {
		c.Fail(framed.ErrShort)
	}
	return d, malformed(c.Err())
}

// Chunk is a part of a large body.
type Chunk struct {
	Consumer int64
	// Data may lie in the reader's buffer.
	Data []byte
	Last bool
}

// Chunk reads a TypeChunk.
func (p *Packet) Chunk() (Chunk, error) {
	c := framed.NewCursor(p.Data)
	chunk := Chunk{Data: c.Sized(), Last: !c.Bool(), Consumer: c.Int64()}
	return chunk, malformed(c.Err())
}

// Marker reports whether the delivery is no message, but the answer to AskForMarker, and gives its sequence.
//
// A sender can give a message the marker's property. But only a browser sees such a message with a count of 0, and
// the sequence that it would have to guess is random.
func (d *Delivery) Marker() (sequence int64, is bool) {
	if d.Count != 0 || d.BodySize > lengthSize {
		return 0, false
	}
	c := framed.NewCursor(d.Header)
	if readHeader(&c).properties != 1 || !bytes.Equal(readUnits(&c), markerUnits) {
		return 0, false
	}
	sequence, is = readValue(&c).(int64)
	return sequence, is
}

var markerUnits, _ = appendUTF16(nil, nameMarker)

// header is the part of a message's header that comes before its properties.
type header struct {
	id                    int64
	address               []byte // This is still UTF-16.
	userID                []byte
	bodyType              byte
	durable               bool
	expiration, timestamp int64
	priority              byte
	properties            int
}

// leastEntry is the size of an empty name and a null.
const leastEntry = lengthSize + 1

func readHeader(c *framed.Cursor) (h header) {
	if h.id = c.Int64(); c.Bool() {
		h.address = readUnits(c)
	}
	if c.Bool() {
		h.userID = c.Take(16)
	}
	h.bodyType, h.durable, h.expiration, h.timestamp, h.priority = c.Byte(), c.Bool(), c.Int64(), c.Int64(), c.Byte()
	if c.Bool() {
		h.properties = c.Count(int(c.Int32()), leastEntry)
	}
	return h
}
