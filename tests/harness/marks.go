package harness

import (
	"bytes"
	"encoding/binary"
)

// A Mark finds one kind of frame in a [Chunk]'s data. It gives a place before which that frame is not yet whole, or -1.
type Mark func(data []byte) int

// In reports whether the data holds such a frame.
func (m Mark) In(data []byte) bool { return m(data) >= 0 }

// TextMark is the mark of frames that hold these bytes.
func TextMark(text string) Mark {
	return func(data []byte) int { return bytes.Index(data, []byte(text)) }
}

// Marks lets a proxy follow a commit. Reply also finds answers to other requests, so look for it only after a commit.
type Marks struct{ Send, Commit, Reply Mark }

// Marks gives those of the protocol.
func (p Protocol) Marks() Marks { return marks[p] }

var marks = map[Protocol]Marks{
	// These are the descriptors of a message's properties, of a value that is a discharge, and of a disposition.
	AMQP:  {TextMark("\x00\x53\x73"), TextMark("\x00\x53\x77\x00\x53\x32"), TextMark("\x00\x53\x15")},
	STOMP: {TextMark("SEND\n"), TextMark("COMMIT\n"), TextMark("RECEIPT\n")},
	// A packet has its length, its type, and a channel whose first seven bytes are zero.
	OwnCore: {TextMark("\x47" + coreChannel), TextMark("\x00\x00\x00\x09\x2b" + coreChannel), TextMark("\x15" + coreChannel)},
	OwnOpenWire: {
		openWireMark(openWireProducer, func(kind, _ byte) bool { return kind >= 23 && kind <= 29 }),
		openWireMark(openWireConnection, func(kind, last byte) bool { return kind == 7 && last == 2 }),
		TextMark("\x00\x00\x00\x0a\x1e"),
	},
}

const (
	coreChannel = "\x00\x00\x00\x00\x00\x00\x00"
	// These are the types of the ids with which a message and a step of a transaction begin.
	openWireProducer, openWireConnection = 123, 120
)

// openWireMark finds a command whose first field is an id of that type, by the command's own type and its last byte in the chunk.
func openWireMark(id byte, matches func(kind, last byte) bool) Mark {
	const lengthSize, idAt = 4, 11 // The type, the command's number and two flags come between them.
	return func(data []byte) int {
		for at := 0; at+idAt < len(data); at++ {
			if frame := data[at:]; frame[0] == 0 && frame[idAt-1] == 1 && frame[idAt] == id {
				end := min(lengthSize+int(binary.BigEndian.Uint32(frame)), len(frame))
				if matches(frame[lengthSize], frame[end-1]) {
					return at
				}
			}
		}
		return -1
	}
}
