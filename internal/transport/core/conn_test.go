package core

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The types of the packets that a fake broker must tell apart.
const (
	createSession, describe, createConsumer, commit, rollBack = -18, 105, 40, 43, 44
	queryQueue, queryAddress, closeSession, stop, send        = 45, 49, 69, 68, 71
	grantCredit, askForRoom, ack, watchTopology               = 70, 79, 81, 113
)

// dialPeer connects to a peer on loopback, which serves that one connection.
func dialPeer(t *testing.T, options transport.Options, serve func(net.Conn)) (transport.Conn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if peer, err := listener.Accept(); err == nil {
			defer peer.Close()
			serve(peer)
		}
	}()
	options.Address = listener.Addr().String()
	conn, err := Dial(t.Context(), options)
	if err == nil {
		t.Cleanup(func() { transport.CloseWithTimeout(context.Background(), conn, nil) })
	}
	return conn, err
}

func packet(t wire.Type, channel wire.Channel, fields ...[]byte) []byte {
	rest := slices.Concat(binary.BigEndian.AppendUint64([]byte{byte(t)}, uint64(channel)), slices.Concat(fields...))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(rest))), rest...)
}

func failure(channel wire.Channel, code wire.Code) []byte {
	return packet(wire.TypeFailure, channel, []byte{0, 0, 0, byte(code), 0})
}

// stockAnswer is that of a broker which has the anycast queue "q", and agrees to everything.
func stockAnswer(p *wire.Packet) []byte {
	switch p.Type {
	case watchTopology:
		return packet(wire.TypeTopology, p.Channel, make([]byte, 15), []byte{1})
	case createSession:
		return packet(wire.TypeSessionCreated, p.Channel, make([]byte, 4))
	case queryQueue, createConsumer:
		return packet(wire.TypeQueue, p.Channel, []byte{1}, make([]byte, 15), []byte{1, 0, 0, 0, 2, 'q', 0}, make([]byte, 4), []byte{1})
	case queryAddress:
		return packet(wire.TypeAddress, p.Channel, []byte{1}, make([]byte, 11))
	case askForRoom:
		return packet(wire.TypeRoom, p.Channel, p.Data)
	case send:
		return packet(wire.TypeSuccess, p.Channel, p.Data[len(p.Data)-8:])
	case describe, commit, rollBack, stop, closeSession:
		return packet(wire.TypeSuccess, p.Channel)
	}
	return nil
}

// dialFake connects to a broker that gives the stock answer wherever fault gives nil.
func dialFake(t *testing.T, options transport.Options, fault func(*wire.Packet) []byte) (transport.Conn, error) {
	return dialPeer(t, options, func(peer net.Conn) {
		_, _ = io.CopyN(io.Discard, peer, int64(len(wire.Greeting)))
		for in := framed.NewReader(peer, func() int64 { return 1 << 20 }); ; {
			frame, err := in.Next()
			if err != nil {
				return
			}
			p, _ := wire.ReadPacket(frame)
			answer := fault(&p)
			if answer == nil {
				answer = stockAnswer(&p)
			}
			_, _ = peer.Write(answer)
		}
	})
}

func on(t wire.Type, answer func(wire.Channel) []byte) func(*wire.Packet) []byte {
	return func(p *wire.Packet) []byte {
		if p.Type == t {
			return answer(p.Channel)
		}
		return nil
	}
}

func TestDialSaysWhatAnotherPeerIs(t *testing.T) {
	for answer, want := range map[string]error{
		"":                             transport.ErrHungUp,
		"AMQP\x03\x01\x00\x00":         transport.ErrWrongProtocol,
		"\x00\x00\x01\x52\x01ActiveMQ": transport.ErrWrongProtocol,
		"\x15\x03":                     transport.ErrWrongProtocol,
	} {
		_, err := dialPeer(t, transport.Options{}, func(peer net.Conn) {
			_, _ = peer.Read(make([]byte, 1000))
			_, _ = io.WriteString(peer, answer)
		})
		assert.ErrorIs(t, err, want, "%q", answer)
	}
}

func TestARefusedLoginDoesNotRepeatThePassword(t *testing.T) {
	_, err := dialFake(t, transport.Options{Username: "u", Password: "pw"}, on(createSession, func(c wire.Channel) []byte {
		return packet(wire.TypeFailure, c, []byte{0, 0, 0, byte(wire.CodeSecurity), 1, 0, 0, 0, 2, 0, 'p', 0, 'w'})
	}))
	require.ErrorIs(t, err, transport.ErrLoginRefused)
	assert.NotContains(t, err.Error(), "pw")
}

