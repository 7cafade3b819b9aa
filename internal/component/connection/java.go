package connection

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldJava             = "java"
	fieldClasspath        = "java.classpath"
	fieldFactoryClass     = "java.connection_factory_class"
	fieldSetters          = "java.connection_factory_properties"
	fieldKeyedProperties  = "java.keyed_properties"
	fieldSystemProperties = "java.system_properties"
	fieldCommand          = "java.command"
	fieldOptions          = "java.options"

	defaultJNDIFactory = "ConnectionFactory"
	// javaConnectTimeout allows for a JVM that starts, and loads a large client, on a busy machine.
	javaConnectTimeout = time.Minute
)

func javaField() *service.ConfigField {
	return service.NewObjectField(fieldJava,
		service.NewStringListField("classpath").
			Description("The vendor's client jars, with the JMS API's: files, directories of classes, or patterns.").
			Example([]string{"./lib/*.jar"}).Optional(),
		service.NewStringField("connection_factory_class").
			Description("The class of the connection factory. Leave it out to have the `jndi` field look the factory up.").
			Example("com.ibm.mq.jms.MQConnectionFactory").Optional(),
		service.NewStringMapField("connection_factory_properties").
			Description("Values for the factory's setters, so that `hostName` calls `setHostName`. "+
				"Each is converted to what its setter takes: a string, a number, a boolean or a URL.").
			Example(map[string]any{"hostName": "mq", "port": "1414"}).Secret().Optional(),
		service.NewAnyMapField("keyed_properties").
			Description("Values for the factory's `setProperty(key, value)` or `set<Type>Property(key, value)`, where the type is that of the YAML value. "+
				"A client may accept a misspelt key in silence.").
			Example(map[string]any{"imqAddressList": "mq://localhost:7676"}).Secret().Optional(),
		service.NewStringMapField("system_properties").
			Description("Java's system properties, such as those of a trust store. They do not go on the command line.").
			Example(map[string]any{"javax.net.ssl.trustStore": "./trust.p12"}).Secret().Optional(),
		service.NewStringField("command").
			Description("The `java` program, of version 8 or later. The default is that of `JAVA_HOME`, or else that on the `PATH`.").
			Example("/opt/java/bin/java").Optional().Advanced(),
		service.NewStringListField("options").
			Description("Options for the JVM's command line, which other users of the machine can read.").
			Example([]string{"-Xmx512m"}).Optional().Advanced(),
	).Description("Reaches the broker through its vendor's own JMS client, in a child JVM, in place of `urls`. Without this field, nothing needs Java.").
		Optional()
}

// readJavaField returns nil if the field sets nothing.
func readJavaField(r *fields.Reader) *transport.Java {
	j := &transport.Java{
		Command:          r.Text(fieldCommand),
		Options:          fields.Read(r, fieldOptions, r.Conf.FieldStringList),
		Classpath:        fields.Read(r, fieldClasspath, r.Conf.FieldStringList),
		SystemProperties: fields.Read(r, fieldSystemProperties, r.Conf.FieldStringMap),
		FactoryClass:     strings.TrimSpace(r.Text(fieldFactoryClass)),
		Setters:          readSetters(r),
		Keyed:            readKeyed(r),
	}
	if j.Command+j.FactoryClass == "" && len(j.Options)+len(j.Classpath)+len(j.SystemProperties)+len(j.Setters)+len(j.Keyed) == 0 {
		return nil
	}
	r.Require(!slices.ContainsFunc(j.Options, secretOption.MatchString), fieldOptions,
		"must hold no password, since other users of the machine can read a command line: move that property to %s", fieldSystemProperties)
	return j
}

// secretOption matches an option that sets a system property whose name ends as a secret's does.
var secretOption = regexp.MustCompile(`^-D[^=]*(?i:password|passphrase|secret|token|credentials)=.`)

// readSetters keeps each value's text as it was written, since a password may look like a number. An address comes
// first, because setting one resets the other properties of Artemis's factory.
func readSetters(r *fields.Reader) []transport.Setting {
	values := fields.Read(r, fieldSetters, r.Conf.FieldStringMap)
	var addresses, others []transport.Setting
	for _, key := range slices.Sorted(maps.Keys(values)) {
		setting := transport.Setting{Key: key, Value: values[key], Kind: apparentKind(values[key])}
		if name := strings.ToLower(key); strings.HasSuffix(name, "url") || strings.HasSuffix(name, "uri") {
			addresses = append(addresses, setting)
		} else {
			others = append(others, setting)
		}
	}
	return append(addresses, others...)
}

func apparentKind(text string) transport.SettingKind {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return transport.IntegerSetting
	}
	if text == "true" || text == "false" {
		return transport.BooleanSetting
	}
	return transport.StringSetting
}

