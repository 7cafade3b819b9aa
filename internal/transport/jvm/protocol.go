package jvm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A frame is its length in four bytes, then an op or a kind, a lane, and fields. Numbers are big-endian, and a string is
// UTF-8 after its length. A value is a field that follows its type, and the items of a list or a map end with typeEnd.
//
// A lane is one thread of the helper with one JMS session, and has one call at a time. The helper answers each request
// but opBuild with kindDone or kindFailed. Deliveries and refusals come before that answer, and belong to it.

// op is what a request asks for. The comments give its fields, and after an arrow those of its answer.
type op uint8

const (
	opGreeting    op = iota // system properties, port, token, heartbeat; this one alone goes to standard input
	opConnect               // factory, setters, keyed setters, forbidden flags, user, password, client id → class, versions, JMS 2
	opOpen                  // transacted, on a connection of its own, setters of the connection, class of a temporary queue
	opClose                 // (none)
	opSubscribe             // destination, selector, size limit, unreadable classes, browse, name, durable, shared, no local
	opUnsubscribe           // name
	opPull                  // messages, bytes, wait for the first, wait for each other
	opBuild                 // messages, each after its length
	opSend                  // wanted → tried, and outside a transaction each message's id
	opCommit                // the number of deliveries that it settles
	opRollback              // (none)
	opTemporary             // a topic → destination
	opPing                  // (none)
	opLookUp                // destination → destination
	opDetach                // (none)
	opWitness               // (none)
)

// The kinds of frame that the helper writes.
const (
	kindDone     = iota
	kindFailed   // causes
	kindDelivery // tag, body type, and then headers, properties and body, each as true and itself or false and causes
	kindRefusal  // index, causes
	kindBeat
	kindLost // causes
)

// The types of value.
const (
	typeNull = iota
	typeBoolean
	typeByte
	typeShort
	typeInt
	typeLong
	typeFloat
	typeDouble
	typeChar
	typeString
	typeBytes
	typeList
	typeMap
	typeEnd
)

// The bits that precede a destination's name.
const (
	bitTopic = 1 << iota
	bitTemporary
	bitLookup
)

// request builds one frame.
type request struct{ buf []byte }

func newRequest(o op, lane uint8) *request { return &request{buf: []byte{0, 0, 0, 0, byte(o), lane}} }

// headerBytes is the size of a frame with no fields.
const headerBytes = 6

// frame gives the request as it is written.
func (r *request) frame() []byte {
	r.closeRecord(0)
	return r.buf
}

// openRecord leaves room for the length of what follows, which closeRecord fills in.
func (r *request) openRecord() (start int) {
	start = len(r.buf)
	r.int32(0)
	return start
}

func (r *request) closeRecord(start int) {
	binary.BigEndian.PutUint32(r.buf[start:], uint32(len(r.buf)-start-4))
}

func (r *request) int8(n uint8) *request {
	r.buf = append(r.buf, n)
	return r
}

func (r *request) flag(set bool) *request {
	if set {
		return r.int8(1)
	}
	return r.int8(0)
}

func (r *request) int16(n uint16) *request {
	r.buf = binary.BigEndian.AppendUint16(r.buf, n)
	return r
}

func (r *request) int32(n int) *request {
	r.buf = binary.BigEndian.AppendUint32(r.buf, uint32(n))
	return r
}

func (r *request) int64(n int64) *request {
	r.buf = binary.BigEndian.AppendUint64(r.buf, uint64(n))
	return r
}

func (r *request) bytes(data []byte) *request {
	r.int32(len(data))
	r.buf = append(r.buf, data...)
	return r
}

func (r *request) string(text string) *request {
	r.int32(len(text))
	r.buf = append(r.buf, text...)
	return r
}

// text writes a string as a value.
func (r *request) text(text string) *request { return r.int8(typeString).string(text) }

var errGarbled = errors.New("the Java helper wrote a frame that cannot be read")

// fields reads a frame. Past its end it gives zeros and sets short, so that a caller need check only once.
type fields struct {
	rest  []byte
	short bool
}

// readFrame gives each frame memory of its own, which a message's body may then share.
func readFrame(in io.Reader) (kind, lane uint8, f fields, err error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return 0, 0, f, err
	}
	length := int32(binary.BigEndian.Uint32(header[:])) - 2
	if length < 0 {
		return 0, 0, f, fmt.Errorf("%w: its length is %d", errGarbled, length)
	}
	f.rest = make([]byte, length)
	_, err = io.ReadFull(in, f.rest)
	return header[4], header[5], f, err
}

func (f *fields) take(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.short = nil, true
		return make([]byte, 8) // This is enough for any number.
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) int8() uint8    { return f.take(1)[0] }
func (f *fields) flag() bool     { return f.int8() != 0 }
func (f *fields) int16() uint16  { return binary.BigEndian.Uint16(f.take(2)) }
func (f *fields) int32() int32   { return int32(binary.BigEndian.Uint32(f.take(4))) }
func (f *fields) int64() int64   { return int64(binary.BigEndian.Uint64(f.take(8))) }
func (f *fields) bytes() []byte  { return f.take(int(f.int32())) }
func (f *fields) string() string { return string(f.bytes()) }

// hasItem reports whether a list or a map has another item, and otherwise steps over its end.
func (f *fields) hasItem() bool {
	if len(f.rest) > 0 && f.rest[0] != typeEnd {
		return true
	}
	f.take(1)
	return false
}
