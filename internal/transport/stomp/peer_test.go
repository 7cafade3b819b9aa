package stomp

import (
	"cmp"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait. Only a failing test sits it out.
const patience = 20 * time.Second

const (
	asArtemis = "version:1.2\nserver:ActiveMQ-Artemis/2.55.0 ActiveMQ Artemis Messaging Engine\nheart-beat:1,0"
	asClassic = "version:1.2\nserver:ActiveMQ/6.3.3\nheart-beat:1,0"
)

var orders = message.Destination{Name: "orders"}

// peer is the broker's end of a connection, played line by line by the test.
type peer struct {
	t      *testing.T
	socket net.Conn
	frames *frame.Reader
}

// start runs a call that blocks until the peer has played its part, and returns a wait for its result.
func start(t *testing.T, call func() error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return func() error { return next(t, result) }
}

func next[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
	}
	return v
}

// accept dials a new peer, and leaves the CONNECT for the test to read and answer.
func accept(ctx context.Context, t *testing.T, opts transport.Options) (*peer, func() (transport.Conn, error)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	opts.Address = listener.Addr().String()

	var c transport.Conn
	wait := start(t, func() (err error) { c, err = Dial(ctx, opts); return err })
	socket, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, socket.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() {
		_ = socket.Close()
		if c != nil {
			c.Close(context.Background(), nil)
		}
	})
	return &peer{t, socket, frame.NewReader(socket)}, func() (transport.Conn, error) { err := wait(); return c, err }
}

func connect(t *testing.T, connected string, opts transport.Options) (transport.Conn, *peer) {
	p, dialed := accept(t.Context(), t, opts)
	p.expect("CONNECT")
	p.say("CONNECTED\n" + connected + "\n\n\x00\n")
	c, err := dialed()
	require.NoError(t, err)
	return c, p
}

func (p *peer) say(text string) {
	_, err := io.WriteString(p.socket, text)
	require.NoError(p.t, err)
}

// expect reads one frame for each of the space-separated commands.
func (p *peer) expect(commands string) (frames []*frame.Frame) {
	p.t.Helper()
	for command := range strings.FieldsSeq(commands) {
		var f *frame.Frame
		for f == nil {
			var err error
			f, err = p.frames.Read()
			require.NoError(p.t, err)
		}
		require.Equal(p.t, command, f.Command)
		frames = append(frames, f)
	}
	return frames
}

// confirm gives a receipt to each frame that asks for one.
func (p *peer) confirm(frames ...*frame.Frame) {
	for _, f := range frames {
		if id := f.Header.Get("receipt"); id != "" {
			p.say("RECEIPT\nreceipt-id:" + id + "\n\n\x00\n")
		}
	}
}

func (p *peer) refuse(f *frame.Frame, reason, body string) {
	p.say("ERROR\nreceipt-id:" + f.Header.Get("receipt") + "\nmessage:" + reason + "\n\n" + body + "\x00\n")
}

// arrival is a delivery, and whether the window was full after it.
type arrival struct {
	transport.Delivery
	fills bool
}

// subscribe returns the SUBSCRIBE frames, and the deliveries to come.
func (p *peer) subscribe(c transport.Conn, src transport.Source) ([]*frame.Frame, <-chan arrival) {
	src.Destination, src.Consumers = cmp.Or(src.Destination, orders), max(src.Consumers, 1)
	deliveries := make(chan arrival, 100)
	wait := start(p.t, func() error {
		return c.Subscribe(p.t.Context(), src, func(burst transport.Burst) {
			for i, d := range burst.Deliveries {
				deliveries <- arrival{d, burst.WindowFull && i == len(burst.Deliveries)-1}
			}
		})
	})
	frames := p.expect(strings.Repeat("SUBSCRIBE ", int(min(int64(src.Consumers), src.Window.Messages))))
	p.confirm(frames...)
	require.NoError(p.t, wait())
	return frames, deliveries
}

func (p *peer) commit(c transport.Conn, work transport.Work) (wait func() error) {
	return start(p.t, func() error { return c.Commit(p.t.Context(), work).Err })
}

func messageFrame(subscription, number, body string) string {
	return "MESSAGE\nsubscription:" + subscription + "\nmessage-id:m:1:1:" + number + "\nack:a" + number + "\n\n" + body + "\x00\n"
}

// holding returns a connection with one delivery to ack.
func holding(t *testing.T, connected string) (transport.Conn, *peer, []transport.Tag) {
	c, p := connect(t, connected, transport.Options{})
	_, deliveries := p.subscribe(c, window(10))
	p.say(messageFrame("0", "1", "hello"))
	return c, p, []transport.Tag{next(t, deliveries).Tag}
}

func window(messages int64) transport.Source {
	return transport.Source{Window: message.Amount{Messages: messages, Bytes: 1 << 20}, MaxMessageBytes: 1000}
}

func texts(bodies ...string) (messages []*message.Message) {
	for _, body := range bodies {
		messages = append(messages, &message.Message{To: orders, Body: message.Text([]byte(body))})
	}
	return messages
}
