// Package dial turns broker URLs into connections: it chooses the protocol, fails over and backs off.
package dial

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp"
	"github.com/benthos-jms/benthos-jms/internal/transport/stomp"
)

// Protocol is a wire protocol.
type Protocol string

// The protocols.
const (
	AMQP  = Protocol(provider.AMQP)
	STOMP = Protocol(provider.STOMP)
)

var dialers = map[Protocol]transport.Dialer{AMQP: amqp.Dial, STOMP: stomp.Dial}

// SpokenBy reports whether a broker speaks the protocol.
func (p Protocol) SpokenBy(broker *provider.Provider) bool {
	return broker.Speaks(provider.Protocol(p))
}

// Endpoint is one broker to try.
type Endpoint struct {
	Protocol Protocol
	Address  string // host:port
	Secure   bool
	// Native marks a URL meant for the broker's own protocol, whose port may serve AMQP too.
	Native bool
	// Username and Password are those of the URL, if it has any.
	Username, Password string
}

// String leaves the credentials out.
func (e Endpoint) String() string {
	for name, s := range provider.Schemes {
		if s.STOMP == (e.Protocol == STOMP) && s.TLS == e.Secure && s.Native == e.Native {
			return name + "://" + e.Address
		}
	}
	return e.Address
}

// ParseURL reads a broker URL. If only the scheme is right, the endpoint that comes with the error holds
// what the scheme implies. An error never quotes the URL, since a password with an unescaped character
// can end up in any part of it.
func ParseURL(text string) (Endpoint, error) {
	name, _, _ := strings.Cut(strings.TrimSpace(text), "://")
	s, ok := provider.Schemes[strings.ToLower(name)]
	if !ok {
		return Endpoint{}, errors.New("the scheme must be amqp://, amqps://, stomp:// or stomp+ssl://")
	}
	e := Endpoint{Protocol: AMQP, Secure: s.TLS, Native: s.Native}
	if s.STOMP {
		e.Protocol = STOMP
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" {
		return e, errors.New("it is not of the form scheme://host:port; percent-encode any user name and password in it")
	}
	if (u.Path != "" && u.Path != "/") || u.RawQuery != "" || u.ForceQuery || strings.Contains(text, "#") {
		return e, errors.New("nothing may follow the port: use the config's fields for options, and percent-encode any user name and password")
	}
	port := cmp.Or(u.Port(), strconv.Itoa(s.Port))
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return e, errors.New("the port must be from 1 to 65535")
	}
	e.Address, e.Username = net.JoinHostPort(u.Hostname(), port), u.User.Username()
	e.Password, _ = u.User.Password()
	return e, nil
}
