// Package dial turns endpoints into connections: it chooses the protocol, follows redirects, fails over and backs off.
package dial

import (
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp"
	"github.com/benthos-jms/benthos-jms/internal/transport/jvm"
	"github.com/benthos-jms/benthos-jms/internal/transport/stomp"
)

// Protocol is a wire protocol.
type Protocol string

// The protocols.
const (
	AMQP  = Protocol(provider.AMQP)
	STOMP = Protocol(provider.STOMP)
	Java  = Protocol(provider.Java)
)

var dialers = map[Protocol]transport.Dialer{AMQP: amqp.Dial, STOMP: stomp.Dial, Java: jvm.Dial}

// SpokenBy reports whether a broker speaks the protocol.
func (p Protocol) SpokenBy(broker *provider.Provider) bool {
	return broker.Speaks(provider.Protocol(p))
}

// Endpoint is one broker to try.
type Endpoint struct {
	Protocol Protocol
	// Address is host:port. With Java it only names the connection factory, which alone knows where the broker is.
	Address string
	Secure  bool
	// Native marks a URL meant for the broker's own protocol, whose port may serve AMQP too.
	Native bool
	// Username and Password are those of the URL, if it has any.
	Username, Password string
	// VirtualHost is the one that a broker named along with this endpoint. That of the config wins over it.
	VirtualHost string
}

// String leaves the credentials out.
func (e Endpoint) String() string {
	if e.Protocol == Java {
		return "java:" + e.Address
	}
	for name, s := range provider.Schemes {
		if s.STOMP == (e.Protocol == STOMP) && s.TLS == e.Secure && s.Native == e.Native {
			return name + "://" + e.Address
		}
	}
	return e.Address
}