// readKeyed keeps each value's YAML type, since nothing else can choose between setIntProperty and setStringProperty.
func readKeyed(r *fields.Reader) (settings []transport.Setting) {
	values := fields.Read(r, fieldKeyedProperties, r.Conf.FieldAnyMap)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, _ := values[key].FieldAny() // With no path, it cannot fail.
		setting := transport.Setting{Key: key, Value: fmt.Sprint(value)}
		switch value := value.(type) {
		case string:
		case int, int64, uint64:
			setting.Kind = transport.IntegerSetting
		case float64:
			setting.Kind, setting.Value = transport.FloatSetting, strconv.FormatFloat(value, 'f', -1, 64)
		case bool:
			setting.Kind = transport.BooleanSetting
		case nil: // To lint, this may be a variable that is not set.
			r.AtStart().Check(fieldKeyedProperties, fmt.Errorf("%s has no value: give it one, or write \"\"", key))
		default:
			r.Check(fieldKeyedProperties, fmt.Errorf("%s must be a string, a number or a boolean: put its value in quotes", key))
		}
		settings = append(settings, setting)
	}
	return settings
}

// useJava is the rest of read, for a component that has the java field.
func (c *Settings) useJava(r *fields.Reader, j *transport.Java) {
	refuseWireFields(r)
	r.Require(len(j.Classpath) > 0, fieldClasspath, "must name the vendor's client jars, as in [ ./lib/*.jar ]")
	r.AtStart().Require(!slices.Contains(j.Classpath, ""), fieldClasspath, "has an empty entry")
	factory := r.Text(fieldJNDIFactory)
	byJNDI := factory != "" || givesJNDIProperties(r)
	r.Require(byJNDI || j.FactoryClass != "", fieldFactoryClass, "is required, unless the jndi field says where to look the factory up")
	r.Require(!byJNDI || j.FactoryClass == "", fieldFactoryClass, "and jndi exclude each other: make the factory, or look it up")

	endpoint := dial.Endpoint{Protocol: provider.Java, Address: j.FactoryClass}
	if byJNDI {
		j.JNDI = &transport.JavaJNDI{Factory: cmp.Or(factory, defaultJNDIFactory)}
		endpoint.Address = jndiPrefix + j.JNDI.Factory
	}
	if byJNDI && !r.Linting {
		var err error
		j.JNDI.Environment, err = jndi.JavaEnvironment(readJNDISource(r))
		r.Check(fieldJNDI, err)
	}
	if !r.Linting {
		// A client may print anything, a message's body too, so its output is not shown by default.
		log := r.Conf.Resources().Logger()
		j.Log = func(line string) { log.Debugf("Java: %s", line) }
	}
	c.Options.Java, c.Endpoints, c.javaLooksUp = j, []dial.Endpoint{endpoint}, byJNDI
	c.ConnectTimeout = readTimeout(r, fieldConnectTimeout, minConnectTimeout, javaConnectTimeout)
	c.Options.IdleTimeout = readTimeout(r, fieldIdleTimeout, minIdleTimeout, defaultIdleTimeout)
	c.Options.Username, c.Options.Password = r.Text(fieldUsername), r.Text(fieldPassword)
	c.Credentials = readCredentials(r)
	r.AtStart().Require(c.Options.Username != "" || c.Options.Password+r.Text(fieldPasswordFile) == "", fieldUsername, "is required with a password")
}

// refuseWireFields refuses the fields that steer a connection of our own. The vendor's client would never see them, so
// a user who set tls would get plain text.
func refuseWireFields(r *fields.Reader) {
	refuse := func(field string, set bool, fix string) {
		if set {
			r.Check(field, errors.New("cannot go with java, since the vendor's client makes the connection: "+fix))
		}
	}
	const onFactory = " in " + fieldSetters
	refuse(fieldURLs, len(fields.Read(r, fieldURLs, r.Conf.FieldStringList)) > 0, "set the broker's address"+onFactory)
	refuse(fieldTLS, hasTLSSettings(r) || r.Flag(fieldTLSEnabled), "turn TLS on"+onFactory+", and name any stores there or in "+fieldSystemProperties)
	refuse(fieldSASLMechanism, !strings.EqualFold(r.Text(fieldSASLMechanism), saslAuto), "choose the kind of login"+onFactory)
	refuse(fieldVirtualHost, r.Text(fieldVirtualHost) != "", "set it"+onFactory)
	refuse(fieldConnectionProperties, len(fields.Read(r, fieldConnectionProperties, r.Conf.FieldStringMap)) > 0, "set them"+onFactory)
	refuse(fieldProvider, r.Text(fieldProvider) != providerAuto, "remove it, as the client says which provider it is")
}

// UsesJava reports whether a component has a java block.
func UsesJava(r *fields.Reader) bool { return readJavaField(r) != nil }
