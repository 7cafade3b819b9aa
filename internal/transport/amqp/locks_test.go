package amqp

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// holdLocked has a scripted Service Bus deliver one message, locked for so long. It answers an ack with that outcome.
// The function that it returns ends the connection, and gives the outcomes that the peer was told.
func holdLocked(t *testing.T, lock time.Duration, answer amqpcodec.Field) (transport.Conn, transport.Work, func() []amqpcodec.Descriptor) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	serviceBus, orders := provider.Named("azure_service_bus"), message.Destination{Name: "orders"}
	peer := &documentedPeer{kindOf: func(string, []string) message.Destination { return orders }, ackAnswer: answer}
	peer.intercept = func(kind amqpcodec.Descriptor, _ []amqpcodec.Field, _ []byte) bool {
		if kind == amqpcodec.Flow && !peer.delivered {
			until := message.Timestamp(time.Now().Add(lock).UnixMilli())
			m := message.Message{To: orders, Body: message.Bytes(nil), Annotations: message.Map{{Key: message.Symbol("x-opt-locked-until"), Value: until}}}
			var w amqpcodec.Writer
			assert.NoError(t, w.Message(&m, &serviceBus.AMQP, 0))
			peer.sent = [][]byte{w.Buf}
		}
		return false
	}
	conn, finished := dialDocumented(ctx, t, peer, transport.Options{Provider: serviceBus})
	got, window := make(chan transport.Tag, 1), message.Amount{Messages: 1, Bytes: 1 << 20}
	source := transport.Source{Destination: orders, Consumers: 1, Window: window, MaxMessageBytes: 1 << 20}
	require.NoError(t, conn.Subscribe(ctx, source, func(b transport.Burst) { got <- b.Deliveries[0].Tag }))
	transport.Allow(conn, window)
	return conn, transport.Work{Acks: []transport.Tag{<-got}}, func() []amqpcodec.Descriptor {
		conn.Close(ctx, nil)
		<-finished
		return peer.settled
	}
}

func TestAMessageIsReleasedBeforeItsLockLapses(t *testing.T) {
	conn, ack, end := holdLocked(t, 2*time.Second, nil)
	select {
	case <-conn.Done():
	case <-time.After(30 * time.Second):
	}
	assert.ErrorIs(t, conn.Err(), transport.ErrTakenBack)
	assert.ErrorContains(t, conn.Err(), "raise the lock duration")
	assert.Equal(t, transport.RolledBack, conn.Commit(t.Context(), ack).Outcome)
	assert.Equal(t, []amqpcodec.Descriptor{amqpcodec.Released}, end())
}

func TestAnAckThatFindsItsLockLostIsNotCommitted(t *testing.T) {
	lost := amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbol("com.microsoft:message-lock-lost") })
	conn, ack, end := holdLocked(t, time.Minute, amqpcodec.Compose(amqpcodec.Rejected, amqpcodec.Compose(amqpcodec.Error, lost)))
	defer end()
	result := conn.Commit(t.Context(), ack)
	assert.Equal(t, transport.InDoubt, result.Outcome)
	assert.ErrorContains(t, result.Err, "message-lock-lost")
}

func TestALockCostsNothingOnceItsMessageIsAcked(t *testing.T) {
	for name, lock := range map[string]time.Duration{"a usual lock": time.Minute, "our clock is ahead": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			dialed, ack, end := holdLocked(t, lock, nil)
			c := dialed.(*conn)
			c.checkLocks()
			require.NoError(t, c.Commit(t.Context(), ack).Err)
			c.locks.mu.Lock()
			assert.Empty(t, c.locks.due)
			c.locks.mu.Unlock()
			assert.Equal(t, []amqpcodec.Descriptor{amqpcodec.Accepted}, end())
		})
	}
}

func TestServiceBusIsOfferedAnIdleTimeoutThatItAccepts(t *testing.T) {
	const openIdleTimeout, openDesired = 4, 8
	var announced int64
	var desired []string
	peer := &documentedPeer{intercept: func(kind amqpcodec.Descriptor, f []amqpcodec.Field, _ []byte) bool {
		if kind == amqpcodec.Open {
			announced, desired = f[openIdleTimeout].Int(), f[openDesired].Symbols()
		}
		return false
	}}
	conn, finished := dialDocumented(t.Context(), t, peer, transport.Options{VirtualHost: "a.servicebus.windows.net", IdleTimeout: 10 * time.Second})
	conn.Close(t.Context(), nil)
	<-finished
	assert.EqualValues(t, 10_000, announced)
	assert.Contains(t, desired, "ANONYMOUS-RELAY")
}
