package jndi

import (
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

func load(t *testing.T, file string) *Config {
	t.Helper()
	c, err := Load([]byte(file), nil, "")
	require.NoError(t, err, file)
	return c
}

func at(host string, port int, tls, native bool) Endpoint {
	if native {
		return Endpoint{Host: host, Port: port, TLS: tls, Protocol: provider.Native}
	}
	return Endpoint{Host: host, Port: port, TLS: tls, Protocol: provider.AMQP}
}

func TestSampleFiles(t *testing.T) {
	pair := func(port int, tls, native bool) []Endpoint {
		return []Endpoint{at("mq1.example.com", port, tls, native), at("mq2.example.com", port, tls, native)}
	}
	for name, want := range map[string]Config{
		"qpid": {
			Endpoints: pair(5671, true, false), Ignored: []string{"failover.maxReconnectAttempts"}, Failover: true,
			Settings: Settings{ClientID: "billing", VirtualHost: "finance", IdleTimeout: 30 * time.Second},
		},
		"artemis": {Endpoints: pair(61616, true, true), Failover: true},
		"classic": {Endpoints: pair(61616, false, true), Ignored: []string{"randomize"}, Failover: true, Settings: Settings{ConnectTimeout: 5 * time.Second}},
	} {
		file, err := os.ReadFile("../../resources/jndi/" + name + ".properties")
		require.NoError(t, err)
		got := load(t, string(file))
		want.Username, want.Password, want.properties = "billing", "change-me", got.properties
		assert.Equal(t, want, *got, name)

		for jndiName, destination := range map[string]Destination{
			"orders": {"orders.incoming", false}, "prices": {"prices.eu", true},
			"dynamicQueues/a/b": {"a/b", false}, "dynamicTopics/c": {"c", true},
		} {
			d, err := got.Lookup(jndiName)
			require.NoError(t, err)
			assert.Equal(t, destination, d)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "connectionfactory.f=amqp://h:1\npassword=pé😀\\\\ud83d${x} \nqueue.q=größe\n"
	continued := "# comment \\\nconnection\\\n  factory.f=amqp://\\\n\th:1\n! other\npassword=pé😀\\\\ud83d${x} \nqueue.q=größe\\"
	var little, big []byte
	for _, u := range utf16.Encode([]rune("\ufeff" + clean)) {
		little, big = append(little, byte(u), byte(u>>8)), append(big, byte(u>>8), byte(u))
	}
	for name, file := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16LE": string(little), "UTF-16BE": string(big),
		"continued": continued, "CRLF": strings.ReplaceAll(continued, "\n", "\r\n"), "CR": strings.ReplaceAll(continued, "\n", "\r"),
		"colons": strings.ReplaceAll(clean, "=", " : "), "spaces": strings.ReplaceAll(clean, "=", "\t "),
		"escapes":         strings.NewReplacer("é", `\u00e9`, "😀", `\uD83D\uDE00`, ":", `\:`).Replace(clean),
		"ISO-8859-1":      strings.NewReplacer("é", "\xe9", "ö", "\xf6", "ß", "\xdf", "😀", `\ud83d\ude00`).Replace(clean),
		"trailing blanks": strings.NewReplacer(":1", ":1 \t", "ße", "ße  ").Replace(clean),
	} {
		c := load(t, file)
		assert.Equal(t, []Endpoint{at("h", 1, false, false)}, c.Endpoints, name)
		assert.Equal(t, `pé😀\ud83d${x} `, c.Password, name)
		assert.Empty(t, c.Ignored, name)
		d, err := c.Lookup("q")
		require.NoError(t, err, name)
		assert.Equal(t, "größe", d.Name, name)
	}
}

var uris = map[string][]Endpoint{
	"amqp://h":                                  {at("h", 5672, false, false)},
	"AMQPS://u:p@[::1]/":                        {at("::1", 5671, true, false)},
	"ssl://h:1?socket.verifyHostName=false":     {at("h", 1, true, true)},
	"tcp://h?password=a;b;sslEnabled=true;":     {at("h", 61616, true, true)},
	"tcp://h?ha=true&amp;sslEnabled=true":       {at("h", 61616, true, true)},
	"amqps://h?sslEnabled=false":                {at("h", 5671, true, false)},
	"failover:tcp://a:1,ssl://b:2":              {at("a", 1, false, true), at("b", 2, true, true)},
	"failover://( amqp://a:1 , amqp://b:2 )":    {at("a", 1, false, false), at("b", 2, false, false)},
	"tcp://a:1#tcp://b:2":                       {at("a", 1, false, true), at("b", 2, false, true)},
	"(tcp://a:1?sslEnabled=true,tcp://b:2)?x=1": {at("a", 1, true, true), at("b", 2, false, true)},
}

func TestEndpoints(t *testing.T) {
	for uri, want := range uris {
		assert.Equal(t, want, load(t, "java.naming.provider.url="+uri).Endpoints, uri)
	}
}

func TestOptions(t *testing.T) {
	c := load(t, "connectionfactory.f=amqps://h?amqp.saslMechanisms=GSSAPI,external&transport.connectTimeout=250"+
		"&transport.keyStoreLocation=k&transport.keyStorePassword=a+b%2B&transport.storeType=PKCS12&transport.verifyHost=false"+
		"&transport.enabledProtocols=TLSv1.3&jms.deserializationPolicy.allowList=x&jms.prefetchPolicy.all=1")
	assert.Equal(t, Settings{
		SASLMechanisms: []string{"EXTERNAL"}, ConnectTimeout: 250 * time.Millisecond,
		TLS: TLS{KeyStore: Store{"k", "a b+"}, SkipHostCheck: true, MinVersion: 0x304, MaxVersion: 0x304},
	}, c.Settings)
	assert.Equal(t, []string{"jms.deserializationPolicy.allowList", "jms.prefetchPolicy.all"}, c.Ignored)
}

func TestChoosingAndOverriding(t *testing.T) {
	file := []byte("connectionFactory.a=tcp://a?password=uri\nconnectionFactory.b=tcp://b\nconnection.b.clientID=id\npassword=shared")
	_, err := Load(file, nil, "")
	require.ErrorContains(t, err, "set jndi.connection_factory to one of [a b]")
	_, err = Load(file, nil, "c")
	require.ErrorContains(t, err, `"c" is not defined`)

	c, err := Load(file, nil, "a")
	require.NoError(t, err)
	assert.Equal(t, Settings{Login: Login{Password: "uri"}}, c.Settings)
	c, err = Load(file, map[string]string{"java.naming.security.credentials": "inline"}, "a")
	require.NoError(t, err)
	assert.Equal(t, Settings{Login: Login{Password: "inline"}}, c.Settings)
	c, err = Load(file, map[string]string{"connectionfactory.b": "amqp://other"}, "b")
	require.NoError(t, err)
	assert.Equal(t, "other:5672", c.Endpoints[0].Address())
	assert.Equal(t, Settings{Login: Login{Password: "shared"}, ClientID: "id"}, c.Settings)
}

// Allocations stand in for time, which a busy machine would distort.
func TestManyFactoriesLoadInLinearTime(t *testing.T) {
	for name, line := range map[string]string{
		"alike":            "connectionfactory.f%d=amqp://h\n",
		"different":        "connectionfactory.f%d=amqp://h%[1]d\n",
		"with own options": "connectionfactory.f%d=amqp://h\nconnection.f%[1]d.userName=u\n",
		"with shared keys": "connectionfactory.f%d=amqp://h\nsetting%[1]d=1\n",
	} {
		allocated := func(factories int) float64 {
			var file []byte
			for i := range factories {
				file = fmt.Appendf(file, line, i)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Load(file, nil, "")
			runtime.ReadMemStats(&after)
			assert.Equal(t, name == "different", err != nil, name)
			assert.Less(t, len(fmt.Sprint(err)), 300, name)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		require.Less(t, allocated(5000)/allocated(500), 30.0, name)
	}
}

func TestRefusalsNameTheCauseAndNoValue(t *testing.T) {
	const f = "connectionfactory.f="
	for file, want := range map[string]string{
		"": "no broker address",
		"java.naming.provider.url=ldap://hunter2":                                "LDAP",
		"java.naming.factory.initial=com.sun.jndi.fscontext.RefFSContextFactory": ".bindings",
		"CF/RefAddr/0/Content=hunter2":                                           ".bindings",
		"java.naming.factory.initial=hunter2":                                    "is not that of",
		"a=b\npassword=hunter2\\uZZ":                                             "line 2",
		"=hunter2":                                                               "line 1 has no key",
		f + "vm://hunter2":                                                       "vm://",
		f + "failover:(amqp://a,discovery:(multicast://hunter2))":                "discovery",
		f + `"amqp://hunter2"`:                                                   "quotes",
		f + "udp://hunter2":                                                      "udp",
		f + "amqpws://hunter2":                                                   "WebSockets",
		f + "hunter2:x@h":                                                        "the scheme must be",
		f + "failover:(amqp://u:hunter2@h":                                       "must end in )",
		f + "amqp://u:hunter2":                                                   "host:port",
		f + "amqp://u:hunter2%@h":                                                "percent-encode",
		f + "amqp://h:65536":                                                     "port",
		f + "amqp://${hunter2}":                                                  "not expanded",
		f + "amqp://h?jms.password=hunter2%":                                     "jms.password is malformed",
		f + "amqp://h?jms.password=a&hunter2":                                    "name=value",
		f + "tcp://h?password=a;hunter2=b":                                       "follows password",
		f + "tcp://h?password=ENC(3a34fd21b82bf2a822fa49a8d8fa115d)":             "masked",
		f + "amqps://h?transport.enabledCipherSuites=hunter2":                    "transport.enabledCipherSuites",
		f + "amqps://h?newAuthThing=hunter2":                                     "newAuthThing",
		f + "amqps://h?transport.verifyHost=hunter2":                             "true or false",
		f + "amqps://h?transport.trustStoreType=hunter2":                         "convert the store",
		f + "amqp://h?amqp.saslMechanisms=hunter2":                               "must allow one of",
		f + "amqp://h?jms.queuePrefix=hunter2":                                   "jms.queuePrefix",
		f + "tcp://h?trustStorePath=hunter2":                                     "without TLS",
		f + "(amqps://a?transport.trustAll=true,amqps://b)":                      "the brokers differ",
		f + "amqp://h\njava.naming.security.protocol=hunter2":                    "java.naming.security.protocol",
		f + "tcp://h\nconnection.typo.sslEnabled=true":                           "no connection factory",
		f + "tcp://h?ha=true\\ \n&hunter2=1&sslEnabled=true":                     "must end in a backslash",
	} {
		_, err := Load([]byte(file), nil, "")
		if assert.ErrorContains(t, err, want, file) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestLookupRefusals(t *testing.T) {
	c := load(t, "brokerURL=tcp://h\nqueue.a=x\ntopic.a=x\nqueue.b=\nqueue.c=${Q}\nqueue.d=x?consumer.exclusive=true")
	for name, want := range map[string]string{
		"a": "both", "b": "empty", "c": "not expanded", "d": "destination options", "e": "defined: [a b c d]", "dynamicQueues/": "empty",
	} {
		_, err := c.Lookup(name)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzURI(f *testing.F) {
	for uri := range uris {
		f.Add(uri)
	}
	f.Add(`a&b;c=d%)?,tcp://#${x}\ +@`)
	f.Fuzz(func(t *testing.T, text string) {
		loadURI := func(uri string) (*Config, error) { return Load(nil, map[string]string{providerURLKey: uri}, "") }
		if c, err := loadURI(text); err == nil {
			require.NotEmpty(t, c.Endpoints)
			for _, e := range c.Endpoints {
				require.True(t, e.Host != "" && e.Port > 0 && e.Port < 1<<16)
			}
		}

		// Encoded, any password survives. Raw, it is never repeated.
		c, err := loadURI("failover:(tcp://h?password=x" + url.QueryEscape(text) + ")")
		require.NoError(t, err)
		require.Equal(t, "x"+text, c.Password)
		if _, err := loadURI("tcp://h?password=hunter2" + text); !strings.Contains(text, "hunter2") {
			require.NotContains(t, fmt.Sprint(err), "hunter2")
		}
	})
}

func TestAnHTTPUpgradeChoosesCore(t *testing.T) {
	c := load(t, "connectionfactory.f = tcp://eap:8080?httpUpgradeEnabled=true;httpUpgradeEndpoint=http-acceptor&activemqServerName=default")
	upgrade := provider.HTTPUpgrade{Enabled: true, Acceptor: "http-acceptor", Server: "default"}
	assert.Equal(t, []Endpoint{{Host: "eap", Port: 8080, Protocol: provider.Core, Upgrade: upgrade}}, c.Endpoints)
	assert.Empty(t, c.Ignored)

	assert.ErrorContains(t, new(Config).AddURL("amqp://eap:8080?httpUpgradeEnabled=true"), "use tcp:// or core://")
	assert.ErrorContains(t, new(Config).AddURL("remote+http://eap:8080"), "httpUpgradeEnabled=true")
}
