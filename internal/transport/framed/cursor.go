// Package framed has what the binary protocols share whose frames start with their length in four big-endian bytes.
package framed

import (
	"encoding/binary"
	"errors"
)

// ErrShort is the error of a Cursor that was asked for more bytes than it had.
var ErrShort = errors.New("it ends in the middle of a field")

// Cursor reads big-endian fields from a slice. After its first error every read gives zero, so a decoder can read a whole
// layout and check Err once. A loop over a count from the wire must take that count through Count.
type Cursor struct {
	rest []byte
	err  error
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) Cursor { return Cursor{rest: data} }

// Err gives the first error, or nil.
func (c *Cursor) Err() error { return c.err }

// Fail records an error, unless there is one already, and drops the bytes that are left.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.rest, c.err = nil, err
	}
}

// Len is the number of bytes that are left.
func (c *Cursor) Len() int { return len(c.rest) }

// Rest gives the bytes that are left, without taking them.
func (c *Cursor) Rest() []byte { return c.rest }

// Take gives the next n bytes, which are not copied. It fails if n is negative.
func (c *Cursor) Take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.Fail(ErrShort)
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

// Count checks a number of items that the wire has stated, each of which takes at least leastSize bytes. It fails and gives
// zero if the bytes that are left could not hold them.
func (c *Cursor) Count(stated, leastSize int) int {
	if stated < 0 || stated > len(c.rest)/leastSize {
		c.Fail(ErrShort)
		return 0
	}
	return stated
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if b := c.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads one byte, which is true unless it is zero.
func (c *Cursor) Bool() bool { return c.Byte() != 0 }

// Uint16 reads two bytes.
func (c *Cursor) Uint16() uint16 {
	if b := c.Take(2); b != nil {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

// Int32 reads four bytes.
func (c *Cursor) Int32() int32 {
	if b := c.Take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// Int64 reads eight bytes.
func (c *Cursor) Int64() int64 {
	if b := c.Take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// Sized reads a length of four bytes, and takes that many.
func (c *Cursor) Sized() []byte { return c.Take(int(c.Int32())) }