func TestARedirectNamesItsTarget(t *testing.T) {
	const target = "\x00\x00\x00\xff\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01" +
		"\x00\x00\x00\x04\x00p\x00o\x00r\x00t\x03\x00\x00\x00\x01\x007"
	_, err := dialFake(t, transport.Options{}, on(createSession, func(wire.Channel) []byte {
		return packet(wire.TypeDisconnect, wire.PingChannel, []byte(target))
	}))
	assert.Equal(t, &transport.Redirect{To: transport.Referral{Host: "localhost", Port: 7, Scheme: "core"}}, err)
}

func TestAnUpgradeNeedsTheProofOfOurKey(t *testing.T) {
	_, err := dialPeer(t, transport.Options{Upgrade: provider.HTTPUpgrade{Enabled: true}}, func(peer net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(peer))
		_, _ = io.WriteString(peer, "HTTP/1.1 101 Switching Protocols\r\nSec-ActiveMQRemoting-Accept: other\r\n\r\n")
	})
	assert.ErrorContains(t, err, "no upgrade to Core")
}

var fakeSource = transport.Source{
	Destination: message.Destination{Name: "q"}, Consumers: 1, MaxMessageBytes: 100, Window: message.Amount{Messages: 1, Bytes: 100},
}

var oneSend = transport.Work{Sends: []*message.Message{{To: message.Destination{Name: "q"}}}, Transacted: true}

func TestOnlyASureFailureOfACommitIsNotInDoubt(t *testing.T) {
	const diskError = 6
	for want, answer := range map[transport.Outcome]func(wire.Channel) []byte{
		transport.Committed: func(c wire.Channel) []byte { return packet(wire.TypeSuccess, c) },
		transport.Refused:   func(c wire.Channel) []byte { return failure(c, wire.CodeDuplicateID) },
		transport.InDoubt:   func(c wire.Channel) []byte { return failure(c, diskError) },
	} {
		conn, err := dialFake(t, transport.Options{}, on(commit, answer))
		require.NoError(t, err)
		assert.Equal(t, want, conn.Commit(t.Context(), oneSend).Outcome)
	}
}

func TestAStuckSessionEndsTheConnectionDespitePings(t *testing.T) {
	for stuckAt, want := range map[wire.Type]transport.Outcome{commit: transport.InDoubt, send: transport.RolledBack} {
		stuck := false
		conn, err := dialFake(t, transport.Options{IdleTimeout: 500 * time.Millisecond}, func(p *wire.Packet) []byte {
			if stuck = stuck || p.Type == stuckAt; stuck {
				return packet(wire.TypePing, wire.PingChannel)
			}
			return nil
		})
		require.NoError(t, err)
		result := conn.Commit(t.Context(), oneSend)
		assert.Equal(t, want, result.Outcome)
		assert.ErrorContains(t, result.Err, "unanswered")
	}
}

func TestAProbeThatGetsNoMarkerEndsTheConnectionDespitePings(t *testing.T) {
	conn, err := dialFake(t, transport.Options{IdleTimeout: 500 * time.Millisecond}, on(wire.TypePing, func(wire.Channel) []byte {
		return packet(wire.TypePing, wire.PingChannel)
	}))
	require.NoError(t, err)
	require.NoError(t, conn.Subscribe(t.Context(), fakeSource, func(transport.Burst) {}))
	assert.ErrorContains(t, conn.(transport.Pusher).Probe(t.Context()), "unanswered")
}

func TestASpareThatIsRefusedAfterTheEndGivesItsSlotBackOnce(t *testing.T) {
	dialled, err := dialFake(t, transport.Options{}, func(*wire.Packet) []byte { return nil })
	require.NoError(t, err)
	require.Equal(t, transport.Committed, dialled.Commit(t.Context(), oneSend).Outcome)
	c := dialled.(*conn)
	_ = c.Fail(transport.ErrClosed)
	s := &steps{conn: c, work: oneSend}
	_, err = s.transaction(t.Context())
	require.ErrorIs(t, err, transport.ErrClosed)
	assert.NotPanics(t, s.release)
}

