package framed

import (
	"encoding/binary"
	"io"
	"slices"
	"sync"
)

const (
	// AttachFrom is the size from which a slice is written from where it lies, instead of being copied.
	AttachFrom = 32 << 10
	// maxSpare is the largest buffer that is kept for another batch.
	maxSpare = 4 << 20
)

// Large buffers have a pool of their own. In a common one, small batches would take them, and the large ones would grow anew.
var (
	spareBatches = sync.Pool{New: func() any { return new(Batch) }}
	largeBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// Batch is frames that are encoded together, and will be written with nothing between them.
type Batch struct {
	// Buf is what has been encoded, less the attachments. An encoder may append to it directly.
	Buf []byte

	attachments []attachment
	attached    int // This is the size of all the attachments.
}

// attachment is data that belongs before Buf[at].
type attachment struct {
	at   int
	data []byte
}

// Mark is a place in a batch.
type Mark struct{ at, attachments, attached int }

// NewBatch returns an empty batch, whose buffer may have served an earlier one.
func NewBatch() *Batch { return spareBatches.Get().(*Batch) }

// Expect makes room for about so many more bytes, which spares the copies of growing step by step.
func (b *Batch) Expect(size int) {
	if size = min(size, maxSpare-len(b.Buf)); size > HeadSize && size > cap(b.Buf)-len(b.Buf) {
		large := *largeBuffers.Get().(*[]byte)
		b.Buf = append(slices.Grow(large, len(b.Buf)+size), b.Buf...)
	}
}

// Len is the number of bytes in the batch.
func (b *Batch) Len() int { return len(b.Buf) + b.attached }

// Byte appends one byte.
func (b *Batch) Byte(v byte) { b.Buf = append(b.Buf, v) }

// Bool appends 1 or 0.
func (b *Batch) Bool(v bool) {
	if v {
		b.Byte(1)
	} else {
		b.Byte(0)
	}
}

// Uint16 appends two bytes.
func (b *Batch) Uint16(v uint16) { b.Buf = binary.BigEndian.AppendUint16(b.Buf, v) }

// Int32 appends four bytes.
func (b *Batch) Int32(v int32) { b.Buf = binary.BigEndian.AppendUint32(b.Buf, uint32(v)) }

// Int64 appends eight bytes.
func (b *Batch) Int64(v int64) { b.Buf = binary.BigEndian.AppendUint64(b.Buf, uint64(v)) }

// Bytes appends data. A large slice is not copied, so the caller must not change it afterwards.
func (b *Batch) Bytes(data []byte) {
	if len(data) < AttachFrom {
		b.Buf = append(b.Buf, data...)
		return
	}
	b.attachments = append(b.attachments, attachment{at: len(b.Buf), data: data})
	b.attached += len(data)
}

// Mark gives the end of the batch as it is now.
func (b *Batch) Mark() Mark { return Mark{len(b.Buf), len(b.attachments), b.attached} }

// Undo drops all that was appended since a mark.
func (b *Batch) Undo(m Mark) {
	clear(b.attachments[m.attachments:])
	b.Buf, b.attachments, b.attached = b.Buf[:m.at], b.attachments[:m.attachments], m.attached
}

// Open starts a frame, or any other field that begins with its length in four bytes. It returns the mark before it.
func (b *Batch) Open() Mark {
	m := b.Mark()
	b.Int32(0)
	return m
}

// Close fills in the length of what Open started, and returns it. The caller must undo a frame that is too long for its
// protocol, as any of 2 GiB is.
func (b *Batch) Close(m Mark) (length int) {
	length = b.Len() - m.at - m.attached - lengthSize
	binary.BigEndian.PutUint32(b.Buf[m.at:], uint32(length))
	return length
}

// WriteTo writes the batch's bytes in order.
func (b *Batch) WriteTo(w io.Writer) (written int64, err error) {
	write := func(part []byte) {
		if err == nil && len(part) > 0 {
			var n int
			n, err = w.Write(part)
			written += int64(n)
		}
	}
	from := 0
	for _, a := range b.attachments {
		write(b.Buf[from:a.at])
		write(a.data)
		from = a.at
	}
	write(b.Buf[from:])
	return written, err
}

// Release gives up a batch that will not be queued. It must not be used again.
func (b *Batch) Release() {
	if b.Undo(Mark{}); cap(b.Buf) > HeadSize {
		if cap(b.Buf) <= maxSpare {
			largeBuffers.Put(new(b.Buf))
		}
		b.Buf = nil
	}
	spareBatches.Put(b)
}
