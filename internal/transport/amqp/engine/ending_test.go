package engine

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// The broker's frames are those that RabbitMQ 4.3 sends at its consumer timeout.
func TestADeliveryThatIsTakenBackReleasesTheRestAndEndsTheConnection(t *testing.T) {
	r := newRig(t)
	r.SetHoldingAdvice("raise the timeout")
	r.attach(0, Receiver, 100)
	r.transfer(0, math.MaxUint32, "a", false)
	r.transfer(0, 0, "b", false)
	r.transfer(0, 1, "c", false)
	r.say(amqpcodec.Disposition, nil, uintField(0), nil, yes, accepted)
	require.NoError(t, r.Err(), "that only confirms an ack")

	r.say(amqpcodec.Disposition, nil, uintField(math.MaxUint32), nil, nil, released)
	acked := make(chan error)
	go func() { acked <- r.AcceptAndConfirm(t.Context(), []uint32{math.MaxUint32}, 0) }()
	assert.Zero(t, r.hear(amqpcodec.Flow).fields[flowLinkCredit].Uint32())
	for _, ids := range [][2]uint32{{math.MaxUint32, math.MaxUint32}, {0, 1}} {
		f := r.hear(amqpcodec.Disposition).fields
		assert.Equal(t, ids, [2]uint32{f[dispositionFirst].Uint32(), f[dispositionLast].Uint32()})
		assert.True(t, f[dispositionSettled].Bool())
		assert.Equal(t, released, f[dispositionState])
	}
	r.hear(amqpcodec.Close)
	r.say(amqpcodec.Close)
	assert.ErrorIs(t, <-acked, transport.ErrTakenBack)
	assert.ErrorContains(t, r.Err(), "raise the timeout")
}

func TestABrokersCloseIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.sayRaw(encodeFrame(amqpcodec.Close, nil, amqpcodec.Compose(amqpcodec.Error, text("amqp:connection:forced"))))
		r.hear(amqpcodec.Close)
		<-r.Done()
		assert.ErrorContains(t, r.Err(), "amqp:connection:forced")
	})
}

func TestADrainOfASenderIsAnsweredAndLeavesItNoCredit(t *testing.T) {
	r := newRig(t)
	link := r.attach(0, Sender, 0)
	r.say(amqpcodec.Flow, uintField(0), uintField(1000), nil, nil, uintField(0), uintField(0), uintField(100), nil, yes)
	f := r.hear(amqpcodec.Flow).fields
	assert.Equal(t, []any{uint32(100), uint32(0), true}, []any{f[flowDeliveryCount].Uint32(), f[flowLinkCredit].Uint32(), f[flowDrain].Bool()})

	receipts := Receipts{Outcomes: make([]Outcome, 1)}
	require.ErrorIs(t, r.SendWithin(t.Context(), time.Millisecond, link, []byte("a"), nil, &receipts, 0), ErrNoCredit)
	require.NoError(t, r.Err())

	r.say(amqpcodec.Flow, uintField(0), uintField(1000), nil, nil, uintField(0), uintField(100), uintField(1))
	require.NoError(t, r.SendWithin(t.Context(), time.Millisecond, link, []byte("a"), nil, &receipts, 0))
	r.Flush()
	r.hear(amqpcodec.Transfer)
}
