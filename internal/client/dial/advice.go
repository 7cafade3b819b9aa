package dial

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/jvm"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

const (
	otherPorts  = "for the port that Java's clients of ActiveMQ Classic or Artemis use, write tcp://; " + vendorPorts
	vendorPorts = "another vendor's own protocol needs its client in the java block, or on IBM MQ an AMQP channel"
)

var errNoAnswer = errors.New("no answer")

// advise adds the likely fix to the error of a dial, which may be nil.
func (e Endpoint) advise(err error) error {
	var advice string
	op, _ := errors.AsType[*net.OpError](err)
	wrongProtocol, hungUp := errors.Is(err, transport.ErrWrongProtocol), errors.Is(err, transport.ErrHungUp)
	switch {
	case e.Protocol == provider.Java && errors.Is(err, errNoAnswer):
		advice = "check the address that the connection factory has, and that its own reconnecting is off, since that hides the cause"
	case e.Protocol == provider.Java:
		return err
	case e.Protocol == provider.Native && (wrongProtocol || hungUp && !e.Secure):
		advice = "we found neither AMQP, OpenWire nor Core there; " + vendorPorts
	case wrongProtocol, hungUp && !e.Secure: // An OpenWire port may hang up before its greeting is out.
		advice = "check the URL's scheme and port, and whether it needs TLS; " + otherPorts
	case errors.Is(err, errNoAnswer):
		advice = "if the broker is up, check the port, and that the URL and the port agree on the protocol and on TLS"
		if e.Protocol == provider.Native {
			advice += "; " + vendorPorts
		}
	case errors.As(err, new(x509.UnknownAuthorityError)):
		advice = "give the broker's CA in tls.root_cas_file"
	case errors.As(err, new(x509.HostnameError)):
		advice = "connect by a name that is in the broker's certificate"
	case errors.As(err, new(tls.RecordHeaderError)):
		advice = "the port does not speak TLS"
	case e.Secure && (op != nil && op.Op == "remote error" || socket.HungUp(err) || hungUp):
		advice = "check that the port speaks TLS, and whether the broker wants a certificate that it trusts in tls.client_certs"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// adviseOnClosedPort adds advice for each broker that may be at the config's endpoints and ships with their ports
// closed. Once a broker has answered, a closed port is an outage and needs none.
func (d *Dialer) adviseOnClosedPort(err error) error {
	d.mu.Lock()
	answered := d.conn != nil
	d.mu.Unlock()
	optional := func(e Endpoint) bool { return e.Protocol == provider.AMQP || e.Protocol == provider.STOMP }
	if answered || !errors.Is(err, syscall.ECONNREFUSED) || !slices.ContainsFunc(d.config.Endpoints, optional) {
		return err
	}
	for _, p := range provider.All {
		if configured := d.config.Options.Provider; p.ClosedPortAdvice != "" && (configured == nil || configured == p) {
			err = fmt.Errorf("%w; if the broker is %s, %s", err, p.Title, p.ClosedPortAdvice)
		}
	}
	return err
}

// Preflight reports what would fail every dial and can be seen without one: a missing Java, or a missing jar.
func (c *Config) Preflight() error {
	if c.Options.Java == nil {
		return nil
	}
	return jvm.FindFiles(c.Options.Java)
}
