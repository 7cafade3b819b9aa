// Package connection reads the fields by which every component reaches its broker, and reports readiness.
package connection

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Settings is how a component reaches its broker, and names what is on it.
type Settings struct {
	dial.Config
	Names *jndi.Config // nil without the jndi field
}

// Read is for a component that sends. It leaves a JNDI factory's client id to the input,
// which may use the same factory, since a broker gives an id to one connection at a time.
func Read(r *fields.Reader) Settings { return readConnectionOf(r, false) }

func ReadForInput(r *fields.Reader) Settings { return readConnectionOf(r, true) }

func readConnectionOf(r *fields.Reader, inheritsClientID bool) Settings {
	var c Settings
	c.Options = transport.Options{
		ClientID:    r.Text(fieldClientID),
		VirtualHost: r.Text(fieldVirtualHost),
		Properties:  fields.Read(r, fieldConnectionProperties, r.Conf.FieldStringMap),
		Provider:    provider.Named(r.Choice(fieldProvider, providerNames()...)),
	}
	for i, url := range fields.Read(r, fieldURLs, r.Conf.FieldStringList) {
		endpoint, err := dial.ParseURL(url)
		r.Check(fmt.Sprintf("%s[%d]", fieldURLs, i), err)
		c.Endpoints = append(c.Endpoints, endpoint)
	}
	var factory jndi.Settings
	if source, given := readJNDISource(r); given {
		r.Require(len(c.Endpoints) == 0, fieldJNDI, twoBrokersComplaint)
		factory = c.useFactory(r, source, inheritsClientID)
	}
	if p := c.Options.Provider; p != nil {
		for _, endpoint := range c.Endpoints {
			r.Require(endpoint.Protocol.SpokenBy(p), fieldProvider, "%s does not speak %s", p.Name, endpoint.Protocol)
		}
	}
	c.ConnectTimeout = readTimeout(r, fieldConnectTimeout, shortestConnectTimeout, cmp.Or(factory.ConnectTimeout, defaultConnectTimeout))
	c.Options.IdleTimeout = readTimeout(r, fieldIdleTimeout, shortestIdleTimeout, cmp.Or(factory.IdleTimeout, defaultIdleTimeout))
	c.readTLS(r, factory.TLS)
	c.readLogin(r, factory)
	return c
}

// readTimeout applies the default here, since one in the spec could not give way to a JNDI factory's.
func readTimeout(r *fields.Reader, field string, least, otherwise time.Duration) time.Duration {
	if r.Conf.Contains(field) {
		return r.Duration(field, least)
	}
	return max(least, otherwise)
}

// DialingFields are the optional fields that mean nothing without a connection of one's own.
var DialingFields = []string{
	fieldUsername, fieldPassword, fieldPasswordFile, fieldCredentialSource, fieldClientID, fieldVirtualHost, fieldConnectTimeout, fieldIdleTimeout,
}

// ReadNamesOnly is Read for an output that joins the connection of an input.
func ReadNamesOnly(r *fields.Reader) Settings {
	const complaint = "must be absent with transactions: join, which uses the connection of the jms_input"
	r.Require(len(fields.Read(r, fieldURLs, r.Conf.FieldStringList)) == 0, fieldURLs, complaint)
	for _, field := range DialingFields {
		r.Require(r.Text(field) == "", field, complaint)
	}
	r.Require(ownTLS(r) == nil && !r.Flag(fieldTLSEnabled), fieldTLS, complaint)
	r.Require(r.Text(fieldSASLMechanism) == saslAuto, fieldSASLMechanism, complaint)
	var c Settings
	if source, given := readJNDISource(r); given {
		var err error
		c.Names, err = jndi.LoadNames(source.file, source.inline)
		r.Check(fieldJNDI, err)
	}
	return c
}

// Dialer needs the config to have named a broker.
func (c Settings) Dialer(r *fields.Reader) *dial.Dialer {
	r.Require(len(c.Endpoints) > 0, fieldURLs, "must name at least one broker, unless jndi does")
	return dial.New(c.Config)
}

// Resolve reads a destination as a config or a message names it.
func (c Settings) Resolve(name string) (message.Destination, error) {
	if name, ok := strings.CutPrefix(name, jndiPrefix); ok {
		return c.lookup(name)
	}
	return message.ParseDestination(name)
}

func (c Settings) Destination(r *fields.Reader, field string) message.Destination {
	d, err := c.Resolve(r.Text(field))
	r.Check(field, err)
	return d
}

// DestinationLint checks a destination that is neither empty nor interpolated.
func DestinationLint(field string) string {
	return fields.StaticLint(`$v.trim() != "" && (!$v.re_match("://|^(queue|topic):([^:]|$)") || $v.re_match("^(jndi:|(temp-)?(queue|topic)://\\s*\\S)"))`,
		field+" must be NAME, queue://NAME, topic://NAME or jndi:NAME")
}
