package engine

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Part 4, section 4.4.1, and part 2, section 2.6.14.
func TestEveryFrameOfALargeSendFitsAndNamesTheTransaction(t *testing.T) {
	r := newRig(t)
	link, txn := r.attach(0, Sender, 0), ID(strings.Repeat("t", maxTxnIDSize))
	payload, receipts := bytes.Repeat([]byte("x"), 2000), &Receipts{Outcomes: make([]Outcome, 1)}
	require.NoError(t, r.Send(t.Context(), link, payload, txn, receipts, 0))
	r.Flush()

	var got []byte
	for more := true; more; {
		f := r.hear(amqpcodec.Transfer)
		assert.LessOrEqual(t, len(f.raw), 512)
		assert.Equal(t, amqpcodec.Compose(amqpcodec.TransactionalState, txn.field()), f.fields[transferState])
		got, more = append(got, f.payload...), f.fields[transferMore].Bool()
	}
	assert.Equal(t, payload, got)
}

func TestOnlyAcceptedCountsAsSent(t *testing.T) {
	rejected := amqpcodec.Compose(amqpcodec.Rejected, amqpcodec.Compose(amqpcodec.Error, text("amqp:not-found"), text("no hunter2\nstack trace")))
	symbolic := slices.Concat([]byte{0}, text("amqp:accepted:list"), []byte{0x45})
	for want, state := range map[string]amqpcodec.Field{
		"":                        ID("t").state(symbolic),
		"no *** (amqp:not-found)": ID("t").state(rejected),
		errNotTaken.Error():       released,
		errNoOutcome.Error():      nil,
	} {
		r := newRig(t)
		link, receipts := r.attach(0, Sender, 0), &Receipts{Outcomes: make([]Outcome, 2)}
		r.session.nextDelivery = math.MaxUint32 // so the range wraps around
		for i := range 2 {
			require.NoError(t, r.Send(t.Context(), link, []byte("m"), nil, receipts, i))
		}
		r.say(amqpcodec.Disposition, yes, uintField(math.MaxUint32), uintField(0), yes, state)
		require.NoError(t, r.Await(t.Context(), receipts))
		for _, outcome := range receipts.Outcomes {
			if want == "" {
				assert.NoError(t, outcome.Err)
			} else {
				assert.EqualError(t, outcome.Err, want)
			}
		}
	}
}

func TestADetachedSenderFailsItsSendsAlone(t *testing.T) {
	r := newRig(t)
	link, receipts := r.attach(0, Sender, 0), &Receipts{Outcomes: make([]Outcome, 1)}
	require.NoError(t, r.Send(t.Context(), link, []byte("m"), nil, receipts, 0))
	r.say(amqpcodec.Detach, uintField(0), yes, amqpcodec.Compose(amqpcodec.Error, text("amqp:resource-deleted")))
	require.NoError(t, r.Await(t.Context(), receipts))
	assert.EqualError(t, receipts.Outcomes[0].Err, "amqp:resource-deleted")
	assert.NoError(t, r.Err())
}

func TestGivingUpOnASendEndsTheConnection(t *testing.T) {
	r := newRig(t)
	link := r.attach(0, Sender, 0)
	r.say(amqpcodec.Flow, uintField(0), uintField(1000), nil, nil, uintField(0), uintField(0), uintField(0))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, r.Send(ctx, link, []byte("m"), nil, &Receipts{Outcomes: make([]Outcome, 1)}, 0), context.Canceled)
	assert.Error(t, r.Err())
}

func TestAcksAreRangesThatNeitherBridgeAGapNorWrap(t *testing.T) {
	r := newRig(t)
	r.Accept([]uint32{4, 0, math.MaxUint32, 1, 3, math.MaxUint32 - 1}, ID("t"))
	r.Flush()
	for _, want := range [][2]uint32{{0, 1}, {3, 4}, {math.MaxUint32 - 1, math.MaxUint32}} {
		f := r.hear(amqpcodec.Disposition).fields
		assert.Equal(t, want, [2]uint32{f[dispositionFirst].Uint32(), f[dispositionLast].Uint32()})
		assert.True(t, f[dispositionSettled].Bool(), "settled")
		assert.Equal(t, ID("t").state(accepted), f[dispositionState])
	}
}

