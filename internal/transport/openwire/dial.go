// Package openwire is the transport for OpenWire, the protocol of ActiveMQ Classic.
//
// A connection has two goroutines. The reader turns frames into deliveries and answers, and never waits for anything but the
// socket. The writer alone writes, so frames that are queued together stay together.
//
// The broker reports success in two cases where work was not done. commit.go describes the guard against each.
package openwire

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// defaultIdleTimeout applies when the options give none.
const defaultIdleTimeout = time.Minute

// maxBackups bounds how many of a broker's peers we read, since each may cost a connect_timeout.
const maxBackups = 8

// Dial is a transport.Dialer.
func Dial(ctx context.Context, opts transport.Options) (transport.Conn, error) {
	if opts.IdleTimeout <= 0 {
		opts.IdleTimeout = defaultIdleTimeout
	}
	if err := checkOptions(opts); err != nil {
		return nil, err
	}
	netConn, err := socket.Dial(ctx, opts.Address, opts.TLS)
	if err != nil {
		return nil, err
	}
	c := newConn(netConn, opts)
	stop := context.AfterFunc(ctx, func() { _ = c.Fail(ctx.Err()) })
	err = c.open(ctx)
	if !stop() {
		err = fmt.Errorf("no answer to the handshake (does the port speak OpenWire?): %w", ctx.Err())
	}
	if err != nil {
		_ = c.Fail(err)
		c.loops.Wait()
		return nil, err
	}
	return c, nil
}

func checkOptions(opts transport.Options) error {
	switch {
	case opts.Provider != nil && !opts.Provider.Speaks(provider.OpenWire):
		return provider.RefuseOpenWire(opts.Provider)
	case !slices.Contains([]string{"", "PLAIN", "ANONYMOUS", "EXTERNAL"}, opts.Mechanism):
		return fmt.Errorf("OpenWire has no SASL; remove sasl_mechanism %s or use an amqp:// URL", opts.Mechanism)
	case len(opts.Properties) > 0:
		return errors.New("OpenWire has no connection_properties; remove them or use an amqp:// URL")
	}
	return nil
}

func (c *conn) open(ctx context.Context) error {
	greeting, err := c.greet()
	if err != nil {
		return err
	}
	// The broker hangs up once it has heard nothing for the shorter of the two times.
	silence := c.opts.IdleTimeout
	if greeting.MaxInactivity > 0 {
		silence = min(silence, greeting.MaxInactivity)
	}
	c.maxFrameSize = greeting.MaxFrameSize
	c.loops.Go(c.readLoop)
	c.loops.Go(func() { c.writeLoop(max(silence/3, time.Millisecond)) })
	if err := c.logIn(ctx); err != nil {
		return err
	}
	info, err := awaitFirst(c, c.brokerInfo)
	if err != nil {
		return err
	}
	p := provider.DetectOpenWire(info.ID, info.URL)
	if !p.Speaks(provider.OpenWire) {
		transport.CloseWithTimeout(ctx, c, nil)
		return provider.RefuseOpenWire(p)
	}
	c.broker = transport.Broker{
		Provider: p, Capabilities: p.Capabilities[provider.OpenWire], Protocol: string(provider.OpenWire),
		Version: c.opts.Reason(greeting.Release), HasCredit: true,
	}
	control, err := awaitFirst(c, c.control)
	c.backups = referrals(control.Brokers)
	return err
}

// offer keeps a value for awaitFirst, unless the channel has one already.
func offer[T any](first chan<- T, value T) {
	select {
	case first <- value:
	default:
	}
}

func awaitFirst[T any](c *conn, first <-chan T) (value T, err error) {
	select {
	case value = <-first:
		return value, nil
	case <-c.Done():
		return value, c.Err()
	}
}

// greet exchanges the first frames, before the connection's goroutines start.
func (c *conn) greet() (codec.Greeting, error) {
	w := c.newWriter()
	defer w.Release()
	w.Greeting(c.opts.IdleTimeout)
	_, err := w.WriteTo(c.socket)
	var start []byte
	if err == nil {
		start, err = c.reader.Peek(codec.GreetingStart)
	}
	notOpenWire := fmt.Errorf("%w: the answer was not OpenWire", transport.ErrWrongProtocol)
	switch {
	case socket.HungUp(err):
		return codec.Greeting{}, transport.ErrHungUp
	case err != nil:
		return codec.Greeting{}, err
	case !codec.MayBeGreeting(start):
		return codec.Greeting{}, notOpenWire
	}
	frame, err := c.reader.Next()
	if err != nil {
		return codec.Greeting{}, err
	}
	greeting, err := codec.ReadGreeting(frame.Data)
	switch {
	case err != nil:
		return greeting, notOpenWire
	case greeting.Version < codec.Version:
		return greeting, fmt.Errorf("the broker speaks version %d of OpenWire, and we need version %d: "+
			"use ActiveMQ Classic 5.14 or later, or an amqp:// URL, or the broker's own client under java", greeting.Version, codec.Version)
	}
	return greeting, nil
}

func (c *conn) logIn(ctx context.Context) error {
	username, password := c.opts.Username, c.opts.Password
	if c.opts.Mechanism == "ANONYMOUS" || c.opts.Mechanism == "EXTERNAL" {
		username, password = "", ""
	}
	err := c.call(ctx, func(x *exchange) error { return x.Login(x.ask(), c.clientID(), username, password) })
	if refusal, ok := errors.AsType[*brokerError](err); ok {
		if refusal.refusesLogin() {
			return fmt.Errorf("%w: %w", transport.ErrLoginRefused, err)
		}
		return fmt.Errorf("the broker refused the connection: %w", err)
	} else if err != nil {
		return err
	}
	return c.call(ctx, func(x *exchange) error {
		x.AddSession(x.ask())
		x.AddProducer(x.ask())
		return nil
	})
}

// Backups makes conn a transport.Announcer. A connector with updateClusterClients lists its network's brokers.
func (c *conn) Backups() []transport.Referral { return c.backups }

func referrals(urls string) (backups []transport.Referral) {
	for text := range strings.SplitSeq(urls, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Host == "" || len(backups) == maxBackups {
			continue
		}
		port, _ := strconv.Atoi(u.Port()) // The dialer refuses a referral without one.
		backups = append(backups, transport.Referral{Host: u.Hostname(), Port: port, Scheme: provider.OpenWireScheme(u.Scheme)})
	}
	return backups
}
