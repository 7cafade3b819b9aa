package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// network stands in for the AMQP transport, and opens no socket. An address that it does not list is closed.
type network struct {
	brokers map[string]*broker
	dialled []transport.Options
}

type broker struct {
	transport.Conn
	redirect *transport.Referral
	backups  []transport.Referral
	ended    error
}

func (b *broker) Backups() []transport.Referral           { return b.backups }
func (b *broker) Err() error                              { return b.ended }
func (b *broker) Broker() transport.Broker                { return transport.Broker{} }
func (b *broker) Close(context.Context, []transport.Held) {}

func newNetwork(t *testing.T, brokers map[string]*broker) *network {
	n, original := &network{brokers: brokers}, dialers[provider.AMQP]
	t.Cleanup(func() { dialers[provider.AMQP] = original })
	dialers[provider.AMQP] = func(_ context.Context, options transport.Options) (transport.Conn, error) {
		n.dialled = append(n.dialled, options)
		switch b := n.brokers[options.Address]; {
		case b == nil:
			return nil, syscall.ECONNREFUSED
		case b.redirect != nil && len(n.dialled) < 100:
			return nil, &transport.Redirect{To: *b.redirect}
		default:
			return b, nil
		}
	}
	return n
}

// dial connects with no pause, and returns the addresses that it tried.
func (n *network) dial(t *testing.T, d *Dialer) (tried []string, err error) {
	n.dialled = nil
	d.Answered()
	_, _, err = d.Dial(t.Context())
	for _, options := range n.dialled {
		tried = append(tried, options.Address)
	}
	return tried, err
}

const own, other = "127.0.0.1", "127.0.0.2"

func ownConfig(secure bool) Config {
	return Config{
		Endpoints: []Endpoint{{Protocol: provider.AMQP, Address: own + ":1", Secure: secure, Username: "u", Password: "p"}},
		Referrals: Referrals{Hosts: []string{own}}, ConnectTimeout: time.Minute,
	}
}

func TestWhereABrokerMaySendTheLogin(t *testing.T) {
	for name, c := range map[string]struct {
		secure, unverified, failover bool
		to                           transport.Referral
		refusal                      string
	}{
		"plain, to another port":             {to: transport.Referral{Host: own}},
		"plain, to TLS":                      {to: transport.Referral{Host: own, Scheme: "amqps"}},
		"plain, to another host":             {to: transport.Referral{Host: other}, refusal: "does not name"},
		"plain, to another host with TLS":    {to: transport.Referral{Host: other, Scheme: "amqps"}, refusal: "does not name"},
		"plain failover, to another host":    {failover: true, to: transport.Referral{Host: other}},
		"TLS, to another host":               {secure: true, to: transport.Referral{Host: other, VirtualHost: "v"}},
		"TLS, to plain":                      {secure: true, to: transport.Referral{Host: own, Scheme: "amqp"}, refusal: "no TLS"},
		"TLS failover, to plain":             {secure: true, failover: true, to: transport.Referral{Host: own, Scheme: "tcp"}, refusal: "no TLS"},
		"unverified TLS, to another host":    {secure: true, unverified: true, to: transport.Referral{Host: other}, refusal: "does not name"},
		"to WebSockets":                      {to: transport.Referral{Host: own, Scheme: "ws"}, refusal: "another protocol"},
		"to no host, which would be our own": {failover: true, refusal: "malformed"},
		"to a host that would forge a log":   {failover: true, to: transport.Referral{Host: "a\nb"}, refusal: "malformed"},
	} {
		c.to.Port = 2
		for way, first := range map[string]*broker{
			"redirect": {redirect: &c.to}, "backup": {backups: []transport.Referral{c.to}}, "late redirect": {ended: &transport.Redirect{To: c.to}},
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				n := newNetwork(t, map[string]*broker{own + ":1": first, c.to.Host + ":2": {}})
				config := ownConfig(c.secure)
				config.Referrals.AnyHost, config.Options.TLS = c.failover, &tls.Config{InsecureSkipVerify: c.unverified}
				d := New(config)
				tried, err := n.dial(t, d)
				if first.redirect == nil {
					require.NoError(t, err)
					delete(n.brokers, own+":1")
					tried, err = n.dial(t, d)
				}
				if c.refusal != "" {
					assert.ErrorContains(t, err, c.refusal)
					assert.Equal(t, []string{own + ":1"}, tried)
					return
				}
				require.NoError(t, err)
				last := n.dialled[len(n.dialled)-1]
				assert.Equal(t, []string{c.to.Host + ":2", "u", "p", c.to.VirtualHost}, []string{last.Address, last.Username, last.Password, last.VirtualHost})
				assert.Equal(t, c.secure || c.to.Scheme == "amqps", last.TLS == config.Options.TLS, "the config's TLS settings apply")
			})
		}
	}
}

func TestRedirectsInACircleEnd(t *testing.T) {
	n := newNetwork(t, map[string]*broker{own + ":1": {redirect: &transport.Referral{Host: own, Port: 1}}})
	tried, err := n.dial(t, New(ownConfig(false)))
	assert.ErrorContains(t, err, "redirected more than 5 times")
	assert.Len(t, tried, 6)
}

func TestARouterSeesTheClientID(t *testing.T) {
	n := newNetwork(t, map[string]*broker{own + ":1": {redirect: &transport.Referral{Host: own, Port: 2}}, own + ":2": {}})
	config := ownConfig(false)
	config.ClientIDFor = func(transport.Broker) string { return "billing" }
	tried, err := n.dial(t, New(config))
	require.NoError(t, err)
	require.Equal(t, []string{own + ":1", own + ":2", own + ":1", own + ":2"}, tried)
	assert.Equal(t, "billing", n.dialled[2].ClientID)
}

func TestEachBrokersBackupsReplaceTheLast(t *testing.T) {
	at := func(port int) string { return fmt.Sprint(own, ":", port) }
	announcing := func(ports ...int) *broker {
		b := new(broker)
		for _, port := range ports {
			b.backups = append(b.backups, transport.Referral{Host: own, Port: port})
		}
		return b
	}
	n := newNetwork(t, map[string]*broker{at(1): announcing(2, 3), at(2): announcing(1, 4)})
	d := New(ownConfig(false))
	for _, step := range []struct {
		dies  int
		tries []string
	}{{0, []string{at(1)}}, {1, []string{at(1), at(2)}}, {2, []string{at(2), at(4), at(1)}}} {
		delete(n.brokers, at(step.dies))
		tried, err := n.dial(t, d)
		assert.Equal(t, step.tries, tried)
		assert.NotContains(t, fmt.Sprint(err), "switched off", "a broker that has answered had its port open")
	}

	config := ownConfig(false)
	config.Referrals.IgnoreBackups = true
	n.brokers[at(1)], d = announcing(2), New(config)
	_, err := n.dial(t, d)
	require.NoError(t, err)
	clear(n.brokers)
	tried, _ := n.dial(t, d)
	assert.Equal(t, []string{at(1)}, tried)
}

func TestAClosedPortMayBeAStockClassic(t *testing.T) {
	n := newNetwork(t, nil)
	for name, advised := range map[string]bool{"auto": true, "classic": true, "artemis": false} {
		config := ownConfig(false)
		config.Options.Provider = provider.Named(name)
		_, err := n.dial(t, New(config))
		require.True(t, errors.Is(err, syscall.ECONNREFUSED))
		assert.Equal(t, advised, err.Error() != "amqp://127.0.0.1:1: connection refused", err)
	}
}
