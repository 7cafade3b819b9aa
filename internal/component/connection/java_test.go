package connection_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	byClass = "java: { classpath: [ a.jar ], connection_factory_class: a.Factory }, "
	byJNDI  = "java: { classpath: [ a.jar ] }, jndi: { properties: { java.naming.provider.url: 'ldap://h', topic.news: n } }, "
)

func TestBadJavaConnectionsAreRefused(t *testing.T) {
	bindings := filepath.Join(t.TempDir(), ".bindings")
	require.NoError(t, os.WriteFile(bindings, []byte("CF/RefAddr/0/Content=hunter2\n"), 0o600))
	withKeyed := func(value string) string {
		return "java: { classpath: [ a ], connection_factory_class: F, keyed_properties: { k: " + value + " } }"
	}
	for _, c := range []struct {
		config, complaint string
		linted            bool
	}{
		{"java: { connection_factory_class: F }", "java.classpath: must name", true},
		{"java: { classpath: [ '' ], connection_factory_class: F }", "java.classpath: has an empty entry", false},
		{"java: { classpath: [ a ] }", "connection_factory_class: is required, unless the jndi field", true},
		{"java: { classpath: [ a ], connection_factory_class: F, options: [ -Djavax.net.ssl.keyStorePassword=hunter2 ] }", "move that property to java.system_properties", true},
		{byClass + "jndi: { connection_factory: CF }", "exclude each other", true},
		{byClass + "urls: [ amqp://h ]", "urls: cannot go with java", true},
		{byClass + "tls: { enabled: true }", "tls: cannot go with java.*system_properties", true},
		{byClass + "tls: { root_cas_file: f }", "tls: cannot go with java", true},
		{byClass + "sasl_mechanism: external", "sasl_mechanism: cannot go with java", true},
		{byClass + "virtual_host: v", "virtual_host: cannot go with java", true},
		{byClass + "connection_properties: { k: hunter2 }", "connection_properties: cannot go with java", true},
		{byClass + "provider: artemis", "provider: cannot go with java", true},
		{byClass + "password: hunter2", "username: is required", false},
		{withKeyed("[ hunter2 ]"), "keyed_properties: k must be a string, a number or a boolean", true},
		{withKeyed("null"), "keyed_properties: k has no value", false},
		{"java: { classpath: [ a ] }, jndi: { file: " + bindings + " }", "RefFSContextFactory", false},
		{"jndi: { file: " + bindings + " }", "add the java block", false},
		{"jndi: { properties: { java.naming.provider.url: 'ldap://hunter2' } }", "add the java block", false},
		{"jndi: { properties: { java.naming.factory.initial: weblogic.jndi.WLInitialContextFactory } }", "add the java block", false},
		{"urls: [ 't3://h:7001' ]", "use the java block", true},
	} {
		t.Run(c.config, func(t *testing.T) {
			_, err := connectionOf(t, c.config)
			require.Regexp(t, c.complaint, err)
			assert.NotContains(t, err.Error(), "hunter2")
			for _, err := range []error{
				service.NewStreamBuilder().AddInputYAML("jms_input: { destination: q, redelivery: { dead_letter: d }, " + c.config + " }"),
				service.NewStreamBuilder().AddOutputYAML("jms_output: { destination: q, " + c.config + " }"),
				service.NewStreamBuilder().AddProcessorYAML("jms_request: { destination: q, " + c.config + " }"),
			} {
				if c.linted {
					assert.Regexp(t, c.complaint, err)
				} else {
					assert.NoError(t, err)
				}
			}
		})
	}
}

func TestTheJavaBlockKeepsTextAndTypes(t *testing.T) {
	c := mustConnection(t, `username: u, password: p, client_id: c, java: {
  classpath: [ lib/*.jar ], command: j, options: [ -Xmx1g ], connection_factory_class: a.Factory, system_properties: { s: false },
  connection_factory_properties: { autoGroup: true, brokerURL: "tcp://h", password: 01230, port: 1414, version: 1.10 },
  keyed_properties: { b: true, f: 0.5, i: 7, s: "7" } }`)
	c.Options.Java.Log, c.Options.Properties = nil, nil
	assert.Equal(t, transport.Options{Username: "u", Password: "p", ClientID: "c", IdleTimeout: 30 * time.Second, Java: &transport.Java{
		Command: "j", Options: []string{"-Xmx1g"}, Classpath: []string{"lib/*.jar"}, FactoryClass: "a.Factory",
		SystemProperties: map[string]string{"s": "false"},
		Setters: []transport.Setting{
			{Key: "brokerURL", Value: "tcp://h"}, {Key: "autoGroup", Value: "true", Kind: transport.BooleanSetting},
			{Key: "password", Value: "01230"}, {Key: "port", Value: "1414", Kind: transport.IntegerSetting}, {Key: "version", Value: "1.10"},
		},
		Keyed: []transport.Setting{
			{Key: "b", Value: "true", Kind: transport.BooleanSetting}, {Key: "f", Value: "0.5", Kind: transport.FloatSetting},
			{Key: "i", Value: "7", Kind: transport.IntegerSetting}, {Key: "s", Value: "7"},
		},
	}}, c.Options)
	assert.Equal(t, time.Minute, c.ConnectTimeout)
	assert.Equal(t, "java:a.Factory", c.Endpoints[0].String())
}

