package connection_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	_ "github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
	_ "github.com/benthos-jms/benthos-jms/internal/component/request"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// connectionOf reads the inside of a YAML flow mapping, as a constructor does with lint turned off.
func connectionOf(t *testing.T, config string) (connection.Settings, error) {
	t.Helper()
	conf, err := service.NewConfigSpec().Fields(connection.Fields()...).ParseYAML("{"+config+"}", nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	c := connection.ReadForInput(r)
	return c, r.Err
}

func mustConnection(t *testing.T, config string) connection.Settings {
	t.Helper()
	c, err := connectionOf(t, config)
	require.NoError(t, err)
	return c
}

func factoryAt(uri string) string {
	return fmt.Sprintf("jndi: { properties: { connectionfactory.f: %q, queue.in: orders, topic.news: prices } }", uri)
}

func TestBadConnectionsAreRefused(t *testing.T) {
	const plain, secure = "urls: [ amqp://h ], ", "urls: [ amqps://h ], "
	for _, c := range []struct {
		config, complaint string
		linted            bool
	}{
		{"client_id: x", "at least one broker", true},
		{plain + factoryAt("amqp://h"), "exclude each other", true},
		{plain + "jndi: { connection_factory: f }", "needs jndi.file", false},
		{"jndi: { file: /absent }", "jndi.file: cannot read the file", false},
		{"jndi: { properties: { java.naming.provider.url: 'ldap://h' } }", "LDAP", false},
		{plain + "username: u, password: p, password_file: f", "only one of", true},
		{plain + "password_file: f, credential_source: s", "only one of", true},
		{plain + "credential_source: absent", "RegisterCredentialSource", false},
		{plain + "password: p", "needs username", false},
		{plain + "sasl_mechanism: plain", "needs username", false},
		{plain + "sasl_mechanism: gssapi", "gssapi|must be one of", true},
		{plain + "sasl_mechanism: ANONYMOUS, username: u", "send no user name", true},
		{"urls: [ 'amqp://u:p@h' ], sasl_mechanism: anonymous", "send no user name", false},
		{secure + "sasl_mechanism: external", "needs TLS and a certificate", false},
		{plain + "sasl_mechanism: xoauth2", "needs a token", false},
		{"urls: [ stomp://h ], sasl_mechanism: xoauth2, password: p", "STOMP has no xoauth2", true},
		{factoryAt("amqp://h?amqp.saslMechanisms=EXTERNAL&jms.username=u&jms.password=p"), "saslMechanisms allows no login", false},
		{plain + "tls: { skip_cert_verify: true }", "without TLS would ignore", true},
		{"urls: [ amqps://a, stomp://b ], tls: { skip_cert_verify: true }", "without TLS would ignore", true},
		{factoryAt("tcp://h") + ", tls: { skip_cert_verify: true }", "without TLS would ignore", false},
		{secure + "tls: { root_cas: nonsense }", "no PEM certificate", false},
		{secure + "tls: { root_cas_file: /absent }", "cannot read the file", false},
		{secure + "tls: { skip_cert_verify: true, root_cas_file: " + harness.Certs(t).CA + " }", "would ignore the root CAs", true},
		{secure + "tls: { client_certs: [ { cert: c, key: k, key_file: f } ] }", "not both", true},
		{"urls: [ stomp://h ], provider: qpid", "does not speak STOMP", false},
	} {
		t.Run(c.config, func(t *testing.T) {
			_, err := connectionOf(t, c.config)
			assert.Regexp(t, c.complaint, err)
			if c.linted {
				assert.Regexp(t, c.complaint, service.NewStreamBuilder().AddInputYAML("jms_input: { destination: q, "+c.config+" }"))
				assert.Regexp(t, c.complaint, service.NewStreamBuilder().AddOutputYAML("jms_output: { destination: q, "+c.config+" }"))
				assert.Regexp(t, c.complaint, service.NewStreamBuilder().AddProcessorYAML("jms_request: { destination: q, "+c.config+" }"))
			}
		})
	}
}

func TestAJoinedOutputTakesOnlyNames(t *testing.T) {
	build := func(config string) (lint, built error) {
		config = "{ transactions: join, " + config + " }"
		conf, err := output.Spec().ParseYAML(config, nil)
		require.NoError(t, err)
		_, _, _, built = output.New(conf, service.MockResources())
		return service.NewStreamBuilder().AddOutputYAML("jms_output: " + config), built
	}
	lint, built := build("destination: 'jndi:out', jndi: { properties: { queue.out: invoices } }")
	require.NoError(t, errors.Join(lint, built))

	for config, complaint := range map[string]string{
		"destination: q, java: { command: j }":   "connection of the jms_input",
		"destination: q, urls: [ amqp://h ]":     "connection of the jms_input",
		"destination: q, password_file: f":       "connection of the jms_input",
		"destination: q, tls: { enabled: true }": "connection of the jms_input",
	} {
		lint, built := build(config)
		assert.ErrorContains(t, lint, complaint, config)
		assert.ErrorContains(t, built, complaint, config)
	}
}

func TestFieldsWinOverJNDI(t *testing.T) {
	factory := factoryAt("ssl://h?jms.username=u&jms.password=p&jms.clientID=c&amqp.vhost=v&amqp.idleTimeout=7000" +
		"&transport.connectTimeout=3000&amqp.saslMechanisms=XOAUTH2&transport.trustAll=true")
	c := mustConnection(t, factory)
	assert.Equal(t, []dial.Endpoint{{Protocol: provider.Native, Address: "h:61616", Secure: true}}, c.Endpoints)
	texts := func() []string {
		return []string{c.Options.Username, c.Options.Password, c.Options.ClientID, c.Options.VirtualHost, c.Options.Mechanism}
	}
	assert.Equal(t, []string{"u", "p", "c", "v", "XOAUTH2"}, texts())
	assert.Equal(t, []time.Duration{3 * time.Second, 7 * time.Second}, []time.Duration{c.ConnectTimeout, c.Options.IdleTimeout})
	assert.True(t, c.Options.TLS.InsecureSkipVerify)

	c = mustConnection(t, factory+", username: U, password: P, client_id: C, virtual_host: V, sasl_mechanism: plain, "+
		"connect_timeout: 10s, idle_timeout: 30s, tls: { root_cas_file: "+harness.Certs(t).CA+" }")
	assert.Equal(t, []string{"U", "P", "C", "V", "PLAIN"}, texts())
	assert.Equal(t, []time.Duration{10 * time.Second, 30 * time.Second}, []time.Duration{c.ConnectTimeout, c.Options.IdleTimeout})
	assert.False(t, c.Options.TLS.InsecureSkipVerify)
}

func TestOnlyAnInputInheritsTheFactorysClientID(t *testing.T) {
	for config, want := range map[string]string{"": "", ", client_id: own": "own"} {
		conf, err := output.Spec().ParseYAML("{ destination: q, "+factoryAt("amqp://h?jms.clientID=c")+config+" }", nil)
		require.NoError(t, err)
		c := connection.Read(&fields.Reader{Conf: conf})
		assert.Equal(t, want, c.Options.ClientID)
		assert.Equal(t, []string{"clientID"}, c.Names.Ignored)
	}
}

func TestJNDINamesResolve(t *testing.T) {
	c := mustConnection(t, factoryAt("amqp://h"))
	for name, want := range map[string]message.Destination{
		"jndi:in":                {Name: "orders"},
		"jndi:news":              {Kind: message.Topic, Name: "prices"},
		"jndi:dynamicQueues/a":   {Name: "a"},
		"jndi:dynamicTopics/a.b": {Kind: message.Topic, Name: "a.b"},
		"in":                     {Name: "in"},
		"queue://jndi:in":        {Name: "jndi:in"},
	} {
		got, err := c.Resolve(name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	_, err := c.Resolve("jndi:absent")
	assert.ErrorContains(t, err, "add queue.absent")
}

func TestPasswordFileLosesOneLineEnding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	c := mustConnection(t, "urls: [ amqp://h ], username: u, password_file: "+path)
	_, _, err := c.Credentials(t.Context(), "")
	require.ErrorContains(t, err, "password_file: cannot read the file")

	for content, want := range map[string]string{
		"p": "p", "p\n": "p", "p\r\n": "p", "\ufeffp\r\n": "p", "p \n": "p ", "p\n\n": "p\n", "a\nb": "a\nb", "p\r": "p\r", "\n": "",
	} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, got, err := c.Credentials(t.Context(), "")
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil, "an empty file is an error")
	}
}
