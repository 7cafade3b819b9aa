package durable

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// lockedDown is a connection whose user may touch no queue.
type lockedDown struct {
	transport.Conn
	broker transport.Broker
}

func (c lockedDown) Broker() transport.Broker              { return c.broker }
func (lockedDown) Close(context.Context, []transport.Held) {}

func (lockedDown) Subscribe(context.Context, transport.Source, transport.Handler) error {
	return errors.New("not authorized")
}

type notes struct {
	commit.Logger
	count int
}

func (n *notes) Infof(string, ...any) { n.count++ }

func TestWithNoRecordOnlyASubscriptionThatAChangeCouldHarmIsRefused(t *testing.T) {
	for _, c := range []struct {
		provider string
		protocol provider.Protocol
		clientID string
		refused  bool
	}{
		{"classic", provider.AMQP, "app", true}, {"classic", provider.STOMP, "app", true}, {"artemis", provider.STOMP, "app", true},
		{"classic", provider.AMQP, "", false}, {"artemis", provider.STOMP, "", false},
		{"artemis", provider.AMQP, "app", false}, {"rabbitmq", provider.STOMP, "app", false},
	} {
		p, log := provider.Named(c.provider), new(notes)
		conn := lockedDown{broker: transport.Broker{Provider: p, Capabilities: p.Capabilities[c.protocol]}}
		guard := Guard{Log: log, Request: &subscription.Request{
			Destination: message.Destination{Kind: message.Topic, Name: "prices"}, Name: "billing", Durable: true, Shared: true, ClientID: c.clientID,
		}}
		subscribed := false
		err := guard.Subscribe(t.Context(), conn, func(context.Context) (transport.Conn, error) { return conn, nil },
			func() error { subscribed = true; return nil })

		assert.Equal(t, !c.refused, subscribed, "%+v", c)
		if c.refused {
			require.ErrorContains(t, err, "have the queue benthos_jms.subscription.", "%+v", c)
		} else {
			require.NoError(t, err, "%+v", c)
			assert.Equal(t, 1, log.count, "%+v", c)
		}
	}
}

func TestARecordThatCannotBeReachedIsNotTakenForOneThatIsForbidden(t *testing.T) {
	p := provider.Named("rabbitmq")
	conn := lockedDown{broker: transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.STOMP]}}
	for _, cause := range []error{context.DeadlineExceeded, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, io.EOF, transport.ErrHungUp} {
		guard := Guard{Log: new(notes), Request: &subscription.Request{
			Destination: message.Destination{Kind: message.Topic, Name: "prices"}, Name: "billing", Durable: true, Shared: true,
		}}
		err := guard.Subscribe(t.Context(), conn, func(context.Context) (transport.Conn, error) { return nil, cause },
			func() error { t.Errorf("subscribed after %v", cause); return nil })
		assert.ErrorIs(t, err, cause)
	}
}