func TestJavasJNDIGetsTheFileAsItIsSpelt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "jndi.properties")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffjava.naming.factory.initial=a.Context \r\nconnectionFactory.CF=tcp://h\r\nk=file\r\n"), 0o600))
	c := mustConnection(t, "java: { classpath: [ a ] }, jndi: { file: "+file+", properties: { k: inline } }")
	assert.Equal(t, &transport.JavaJNDI{Factory: "ConnectionFactory", Environment: map[string]string{
		"java.naming.factory.initial": "a.Context", "connectionFactory.CF": "tcp://h", "k": "inline",
	}}, c.Options.Java.JNDI)
}

func TestNamesWithJava(t *testing.T) {
	c := mustConnection(t, byJNDI)
	for name, want := range map[string]message.Destination{
		"jndi:jms/in":               {Lookup: true, Name: "jms/in"},
		"jndi:java:/jms/in":         {Lookup: true, Name: "java:/jms/in"},
		"jndi:news":                 {Lookup: true, Kind: message.Topic, Name: "news"},
		"topic://jndi:in":           {Kind: message.Topic, Name: "jndi:in"}, // A message's reply-to may be called anything.
		"queue:///Q?targetClient=1": {Name: "/Q?targetClient=1"},
	} {
		got, err := c.Resolve(name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	for _, name := range []string{"jndi:ldap://127.0.0.1/x", "jndi:rmi:x", "jndi:a/ldap://127.0.0.1/x", "jndi:"} {
		_, err := c.Resolve(name)
		assert.Error(t, err, name)
	}
	_, err := mustConnection(t, byClass).Resolve("jndi:in")
	assert.ErrorContains(t, err, "needs the jndi field")
}

func TestAnInputSaysWhichJNDINamesAreTopics(t *testing.T) {
	c := mustConnection(t, byJNDI)
	source := func(name string, subscribes bool) string {
		conf, err := service.NewConfigSpec().Field(service.NewStringField("d")).ParseYAML("d: "+name, nil)
		require.NoError(t, err)
		d := c.Source(&fields.Reader{Conf: conf}, "d", subscribes)
		require.True(t, d.Lookup)
		return d.String()
	}
	assert.Equal(t, "jndi:a", source("jndi:a", false))
	assert.Equal(t, "topic://jndi:a", source("jndi:a", true))
	assert.Equal(t, "topic://jndi:a", source("topic://jndi:a", false))
}

func TestTheJavaBlocksValuesAreSecrets(t *testing.T) {
	var schema service.ConfigSchema
	schema.SetEnvironment(service.NewEmptyEnvironment())
	schema.Fields(connection.Fields()...)
	text, err := schema.NewStreamConfigMarshaller().SetScrubSecrets(true).AnyToYAML(map[string]any{"java": map[string]any{
		"connection_factory_properties": map[string]any{"a": "hunter2", "b": "7654321"},
		"keyed_properties":              map[string]any{"a": "hunter2", "b": 7654321, "c": true},
		"system_properties":             map[string]any{"a": "hunter2", "b": "7654321"},
	}})
	require.NoError(t, err)
	assert.Contains(t, text, "keyed_properties")
	assert.NotRegexp(t, "hunter2|7654321", text)
}

func TestAnOutputDoesNotStartWithoutJava(t *testing.T) {
	conf, err := output.Spec().ParseYAML("{ destination: q, java: { command: /absent/java, classpath: [ . ], connection_factory_class: F } }", nil)
	require.NoError(t, err)
	_, _, _, err = output.New(conf, service.MockResources())
	assert.ErrorContains(t, err, "java.command")
}
