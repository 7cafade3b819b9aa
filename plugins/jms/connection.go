package jms

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// connection is how a component reaches its broker, and names what is on it.
type connection struct {
	dial.Config
	names *jndi.Config // nil without the jndi field
}

// readConnection is for a component that sends. It leaves a JNDI factory's client id to the input,
// which may use the same factory, since a broker gives an id to one connection at a time.
func readConnection(r *fieldReader) connection { return readConnectionOf(r, false) }

func readInputConnection(r *fieldReader) connection { return readConnectionOf(r, true) }

func readConnectionOf(r *fieldReader, inheritsClientID bool) connection {
	var c connection
	c.Options = transport.Options{
		ClientID:    r.text(fieldClientID),
		VirtualHost: r.text(fieldVirtualHost),
		Properties:  read(r, fieldConnectionProperties, r.conf.FieldStringMap),
		Provider:    provider.Named(r.choice(fieldProvider, providerNames()...)),
	}
	for i, url := range read(r, fieldURLs, r.conf.FieldStringList) {
		endpoint, err := dial.ParseURL(url)
		r.check(fmt.Sprintf("%s[%d]", fieldURLs, i), err)
		c.Endpoints = append(c.Endpoints, endpoint)
	}
	var factory jndi.Settings
	if source, given := readJNDISource(r); given {
		r.require(len(c.Endpoints) == 0, fieldJNDI, twoBrokersComplaint)
		factory = c.useFactory(r, source, inheritsClientID)
	}
	if p := c.Options.Provider; p != nil {
		for _, endpoint := range c.Endpoints {
			r.require(endpoint.Protocol.SpokenBy(p), fieldProvider, "%s does not speak %s", p.Name, endpoint.Protocol)
		}
	}
	c.ConnectTimeout = readTimeout(r, fieldConnectTimeout, shortestConnectTimeout, cmp.Or(factory.ConnectTimeout, defaultConnectTimeout))
	c.Options.IdleTimeout = readTimeout(r, fieldIdleTimeout, shortestIdleTimeout, cmp.Or(factory.IdleTimeout, defaultIdleTimeout))
	c.readTLS(r, factory.TLS)
	c.readLogin(r, factory)
	return c
}

// readTimeout applies the default here, since one in the spec could not give way to a JNDI factory's.
func readTimeout(r *fieldReader, field string, least, otherwise time.Duration) time.Duration {
	if r.conf.Contains(field) {
		return r.duration(field, least)
	}
	return max(least, otherwise)
}

// dialingFields are the optional fields that mean nothing without a connection of one's own.
var dialingFields = []string{
	fieldUsername, fieldPassword, fieldPasswordFile, fieldCredentialSource, fieldClientID, fieldVirtualHost, fieldConnectTimeout, fieldIdleTimeout,
}

// readNamesOnly is readConnection for an output that joins the connection of an input.
func readNamesOnly(r *fieldReader) connection {
	const complaint = "must be absent with transactions: join, which uses the connection of the jms_input"
	r.require(len(read(r, fieldURLs, r.conf.FieldStringList)) == 0, fieldURLs, complaint)
	for _, field := range dialingFields {
		r.require(r.text(field) == "", field, complaint)
	}
	r.require(ownTLS(r) == nil && !r.flag(fieldTLSEnabled), fieldTLS, complaint)
	r.require(r.text(fieldSASLMechanism) == saslAuto, fieldSASLMechanism, complaint)
	var c connection
	if source, given := readJNDISource(r); given {
		var err error
		c.names, err = jndi.LoadNames(source.file, source.inline)
		r.check(fieldJNDI, err)
	}
	return c
}

// dialer needs the config to have named a broker.
func (c connection) dialer(r *fieldReader) *dial.Dialer {
	r.require(len(c.Endpoints) > 0, fieldURLs, "must name at least one broker, unless jndi does")
	return dial.New(c.Config)
}

// resolve reads a destination as a config or a message names it.
func (c connection) resolve(name string) (message.Destination, error) {
	if name, ok := strings.CutPrefix(name, jndiPrefix); ok {
		return c.lookup(name)
	}
	return message.ParseDestination(name)
}

func (c connection) destination(r *fieldReader, field string) message.Destination {
	d, err := c.resolve(r.text(field))
	r.check(field, err)
	return d
}

// destinationLint checks a destination that is neither empty nor interpolated.
func destinationLint(field string) string {
	return staticLint(`$v.trim() != "" && (!$v.re_match("://|^(queue|topic):([^:]|$)") || $v.re_match("^(jndi:|(temp-)?(queue|topic)://\\s*\\S)"))`,
		field+" must be NAME, queue://NAME, topic://NAME or jndi:NAME")
}
