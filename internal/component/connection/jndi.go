package connection

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldJNDI           = "jndi"
	fieldJNDIFile       = "jndi.file"
	fieldJNDIFactory    = "jndi.connection_factory"
	fieldJNDIProperties = "jndi.properties"

	jndiPrefix = message.LookupPrefix
)

func jndiField() *service.ConfigField {
	return service.NewObjectField(fieldJNDI,
		service.NewStringField("file").
			Description("The path of a `jndi.properties` file: of Qpid JMS, Artemis or ActiveMQ Classic, or with `java` of any vendor.").
			Example("./jndi.properties").Optional(),
		service.NewStringField("connection_factory").
			Description("The connection factory to use, if there are several that differ. With `java`, the name to look up, by default `ConnectionFactory`.").
			Example("ConnectionFactory").Optional(),
		service.NewStringMapField("properties").
			Description("Properties that override the file, or stand in for it.").
			Example(map[string]any{"java.naming.security.credentials": "${BROKER_PASSWORD}"}).Secret().Optional(),
	).Description("A Java client's settings, in place of `urls`, and the names behind `jndi:NAME` destinations. " +
		"The other fields win over them. An output with `transactions: join` takes only the names. " +
		"Beside `java` they go to Java's own JNDI, so any vendor's context factory works, and so do `.bindings` and LDAP.").Optional()
}

// hasJNDI reports whether the jndi field gives any properties, in a file or inline.
func hasJNDI(r *fields.Reader) bool {
	given := givesJNDIProperties(r)
	r.AtStart().Require(given || r.Text(fieldJNDIFactory) == "", fieldJNDIFactory, "needs jndi.file or jndi.properties")
	return given
}

func givesJNDIProperties(r *fields.Reader) bool {
	return r.Text(fieldJNDIFile) != "" || len(fields.Read(r, fieldJNDIProperties, r.Conf.FieldStringMap)) > 0
}

func readJNDISource(r *fields.Reader) (file []byte, inline map[string]string) {
	if path := r.Text(fieldJNDIFile); path != "" {
		var err error
		file, err = fileReader(r)(path)
		r.Check(fieldJNDIFile, err)
	}
	return file, fields.Read(r, fieldJNDIProperties, r.Conf.FieldStringMap)
}

// readFactory loads the connection factory, and the names beside it.
func (c *Settings) readFactory(r *fields.Reader) *jndi.Config {
	if r.Linting {
		// Lint assumes that the factory has whatever the rest of the config needs of it.
		c.namesUnread = true
		return &jndi.Config{Settings: jndi.Settings{ClientID: "unknown"}}
	}
	file, inline := readJNDISource(r)
	factory, err := jndi.Load(file, inline, r.Text(fieldJNDIFactory))
	r.Check(fieldJNDI, err)
	if err != nil {
		return new(jndi.Config)
	}
	c.Names = factory
	return factory
}

func (c Settings) lookup(name string) (message.Destination, error) {
	if c.javaLooksUp {
		d := message.Destination{Lookup: true, Name: name}
		if j := c.Options.Java; j != nil && jndi.IsTopic(j.JNDI.Environment, name) {
			d.Kind = message.Topic
		}
		return d, jndi.CheckJavaName(name)
	}
	if c.namesUnread {
		return message.Destination{Name: jndiPrefix + name}, nil
	}
	if c.Names == nil {
		return message.Destination{}, errors.New("a jndi: name needs the jndi field on this component")
	}
	found, err := c.Names.Lookup(name)
	if found.Topic {
		return message.Destination{Kind: message.Topic, Name: found.Name}, err
	}
	return message.Destination{Name: found.Name}, err
}
