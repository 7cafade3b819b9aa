package connection

import (
	"cmp"
	"errors"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldJNDI           = "jndi"
	fieldJNDIFile       = "jndi.file"
	fieldJNDIFactory    = "jndi.connection_factory"
	fieldJNDIProperties = "jndi.properties"

	jndiPrefix = "jndi:"

	needsJNDIComplaint = "a jndi: name needs the jndi field on this component"

	// HasJNDI is a lint condition.
	HasJNDI = `(this.jndi.file.or("") != "" || this.jndi.properties.or({}).length() > 0)`
)

func jndiField() *service.ConfigField {
	return service.NewObjectField(fieldJNDI,
		service.NewStringField("file").
			Description("The path of a `jndi.properties` file of Qpid JMS, Artemis or ActiveMQ Classic.").
			Example("./jndi.properties").Optional(),
		service.NewStringField("connection_factory").
			Description("The connection factory to use, if there are several that differ.").
			Example("ConnectionFactory").Optional(),
		service.NewStringMapField("properties").
			Description("Properties that override the file, or stand in for it.").
			Example(map[string]any{"java.naming.security.credentials": "${BROKER_PASSWORD}"}).Secret().Optional(),
	).Description("A Java client's settings, in place of `urls`, and the names behind `jndi:NAME` destinations. " +
		"The other fields win over them. An output with `transactions: join` takes only the names.").Optional()
}

// jndiSource is the content of the jndi field.
type jndiSource struct {
	file    []byte
	inline  map[string]string
	factory string
}

func readJNDISource(r *fields.Reader) (s jndiSource, given bool) {
	s = jndiSource{inline: fields.Read(r, fieldJNDIProperties, r.Conf.FieldStringMap), factory: r.Text(fieldJNDIFactory)}
	path := r.Text(fieldJNDIFile)
	if path != "" {
		var err error
		s.file, err = fileReader(r)(path)
		r.Check(fieldJNDIFile, err)
	}
	given = path != "" || len(s.inline) > 0
	r.Require(given || s.factory == "", fieldJNDIFactory, "needs jndi.file or jndi.properties")
	return s, given && r.Err == nil
}

// useFactory fills in what the fields left unset, and returns the factory's settings.
func (c *Settings) useFactory(r *fields.Reader, s jndiSource, inheritsClientID bool) jndi.Settings {
	factory, err := jndi.Load(s.file, s.inline, s.factory)
	if r.Check(fieldJNDI, err); err != nil {
		return jndi.Settings{}
	}
	if factory.ClientID != "" && !inheritsClientID {
		factory.ClientID, factory.Ignored = "", append(factory.Ignored, "clientID")
	}
	if len(factory.Ignored) > 0 {
		r.Conf.Resources().Logger().Infof("These JNDI options have no effect here: %s", strings.Join(factory.Ignored, ", "))
	}
	c.Names = factory
	for _, e := range factory.Endpoints {
		c.Endpoints = append(c.Endpoints, dial.Endpoint{Protocol: dial.AMQP, Address: e.Address(), Secure: e.TLS, Native: e.Native})
	}
	c.Options.ClientID = cmp.Or(c.Options.ClientID, factory.ClientID)
	c.Options.VirtualHost = cmp.Or(c.Options.VirtualHost, factory.VirtualHost)
	return factory.Settings
}

func (c Settings) lookup(name string) (message.Destination, error) {
	if c.Names == nil {
		return message.Destination{}, errors.New(needsJNDIComplaint)
	}
	found, err := c.Names.Lookup(name)
	if found.Topic {
		return message.Destination{Kind: message.Topic, Name: found.Name}, err
	}
	return message.Destination{Name: found.Name}, err
}
