package framed

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/benthos-jms/benthos-jms/internal/transport/assembly"
)

const (
	lengthSize = 4
	// HeadSize is the size of a Reader's buffer, and so what it keeps of the start of an oversized frame.
	HeadSize = 64 << 10
)

// ErrBadLength says that a frame stated a length of zero or less, so that the next frame cannot be found.
var ErrBadLength = errors.New("the peer sent a frame with an impossible length")

// Frame is what follows a length.
type Frame struct {
	// Data is the whole frame, or the head of an oversized one.
	Data []byte
	// Tail is the end of an oversized frame: at least its last HeadSize bytes.
	Tail []byte
	// Size is the length that the frame stated.
	Size int
	// Borrowed is set where Data lies in the reader's buffer, which the next read overwrites.
	Borrowed bool
}

// Cut reports whether the frame was over the limit, so that Data is only its head.
func (f Frame) Cut() bool { return len(f.Data) < f.Size }

// Keep makes a part of Data safe to hold after the next read.
func (f Frame) Keep(part []byte) []byte {
	if f.Borrowed {
		return bytes.Clone(part)
	}
	return part
}

// Reader reads frames. It takes memory only for bytes that have arrived, whatever length a frame states.
type Reader struct {
	in    *bufio.Reader
	limit func() int64
}

// NewReader returns a reader that keeps only the two ends of a frame of more than limit bytes. It asks for the limit once such
// a frame has begun to arrive, since the limit may change while a read is blocked. A frame of at most HeadSize is always whole.
//
// The reader calls in.Read only when it has used up the frames in its buffer.
func NewReader(in io.Reader, limit func() int64) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, HeadSize), limit: limit}
}

// Peek gives the next n bytes without taking them. A handshake can so tell another protocol's answer from a frame, before
// it waits for a length that was never meant as one.
func (r *Reader) Peek(n int) ([]byte, error) { return r.in.Peek(n) }

// Next reads a frame. After an error the stream is of no more use.
func (r *Reader) Next() (Frame, error) {
	length, err := r.take(lengthSize)
	if err != nil {
		return Frame{}, err
	}
	size := int(int32(binary.BigEndian.Uint32(length)))
	if size <= 0 {
		return Frame{}, ErrBadLength
	}
	head, err := r.take(min(size, HeadSize))
	if err != nil || size <= HeadSize {
		return Frame{Data: head, Size: size, Borrowed: true}, err
	}
	var kept assembly.Buffer
	kept.Add(head)
	whole := int64(size) <= r.limit()
	var tail []byte
	if !whole && size <= 2*HeadSize {
		tail = bytes.Clone(head)
	}
	for left := size - HeadSize; left > 0; left -= HeadSize {
		piece, err := r.take(min(left, HeadSize))
		if err != nil {
			return Frame{}, err
		}
		if whole {
			kept.Add(piece)
		} else if left <= 2*HeadSize {
			tail = append(tail, piece...)
		}
	}
	return Frame{Data: kept.Bytes(), Tail: tail, Size: size}, nil
}

// take gives the next n bytes, which stay in the buffer until the next read.
func (r *Reader) take(n int) ([]byte, error) {
	data, err := r.in.Peek(n)
	if err != nil {
		return nil, err
	}
	_, _ = r.in.Discard(n) // It cannot fail for bytes that have been peeked at.
	return data[:n:n], nil
}
