package transport

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Options says how to reach one broker and log in.
type Options struct {
	Address string      // host:port
	TLS     *tls.Config // nil for plain TCP
	// Java is set in place of those two where a vendor's client makes the connection.
	Java *Java
	// Upgrade is only for Core.
	Upgrade provider.HTTPUpgrade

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
	// Presumed, if set, is the provider to name the virtual host for until the handshake has shown which it is.
	Presumed *provider.Provider
}

// Dialer connects and logs in, within the context's deadline.
type Dialer func(ctx context.Context, opts Options) (Conn, error)

// Host returns the virtual host, or else the host that we dial.
func (o Options) Host() string {
	if o.VirtualHost != "" {
		return o.VirtualHost
	}
	host, _, _ := net.SplitHostPort(o.Address)
	return host
}

const maxReasonLength = 300

// Reason makes a broker's words fit for a log. It gives their Headline with our secrets blanked, since a broker may
// echo what we sent.
func (o Options) Reason(text string) string {
	if o.Password != "" {
		text = strings.ReplaceAll(text, o.Password, "***")
	}
	for _, value := range o.Properties {
		if len(value) > 3 {
			text = strings.ReplaceAll(text, value, "***")
		}
	}
	return Headline(text)
}

// Headline gives the start of the first line of a broker's error, without the stack trace or the quoted message that
// may follow. Use it to classify an error, since a password may be a word that Reason would blank. Never log it.
func Headline(text string) string {
	for _, dump := range []string{"\n", "Message {", "Message[", "Message(", "Message{"} {
		text, _, _ = strings.Cut(text, dump)
	}
	if len(text) > maxReasonLength {
		text = strings.ToValidUTF8(text[:maxReasonLength], "") + "..."
	}
	return strings.TrimSpace(text)
}
