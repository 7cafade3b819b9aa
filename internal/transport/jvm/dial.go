// Package jvm reaches a broker through its vendor's JMS client, which runs in a child JVM.
//
// Each connection has a child of its own, since killing it is the only sure way to end a call into a client. The child
// runs a small helper, whose source is under java. That moves messages and commits, and every decision is made here.
package jvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	defaultPatience = 30 * time.Second
	// The child beats this often within our patience.
	beatsPerPatience = 4
)

// Dial starts a JVM, and connects from there. The connection is also a transport.Puller and a transport.Unsubscriber.
func Dial(ctx context.Context, opts transport.Options) (transport.Conn, error) {
	secrets, patience := secretsOf(opts), cmp.Or(opts.IdleTimeout, defaultPatience)
	child, err := startChild(ctx, opts.Java, secrets, patience/beatsPerPatience)
	if err != nil {
		return nil, err
	}
	c := newConn(child, secrets, patience)
	if err := c.connect(ctx, opts); err != nil {
		transport.CloseWithTimeout(ctx, c, nil)
		return nil, err
	}
	return c, nil
}

func (c *conn) connect(ctx context.Context, opts transport.Options) error {
	defer c.endWith(ctx)()
	java, r := opts.Java, newRequest(opConnect, inputLane)
	if r.flag(java.JNDI != nil); java.JNDI != nil {
		r.string(java.JNDI.Factory).stringMap(java.JNDI.Environment)
	} else {
		r.string(java.FactoryClass)
	}
	r.settings(java.Setters).settings(java.Keyed)
	for _, flag := range provider.JavaLossyFlags {
		r.text(flag)
	}
	r.int8(typeEnd).prefetches(java).string(opts.Username).string(opts.Password).string(opts.ClientID)
	// Only ctx limits this call, since connect_timeout may be longer than our patience.
	a, err := c.await(c.lanes[inputLane], r, nil)
	if err != nil {
		return connectError(err, opts.ClientID)
	}

	p := provider.DetectJava(a.string())
	version, jmsVersion := a.string(), a.string()
	c.broker = transport.Broker{
		Provider: p, Capabilities: p.Capabilities[provider.Java], ReportsIDs: true, SettlesTogether: true,
		Protocol: fmt.Sprintf("Java (client %s, JMS %s)", version, jmsVersion),
	}
	if c.jms2 = a.flag(); !c.jms2 {
		c.broker.Topics.Shared = false
	}
	for _, s := range p.Java.Settings {
		if !mentions(java, s.Key) {
			c.settings = append(c.settings, transport.Setting{Key: s.Key, Value: s.Value})
		}
	}
	return nil
}

// mentions reports whether the config has a say on a property, as a key of its own or within a URL. A policy's
// property named all sets each of the others.
func mentions(java *transport.Java, key string) bool {
	config := strings.ToLower(fmt.Sprint(java.Setters, java.Keyed, java.JNDI))
	policy, property, dotted := strings.Cut(strings.ToLower(key), ".")
	if !dotted {
		return strings.Contains(config, policy)
	}
	return strings.Contains(config, property) || strings.Contains(config, policy+".all")
}

// prefetches writes the bounds on a client's prefetch that the config leaves to us.
func (r *request) prefetches(java *transport.Java) *request {
	for classes, p := range provider.JavaPrefetches() {
		if !mentions(java, p.Key) {
			r.flag(true).string(classes).string(p.Key).flag(p.Keyed).string(p.Stock).int32(p.Value)
		}
	}
	return r.flag(false)
}

func connectError(err error, clientID string) error {
	switch {
	case errors.Is(err, transport.ErrJavaSetup), threw(err, mistake):
		return setupError("%w", err)
	case threw(err, "InvalidClientIDException"):
		return fmt.Errorf("%w %q: %w", transport.ErrClientIDTaken, clientID, err)
	case threw(err, "JMSSecurityException", "AuthenticationException", "SecurityException"):
		return fmt.Errorf("%w: %w", transport.ErrLoginRefused, err)
	}
	return err
}

func (r *request) stringMap(entries map[string]string) *request {
	for key, value := range entries {
		r.text(key).text(value)
	}
	return r.int8(typeEnd)
}

// settings writes each as its text and its typed value.
func (r *request) settings(settings []transport.Setting) *request {
	for _, s := range settings {
		r.text(s.Key).int8(typeList).text(s.Value)
		n, notWhole := strconv.ParseInt(s.Value, 10, 64)
		f, notNumber := strconv.ParseFloat(s.Value, 64)
		// None of these values can be refused.
		switch {
		case s.Kind == transport.BooleanSetting:
			_ = r.value(s.Value == "true")
		case s.Kind == transport.IntegerSetting && notWhole == nil && n == int64(int32(n)):
			_ = r.value(int32(n))
		case s.Kind == transport.IntegerSetting && notWhole == nil:
			_ = r.value(n)
		case s.Kind == transport.FloatSetting && notNumber == nil:
			_ = r.value(f)
		default:
			r.text(s.Value)
		}
		r.int8(typeEnd)
	}
	return r.int8(typeEnd)
}
