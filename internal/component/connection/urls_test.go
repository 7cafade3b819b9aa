package connection_test

import (
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
)

// describe gives the endpoints, each with its login, and then whichever other settings are set.
func describe(c connection.Settings) (text string) {
	for _, e := range c.Endpoints {
		text += e.String() + " "
		if user := c.Options.Username + e.Username; user != "" {
			text += fmt.Sprintf("as %s:%s ", user, c.Options.Password+e.Password)
		}
	}
	for _, setting := range []struct {
		set  bool
		text string
	}{
		{c.Options.VirtualHost != "", "vhost " + c.Options.VirtualHost}, {c.Options.ClientID != "", "id " + c.Options.ClientID},
		{c.Options.Presumed != nil, "presumed"}, {c.Options.TLS.InsecureSkipVerify, "unverified"},
		{c.Referrals.AnyHost, "failover"}, {c.Referrals.IgnoreBackups, "no backups"},
	} {
		if setting.set {
			text += "[" + setting.text + "]"
		}
	}
	return text
}

func TestAURLMeansTheSameInURLsAndInJNDI(t *testing.T) {
	for url, want := range map[string]string{
		// Amazon MQ, CloudAMQP and Service Bus show these.
		"failover:(amqp+ssl://a:5671,amqp+ssl://b:5671)":     "amqps://a:5671 amqps://b:5671 [failover]",
		"failover:(stomp+ssl://a:61614,stomp+ssl://b:61614)": "stomp+ssl://a:61614 stomp+ssl://b:61614 [failover]",
		"amqps://u:p@h/u": "amqps://h:5671 as u:p [vhost u][presumed]",
		"amqp://h/%2F":    "amqp://h:5672 [vhost /][presumed]",
		"Endpoint=sb://n.servicebus.windows.net/;SharedAccessKeyName=Root;SharedAccessKey=a+b/c=;EntityPath=q": "amqps://n.servicebus.windows.net:5671 as Root:a+b/c= ",

		// Java clients take these.
		"amqps://h?jms.username=u&jms.password=p%26&jms.clientID=c&amqp.vhost=v&transport.contextProtocol=TLS": "amqps://h:5671 as u:p& [vhost v][id c]",
		"failover:(amqp://a)?failover.maxReconnectAttempts=20&failover.amqpOpenServerListAction=IGNORE":        "amqp://a:5672 [failover][no backups]",
		"(tcp://a:1,tcp://b:2)?ha=true&reconnectAttempts=-1&sslEnabled=true&trustAll=true&sslProvider=JDK":     "ssl://a:1 ssl://b:2 [unverified][failover]",
		"failover://(nio://a,tcp://b)?randomize=false&jms.prefetchPolicy.all=1&updateURIsSupported=false":      "tcp://a:61616 tcp://b:61616 [failover][no backups]",
		"tcp://a,tcp://b": "tcp://a:61616 tcp://b:61616 ",

		"amqp://u:a,b:(c)+d@h:/": "amqp://h:5672 as u:a,b:(c)+d ",
		"stomp://[::1%25lo]:1":   "stomp://[::1%lo]:1 ",
	} {
		config := fmt.Sprintf("urls: [ %q ]", url)
		assert.Equal(t, want, describe(mustConnection(t, config)), url)
		assert.Equal(t, want, describe(mustConnection(t, factoryAt(url))), url)
		assert.NoError(t, service.NewStreamBuilder().AddOutputYAML("jms_output: { destination: q, "+config+" }"), url)
	}
}

func TestEachURLMayHaveItsOwnLogin(t *testing.T) {
	c := mustConnection(t, "urls: [ 'amqp://u:p@a', 'stomp://v:q@b' ]")
	assert.Equal(t, "amqp://a:5672 as u:p stomp://b:61613 as v:q ", describe(c))
	assert.Equal(t, []string{"a", "b"}, c.Referrals.Hosts)
}

func TestBadURLsAreRefusedAndNotQuoted(t *testing.T) {
	for urls, want := range map[string]string{
		"'amqps://h?transport.enabledCipherSuites=hunter2'":       "cannot be honoured",
		"'amqps://h?transport.disabledProtocols=hunter2,TLSv1.2'": "enabledProtocols",
		"'amqps://h?transport.trustStoreLocation=/hunter2'":       "urls: trust store",
		"'amqps://a?transport.trustAll=true', 'amqps://hunter2'":  `urls[1]: the brokers differ`,
		"'tcp://h/hunter2'":                                     "takes no path",
		"'amqps://n.servicebus.windows.net/hunter2'":            "takes no path",
		"'amqp://u:hunter2?x@h'":                                "percent-encode",
		"'amqp://h/a#hunter2'":                                  "scheme://host:port",
		"'Endpoint=sb://h/;SharedAccessSignature=hunter2'":      "SharedAccessKeyName",
		"'failover:(amqp://a,discovery:(multicast://hunter2))'": "discovery",
	} {
		_, err := connectionOf(t, "urls: [ "+urls+" ]")
		if assert.ErrorContains(t, err, want, urls) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
