// Package dial turns endpoints into connections: it chooses the protocol, follows redirects, fails over and backs off.
package dial

import (
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp"
	"github.com/benthos-jms/benthos-jms/internal/transport/core"
	"github.com/benthos-jms/benthos-jms/internal/transport/jvm"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire"
	"github.com/benthos-jms/benthos-jms/internal/transport/stomp"
)

var dialers = map[provider.Protocol]transport.Dialer{
	provider.AMQP:     amqp.Dial,
	provider.STOMP:    stomp.Dial,
	provider.OpenWire: openwire.Dial,
	provider.Core:     core.Dial,
	provider.Java:     jvm.Dial,
}

// Endpoint is one broker to try.
type Endpoint struct {
	Protocol provider.Protocol
	// Address is host:port. With Java it only names the connection factory, which alone knows where the broker is.
	Address string
	Secure  bool
	Upgrade provider.HTTPUpgrade
	// Username and Password are those of the URL, if it has any.
	Username, Password string
	// VirtualHost is the one that a broker named along with this endpoint. That of the config wins over it.
	VirtualHost string
}

// String leaves the credentials out.
func (e Endpoint) String() string {
	if e.Protocol == provider.Java {
		return "java:" + e.Address
	}
	for name, s := range provider.Schemes {
		if s.Protocol == e.Protocol && s.TLS == e.Secure {
			return name + "://" + e.Address
		}
	}
	return e.Address
}
