// Package core is the transport for Core, the protocol of Artemis's own client.
//
// A connection has several sessions, each with one transaction. The main session has the consumers, and so every commit with
// acks. Transactions that only send take a spare session, and sends outside a transaction share one that commits by itself.
//
// It has three goroutines. The reader turns packets into deliveries and answers, and the writer alone writes. The third hands
// on the deliveries that came before there was room for them.
package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// defaultIdleTimeout applies when the options give none. It is that of Artemis's own client.
const defaultIdleTimeout = time.Minute

// Dial connects and logs in. It is a transport.Dialer.
func Dial(ctx context.Context, options transport.Options) (transport.Conn, error) {
	if options.Provider != nil && !options.Provider.Speaks(provider.Core) {
		return nil, fmt.Errorf("%s does not speak Core; use an amqp:// URL", options.Provider.Title)
	}
	if !slices.Contains([]string{"", "PLAIN", "ANONYMOUS", "EXTERNAL"}, options.Mechanism) {
		return nil, fmt.Errorf("the Core protocol has no SASL; remove sasl_mechanism %s or use an amqp:// URL", options.Mechanism)
	}
	options.IdleTimeout = cmp.Or(max(options.IdleTimeout, 0), defaultIdleTimeout)
	netConn, err := socket.Dial(ctx, options.Address, options.TLS)
	if err != nil {
		return nil, err
	}
	if options.Upgrade.Enabled {
		if err := upgrade(ctx, netConn, options); err != nil {
			_ = socket.Close(netConn) // The upgrade's error is the one to report.
			return nil, err
		}
	}
	c := newConn(netConn, options)
	if err := c.open(ctx); err != nil {
		err = c.Fail(err)
		c.loops.Wait()
		return nil, err
	}
	return c, nil
}

func (c *conn) open(ctx context.Context) (err error) {
	hello := newWriter(wire.PingChannel)
	hello.Buf = append(hello.Buf, wire.Greeting...)
	c.ping(hello.Batch)
	hello.WatchTopology()
	c.out.Queue(hello.Batch)
	c.loops.Go(c.readLoop)
	c.loops.Go(c.writeLoop)
	c.loops.Go(c.surplusLoop)

	select {
	case <-c.topology.known:
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return fmt.Errorf("no answer to the greeting (does the port speak Core?): %w", ctx.Err())
	}
	if c.main, err = c.newSession(ctx, true); err != nil {
		return err
	}
	r := c.main.request()
	r.expect(wire.TypeSuccess).Describe(wire.JMSSessionKey, "")
	for key, value := range c.options.Properties {
		r.expect(wire.TypeSuccess).Describe(key, value)
	}
	if c.options.ClientID != "" {
		r.expect(wire.TypeSuccess).ClaimClientID(c.options.ClientID)
	}
	if err = c.ask(ctx, r); hasCode(err, wire.CodeClaimed) {
		return fmt.Errorf("%w %q", transport.ErrClientIDTaken, c.options.ClientID)
	}
	return err
}

// checkFirstBytes tells a broker's first packet from the answer of another protocol, whose bytes would pass for a length.
func (c *conn) checkFirstBytes() error {
	switch start, err := c.in.Peek(5); {
	case len(start) == 0 && socket.HungUp(err):
		return fmt.Errorf("%w (does the port speak Core, and does it need TLS?)", transport.ErrHungUp)
	case len(start) == 0 || err != nil && !socket.HungUp(err):
		return err
	case string(start) == "HTTP/":
		return fmt.Errorf("%w, HTTP: for WildFly or JBoss EAP, add ?httpUpgradeEnabled=true to the URL", transport.ErrWrongProtocol)
	case err != nil || !wire.StartsPacket(start):
		return fmt.Errorf("%w than Core, or needs TLS", transport.ErrWrongProtocol)
	}
	return nil
}

// explainLogin adds advice, or ErrLoginRefused, to the refusal of a session.
func explainLogin(err error) error {
	switch {
	case hasCode(err, wire.CodeSecurity):
		return fmt.Errorf("%w: %w", transport.ErrLoginRefused, err)
	case hasCode(err, wire.CodeVersion):
		return errors.New("the broker is older than Artemis 2.7, whose Core we do not speak: use an amqp:// URL")
	}
	return err
}
