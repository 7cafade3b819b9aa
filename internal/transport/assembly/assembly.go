// Package assembly puts a message together from the pieces in which it arrives.
package assembly

import (
	"bytes"
	"runtime"
	"runtime/metrics"
	"sync"
)

// blockSize is small enough to waste little on a message of two pieces, and large enough that blocks are few.
const blockSize = 64 << 10

// spareBlocks saves a message of several blocks from leaving its own size in garbage.
var spareBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Buffer takes memory only for bytes that have arrived. A slice that grew by doubling would hold up to three times a
// large message's size while it moved, and keep twice that size. Buffer fills blocks instead, and copies them once.
// Its zero value is empty. It may be moved, but only one of its copies may be used again.
type Buffer struct {
	first []byte // Most messages are this one piece, which is then not copied again.
	rest  [][]byte
}

// Add appends a copy of a piece.
func (b *Buffer) Add(piece []byte) {
	if b.first == nil && len(piece) > 0 {
		b.first = make([]byte, len(piece))
		copy(b.first, piece)
		return
	}
	for len(piece) > 0 {
		if len(b.rest) == 0 || len(b.rest[len(b.rest)-1]) == blockSize {
			b.rest = append(b.rest, spareBlocks.Get().(*[blockSize]byte)[:0])
		}
		last := &b.rest[len(b.rest)-1]
		n := min(len(piece), blockSize-len(*last))
		*last, piece = append(*last, piece[:n]...), piece[n:]
	}
}

// Bytes gives all that was added, or nil if that is nothing.
func (b *Buffer) Bytes() []byte {
	if b.rest == nil {
		return b.first
	}
	whole := bytes.Join(append([][]byte{b.first}, b.rest...), nil)
	if len(whole) < largeMessage {
		for _, block := range b.rest {
			spareBlocks.Put((*[blockSize]byte)(block[:blockSize]))
		}
	}
	*b = Buffer{first: whole}
	collectAfter(len(whole))
	return b.first
}

// largeMessage is the size from which a message's garbage is worth a collection of its own.
const largeMessage = 8 << 20

// collectAfter frees the blocks of a large message, and the copies of the one before it. Left to its own pace, the
// collector could count all of those as live, and then let the heap grow to twice as much. A program whose heap dwarfs
// the message is left alone, since there a collection costs much and saves little.
func collectAfter(size int) {
	if size < largeMessage {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() < 8*uint64(size) {
		runtime.GC()
	}
}

// Truncate lets go of all but the first n bytes, where n is at most 64 KiB.
func (b *Buffer) Truncate(n int) {
	if len(b.rest) > 1 {
		b.rest = b.rest[:1]
	}
	if head := b.Bytes(); len(head) > n {
		b.first = bytes.Clone(head[:n])
	}
}
