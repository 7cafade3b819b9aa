package integration

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func jndiFile(t *testing.T, lines ...string) string {
	return "jndi: { file: " + harness.WriteFile(t, "jndi.properties", strings.Join(lines, "\r\n")) + " }"
}

func jndiLogin(b *harness.Broker) string {
	return "java.naming.security.principal = " + b.User +
		"\njava.naming.security.credentials = " + strings.ReplaceAll(b.Password, `\`, `\\`)
}

func TestJNDIFileDrivesAJoinedRelay(t *testing.T) {
	t.Parallel()
	b := harness.Secured(t, harness.Artemis)
	in, out := harness.Name(t), harness.Name(t)
	b.Java(t).SendNumbered(in, 10)
	jndi := jndiFile(t,
		"java.naming.factory.initial=org.apache.activemq.artemis.jndi.ActiveMQInitialContextFactory",
		fmt.Sprintf("connectionFactory.ConnectionFactory=(tcp://%s,tcp://%s)?reconnectAttempts=7&user=%s&password=%s",
			harness.FreeAddr(t), b.NativeAddr(), b.User, url.QueryEscape(b.Password)),
		"queue.orders="+in, "queue.invoices="+out)

	relay := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %[1]s, destination: "jndi:orders", mode: drain } }
pipeline: { threads: 1 }
output: { reject_errored: { jms_output: { %[1]s, destination: "jndi:invoices", reply_to: "jndi:dynamicTopics/news", transactions: join } } }
`, jndi))
	requireExit(t, relay, exitUnconfirmed, "manage permission")

	assert.Contains(t, relay.Logs(), "no effect here: reconnectAttempts")
	b.WaitDepth(t, in, 0)
	b.WaitDepth(t, out, 10)
	assert.Equal(t, "topic://news", b.Java(t).ReceiveOne(out).ReplyTo)
}

func TestJNDILogsIn(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		if tg.Protocol == harness.STOMP {
			turnedAway(t, jndiFile(t, "java.naming.provider.url = tcp://"+tg.Addr())+awaitsSilence, "needs its client in the java block")
			return
		}
		certs := harness.Certs(t)
		admitted(t, tg.Broker, jndiFile(t, "connectionfactory.f = "+tg.URL(), jndiLogin(tg.Broker)))
		wrong := jndiFile(t, "connectionfactory.f = "+tg.URL()+"?jms.username=tester&jms.password=wrong")
		turnedAway(t, wrong, refusedLogin)
		admitted(t, tg.Broker, wrong+loginOf(tg.Broker))

		trust := "?transport.trustStoreLocation=" + certs.CA
		byNumber := "connectionfactory.f = " + "ssl://127.0.0.1" + tg.TLSURL()[strings.LastIndex(tg.TLSURL(), ":"):]
		turnedAway(t, jndiFile(t, byNumber+trust, jndiLogin(tg.Broker)), "a name that is in the broker's certificate")
		admitted(t, tg.Broker, jndiFile(t, byNumber+trust+"&transport.verifyHost=false", jndiLogin(tg.Broker)))
		turnedAway(t, jndiFile(t, byNumber+trust+"&transport.verifyHost=false", jndiLogin(tg.Broker))+
			", tls: { root_cas_file: "+certs.StrangerCert+" }", "unknown authority")

		keys := harness.WriteFile(t, "keys.pem", readText(t, certs.ClientCert)+readText(t, certs.ClientKey))
		admitted(t, tg.Broker, jndiFile(t, "connectionfactory.f = "+tg.MutualTLSURL()+trust+"&transport.keyStoreLocation="+keys))
	}, harness.Artemis, harness.Classic)
}

func TestATCPURLSpeaksWhatItsPortDoes(t *testing.T) {
	t.Parallel()
	artemis, classic := harness.Secured(t, harness.Artemis), harness.Secured(t, harness.Classic)
	for _, c := range []struct {
		broker            *harness.Broker
		address, protocol string
	}{
		{artemis, artemis.NativeAddr(), "AMQP"}, {artemis, artemis.CoreOnlyAddr(), "Core"}, {classic, classic.NativeAddr(), "OpenWire"},
	} {
		t.Run(c.protocol, func(t *testing.T) {
			t.Parallel()
			queue := c.broker.NewQueue(t)
			c.broker.Java(t).SendNumbered(queue, 1)
			file := jndiFile(t, "java.naming.provider.url = tcp://"+c.address, jndiLogin(c.broker))
			in := newReader(t, file+", destination: "+queue)
			assert.Equal(t, []int{0}, numbersOf(t, in.Take(1)))
			in.WaitLog(t, "over "+c.protocol)
		})
	}
}

func TestAURLForAnotherProtocolThanItsPortsSaysWhatToWrite(t *testing.T) {
	t.Parallel()
	classic := harness.Secured(t, harness.Classic)
	for _, scheme := range []string{"amqp", "stomp", "core"} {
		// Classic's greeting races its own hanging up, so the cause is either.
		turnedAway(t, urlField(scheme+"://"+classic.NativeAddr()), "speaks another protocol|hung up without answering", "write tcp://")
	}
}
