package consumer

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// maxRefusals is how many refusals in a row end a drain. One alone could come from a broker that is starting.
const maxRefusals = 3

// refusals is a run of attempts to connect that a broker has turned down.
type refusals struct {
	count int
	since time.Time
}

// Connect dials and subscribes, unless there is a live connection. A drain waits for a broker that is down as a
// stream does, but it ends with an Unfinished error once a broker keeps refusing it.
func (c *Consumer) Connect(ctx context.Context) error {
	if c.config.Drain && c.conn != nil && errors.Is(c.conn.Err(), transport.ErrBlocked) {
		return Unfinished{c.conn.Err()} // A new connection would get the same messages first.
	}
	reached, err := c.connect(ctx)
	if !c.config.Drain || err == nil || ctx.Err() != nil || !isRefusal(err, reached) {
		c.refusals = refusals{}
		c.everConnected = c.everConnected || err == nil
		return err
	}
	if c.refusals.count++; c.refusals.count == 1 {
		c.refusals.since = time.Now()
	}
	// A broker that has served us may only be restarting, or still have our lost connection.
	if c.refusals.count < maxRefusals || c.everConnected && time.Since(c.refusals.since) < c.config.Patience {
		return err
	}
	return Unfinished{err}
}

// isRefusal tells an answer from a failure of the network. reached is set if the login had succeeded.
func isRefusal(err error, reached bool) bool {
	if !reached {
		return errors.Is(err, transport.ErrLoginRefused) || errors.Is(err, transport.ErrWrongProtocol) ||
			errors.Is(err, transport.ErrJavaSetup) || errors.As(err, new(*tls.CertificateVerificationError))
	}
	return !errors.As(err, new(net.Error)) && !socket.HungUp(err) && !errors.Is(err, socket.ErrIdle)
}
