package engine

import (
	"encoding/binary"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// These tests run go-amqp with no adapter beneath it. Each pins a behaviour that the adapter or package amqp
// relies on and that go-amqp does not promise. If one fails after an upgrade, review the code that it names.

const testIdleTimeout = 10 * time.Second

// wire is the net.Conn under go-amqp, with the test as the broker. Like the adapter, it ignores deadlines.
type wire struct {
	net.Conn
	t       *testing.T
	broker  net.Conn
	writes  chan []byte // one for each call of Write, and closed by Close
	readers atomic.Int32

	open    fields // as go-amqp sent it
	client  *goamqp.Conn
	session *goamqp.Session
}

func newWire(t *testing.T) *wire {
	ours, theirs := net.Pipe()
	return &wire{Conn: ours, t: t, broker: theirs, writes: make(chan []byte, 100)}
}

func (w *wire) SetDeadline(time.Time) error      { return nil }
func (w *wire) SetReadDeadline(time.Time) error  { return nil }
func (w *wire) SetWriteDeadline(time.Time) error { return nil }

func (w *wire) Read(p []byte) (int, error) {
	defer w.readers.Add(-1)
	assert.EqualValues(w.t, 1, w.readers.Add(1), "Adapter.Read assumes one reader at a time")
	return w.Conn.Read(p)
}

func (w *wire) Write(p []byte) (int, error) {
	if string(p[:len(protocolMagic)]) == protocolMagic {
		assert.Len(w.t, p, headerSize, "Adapter.Write assumes that a protocol header comes alone")
	} else {
		assert.Len(w.t, p, int(binary.BigEndian.Uint32(p)), "Adapter.Write assumes one whole frame")
		assert.Equal(w.t, []byte{0, 0}, p[6:headerSize], "the adapter writes its own frames on channel 0")
	}
	w.writes <- slices.Clone(p)
	return len(p), nil
}

func (w *wire) Close() error {
	close(w.writes)
	return w.Conn.Close()
}

func (w *wire) sayRaw(raw []byte) { _, _ = w.broker.Write(raw) }

func (w *wire) say(kind amqpcodec.Descriptor, fields ...amqpcodec.Field) {
	w.sayRaw(encodeFrame(kind, nil, fields...))
}

func (w *wire) hear(kind amqpcodec.Descriptor) fields {
	w.t.Helper()
	var f frame
	require.NoError(w.t, f.parse(<-w.writes))
	require.Equal(w.t, kind, f.kind)
	return f.fields
}

// start runs a call of go-amqp that blocks until the broker answers.
func start(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// onOpenSession runs a test on a fake clock, with a session open and the options that package amqp uses.
func onOpenSession(t *testing.T, test func(*testing.T, *wire)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		opened := start(func() (err error) {
			w.client, err = goamqp.NewConn(t.Context(), w, &goamqp.ConnOptions{IdleTimeout: testIdleTimeout, MaxFrameSize: MaxFrameSize})
			if err == nil {
				w.session, err = w.client.NewSession(t.Context(), nil)
			}
			return err
		})
		w.sayRaw(<-w.writes)
		w.open = w.hear(amqpcodec.Open)
		w.say(amqpcodec.Open, str("broker"), nil, nil, nil, uintField(uint32(testIdleTimeout.Milliseconds())))
		w.hear(amqpcodec.Begin)
		channelZero := amqpcodec.Field{0x60, 0, 0}
		w.say(amqpcodec.Begin, channelZero, uintField(0), uintField(1000), uintField(1000))
		require.NoError(t, <-opened)
		defer w.client.Close()
		test(t, w)
	})
}

func str(s string) amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.String(s) })
}

// answerAttach answers the next attach with a target, and returns the handle that both ends then use.
func (w *wire) answerAttach(target amqpcodec.Field) amqpcodec.Field {
	f := w.hear(amqpcodec.Attach)
	assert.Equal(w.t, "ours", f[attachName].String(), "Adapter.Expect finds a link by its name")
	role := amqpcodec.Encode(func(out *amqpcodec.Writer) { out.Bool(!f[attachRole].Bool()) })
	w.say(amqpcodec.Attach, f[attachName], f[attachHandle], role, nil, nil, f[attachSource], target, nil, nil, uintField(0))
	return f[attachHandle]
}

func (w *wire) startSender() <-chan error {
	return start(func() error {
		_, err := w.session.NewSender(w.t.Context(), "queue", &goamqp.SenderOptions{Name: "ours"})
		return err
	})
}

func (w *wire) attachReceiver() (receiver *goamqp.Receiver, handle amqpcodec.Field) {
	attached := start(func() (err error) {
		receiver, err = w.session.NewReceiver(w.t.Context(), "queue", &goamqp.ReceiverOptions{Name: "ours", Credit: -1})
		return err
	})
	handle = w.answerAttach(amqpcodec.Compose(amqpcodec.Target))
	require.NoError(w.t, <-attached)
	return receiver, handle
}

