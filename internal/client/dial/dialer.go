package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// Config says where to connect, and how.
type Config struct {
	Endpoints []Endpoint
	Referrals Referrals
	// Options serves every endpoint. Its TLS is used only by those that are secure, and its
	// credentials win over theirs.
	Options        transport.Options
	ConnectTimeout time.Duration
	// Credentials, unless nil, is asked before each attempt. What it gives wins over Options.
	Credentials Credentials
	// ClientIDFor, if set, gives the client id that a broker calls for where Options has none, or "".
	ClientIDFor func(transport.Broker) string
}

// Credentials gives the login for the broker at a URL.
type Credentials func(ctx context.Context, url string) (username, password string, err error)

const (
	maxPause = 5 * time.Second
	// A dial that comes more than steadyAge after the one before it starts the backoff afresh.
	steadyAge = time.Minute
)

// Connector is what a consumer or a requester needs of a Dialer, so that tests can stand in for one.
type Connector interface {
	Dial(ctx context.Context) (transport.Conn, Endpoint, error)
	DialSpare(ctx context.Context, endpoint Endpoint) (transport.Conn, error)
	Answered()
}

// Dialer connects one component, again and again. It is safe for concurrent use.
type Dialer struct {
	config Config
	// spoken gives the provider.Protocol that was detected at each address.
	spoken sync.Map

	mu       sync.Mutex
	pauses   *backoff.ExponentialBackOff
	notUntil time.Time
	// routes are the config's endpoints, and then the backups that the last broker announced.
	routes []route
	// conn is the last connection, and reached is where it went, after any redirects.
	conn    transport.Conn
	reached Endpoint
	// last is the route that answered last, and first the one to try next. They are the same only
	// once it has proved itself: a broker may take the login and then be unable to serve.
	last, first int
}

// New returns a dialer that has not dialled yet.
func New(config Config) *Dialer {
	return &Dialer{config: config, routes: config.ownRoutes(), pauses: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(maxPause), backoff.WithMaxElapsedTime(0),
	)}
}

func (c *Config) ownRoutes() (routes []route) {
	for _, endpoint := range c.Endpoints {
		routes = append(routes, route{Endpoint: endpoint})
	}
	return routes
}

// Dial tries each route once. Calls in quick succession wait longer and longer, with jitter,
// whether they fail or give a connection that soon does.
func (d *Dialer) Dial(ctx context.Context) (transport.Conn, Endpoint, error) {
	routes, pause := d.turn()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
		return nil, Endpoint{}, ctx.Err()
	}
	var errs failures
	for _, r := range routes {
		if r.refusal != nil {
			errs = append(errs, r.refusal)
			continue
		}
		conn, reached, err := d.dialIdentified(ctx, r.Endpoint)
		if err == nil {
			d.connected(r, conn, reached)
			return conn, reached, nil
		}
		if ctx.Err() != nil {
			return nil, Endpoint{}, ctx.Err()
		}
		errs = append(errs, fmt.Errorf("%s: %w", r.Endpoint, err))
	}
	return nil, Endpoint{}, d.adviseOnClosedPort(errs)
}

// connected replaces the backups with those of the broker that has answered. An earlier backup stays only if it is
// the way to that broker, since its address may be somebody else's by the next failover.
func (d *Dialer) connected(via route, conn transport.Conn, reached Endpoint) {
	routes := d.config.ownRoutes()
	for _, r := range append([]route{via}, d.config.backupsOf(conn, reached)...) {
		if !slices.Contains(routes, r) {
			routes = append(routes, r)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.routes, d.conn, d.reached = routes, conn, reached
	d.last = slices.Index(routes, via)
	d.first = d.last + 1
}

// Answered records that the broker has done real work for us, so the next dial need not wait
// and starts with the same broker.
func (d *Dialer) Answered() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notUntil, d.first = time.Time{}, d.last
}

// turn gives the routes in the order in which to try them, and how long to wait first.
func (d *Dialer) turn() (routes []route, pause time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if now.Sub(d.notUntil) > steadyAge {
		d.pauses.Reset()
		d.first = d.last
	}
	pause = max(0, d.notUntil.Sub(now))
	d.notUntil = now.Add(pause + d.pauses.NextBackOff())
	return slices.Concat(d.config.redirectOf(d.conn, d.reached), d.routes[d.first:], d.routes[:d.first]), pause
}

func (d *Dialer) dial(ctx context.Context, endpoint Endpoint, clientID string) (conn transport.Conn, err error) {
	options := d.config.Options
	options.Address, options.Upgrade, options.ClientID = endpoint.Address, endpoint.Upgrade, clientID
	options.VirtualHost = cmp.Or(options.VirtualHost, endpoint.VirtualHost)
	options.Username = cmp.Or(options.Username, endpoint.Username)
	options.Password = cmp.Or(options.Password, endpoint.Password)
	options.TLS = nil
	if endpoint.Secure {
		options.TLS = cmp.Or(d.config.Options.TLS, &tls.Config{MinVersion: tls.VersionTLS12})
	}

	if fetch := d.config.Credentials; fetch != nil {
		ctx, cancel := context.WithTimeout(ctx, d.config.ConnectTimeout)
		defer cancel()
		username, password, err := fetch(ctx, endpoint.String())
		if err != nil {
			return nil, err
		}
		options.Username, options.Password = cmp.Or(username, options.Username), password
		if options.Username == "" && password != "" && options.Mechanism != "XOAUTH2" {
			return nil, errors.New("there is a password but no user name: set username")
		}
	}
	if endpoint.Protocol == provider.Native {
		conn, err = d.detect(ctx, options)
	} else {
		conn, err = speak(ctx, endpoint.Protocol, options, d.config.ConnectTimeout)
	}
	if options.VirtualHost != "" && socket.HungUp(err) {
		err = fmt.Errorf("%w; check that the broker has the virtual host %q, and that the user may open it", err, options.VirtualHost)
	}
	return conn, endpoint.advise(err)
}

// speak connects and logs in over one protocol.
func speak(ctx context.Context, protocol provider.Protocol, options transport.Options, timeout time.Duration) (transport.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := dialers[protocol](ctx, options)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w in %s within connect_timeout (%v)", errNoAnswer, protocol, timeout)
	}
	return conn, err
}

// failures holds the error of each endpoint. Unlike errors.Join, it prints on one line, which suits a log.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	return strings.ReplaceAll(errors.Join(f...).Error(), "\n", "; ")
}
