package dial

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// detect connects to the port of a tcp:// or ssl:// URL: over AMQP if it speaks that, and otherwise over the broker's own
// protocol. The answer stands for the life of the dialer, since a message's ids and a subscription's record may depend on it.
func (d *Dialer) detect(ctx context.Context, options transport.Options) (transport.Conn, error) {
	timeout := d.config.ConnectTimeout
	if known, ok := d.spoken.Load(options.Address); ok {
		return speak(ctx, known.(provider.Protocol), options, timeout)
	}
	protocol := provider.AMQP
	conn, err := speak(ctx, protocol, options, timeout)
	answered := errors.Is(err, transport.ErrWrongProtocol)
	for _, own := range ownProtocols(options, err) {
		began := time.Now()
		ownConn, ownErr := speak(ctx, own, options, timeout)
		if turnedAway(ownErr) {
			continue
		}
		protocol, conn, err = own, ownConn, ownErr
		// A broker that was starting or frozen turned AMQP away too. So we ask again now that it answers, and has shown how fast.
		if err == nil && !answered && speaksAMQP(ctx, options, min(timeout, time.Second+4*time.Since(began))) {
			transport.CloseWithTimeout(ctx, conn, nil)
			protocol = provider.AMQP
			conn, err = speak(ctx, protocol, options, timeout)
		}
		break
	}
	if err == nil {
		d.spoken.Store(options.Address, protocol)
	}
	return conn, err
}

// ownProtocols lists what else a port may speak, by the error that AMQP met there. Classic greets every client in OpenWire,
// and may hang up before the greeting is out. Core waits in silence for the rest of what it takes for a long frame.
func ownProtocols(options transport.Options, amqpErr error) (protocols []provider.Protocol) {
	switch {
	case options.Mechanism == "XOAUTH2": // Only AMQP can carry a token.
	case errors.Is(amqpErr, transport.ErrWrongProtocol):
		protocols = []provider.Protocol{provider.OpenWire}
	case errors.Is(amqpErr, transport.ErrHungUp):
		protocols = []provider.Protocol{provider.Core, provider.OpenWire}
	case errors.Is(amqpErr, errNoAnswer):
		protocols = []provider.Protocol{provider.Core}
	}
	return slices.DeleteFunc(protocols, func(p provider.Protocol) bool { return options.Provider != nil && !options.Provider.Speaks(p) })
}

// speaksAMQP makes a connection that it does not keep. It gives no client id, which another connection of ours has.
func speaksAMQP(ctx context.Context, options transport.Options, timeout time.Duration) bool {
	options.ClientID = ""
	conn, err := speak(ctx, provider.AMQP, options, timeout)
	if err == nil {
		transport.CloseWithTimeout(ctx, conn, nil)
	}
	return !turnedAway(err)
}

// turnedAway reports whether a port took the connection, and then said nothing in the protocol that we spoke.
func turnedAway(err error) bool {
	return errors.Is(err, transport.ErrWrongProtocol) || errors.Is(err, transport.ErrHungUp) || errors.Is(err, errNoAnswer)
}
