package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Options says how to reach one broker and log in.
type Options struct {
	Address string      // host:port
	TLS     *tls.Config // nil for plain TCP

	Username string
	Password string
	// Mechanism is a SASL name in upper case. Empty means PLAIN with a username, else ANONYMOUS.
	Mechanism string

	ClientID    string
	VirtualHost string
	Properties  map[string]string

	// IdleTimeout is the longest that the broker may stay silent, or leave our writes unread.
	IdleTimeout time.Duration
	// Provider is nil to detect it from the handshake.
	Provider *provider.Provider
}

// Dialer connects and logs in, within the context's deadline.
type Dialer func(ctx context.Context, opts Options) (Conn, error)

// Socket opens the TCP or TLS connection, verifying the broker's host name.
func (o Options) Socket(ctx context.Context) (net.Conn, error) {
	if o.TLS == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", o.Address)
	}
	return (&tls.Dialer{Config: o.TLS}).DialContext(ctx, "tcp", o.Address)
}

// Host returns the virtual host, or else the host that we dial.
func (o Options) Host() string {
	if o.VirtualHost != "" {
		return o.VirtualHost
	}
	host, _, _ := net.SplitHostPort(o.Address)
	return host
}

const maxReasonLength = 300

// Reason makes a broker's words fit for a log. Brokers append stack traces, quote whole messages
// and may echo what we sent, so it keeps the start of the first line, up to any such dump, and
// blanks our secrets.
func (o Options) Reason(text string) string {
	if o.Password != "" {
		text = strings.ReplaceAll(text, o.Password, "***")
	}
	for _, value := range o.Properties {
		if len(value) > 3 {
			text = strings.ReplaceAll(text, value, "***")
		}
	}
	for _, dump := range []string{"\n", "Message {", "Message[", "Message(", "Message{"} {
		text, _, _ = strings.Cut(text, dump)
	}
	if len(text) > maxReasonLength {
		text = strings.ToValidUTF8(text[:maxReasonLength], "") + "..."
	}
	return strings.TrimSpace(text)
}

// HungUp reports whether an error means that the peer closed the socket.
func HungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// CloseSocket closes a socket at once. TLS would first try to write to a peer that may be dead.
func CloseSocket(socket net.Conn) error {
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	return socket.Close()
}
