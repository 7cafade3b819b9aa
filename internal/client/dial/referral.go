package dial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Referrals says how far a broker may send us, by a redirect or by announcing its backups.
//
// The login and the messages go wherever we do. A broker whose certificate we have verified may name any host, which
// must then prove that name with a certificate of its own. Anybody on the network could have forged the words of any
// other broker, so that may name only the Hosts, unless AnyHost is set. No broker may send us from TLS to plain text.
type Referrals struct {
	// Hosts are those of the config's own URLs.
	Hosts []string
	// AnyHost is set where a URL asks for failover, as a Java client's must.
	AnyHost bool
	// IgnoreBackups is set where the user wants only the brokers that are listed, and those that they redirect to.
	IgnoreBackups bool
}

// maxRedirects bounds the redirects that one attempt follows, since brokers may send us in a circle.
const maxRedirects = 5

// hostName keeps what a broker says of a host fit to dial and to log.
var hostName = regexp.MustCompile(`^[\w.:-]{1,253}$`)

// refer gives the endpoint that the broker at from has named, or why we may not go there.
func (c *Config) refer(from Endpoint, r transport.Referral) (Endpoint, error) {
	host := strings.Trim(r.Host, "[]")
	if !hostName.MatchString(host) || r.Port < 1 || r.Port > math.MaxUint16 || !hostName.MatchString(cmp.Or(r.VirtualHost, host)) {
		return Endpoint{}, errors.New("an address that is malformed")
	}
	to := from
	to.Address, to.VirtualHost = net.JoinHostPort(host, strconv.Itoa(r.Port)), r.VirtualHost
	if r.Scheme != "" {
		scheme, known := provider.Schemes[strings.ToLower(r.Scheme)]
		if !known || !scheme.Protocol.Meets(from.Protocol) {
			return Endpoint{}, fmt.Errorf("%s, by another protocol than that of our URL", to.Address)
		}
		to.Secure = scheme.TLS
	}
	verified := from.Secure && (c.Options.TLS == nil || !c.Options.TLS.InsecureSkipVerify)
	listed := slices.ContainsFunc(c.Referrals.Hosts, func(own string) bool { return strings.EqualFold(own, host) })
	switch {
	case from.Secure && !to.Secure:
		return Endpoint{}, fmt.Errorf("%s, which has no TLS: have the broker name a connector with TLS", to)
	case !verified && !listed && !c.Referrals.AnyHost:
		return Endpoint{}, fmt.Errorf("%s, a host that the config does not name: "+
			"add it to the URLs, or use TLS that is verified, or write the URL as failover:(URL) to trust the network", to)
	}
	return to, nil
}

// follow dials an endpoint, and then wherever its broker redirects us. It returns the endpoint that it has reached.
func (d *Dialer) follow(ctx context.Context, endpoint Endpoint, clientID string) (transport.Conn, Endpoint, error) {
	for hops := 0; ; hops++ {
		conn, err := d.dial(ctx, endpoint, clientID)
		redirect, redirected := errors.AsType[*transport.Redirect](err)
		switch {
		case err != nil && !redirected && hops > 0:
			return nil, endpoint, fmt.Errorf("redirected to %s: %w", endpoint, err)
		case !redirected:
			return conn, endpoint, err
		case hops == maxRedirects:
			return nil, endpoint, fmt.Errorf("redirected more than %d times, last by %s: check the brokers' connection routers", maxRedirects, endpoint)
		}
		if endpoint, err = d.config.refer(endpoint, redirect.To); err != nil {
			return nil, endpoint, fmt.Errorf("refused a redirect to %w", err)
		}
	}
}

// route is a broker to try, or why one that was named cannot be tried.
type route struct {
	Endpoint
	refusal error
}

// backupsOf lists the backups that the broker of a connection has announced.
func (c *Config) backupsOf(conn transport.Conn, at Endpoint) (backups []route) {
	announcer, able := conn.(transport.Announcer)
	if !able || c.Referrals.IgnoreBackups {
		return nil
	}
	for _, referral := range announcer.Backups() {
		backup, err := c.refer(at, referral)
		if err != nil {
			err = fmt.Errorf("refused the backup that %s announced, at %w", at, err)
		}
		backups = append(backups, route{backup, err})
	}
	return backups
}

// redirectOf gives the route to where a connection was redirected after it had opened, if it was.
func (c *Config) redirectOf(conn transport.Conn, at Endpoint) []route {
	if conn == nil {
		return nil
	}
	redirect, redirected := errors.AsType[*transport.Redirect](conn.Err())
	if !redirected {
		return nil
	}
	to, err := c.refer(at, redirect.To)
	if err != nil {
		err = fmt.Errorf("%s: refused a redirect to %w", at, err)
	}
	return []route{{to, err}}
}
