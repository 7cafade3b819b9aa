// Package amqp is the transport for AMQP 1.0. It runs go-amqp on the adapter of package engine.
package amqp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	goamqp "github.com/Azure/go-amqp"
	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

// conn is one connection with one session.
type conn struct {
	adapter *engine.Adapter
	client  *goamqp.Conn
	session *goamqp.Session
	options transport.Options
	broker  transport.Broker
	dialect *provider.AMQPQuirks

	subscription atomic.Pointer[subscription]
	linkNumber   atomic.Int64
	driver       *txn.Driver
	locks        locks

	// linkLock admits one attach or detach at a time: go-amqp frees a refused link's handle before it
	// has answered the refusal. It also guards receivers, senders and coordinator.
	linkLock    *semaphore.Weighted
	receivers   []attachedReceiver
	senders     senderCache
	coordinator *engine.Link

	mu       sync.Mutex
	declared []*engine.Request // transactions asked for ahead of need, and so still empty
}

// Dial connects and logs in. It is a transport.Dialer.
func Dial(ctx context.Context, options transport.Options) (transport.Conn, error) {
	login, err := saslType(options)
	if err != nil {
		return nil, err
	}
	expected := cmp.Or(options.Provider, provider.DetectAMQP(options.Host(), nil))
	options.IdleTimeout = max(options.IdleTimeout, expected.AMQP.MinIdleTimeout)
	netConn, err := socket.Dial(ctx, options.Address, options.TLS)
	if err != nil {
		return nil, err
	}
	c := &conn{options: options, linkLock: semaphore.NewWeighted(1), senders: senderCache{}}
	c.adapter = engine.New(netConn, options, c.receive)
	c.driver = txn.NewDriver(c.adapter, func() bool { return c.broker.AtomicAck && c.subscription.Load() != nil })
	if err := c.open(ctx, login); err != nil {
		// The adapter has the broker's own reason, where go-amqp only has a dead socket.
		if cause := c.adapter.Err(); cause != nil && !errors.Is(cause, transport.ErrClosed) {
			err = cause
		}
		_ = c.adapter.Fail(err)
		c.closeClient()
		return nil, explainLogin(cmp.Or(ctx.Err(), err))
	}
	detected := options
	detected.Provider = c.broker.Provider
	if hostName(detected) != hostName(options) {
		// The broker did not understand which virtual host we meant, and has opened its default one.
		transport.CloseWithTimeout(ctx, c, nil)
		return Dial(ctx, detected)
	}
	return c, nil
}

func (c *conn) open(ctx context.Context, login goamqp.SASLType) (err error) {
	// go-amqp does not always look at the context, and would wait for a silent peer for ever.
	defer context.AfterFunc(ctx, func() { _ = c.adapter.Fail(ctx.Err()) })()

	properties := map[string]any{"product": "benthos-jms"}
	for key, value := range c.options.Properties {
		properties[key] = value
	}
	c.client, err = goamqp.NewConn(context.WithoutCancel(ctx), c.adapter, &goamqp.ConnOptions{
		ContainerID:  cmp.Or(c.options.ClientID, "benthos_jms_"+rand.Text()), // IBM MQ documents no hyphen in one.
		HostName:     hostName(c.options),
		IdleTimeout:  c.options.IdleTimeout,
		MaxFrameSize: engine.MaxFrameSize,
		Properties:   properties,
		SASLType:     login,
	})
	if err != nil {
		return errors.New(c.options.Reason(err.Error()))
	}
	c.identify(c.client.Properties())
	c.session, err = c.client.NewSession(ctx, nil)
	return err
}

func hostName(o transport.Options) string {
	p := cmp.Or(o.Provider, o.Presumed)
	if o.VirtualHost == "" || p == nil {
		return o.Host()
	}
	prefix := p.AMQP.VirtualHostPrefix
	return prefix + strings.TrimPrefix(o.VirtualHost, prefix)
}

