package consumer_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// impatient dials a broker that takes its deliveries back, and has a delivery limit.
type impatient struct {
	*fake
	latest *fake
}

func (b *impatient) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	f := &fake{T: b.T, done: make(chan struct{}), commits: make(chan transport.Work, 10)}
	f.end = sync.OnceFunc(func() { close(f.done) })
	b.latest = f
	return takingBack{f}, dial.Endpoint{}, nil
}

type takingBack struct{ *fake }

func (t takingBack) Broker() transport.Broker {
	broker := t.fake.Broker()
	broker.DeliveryLimit = 20
	return broker
}

func (t takingBack) Err() error {
	if t.fake.Err() != nil {
		return transport.ErrTakenBack
	}
	return nil
}

func TestAnOutageOfTwoWeeksSpendsNeitherTheBrokersLimitNorMaxDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := &impatient{}
		c, log := connected(t, deadLettering, func(config *setup) {
			broker.fake = config.Dialer.(*fake)
			config.Dialer, config.Ledger.MaxDeliveries = broker, epoch.AloneAtDelivery
		})
		for returns, end := uint32(0), time.Now().Add(14*24*time.Hour); time.Now().Before(end); returns++ {
			require.Less(t, returns, uint32(20), "the broker is about to drop the message")
			f := broker.latest
			f.sink(transport.Burst{Deliveries: []transport.Delivery{{Size: 1, Message: &message.Message{Redeliveries: returns}}}})
			time.Sleep(30 * time.Minute)
			require.Empty(t, f.commits, "the message was dead-lettered")
			f.end()
			require.NoError(t, c.Connect(t.Context()))
		}
		assert.NotZero(t, log.warned("by default the broker drops it after 20"))
		assert.Equal(t, 1, log.warned("Receiving pauses for 30m0s"))
	})
}
