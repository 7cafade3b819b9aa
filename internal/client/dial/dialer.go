package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// Config says where to connect, and how.
type Config struct {
	Endpoints []Endpoint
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
	Answered()
}

// Dialer connects one component, again and again. It is safe for concurrent use.
type Dialer struct {
	config Config

	mu       sync.Mutex
	pauses   *backoff.ExponentialBackOff
	notUntil time.Time
	// last is the endpoint that answered last, and first the one to try next. They are the same only
	// once it has proved itself: a broker may take the login and then be unable to serve.
	last, first int
}

// New returns a dialer that has not dialled yet.
func New(config Config) *Dialer {
	return &Dialer{config: config, pauses: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(maxPause), backoff.WithMaxElapsedTime(0),
	)}
}

// Dial tries each endpoint once. Calls in quick succession wait longer and longer, with jitter,
// whether they fail or give a connection that soon does.
func (d *Dialer) Dial(ctx context.Context) (transport.Conn, Endpoint, error) {
	first, pause := d.turn()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
		return nil, Endpoint{}, ctx.Err()
	}
	var errs failures
	for n := range d.config.Endpoints {
		i := (first + n) % len(d.config.Endpoints)
		endpoint := d.config.Endpoints[i]
		conn, err := d.dialIdentified(ctx, endpoint)
		if err == nil {
			d.mu.Lock()
			d.last, d.first = i, i+1
			d.mu.Unlock()
			return conn, endpoint, nil
		}
		if ctx.Err() != nil {
			return nil, Endpoint{}, ctx.Err()
		}
		errs = append(errs, fmt.Errorf("%s: %w", endpoint, err))
	}
	return nil, Endpoint{}, errs
}

// Answered records that the broker has done real work for us, so the next dial need not wait
// and starts with the same broker.
func (d *Dialer) Answered() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notUntil, d.first = time.Time{}, d.last
}

func (d *Dialer) turn() (first int, pause time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if now.Sub(d.notUntil) > steadyAge {
		d.pauses.Reset()
		d.first = d.last
	}
	pause = max(0, d.notUntil.Sub(now))
	d.notUntil = now.Add(pause + d.pauses.NextBackOff())
	return d.first, pause
}

func (d *Dialer) dial(ctx context.Context, endpoint Endpoint) (transport.Conn, error) {
	options := d.config.Options
	options.Address = endpoint.Address
	options.Username = cmp.Or(options.Username, endpoint.Username)
	options.Password = cmp.Or(options.Password, endpoint.Password)
	options.TLS = nil
	if endpoint.Secure {
		options.TLS = cmp.Or(d.config.Options.TLS, &tls.Config{MinVersion: tls.VersionTLS12})
	}

	ctx, cancel := context.WithTimeout(ctx, d.config.ConnectTimeout)
	defer cancel()
	if fetch := d.config.Credentials; fetch != nil {
		username, password, err := fetch(ctx, endpoint.String())
		if err != nil {
			return nil, err
		}
		options.Username, options.Password = cmp.Or(username, options.Username), password
		if options.Username == "" && password != "" && options.Mechanism != "XOAUTH2" {
			return nil, errors.New("there is a password but no user name: set username")
		}
	}
	conn, err := dialers[endpoint.Protocol](ctx, options)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w in %s within connect_timeout (%v)", errNoAnswer, endpoint.Protocol, d.config.ConnectTimeout)
	}
	if options.VirtualHost != "" && socket.HungUp(err) {
		err = fmt.Errorf("%w; check that the broker has the virtual host %q, and that the user may open it", err, options.VirtualHost)
	}
	return conn, endpoint.advise(err)
}

// failures holds the error of each endpoint. Unlike errors.Join, it prints on one line, which suits a log.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	return strings.ReplaceAll(errors.Join(f...).Error(), "\n", "; ")
}
