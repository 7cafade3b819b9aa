package integration

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Every planted secret, and the payload, holds one of these.
const (
	secretMarker = "zqxsecret"
	numberMarker = "8675309"
)

// talkative turns on all that Benthos can say, its metrics included.
const talkative = `
logger: { level: TRACE }
metrics: { logger: { push_interval: 100ms } }
shutdown_timeout: 2s
`

func assertNoSecret(t *testing.T, output string, more ...string) {
	t.Helper()
	for _, secret := range append(more, secretMarker, numberMarker) {
		for line := range strings.Lines(strings.ToLower(output)) {
			require.NotContains(t, line, strings.ToLower(secret))
		}
	}
}

// plantedFields lists connection fields, good and bad, with $S for a secret and $A for a closed port.
func plantedFields(t *testing.T) []string {
	certs := harness.Certs(t)
	inFile := func(lines ...string) string {
		return jndiFile(t, strings.ReplaceAll(strings.Join(lines, "\n"), "$S", secretMarker))
	}
	inline := func(uri string) string { return "jndi: { properties: { connectionfactory.f: '" + uri + "' } }" }
	fields := []string{
		"urls: [ amqp://$A ], username: u, password: $S, connection_properties: { token: $S }",
		"urls: [ stomp://$A ], username: u, password: \"$S\\0\", connection_properties: { login: $S }",
		"urls: [ amqp://$A ], username: u, password: " + numberMarker,
		"urls: [ amqp://$A ], connection_properties: { pin: " + numberMarker + " }",
		"urls: [ amqps://$A ], tls: { client_certs: [ { cert: c, key: k, password: " + numberMarker + " } ] }",
		"jndi: { properties: { java.naming.provider.url: 'tcp://$A', userName: u, password: " + numberMarker + " } }",
		"urls: [ amqp://$A ], username: u, password: [ $S ]",
		"urls: [ amqp://$A ], username: u, password_file: $S",
		"urls: [ amqp://$A ], username: u, password: $S, password_file: f",
		"urls: [ amqp://$A ], sasl_mechanism: xoauth2, password: \"$S\\x01\"",
		"urls: 'amqp://u:$S@$A'",
		"urls: [ amqps://$A ], tls: { root_cas: $S }",
		"urls: [ amqps://$A ], tls: { client_certs: [ { cert: c, key: $S, password: $S } ] }",
		fmt.Sprintf("urls: [ amqps://$A ], tls: { client_certs: [ { cert: %q, key: %q, password: $S } ] }",
			readText(t, certs.ClientCert), readText(t, certs.ClientKey)),
		inline("failover:(amqp://$A,amqp://u:$S@$A)?jms.password=$S"),
		inline("amqp://$A?jms.username=u&jms.password=a&$S=b"),
		inline("amqps://$A?transport.keyStoreLocation=/absent;keyStorePassword=$S"),
		inline("ldap://u:$S@$A"),
		"jndi: { properties: { java.naming.provider.url: 'tcp://$A', userName: u, java.naming.security.credentials: $S } }",
		inFile("connectionfactory.f = failover:(amqp://127.0.0.1:1?jms.password=$S"),
		inFile("connectionfactory.f = amqp://u:$S%zz@127.0.0.1:1"),
		inFile("connectionfactory.f = amqp://127.0.0.1:1", "java.naming.security.credentials = ENC($S)"),
		inFile("connectionfactory.f = amqp://127.0.0.1:1", `java.naming.security.credentials = $S\u12`),
	}
	closed := harness.FreeAddr(t)
	for _, url := range []string{
		"amqp://u:$S@$A", "stomp://u:$S@$A", "amqp://$S@$A", "amqp://u:%zz$S@$A", "amqp://u:$S/x@$A", "amqp://u:1#$S@$A", "amqp://u:$S",
		"amqp://$A?password=$S", "amqp:/u:$S@$A", "failover:(amqp://u:$S@$A)",
	} {
		fields = append(fields, urlField(url))
	}
	for i := range fields {
		fields[i] = strings.NewReplacer("$S", secretMarker, "$A", closed).Replace(fields[i])
	}
	return fields
}

// beyondEcho finds what Benthos's echo shows whatever a field's spec says, as docs/connecting.md warns:
// a secret in a field for a path, and a string in place of a list.
var beyondEcho = regexp.MustCompile(`password_file: ` + secretMarker + `|urls: '`)

