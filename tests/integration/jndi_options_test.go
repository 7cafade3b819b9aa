package integration

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// optionClasses gives the prefix with which a URL reaches the setters, or the constants, of each class of the clients.
var optionClasses = map[string]string{
	"org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory":        "",
	"org.apache.activemq.artemis.core.client.impl.ServerLocatorImpl":          "",
	"org.apache.activemq.artemis.core.remoting.impl.netty.TransportConstants": "",
	"org.apache.activemq.transport.failover.FailoverTransport":                "",
	"org.apache.activemq.transport.tcp.TcpTransport":                          "",
	"org.apache.activemq.transport.AbstractInactivityMonitor":                 "",
	"org.apache.activemq.ActiveMQConnectionFactory":                           "jms.",
	"org.apache.activemq.openwire.OpenWireFormatFactory":                      "wireFormat.",
	"org.apache.qpid.jms.JmsConnectionFactory":                                "jms.",
	"org.apache.qpid.jms.transports.TransportOptions":                         "transport.",
	"org.apache.qpid.jms.provider.amqp.AmqpProvider":                          "amqp.",
	"org.apache.qpid.jms.provider.failover.FailoverProvider":                  "failover.",
}

// clientOptions reads the options out of the clients' jars.
func clientOptions(t *testing.T) (options []string) {
	jars := harness.Artemis.Jars(t, `^(artemis-(jakarta|core)-client|activemq-client|qpid-jms-client)-`)
	args := []string{"-J-XX:TieredStopAtLevel=1", "-constants", "-cp", strings.Join(jars, string(filepath.ListSeparator))}
	for class := range optionClasses {
		args = append(args, class)
	}
	listing, err := exec.Command("javap", args...).Output()
	require.NoError(t, err)

	header := regexp.MustCompile(`^public .*?class (\S+)`)
	setter := regexp.MustCompile(` set([A-Z]\w*)\((?:[a-z]+|java\.lang\.\w+(?:\[\])?)\)`)
	constant := regexp.MustCompile(`String \w+ = "([a-z][\w-]*)";`)
	var class string
	for line := range strings.Lines(string(listing)) {
		if m := header.FindStringSubmatch(line); m != nil {
			class = m[1]
		} else if m := setter.FindStringSubmatch(line); m != nil {
			options = append(options, optionClasses[class]+strings.ToLower(m[1][:1])+m[1][1:])
		} else if m := constant.FindStringSubmatch(line); m != nil && strings.HasSuffix(class, "Constants") && !strings.Contains(line, " DEFAULT_") {
			options = append(options, m[1])
		}
	}
	slices.Sort(options)
	return slices.Compact(options)
}

func TestEveryOptionOfTheJavaClientsIsTakenOrRefusedForSecurity(t *testing.T) {
	t.Parallel()
	options := clientOptions(t)
	require.Greater(t, len(options), 250)
	var refused []string
	for _, option := range options {
		var err error
		for _, value := range []string{"10", "false", "true", "JKS", "TLSv1.2", "PLAIN", "JDK", ""} {
			if err = new(jndi.Config).AddURL("ssl://broker:61616?user=app&password=p&" + option + "=" + value); err == nil {
				break
			}
		}
		if err != nil {
			assert.ErrorContains(t, err, "option "+option+": it looks like a security option")
			refused = append(refused, option)
		}
	}
	assert.ElementsMatch(t, strings.Fields(`crcOptions crlPath enabledCipherSuites ocspResponderURL passwordCodec sniHost sslContext
		socksHost socksPassword socksPort socksRemoteDNS socksUsername socksVersion trustManagerFactoryPlugin
		transport.disabledCipherSuites transport.enabledCipherSuites`), refused)
}

func TestArtemisOwnURLConnects(t *testing.T) {
	t.Parallel()
	b, queue := harness.Shared(t, harness.Artemis), harness.Name(t)
	b.Java(t).SendNumbered(queue, 1)
	r := newReader(t, at("tcp://"+b.NativeAddr()+"?user=app&password=p&failoverAttempts=10", queue))
	assert.Equal(t, []int{0}, numbersOf(t, r.Take(1)))
}
