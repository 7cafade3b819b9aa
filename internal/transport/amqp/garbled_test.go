package amqp

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// deliverPayloads subscribes to a peer that sends each payload as one delivery.
func deliverPayloads(t *testing.T, payloads ...[]byte) (transport.Conn, <-chan transport.Delivery) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	peer := &documentedPeer{kindOf: func(string, []string) message.Destination { return message.Destination{} }}
	peer.intercept = func(kind amqpcodec.Descriptor, f []amqpcodec.Field, _ []byte) bool {
		if kind != amqpcodec.Flow || f[6].Uint32() == 0 || peer.delivered {
			return false
		}
		peer.delivered = true
		for i, payload := range payloads {
			peer.say(amqpcodec.Compose(amqpcodec.Transfer, f[4], number(uint32(i)), amqpcodec.Field{0xa0, 1, byte(i)}, number(0)), payload...)
		}
		return true
	}
	conn, finished := dialDocumented(ctx, t, peer, transport.Options{Provider: provider.Named("solace")})
	t.Cleanup(func() {
		_ = peer.Close()
		conn.Close(ctx, nil)
		<-finished
	})

	got, window := make(chan transport.Delivery, len(payloads)), message.Amount{Messages: 100, Bytes: 1 << 20}
	source := transport.Source{Destination: message.Destination{Name: "orders"}, Consumers: 1, Window: window, MaxMessageBytes: 1 << 10}
	require.NoError(t, conn.Subscribe(ctx, source, func(b transport.Burst) {
		for _, d := range b.Deliveries {
			got <- d
		}
	}))
	transport.Allow(conn, window)
	return conn, got
}

func TestGarbledDeliveriesNeverPassForMessages(t *testing.T) {
	// This is an empty header and one data section. Two of them would read as one message with both bodies.
	sound := []byte{0, 0x53, 0x70, 0x45, 0, 0x53, 0x75, 0xa0, 1, 'a'}
	doubled := slices.Concat(sound, sound)

	// Either may be what a sender stored, so ending the connection would only bring it back.
	for want, payload := range map[error][]byte{errNoBytes: nil, amqpcodec.ErrRepeatedSection: doubled} {
		t.Run(want.Error(), func(t *testing.T) {
			conn, got := deliverPayloads(t, payload, sound)
			assert.ErrorIs(t, (<-got).Unreadable, want)
			assert.NoError(t, (<-got).Unreadable)
			assert.NoError(t, conn.Err())
		})
	}

	t.Run("the two together end the connection", func(t *testing.T) {
		conn, got := deliverPayloads(t, doubled, nil, sound)
		for {
			select {
			case d := <-got:
				require.Error(t, d.Unreadable)
			case <-conn.Done():
				assert.ErrorIs(t, conn.Err(), errGarbled)
				return
			}
		}
	})
}
