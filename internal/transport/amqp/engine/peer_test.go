package engine

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig stands on both sides of an adapter: as go-amqp above it, and as the broker below.
type rig struct {
	*Adapter
	t        testing.TB
	broker   net.Conn
	written  *bufio.Reader
	incoming chan Incoming
}

const protocolHeader = "AMQP\x00\x01\x00\x00"

var yes = amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Bool(true) })

func text(s string) amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbol(s) })
}

func encodeFrame(kind amqpcodec.Descriptor, payload []byte, fields ...amqpcodec.Field) []byte {
	raw := append(append([]byte{0, 0, 0, 0, 2, 0, 0, 0}, amqpcodec.Compose(kind, fields...)...), payload...)
	binary.BigEndian.PutUint32(raw, uint32(len(raw)))
	return raw
}

func bareRig(t testing.TB) *rig {
	ours, theirs := net.Pipe()
	r := &rig{t: t, broker: theirs, written: bufio.NewReader(theirs), incoming: make(chan Incoming, 100)}
	r.Adapter = New(ours, transport.Options{IdleTimeout: time.Minute, Password: "hunter2"}, func(arrived []Incoming) {
		for _, in := range arrived {
			select {
			case r.incoming <- in:
			default:
			}
		}
	})
	go func() { _, _ = io.Copy(io.Discard, r.Adapter) }()
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// newRig has an open session, whose broker takes frames of 512 bytes.
func newRig(t testing.TB) *rig {
	r := bareRig(t)
	r.sayRaw([]byte(protocolHeader))
	r.say(amqpcodec.Open, text("broker"), nil, uintField(512))
	r.say(amqpcodec.Begin, nil, uintField(0), uintField(1000))
	return r
}

func (r *rig) sayRaw(raw []byte) { _, _ = r.broker.Write(raw) }

// say returns once the adapter has handled the frame, since it has then taken a heart-beat too.
func (r *rig) say(kind amqpcodec.Descriptor, fields ...amqpcodec.Field) {
	r.sayWith(nil, kind, fields...)
}

func (r *rig) sayWith(payload []byte, kind amqpcodec.Descriptor, fields ...amqpcodec.Field) {
	r.sayRaw(encodeFrame(kind, payload, fields...))
	r.sayRaw([]byte{0, 0, 0, 8, 2, 0, 0, 0})
}

// hear returns the next frame that the adapter writes, which must be of that kind.
func (r *rig) hear(kind amqpcodec.Descriptor) *frame {
	r.t.Helper()
	head, err := r.written.Peek(4)
	require.NoError(r.t, err)
	raw := make([]byte, binary.BigEndian.Uint32(head))
	_, err = io.ReadFull(r.written, raw)
	require.NoError(r.t, err)
	var f frame
	require.NoError(r.t, f.parse(raw))
	require.Equal(r.t, kind, f.kind)
	return &f
}

// attach gives a link the same handle at both ends, and a sender some credit.
func (r *rig) attach(handle uint32, role Role, maxBytes int64) *Link {
	name := string(rune('a' + handle))
	link := r.Expect(name, role, maxBytes)
	attach := []amqpcodec.Field{text(name), uintField(handle), nil, nil, nil, amqpcodec.Compose(amqpcodec.Source), amqpcodec.Compose(amqpcodec.Target)}
	_, err := r.Write(encodeFrame(amqpcodec.Attach, nil, attach...))
	require.NoError(r.t, err)
	r.hear(amqpcodec.Attach)
	r.say(amqpcodec.Attach, attach...)
	if role != Receiver {
		r.say(amqpcodec.Flow, uintField(0), uintField(1000), nil, nil, uintField(handle), uintField(0), uintField(100))
	}
	return link
}

func (r *rig) transfer(handle, id uint32, payload string, more bool) {
	fields := []amqpcodec.Field{uintField(handle), uintField(id), nil, nil, nil, nil}
	if more {
		fields[transferMore] = yes
	}
	r.sayWith([]byte(payload), amqpcodec.Transfer, fields...)
}

// Flush has the buffered frames written, as every method that waits for the broker does.
func (r *rig) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flush()
}
