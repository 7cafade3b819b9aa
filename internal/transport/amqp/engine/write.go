package engine

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

const (
	// writeChunk is how much a sender gathers before the writer is woken.
	writeChunk = 64 << 10
	// maxBuffered makes senders wait for the socket. Control frames are small and never wait.
	maxBuffered = 4 * writeChunk
)

// frames is the buffer of frames to be written. Our one session is on channel 0.
type frames struct{ amqpcodec.Writer }

// pendingFrame is a frame that has been begun.
type pendingFrame struct {
	start int
	list  amqpcodec.Compound
}

func (o *frames) begin(kind amqpcodec.Descriptor) pendingFrame {
	start := len(o.Buf)
	o.Buf = append(o.Buf, 0, 0, 0, 0, headerSize/4, 0, 0, 0)
	return pendingFrame{start: start, list: o.Composite(kind)}
}

func (o *frames) end(f pendingFrame, payload []byte) {
	o.End(f.list)
	o.Buf = append(o.Buf, payload...)
	binary.BigEndian.PutUint32(o.Buf[f.start:], uint32(len(o.Buf)-f.start))
}

// The values of a frame's role field.
const asSender, asReceiver = false, true

// disposition gives a range of deliveries a state, unless that is nil.
func (o *frames) disposition(role bool, first, last uint32, settled bool, state amqpcodec.Field) {
	f := o.begin(amqpcodec.Disposition)
	o.Bool(role)
	o.Uint(first)
	o.Uint(last)
	o.Bool(settled)
	if state != nil {
		o.Field(state)
	}
	o.end(f, nil)
}

// desiredCapabilities are those that Qpid JMS asks of a connection. A broker enforces a unique client id only if it is
// asked to.
var desiredCapabilities = amqpcodec.Encode(func(w *amqpcodec.Writer) {
	w.Symbols("sole-connection-for-container", "DELAYED_DELIVERY", "ANONYMOUS-RELAY", "SHARED-SUBS")
})

func uintField(v uint32) amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Uint(v) })
}

// Write takes one whole frame from go-amqp, and sets the fields for which go-amqp has no option.
func (a *Adapter) Write(p []byte) (int, error) {
	var f frame
	if err := f.parse(p); err != nil {
		return 0, a.Fail(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closeQueued {
		return len(p), a.Err() // Nothing may follow a close frame.
	}
	switch f.kind {
	case amqpcodec.Close:
		a.closeQueued = true
	case amqpcodec.Open:
		f.fields[openDesired] = desiredCapabilities
		f.raw = f.recomposed()
	case amqpcodec.Begin:
		f.fields[beginIncomingWindow], f.fields[beginOutgoingWindow] = uintField(firstIncomingWindow), uintField(outgoingWindow)
		f.raw = f.recomposed()
	case amqpcodec.Attach:
		if err := a.beforeAttach(&f.fields); err != nil {
			return 0, err
		}
		f.raw = f.recomposed()
	}
	a.out.Buf = append(a.out.Buf, f.raw...)
	a.flush()
	return len(p), a.Err()
}

// outgoingWindow is so large that only the broker's incoming window limits our sends.
const outgoingWindow = math.MaxInt32

func (a *Adapter) flush() {
	if len(a.out.Buf) == 0 {
		return
	}
	select {
	case a.wakeWriter <- struct{}{}:
	default:
	}
}

// writeLoop writes the buffered frames, many in one system call. It has its own goroutine so that the reader, which
// also produces frames, never blocks on the socket.
func (a *Adapter) writeLoop(socket io.Writer) {
	defer close(a.writerDone)
	var buffer []byte
	for {
		select {
		case <-a.wakeWriter:
		case <-a.Done():
			return
		}
		a.mu.Lock()
		buffer, a.out.Buf = a.out.Buf, buffer[:0]
		a.writing = true
		if len(buffer) >= maxBuffered {
			a.progress()
		}
		a.mu.Unlock()

		if _, err := socket.Write(buffer); err != nil {
			_ = a.Fail(fmt.Errorf("writing to the broker: %w", err))
			return
		}
		a.mu.Lock()
		a.writing = false
		if a.closeQueued {
			a.progress()
		}
		a.mu.Unlock()
	}
}
