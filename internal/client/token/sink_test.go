package token

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// vendor is a state queue behind a vendor's client, which counts a delivery whenever a connection ends with the token.
// It is its own dialer, and serves one connection at a time.
type vendor struct {
	// room is closed once the queue takes sends. Until then it refuses them, or with blocks holds them back.
	room   chan struct{}
	blocks bool

	mu                   sync.Mutex
	marker, token        *message.Message
	deliveries, answered int
}

func newVendor(token register.Token) (*vendor, *Sink) {
	queue := message.Destination{Kind: message.Queue, Name: "state"}
	v := &vendor{room: make(chan struct{}), marker: newMarker("A", Owner{}).message(queue, roleMarker), token: tokenMessage(queue, token)}
	return v, New(Config{Dialer: v, Queue: queue, Log: quiet{}})
}

func (v *vendor) with(use func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	use()
}

func (v *vendor) Answered() { v.with(func() { v.answered++ }) }

func (v *vendor) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	time.Sleep(time.Second)
	return &vendorConn{vendor: v, Life: transport.NewLife()}, dial.Endpoint{}, nil
}

func (v *vendor) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	return nil, errors.ErrUnsupported
}

type vendorConn struct {
	*vendor
	transport.Life
	transport.ReplyQueues
	handler transport.Handler
	ready   []*message.Message
	browses bool
}

func (c *vendorConn) Broker() transport.Broker {
	artemis := provider.Named("artemis")
	return transport.Broker{Provider: artemis, Capabilities: artemis.Capabilities[provider.AMQP], SettlesTogether: true}
}

func (c *vendorConn) Ping(context.Context) error              { return nil }
func (c *vendorConn) Detach(context.Context) error            { return nil }
func (c *vendorConn) Close(context.Context, []transport.Held) { c.End(transport.ErrClosed) }

func (c *vendorConn) Subscribe(_ context.Context, src transport.Source, handler transport.Handler) error {
	c.handler, c.browses = handler, src.Browse
	c.with(func() {
		c.ready = []*message.Message{map[bool]*message.Message{true: c.marker, false: c.token}[src.Browse]}
	})
	return nil
}

func (c *vendorConn) Pull(_ context.Context, _ message.Amount, wait time.Duration) (int, error) {
	if len(c.ready) == 0 {
		time.Sleep(wait)
		return 0, nil
	}
	if !c.browses {
		c.with(func() { c.deliveries++ })
	}
	c.handler(transport.Burst{Deliveries: []transport.Delivery{{Message: c.ready[0]}}})
	c.ready = nil
	return 1, nil
}

func (c *vendorConn) Commit(ctx context.Context, work transport.Work) transport.Result {
	select {
	case <-c.room:
	default:
		if !c.blocks {
			return transport.RefusedResult(transport.Refusals{{Reason: errors.New("no room")}})
		}
	}
	select {
	case <-c.room:
	case <-ctx.Done():
		c.End(ctx.Err())
		return transport.RolledBackResult(ctx.Err())
	}
	c.with(func() { c.token = work.Sends[len(work.Sends)-1] })
	return transport.CommittedResult()
}

type quiet struct{}

func (quiet) Debugf(string, ...any) {}
func (quiet) Infof(string, ...any)  {}
func (quiet) Warnf(string, ...any)  {}
func (quiet) Errorf(string, ...any) {}

func TestAStateQueueWithNoRoomCostsTheTokenOneDelivery(t *testing.T) {
	for name, blocks := range map[string]bool{"refused": false, "held back": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v, s := newVendor(register.Merged(nil, 0, time.Now()))
				defer s.Close(t.Context())
				v.blocks = blocks
				time.AfterFunc(10*time.Minute, func() { close(v.room) })
				for s.Connect(t.Context()) != nil {
					require.Error(t, s.Lost())
				}
				v.with(func() { assert.Equal(t, 1, v.deliveries) })
			})
		})
	}
}

func TestATurnThatTheBrokerHoldsBackEndsOnceItsCallerHasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, s := newVendor(register.Merged(nil, 0, time.Now()))
		defer s.Close(t.Context())
		v.blocks = true
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.ErrorContains(t, s.Connect(ctx), "cannot pass the token on")
	})
}

func TestAForkedTokenLeavesTheDialerToBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forked := register.Merged(nil, 0, time.Now())
		forked.Forked = true
		v, s := newVendor(forked)
		defer s.Close(t.Context())
		close(v.room)
		require.ErrorContains(t, s.Connect(t.Context()), "has had two tokens")
		v.with(func() { assert.Zero(t, v.answered) })
	})
}