// Adapter.readFrame refuses a larger frame, and socket.Idle fails a broker that is silent for longer.
func TestGoAMQPAdvertisesOurLimits(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		const openIdleTimeout = 4
		assert.EqualValues(t, MaxFrameSize, w.open[openMaxFrameSize].Int())
		assert.Equal(t, testIdleTimeout.Milliseconds()/2, w.open[openIdleTimeout].Int())
	})
}

// The adapter keeps every flow, transfer and disposition to itself, so go-amqp hears nothing on a busy connection.
// A flow of go-amqp's own would contradict the adapter's counts.
func TestGoAMQPNeedsNoFlowAndSendsOnlyHeartBeats(t *testing.T) {
	for name, attach := range map[string]func(*testing.T, *wire){
		"receiver": func(_ *testing.T, w *wire) { w.attachReceiver() },
		"sender": func(t *testing.T, w *wire) {
			attached := w.startSender()
			w.answerAttach(amqpcodec.Compose(amqpcodec.Target))
			require.NoError(t, <-attached)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onOpenSession(t, func(t *testing.T, w *wire) {
				attach(t, w)
				for range 20 {
					last := time.Now()
					w.hear(amqpcodec.Unknown)
					assert.Less(t, time.Since(last), testIdleTimeout)
				}
			})
		})
	}
}

// Adapter.Close waits for the broker's close frame in go-amqp's place. A detach here would delete a subscription.
func TestGoAMQPClosesWithoutDetachingOrWaiting(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		w.attachReceiver()
		began := time.Now()
		_ = w.client.Close() // It may report the pipe that it has closed.
		assert.Equal(t, began, time.Now())
		w.hear(amqpcodec.Close)
		_, stillOpen := <-w.writes
		assert.False(t, stillOpen)
	})
}

// This is why conn.Close detaches no receiver, and why Adapter.Inquire writes its own frames.
func TestGoAMQPDetachesOnlyByClosing(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		receiver, handle := w.attachReceiver()
		closed := start(func() error { return receiver.Close(t.Context()) })
		assert.True(t, w.hear(amqpcodec.Detach)[detachClosed].Bool())
		w.say(amqpcodec.Detach, handle, yes)
		require.NoError(t, <-closed)
	})
}

// This is why Adapter.onDetach ends the connection before go-amqp sees the detach of a receiver.
func TestGoAMQPAnswersAPlainDetachByClosing(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		_, handle := w.attachReceiver()
		w.say(amqpcodec.Detach, handle)
		assert.True(t, w.hear(amqpcodec.Detach)[detachClosed].Bool())
	})
}

// conn.attachSender asks the adapter for the reason as soon as NewSender fails, and goes on using the session.
func TestGoAMQPReportsARefusedLinkOnlyAfterItsDetach(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		refused := w.startSender()
		f := w.hear(amqpcodec.Attach)
		w.say(amqpcodec.Attach, f[attachName], f[attachHandle], yes)
		synctest.Wait()
		require.Empty(t, refused)
		w.say(amqpcodec.Detach, f[attachHandle], yes, amqpcodec.Compose(amqpcodec.Error, text("amqp:not-found")))
		require.Error(t, <-refused)
		w.hear(amqpcodec.Detach)
		w.attachReceiver()
	})
}

// This is why Adapter.onAttach replaces the coordinator with an empty target.
func TestGoAMQPCannotDecodeACoordinator(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		attached := w.startSender()
		w.answerAttach(coordinatorTarget)
		assert.Error(t, <-attached)
	})
}

// Adapter.Fail closes the socket, and counts on that to end every call of go-amqp.
func TestGoAMQPGivesUpWhenAReadFails(t *testing.T) {
	onOpenSession(t, func(t *testing.T, w *wire) {
		attached := w.startSender()
		w.hear(amqpcodec.Attach)
		require.NoError(t, w.broker.Close())
		assert.Error(t, <-attached)
	})
}

// explainLogin in package amqp reads the broker's mechanisms out of this text.
func TestGoAMQPWordsAMismatchOfSASLMechanisms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(t)
		opened := start(func() error {
			_, err := goamqp.NewConn(t.Context(), w, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
			return err
		})
		w.sayRaw(<-w.writes)
		const saslMechanisms, frameTypeByte, saslFrame = 0x40, 5, 1
		offer := encodeFrame(saslMechanisms, nil, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbols("PLAIN", "GSSAPI") }))
		offer[frameTypeByte] = saslFrame
		w.sayRaw(offer)
		assert.EqualError(t, <-opened, "no supported auth mechanism ([PLAIN GSSAPI])")
	})
}
