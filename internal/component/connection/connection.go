// Package connection reads the fields by which every component reaches its broker, and reports readiness.
package connection

import (
	"cmp"
	"errors"
	"slices"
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

	namesUnread bool // there is a jndi field, but lint does not load it
	// javaLooksUp is set where jndi: names are left to Java's JNDI, on this component's connection or on that of the input that it joins.
	javaLooksUp bool
}

// Read reads the connection of a component that sends. It leaves the client id of a URL or a JNDI factory to the
// input, which may use the same one, since a broker gives an id to one connection at a time.
func Read(r *fields.Reader) Settings { return read(r, false) }

// ReadForInput is Read for an input, which does take that client id.
func ReadForInput(r *fields.Reader) Settings { return read(r, true) }

func read(r *fields.Reader, inheritsClientID bool) Settings {
	r.AtStart().Check(fieldPassword, fields.ScrubberFault())
	var c Settings
	c.Options = transport.Options{
		ClientID:    r.Text(fieldClientID),
		VirtualHost: r.Text(fieldVirtualHost),
		Properties:  fields.Read(r, fieldConnectionProperties, r.Conf.FieldStringMap),
		Provider:    provider.Named(r.Choice(fieldProvider, providerNames()...)),
	}
	if java := readJavaField(r); java != nil {
		c.useJava(r, java)
		return c
	}
	urls := fields.Read(r, fieldURLs, r.Conf.FieldStringList)
	field, brokers := fieldURLs, readURLs(r, urls)
	if hasJNDI(r) {
		r.Require(len(urls) == 0, fieldJNDI, "urls and jndi exclude each other")
		field, brokers = fieldJNDI, c.readFactory(r)
	} else {
		r.Require(len(urls) > 0, fieldURLs, "must name at least one broker, unless jndi or java does")
	}
	c.useBrokers(r, field, brokers, inheritsClientID)
	if p := c.Options.Provider; p != nil {
		for _, endpoint := range c.Endpoints {
			protocols := endpoint.Protocol.Dialled()
			r.AtStart().Require(slices.ContainsFunc(protocols, p.Speaks), fieldProvider, "%s does not speak %s", p.Name, protocols[0])
		}
	}
	c.ConnectTimeout = readTimeout(r, fieldConnectTimeout, minConnectTimeout, cmp.Or(brokers.ConnectTimeout, defaultConnectTimeout))
	c.Options.IdleTimeout = readTimeout(r, fieldIdleTimeout, minIdleTimeout, cmp.Or(brokers.IdleTimeout, defaultIdleTimeout))
	c.readTLS(r, field, brokers.TLS)
	c.readLogin(r, field, brokers.Settings)
	return c
}

// readTimeout applies the default here, since one in the spec could not give way to a URL's option.
func readTimeout(r *fields.Reader, field string, least, otherwise time.Duration) time.Duration {
	if r.Conf.Contains(field) {
		return r.Duration(field, least)
	}
	return max(least, otherwise)
}

// dialingFields are the optional fields that mean nothing without a connection of one's own.
var dialingFields = []string{
	fieldUsername, fieldPassword, fieldPasswordFile, fieldCredentialSource, fieldClientID, fieldVirtualHost, fieldConnectTimeout, fieldIdleTimeout,
}

// ReadNamesOnly is Read for an output that joins the connection of an input.
func ReadNamesOnly(r *fields.Reader) Settings {
	const complaint = "must be absent with transactions: join, which uses the connection of the jms_input: " +
		"to send to another broker, or from another input, set state_queue too"
	r.Require(len(fields.Read(r, fieldURLs, r.Conf.FieldStringList)) == 0, fieldURLs, complaint)
	r.Require(readJavaField(r) == nil, fieldJava, complaint)
	for _, field := range dialingFields {
		r.Require(r.Text(field) == "", field, complaint)
	}
	r.Require(!hasTLSSettings(r) && !r.Flag(fieldTLSEnabled), fieldTLS, complaint)
	r.AtStart().Require(r.Text(fieldSASLMechanism) == saslAuto, fieldSASLMechanism, complaint)
	var c Settings
	switch {
	case !hasJNDI(r):
		c.javaLooksUp = true
	case r.Linting:
		c.namesUnread = true
	default:
		var err error
		c.Names, err = jndi.LoadNames(readJNDISource(r))
		if c.javaLooksUp = errors.Is(err, jndi.ErrNeedsJava); !c.javaLooksUp {
			r.Check(fieldJNDI, err)
		}
	}
	return c
}

// Addresses gives those at which the broker is looked for, without any login.
func (c Settings) Addresses() string {
	var urls []string
	for _, endpoint := range c.Endpoints {
		urls = append(urls, endpoint.String())
	}
	return strings.Join(urls, " or ")
}

// Resolve reads a destination as a config or a message names it.
func (c Settings) Resolve(name string) (message.Destination, error) {
	if name, ok := strings.CutPrefix(name, jndiPrefix); ok {
		return c.lookup(name)
	}
	return message.ParseDestination(name)
}

// Destination reads a field that names one destination.
func (c Settings) Destination(r *fields.Reader, field string) message.Destination {
	d, err := c.Resolve(r.Text(field))
	r.Check(field, err)
	return d
}

// Source is Destination for an input, which must know a topic from a queue before Java has looked the name up.
// It takes a name for a topic's if it is written as topic://jndi:NAME, or if subscribes is set.
func (c Settings) Source(r *fields.Reader, field string, subscribes bool) message.Destination {
	name, marked := strings.CutPrefix(r.Text(field), message.Topic.Prefix())
	if !c.javaLooksUp || !strings.HasPrefix(name, jndiPrefix) {
		return c.Destination(r, field)
	}
	d, err := c.Resolve(name)
	r.Check(field, err)
	if marked || subscribes {
		d.Kind = message.Topic
	}
	return d
}
