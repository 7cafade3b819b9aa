package openwire

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// dialPeer dials a peer that reads our greeting, says some bytes, and then stops writing.
func dialPeer(t *testing.T, says []byte, opts transport.Options) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		peer, err := listener.Accept()
		if err != nil {
			return
		}
		defer peer.Close()
		_, _ = peer.Write(says)
		_ = peer.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, peer)
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	opts.Address = listener.Addr().String()
	_, err = Dial(ctx, opts)
	return err
}

func greeting(version byte) []byte {
	w := codec.Writer{Batch: new(framed.Batch)}
	w.Greeting(time.Minute)
	w.Buf[16] = version
	return w.Buf
}

func frame(data string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func TestDialSaysWhatThePortIs(t *testing.T) {
	assert.ErrorIs(t, dialPeer(t, nil, transport.Options{}), transport.ErrHungUp)
	for _, answer := range []string{"AMQP\x03\x01\x00\x00", "ERROR\n\n\x00", "\x15\x03\x03\x00\x02\x02\x50", "\x00\x00\x00\x09\x01NotAnyMQ"} {
		assert.ErrorIs(t, dialPeer(t, []byte(answer), transport.Options{}), transport.ErrWrongProtocol, "%q", answer)
	}
	assert.ErrorContains(t, dialPeer(t, greeting(9), transport.Options{}), "Classic 5.14 or later")
}

func TestAFrameThatMakesNoSenseEndsTheConnection(t *testing.T) {
	for reason, data := range map[string][]byte{
		"impossible length":  {0xff, 0, 0, 0},
		"unexpected command": frame("\x63\x00\x00\x00\x00\x00"),
		"in a command":       frame("\x1e\x00"),
		"in a dispatch":      frame("\x15\x00\x00\x00\x00\x00\x00"),
		"did not make":       frame("\x15\x00\x00\x00\x00\x00\x01\x7a\x00" + string(make([]byte, 15)) + "\x01\x00\x00"),
	} {
		assert.ErrorContains(t, dialPeer(t, slices.Concat(greeting(codec.Version), data), transport.Options{}), reason)
	}
}

func TestAMessageDuringTheHandshakeDoesNoHarm(t *testing.T) {
	for consumer := range byte(firstConsumer + 1) {
		dispatch := "\x15\x00\x00\x00\x00\x00\x01\x7a\x00" + string(append(make([]byte, 15), consumer)) + "\x00\x01\x17"
		assert.Error(t, dialPeer(t, slices.Concat(greeting(codec.Version), frame(dispatch)), transport.Options{}))
	}
}

func TestASendThatHadToWaitForRoomWasRefusedForAFullQueue(t *testing.T) {
	assert.True(t, isFull(&codec.Exception{Class: "jakarta.jms.JMSException", Message: "Send transaction completed while waiting for space"}))
}

func TestAKeepAliveIsNotOfTheKindWhoseAnswerGarblesTheStream(t *testing.T) {
	const flushCommand = 15
	var b framed.Batch
	keepAlive(&b)
	assert.EqualValues(t, flushCommand, b.Buf[4])
}

func TestABrokersErrorShowsNoPassword(t *testing.T) {
	complaint := frame("\x10\x00\x00\x00\x00\x00\x01\x00\x01\x00\x0bbad hunter2")
	err := dialPeer(t, slices.Concat(greeting(codec.Version), complaint), transport.Options{Username: "u", Password: "hunter2"})
	assert.ErrorContains(t, err, "bad ***")
}

func TestRunsCoverExactlyTheDeliveriesThatAreAcked(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		s := &subscription{unacked: map[transport.Tag]unacked{}, several: rapid.Bool().Draw(t, "several")}
		consumers := []*consumer{{number: 0}, {number: 1}}
		// The broker has, for each consumer, the ids that it has dispatched. Each id here is one byte.
		var dispatched [2][]byte
		var acked []transport.Tag
		for id := range byte(rapid.IntRange(1, 40).Draw(t, "dispatches")) {
			k := consumers[rapid.IntRange(0, 1).Draw(t, "consumer")]
			dispatched[k.number] = append(dispatched[k.number], id)
			s.unacked[transport.Tag(id)] = unacked{consumer: k, position: int64(len(dispatched[k.number])), id: codec.MessageID{id}}
			if rapid.IntRange(0, 3).Draw(t, "fate") > 0 {
				acked = append(acked, transport.Tag(id))
			}
		}
		runs, err := s.runsOf(rapid.Permutation(acked).Draw(t, "order"))
		require.NoError(t, err)
		var covered, released []transport.Tag
		for _, r := range runs {
			ids := dispatched[r.Consumer]
			ids = ids[slices.Index(ids, r.First[0]) : slices.Index(ids, r.Last[0])+1]
			require.Len(t, ids, int(r.Count))
			require.True(t, !s.several || len(ids) == 1)
			for _, id := range ids {
				covered = append(covered, transport.Tag(id))
			}
			released = append(released, r.tags...)
		}
		require.ElementsMatch(t, acked, covered)
		require.ElementsMatch(t, acked, released)
	})
}

func TestAnAckOfAnUnknownOrRepeatedTagIsRefused(t *testing.T) {
	s := &subscription{unacked: map[transport.Tag]unacked{1: {consumer: &consumer{}, position: 1}}}
	for _, tags := range [][]transport.Tag{{2}, {1, 1}} {
		_, err := s.runsOf(tags)
		assert.ErrorIs(t, err, errUnknownDelivery)
	}
}

func TestBackupsAreThoseConnectorsThatSpeakOpenWire(t *testing.T) {
	assert.Equal(t, []transport.Referral{
		{Host: "a", Port: 1, Scheme: "openwire"}, {Host: "::1", Port: 2, Scheme: "openwire+ssl"}, {Host: "c", Port: 3, Scheme: "amqp"},
	}, referrals("nio://a:1?x=y, auto+nio+ssl://[::1]:2,,amqp://c:3"))
}