func TestSecretsStayOutOfLintEchoAndStartup(t *testing.T) {
	t.Parallel()
	keyLine := strings.Split(readText(t, harness.Certs(t).ClientKey), "\n")[1]
	for i, fields := range plantedFields(t) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			t.Log(fields)
			config := harness.WriteFile(t, "config.yaml", talkative+"http: { enabled: false }\n"+
				"input: { jms_input: { destination: q, "+fields+" } }\noutput: { jms_output: { destination: q, "+fields+" } }")
			commands := [][]string{{"lint"}, {"run", "--chilled"}, {"echo"}}
			if beyondEcho.MatchString(fields) {
				commands = commands[:2]
			}
			for _, command := range commands {
				p := harness.Start(t, append(command, config))
				harness.Eventually(t, "an exit or a failure to connect", func() bool {
					return !p.Running() || strings.Contains(p.Logs(), "Failed to connect to jms_input")
				})
				p.Kill()
				assert.True(t, command[0] == "lint" || p.Logs() != "", "%s says something", command)
				assertNoSecret(t, p.Logs(), keyLine)
			}
		})
	}
}

func TestSecretsStayOutOfARunningPipeline(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		password := []string{tg.Password, url.QueryEscape(tg.Password), "s@s%w#o"}
		withLogin := func(address, password string) string {
			fields := urlField(fmt.Sprintf("%s://%s@%s", tg.Protocol, url.UserPassword(tg.User, password), address))
			if tg.Protocol == harness.OwnOpenWire { // It has no place for properties.
				return fields
			}
			return fields + ", connection_properties: { token: " + secretMarker + " }"
		}
		in, out, dead, proxy := tg.NewQueue(t), tg.NewQueue(t), tg.NewQueue(t), tg.Proxy(t)
		good := withLogin(proxy.Addr(), tg.Password)
		sending := good
		if other := tg.Sending(); other != tg {
			sending = strings.Replace(withLogin(other.Addr(), tg.Password), string(tg.Protocol), string(other.Protocol), 1)
		}
		// Each tier but the last fails in its own way. The message with the type "poison" fails them all.
		p := harness.Run(t, talkative+fmt.Sprintf(`
input:
  broker:
    inputs:
      - jms_input: { %[1]s, destination: %[2]s, max_message_bytes: 8KiB, redelivery: { max_attempts: 2, dead_letter: %[4]s } }
      - jms_input: { %[5]s, destination: %[2]s }
  processors: [ log: { message: 'metadata ${! @.string() }' } ]
output:
  fallback:
    - jms_output: { %[6]s, destination: '${! content().string().number() }' }
    - jms_output: { %[6]s, destination: %[3]s, message_type: map }
    - jms_output: { %[6]s, destination: %[3]s, format: envelope }
    - jms_output: { %[6]s, destination: %[3]s, priority: '${! content() }' }
    - jms_output: { %[6]s, destination: '${! if @jms_correlation_id == "poison" { "bad://" } else { %[3]q } }' }
`, good, in, out, dead, withLogin(tg.Addr(), secretMarker), sending))

		payload := "{" + secretMarker
		tg.Java(t).Send(in, harness.Text(payload))
		tg.WaitDepth(t, out, 1)
		tg.Java(t).Send(in, harness.Message{Text: payload, CorrelationID: "poison"})
		tg.WaitDepth(t, dead, 1)
		tg.WaitDepth(t, in, 0)
		tg.Java(t).Send(in, harness.Text(strings.Repeat(payload, 1000)))
		p.WaitLog("max_message_bytes")
		proxy.Cut()
		p.WaitLogCount("Receiving from", 2)
		for _, said := range []string{refusedLogin, "jms_key", "input_received"} {
			p.WaitLog(said)
		}
		p.Stop()

		assertNoSecret(t, p.Logs(), password...)
		assertNoSecret(t, fmt.Sprint(tg.Java(t).ReceiveOne(dead).Properties, tg.Java(t).ReceiveOne(out).Properties), password...)
	}, harness.AllKinds()...)
}

func TestAServerOnItsOwnPortTellsCallersNoSecret(t *testing.T) {
	t.Parallel()
	addr, web := harness.FreeAddr(t), harness.NewService(t, func(harness.Post) int { return http.StatusInternalServerError })
	hook := strings.Replace(web.URL, "//", "//app:hunter22@", 1) + "/hooks/Sup3rS3cret"
	harness.Run(t, fmt.Sprintf("input: { http_server: { address: %q } }\noutput: %s", addr, postTo(hook)))
	harness.Eventually(t, "the failure", func() bool {
		status, answer := tryHTTP(t, http.MethodPost, "http://"+addr+"/post", "1", nil)
		assert.NotRegexp(t, "hunter22|Sup3rS3cret", answer)
		return status == http.StatusBadGateway && strings.Contains(answer, "(500)")
	})
}