func TestAMalformedPacketEndsTheConnection(t *testing.T) {
	const main = wire.FirstSession + 1
	consumer, large := make([]byte, 8), packet(wire.TypeLargeDelivery, main, make([]byte, 19), []byte{2})
	for name, bad := range map[string][]byte{
		"an unknown type":         packet(99, main),
		"an answer to nothing":    packet(wire.TypeSuccess, 77),
		"a body past its packet":  packet(wire.TypeDelivery, main, []byte{0x7f, 0, 0, 0}, make([]byte, 12)),
		"an unknown consumer":     packet(wire.TypeDelivery, main, []byte{0, 0, 0, 13, 9}, make([]byte, 11)),
		"a chunk of no message":   packet(wire.TypeChunk, main, make([]byte, 5), consumer),
		"a body that ends early":  slices.Concat(large, packet(wire.TypeChunk, main, []byte{0, 0, 0, 1, 'x', 0}, consumer)),
		"a body that goes on":     slices.Concat(large, packet(wire.TypeChunk, main, []byte{0, 0, 0, 3, 'x', 'y', 'z', 1}, consumer)),
		"two large ones at once":  slices.Concat(large, large),
		"an answer over any size": packet(wire.TypeAddress, main, make([]byte, maxAnswer)),
	} {
		conn, err := dialFake(t, transport.Options{}, on(grantCredit, func(wire.Channel) []byte { return bad }))
		require.NoError(t, err)
		require.NoError(t, conn.Subscribe(t.Context(), fakeSource, func(transport.Burst) { t.Error(name, "was delivered") }))
		transport.Allow(conn, fakeSource.Window)
		<-conn.Done()
		assert.ErrorIs(t, conn.Err(), wire.ErrMalformed, name)
	}
}

// A sender that streams an empty body makes a large message of it, whose one chunk needs credit like any other.
func TestAnEmptyLargeMessageArrivesWithinAWindowOfOne(t *testing.T) {
	const main = wire.FirstSession + 1
	forCredit := [][]byte{packet(wire.TypeLargeDelivery, main, make([]byte, 50)), packet(wire.TypeChunk, main, make([]byte, 13))}
	conn, err := dialFake(t, transport.Options{}, on(grantCredit, func(wire.Channel) (next []byte) {
		next, forCredit = forCredit[0], forCredit[1:]
		return next
	}))
	require.NoError(t, err)
	stream, err := transport.Receive(t.Context(), conn, fakeSource, func(b transport.Burst) { assert.NoError(t, b.Deliveries[0].Unreadable) })
	require.NoError(t, err)
	arrived, err := stream.Wait(t.Context(), 10*time.Second)
	require.NoError(t, err)
	assert.True(t, arrived)
}

// The broker rolls back as it closes a session, and may then confirm a commit that was already on its way.
func TestNoCommitFollowsTheClosingOfItsSession(t *testing.T) {
	sent, held := make(chan struct{}), []byte(nil)
	conn, err := dialFake(t, transport.Options{}, func(p *wire.Packet) []byte {
		switch {
		case p.Type == send:
			held = stockAnswer(p)
			close(sent)
		case held == nil || p.Channel == wire.FirstSession+1:
			return nil
		case p.Type == closeSession:
			return held // The closing itself stays unanswered, which gives the commit its time.
		case p.Type != commit:
			held = append(held, stockAnswer(p)...)
		default:
			return slices.Repeat(stockAnswer(p), 2)
		}
		return []byte{}
	})
	require.NoError(t, err)
	result := make(chan transport.Result)
	go func() { result <- conn.Commit(t.Context(), oneSend) }()
	<-sent
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	conn.Close(brief, nil)
	assert.Equal(t, transport.RolledBack, (<-result).Outcome)
}

// A broker that took the ack of no message would commit the sends that we mean to discard.
func TestNoCommitFollowsADiscardThatFailed(t *testing.T) {
	conn, err := dialFake(t, transport.Options{}, func(p *wire.Packet) []byte {
		switch p.Type {
		case send:
			return packet(wire.TypeFailure, p.Channel, make([]byte, 5), p.Data[len(p.Data)-8:])
		case ack:
			return packet(wire.TypeSuccess, p.Channel)
		case commit:
			t.Error("the transaction was committed")
		}
		return nil
	})
	require.NoError(t, err)
	work := oneSend
	work.Acks = []transport.Tag{1}
	assert.Equal(t, transport.Refused, conn.Commit(t.Context(), work).Outcome)
	assert.ErrorContains(t, conn.Err(), "would not discard")
}