func (c *conn) identify(properties map[string]any) {
	text := func(key string) string {
		if value, ok := properties[key]; ok {
			return fmt.Sprint(value)
		}
		return ""
	}
	p := c.options.Provider
	if p == nil {
		p = provider.DetectAMQP(c.options.Host(), properties)
	}
	c.dialect = &p.AMQP
	c.adapter.SetHoldingAdvice(p.AMQP.HoldingAdvice)
	c.broker = transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.AMQP], Protocol: "AMQP 1.0", HasCredit: true}
	c.broker.Version = c.options.Reason(text("version"))
	c.broker.Contradicted = provider.DetectAMQP(c.options.Host(), properties).Contradicts(p)
}

func saslType(o transport.Options) (goamqp.SASLType, error) {
	const tokenFrameSize = 64 << 10 // tokens outgrow the 512 bytes that a SASL frame is held to
	switch {
	case o.Mechanism == "PLAIN", o.Mechanism == "" && o.Username != "":
		if strings.ContainsRune(o.Username+o.Password, 0) {
			return nil, errors.New("SASL PLAIN cannot carry a NUL in username or password")
		}
		return goamqp.SASLTypePlain(o.Username, o.Password), nil
	case o.Mechanism == "" && o.TLS != nil && len(o.TLS.Certificates) > 0:
		return func(c *goamqp.Conn) error { // the broker's order of preference decides
			return errors.Join(goamqp.SASLTypeExternal("")(c), goamqp.SASLTypeAnonymous()(c))
		}, nil
	case o.Mechanism == "ANONYMOUS", o.Mechanism == "":
		return goamqp.SASLTypeAnonymous(), nil
	case o.Mechanism == "EXTERNAL":
		return goamqp.SASLTypeExternal(""), nil
	case o.Mechanism == "XOAUTH2":
		return goamqp.SASLTypeXOAUTH2(o.Username, o.Password, tokenFrameSize), nil
	}
	return nil, fmt.Errorf("sasl_mechanism %s is not supported", o.Mechanism)
}

// explainLogin adds advice, or ErrLoginRefused, to the refusals that do not come as a SASL outcome.
func explainLogin(err error) error {
	remote, _ := errors.AsType[*engine.RemoteError](err)
	if offers, ok := strings.CutPrefix(err.Error(), "no supported auth mechanism "); ok {
		return fmt.Errorf("%w, and sasl_mechanism: the broker offers only %s", transport.ErrLoginRefused, strings.Trim(offers, "()[]"))
	}
	if remote != nil && remote.Condition == string(goamqp.ErrCondUnauthorizedAccess) {
		return fmt.Errorf("%w: %w", transport.ErrLoginRefused, err)
	}
	if remote != nil && remote.Condition == string(goamqp.ErrCondNotFound) {
		return fmt.Errorf("%w; set virtual_host to one that the broker has", err)
	}
	return err
}

func (c *conn) Broker() transport.Broker { return c.broker }
func (c *conn) Done() <-chan struct{}    { return c.adapter.Done() }
func (c *conn) Err() error               { return c.adapter.Err() }

// Backups makes conn a transport.Announcer.
func (c *conn) Backups() []transport.Referral { return c.adapter.Backups() }

// Close leaves the receivers attached, because go-amqp detaches a link by closing it, which would delete a durable
// subscription.
func (c *conn) Close(ctx context.Context, held []transport.Held) {
	defer context.AfterFunc(ctx, func() { _ = c.adapter.Fail(transport.ErrClosed) })()
	defer c.locks.stop()
	c.giveBack(ctx, held)
	c.adapter.BeginClose()
	c.closeClient()
}

func (c *conn) closeClient() {
	if c.client != nil {
		_ = c.client.Close() // Err has the reason, if there is one
	}
	_ = c.adapter.Close()
}

// lockLinks acquires linkLock, which the caller must release. After an error, the lock is not held and the
// connection has ended.
func (c *conn) lockLinks(ctx context.Context) error {
	if err := c.linkLock.Acquire(ctx, 1); err != nil {
		return c.adapter.Fail(err)
	}
	err := c.Err()
	if err != nil {
		c.linkLock.Release(1)
	}
	return err
}

// answerTimeout bounds the wait for an answer that a broker gives even when it is full, such as that to an attach.
// Sends have no such bound.
func (c *conn) answerTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.options.IdleTimeout)
}

func (c *conn) linkName(role string) string {
	return fmt.Sprintf("benthos-jms-%s-%d-%s", role, c.linkNumber.Add(1), rand.Text())
}