func TestInterleavedAndOversizedDeliveries(t *testing.T) {
	r := newRig(t)
	r.attach(0, Receiver, 100)
	r.attach(1, Receiver, 4)
	r.transfer(0, 7, "ab", true)
	r.transfer(1, 8, "head", true)
	r.transfer(1, 8, "too much", false)
	r.transfer(0, 7, "cd", false)
	assert.Equal(t, Incoming{ID: 8, Size: 12, Payload: []byte("head")}, <-r.incoming)
	assert.Equal(t, Incoming{ID: 7, Size: 4, Payload: []byte("abcd")}, <-r.incoming)
}

func TestADeliveryThatExpandsWaitsEncodedForRoom(t *testing.T) {
	var w amqpcodec.Writer
	stream := message.Body{Section: message.SequenceSection, Value: slices.Repeat(message.List{true}, 200)}
	require.NoError(t, w.Message(&message.Message{Body: stream}, nil, 0))
	size := int64(len(w.Buf)) + amqpcodec.Expansion(w.Buf)

	r := newRig(t)
	r.attach(0, Receiver, size)
	r.attach(1, Receiver, size-1)
	go func() { _, _ = io.Copy(io.Discard, r.written) }()
	r.Allow(message.Amount{Messages: 10, Bytes: size})
	for id := range uint32(3) {
		r.transfer(0, id, string(w.Buf), false)
	}
	r.transfer(1, 3, string(w.Buf), false)
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.session.waiting) == 3 && r.session.delivered == 1
	}, time.Minute, time.Millisecond)
	assert.EqualValues(t, 0, (<-r.incoming).ID)

	r.Allow(message.Amount{Messages: 11, Bytes: 2 * size})
	assert.EqualValues(t, 1, (<-r.incoming).ID)

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- r.Stop(ctx) }()
	assert.EqualValues(t, 2, (<-r.incoming).ID, "a stop hands on the rest, so that they can be given back")
	assert.EqualValues(t, 1, (<-r.incoming).Excess)
	cancel()
	assert.ErrorIs(t, <-stopped, context.Canceled)
}

func TestCreditIsSharedAndTheSessionWindowBoundsBytes(t *testing.T) {
	r := newRig(t)
	r.attach(0, Receiver, 100)
	r.attach(1, Receiver, 100)
	r.Allow(message.Amount{Messages: 8, Bytes: 3 * MaxFrameSize})
	first, second := r.hear(amqpcodec.Flow).fields, r.hear(amqpcodec.Flow).fields
	assert.EqualValues(t, 8, first[flowLinkCredit].Int()+second[flowLinkCredit].Int())
	assert.Positive(t, second[flowLinkCredit].Int())
	assert.EqualValues(t, 3, second[flowIncomingWindow].Int())
}

func TestIdleReceiversNeverStarveABusyOne(t *testing.T) {
	r := newRig(t)
	busy := r.attach(0, Receiver, MaxFrameSize)
	for handle := range uint32(3) {
		r.attach(1+handle, Receiver, MaxFrameSize)
	}
	go func() { _, _ = io.Copy(io.Discard, r.written) }()
	var received message.Amount
	for id := range uint32(90) {
		// Each message commits at once, and half way they grow a thousandfold.
		r.Allow(message.Amount{Messages: received.Messages + 9, Bytes: received.Bytes + 40_000})
		r.mu.Lock()
		credit := busy.credit
		r.mu.Unlock()
		require.Positive(t, credit, "before message %d", id)
		body := strings.Repeat("x", 20+int(id/45)*20_000)
		r.transfer(0, id, body, false)
		received = message.Amount{Messages: received.Messages + 1, Bytes: received.Bytes + int64(len(body))}
	}
}

// Credit granted meanwhile would carry no drain flag, and an empty queue would never use it up.
func TestADrainThatBeginsWithoutCreditEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, handedOn := newRig(t), make(chan struct{})
		r.receive = func([]Incoming) { <-handedOn }
		link := r.attach(0, Receiver, 100)
		r.Allow(message.Amount{Messages: 1, Bytes: 100})
		r.hear(amqpcodec.Flow)
		go r.transfer(0, 0, "the last", false)
		synctest.Wait()

		drained := make(chan error, 1)
		go func() { drained <- r.Drain(t.Context()) }()
		synctest.Wait()
		r.Allow(message.Amount{Messages: 2, Bytes: 200})
		close(handedOn)
		synctest.Wait()
		require.Len(t, drained, 1)
		require.NoError(t, <-drained)
		assert.EqualValues(t, 1, link.credit, "credit follows the drain")
	})
}

func TestAnIgnoredDrainIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.attach(0, Receiver, 100)
		r.Allow(message.Amount{Messages: 5, Bytes: 100})
		r.hear(amqpcodec.Flow)
		drained := make(chan error, 1)
		go func() { drained <- r.Drain(t.Context()) }()
		for range 3 {
			assert.True(t, r.hear(amqpcodec.Flow).fields[flowDrain].Bool(), "drain")
		}
		r.say(amqpcodec.Flow, uintField(0), uintField(1000), nil, nil, uintField(0), uintField(5), uintField(0))
		assert.NoError(t, <-drained)
	})
}

func TestALateAnswerToADrainDoesNotEndABrowsersNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, drained := newRig(t), make(chan error, 1)
		r.attach(0, Receiver, 100).AsksCopies = true
		go func() { _, _ = io.Copy(io.Discard, r.written) }()
		drain := func() {
			go func() { drained <- r.Drain(t.Context()) }()
			synctest.Wait()
		}
		r.Allow(message.Amount{Messages: 1, Bytes: 100})
		drain()
		r.transfer(0, 0, "first", false)
		require.NoError(t, <-drained)

		r.Allow(message.Amount{Messages: 5, Bytes: 100})
		drain()
		r.say(amqpcodec.Flow, uintField(1), uintField(1000), nil, nil, uintField(0), uintField(5), uintField(0))
		synctest.Wait()
		require.Empty(t, drained)
		time.Sleep(lateAnswerPause)
		synctest.Wait()
		r.say(amqpcodec.Flow, uintField(1), uintField(1000), nil, nil, uintField(0), uintField(9), uintField(0))
		assert.NoError(t, <-drained)
	})
}

func TestFaultsEndTheConnectionWithTheirCause(t *testing.T) {
	for want, raw := range map[string][]byte{
		"past the agreed limit":       {0x7f, 0xff, 0xff, 0xff, 2, 0, 0, 0},
		"malformed":                   {0, 0, 0, 9, 2, 0, 0, 0, 0xd0},
		"not attached":                encodeFrame(amqpcodec.Transfer, nil, uintField(9), uintField(0)),
		"closed the consumer: gone":   encodeFrame(amqpcodec.Detach, nil, uintField(0), nil, amqpcodec.Compose(amqpcodec.Error, text("gone"))),
		"closed the connection: down": encodeFrame(amqpcodec.Close, nil, amqpcodec.Compose(amqpcodec.Error, text("down"))),
	} {
		r := newRig(t)
		r.attach(0, Receiver, 100)
		r.sayRaw(raw)
		<-r.Done()
		assert.ErrorContains(t, r.Err(), want)
	}
	r := bareRig(t)
	r.sayRaw([]byte("HTTP/1.1 400 Bad Request"))
	<-r.Done()
	assert.ErrorIs(t, r.Err(), transport.ErrWrongProtocol)
}

func FuzzAdapter(f *testing.F) {
	f.Add(encodeFrame(amqpcodec.Transfer, []byte("body"), uintField(0), uintField(1), nil, nil, nil, yes))
	f.Add(encodeFrame(amqpcodec.Disposition, nil, yes, uintField(0), uintField(math.MaxUint32), nil, amqpcodec.Compose(amqpcodec.Declared, ID("t").field())))
	f.Add(encodeFrame(amqpcodec.Flow, nil, nil, uintField(math.MaxUint32), nil, nil, uintField(0), uintField(5), nil, nil, yes, yes))
	f.Add(encodeFrame(amqpcodec.Open, nil, nil, nil, uintField(0), nil, nil, nil, nil, desiredCapabilities))
	f.Add(encodeFrame(amqpcodec.Attach, nil, text("a"), uintField(0), nil, nil, nil, amqpcodec.Compose(amqpcodec.Source)))
	f.Add(encodeFrame(amqpcodec.Detach, nil, uintField(1)))
	f.Add([]byte{0, 0, 0, 16, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := newRig(t)
		r.attach(0, Receiver, 64)
		sender, receipts := r.attach(1, Sender, 0), &Receipts{Outcomes: make([]Outcome, 1)}
		go func() { _, _ = io.Copy(io.Discard, r.written) }()
		r.Allow(message.Amount{Messages: 10, Bytes: 1000})
		require.NoError(t, r.Send(t.Context(), sender, []byte("m"), nil, receipts, 0))

		r.sayRaw(stream)
		_ = r.broker.Close()
		<-r.Done()
		for len(r.incoming) > 0 {
			require.LessOrEqual(t, len((<-r.incoming).Payload), min(len(stream), MaxFrameSize))
		}
	})
}
