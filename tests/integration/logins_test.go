package integration

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/plugins/jms"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const refusedLogin = "the broker refused the login"

// awaitsSilence is for a port that may never answer. It is long enough for a busy machine to reach that port.
const awaitsSilence = ", connect_timeout: 3s"

// eachSecured runs parallel subtests on brokers that demand a login.
func eachSecured(t *testing.T, test func(*testing.T, harness.Target), kinds ...harness.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			harness.Secured(t, kind).EachProtocol(t, test)
		})
	}
}

func urlField(url string) string { return fmt.Sprintf("urls: [ %q ]", url) }

func loginOf(b *harness.Broker) string {
	return fmt.Sprintf(", username: %q, password: %q", b.User, b.Password)
}

// admitted checks that a message can be sent and received with these connection fields.
func admitted(t *testing.T, b *harness.Broker, fields string) {
	t.Helper()
	queue := b.NewQueue(t)
	fields += ", destination: " + queue
	if b.Kind == harness.RabbitMQ && strings.Contains(fields, "stomp://") { // No output may send there.
		b.Java(t).SendNumbered(queue, 1)
	} else {
		out := newWriter(t, fields)
		require.NoError(t, out.Write(numbered(1)...))
		out.Close()
	}
	b.WaitDepth(t, queue, 1)
	in := newReader(t, fields)
	require.Equal(t, []int{0}, numbersOf(t, in.Take(1)))
	b.WaitDepth(t, queue, 0)
	in.Close()
}

// turnedAway checks that an input and an output log nothing but one error, which has these words.
func turnedAway(t *testing.T, fields string, words ...string) {
	t.Helper()
	fields += ", destination: " + harness.Name(t)
	p := harness.Run(t, "input: { jms_input: { "+fields+" } }\noutput: { jms_output: { "+fields+" } }")
	p.WaitLog("Failed to connect to jms_input")
	p.WaitLog("Failed to connect to jms_output")
	p.Kill()
	for line := range strings.Lines(p.Logs()) {
		if !strings.Contains(line, "level=info") {
			for _, word := range words {
				assert.Regexp(t, word, line)
			}
		}
	}
}

func TestLoginByPassword(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		at := urlField(tg.URL())
		admitted(t, tg.Broker, at+loginOf(tg.Broker))
		admitted(t, tg.Broker, at+loginOf(tg.Broker)+", sasl_mechanism: PLAIN")
		admitted(t, tg.Broker, urlField(fmt.Sprintf("%s://%s@%s", tg.Protocol, url.UserPassword(tg.User, tg.Password), tg.Addr())))
		admitted(t, tg.Broker, at+", username: "+tg.User+", password_file: "+harness.WriteFile(t, "password", tg.Password+"\n"))

		turnedAway(t, at+", username: "+tg.User+", password: wrong", refusedLogin, tg.Addr())
		turnedAway(t, at+", username: stranger, password: wrong", refusedLogin)
		if !tg.Is(harness.RabbitMQ, harness.STOMP) { // which tries its default user
			turnedAway(t, at+", sasl_mechanism: anonymous", refusedLogin)
		}
	}, harness.AllKinds()...)
}

func TestLoginAnonymously(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		admitted(t, tg.Broker, urlField(tg.URL())+", sasl_mechanism: anonymous")
	}, harness.AllKinds()...)
}

func TestLoginOverTLS(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		certs, login := harness.Certs(t), loginOf(tg.Broker)
		trusting := login + ", tls: { root_cas_file: " + certs.CA + " }"
		enabled := login + ", tls: { enabled: true, root_cas_file: " + certs.CA + " }"
		_, address, _ := strings.Cut(tg.TLSURL(), "://")
		byNumber := strings.Replace(tg.TLSURL(), "localhost", "127.0.0.1", 1)

		admitted(t, tg.Broker, urlField(tg.TLSURL())+trusting)
		admitted(t, tg.Broker, urlField(string(tg.Protocol)+"://"+address)+enabled)
		admitted(t, tg.Broker, urlField(byNumber)+login+", tls: { skip_cert_verify: true }")

		turnedAway(t, urlField(byNumber)+trusting, "a name that is in the broker's certificate")
		turnedAway(t, urlField(tg.TLSURL())+login, "unknown authority", "tls.root_cas_file")
		turnedAway(t, urlField(tg.TLSURL())+login+", tls: { root_cas_file: "+certs.StrangerCert+" }", "unknown authority")
		turnedAway(t, urlField(string(tg.Protocol)+"://"+address)+login+awaitsSilence, "TLS")

		proxy, plaintext := tg.Proxy(t), atomic.Bool{}
		seen := map[int]bool{}
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			const tlsHandshake = 22
			if c.Direction == harness.ToBroker && !seen[c.Conn] && c.Data[0] != tlsHandshake {
				plaintext.Store(true)
			}
			seen[c.Conn] = seen[c.Conn] || c.Direction == harness.ToBroker
			return harness.Pass
		})
		turnedAway(t, urlField(proxy.URL())+enabled+awaitsSilence, "TLS")
		assert.Positive(t, proxy.Connections())
		assert.False(t, plaintext.Load(), "tls.enabled never falls back to plain text")
	}, harness.Artemis, harness.Classic)
}

func TestLoginByCertificate(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		certs := harness.Certs(t)
		with := func(cert, key string) string {
			return fmt.Sprintf("%s, tls: { root_cas_file: %s, client_certs: [ { cert_file: %s, key_file: %s } ] }",
				urlField(tg.MutualTLSURL()), certs.CA, cert, key)
		}
		client := with(certs.ClientCert, certs.ClientKey)
		admitted(t, tg.Broker, client)
		if tg.Is(harness.Classic, harness.AMQP) {
			turnedAway(t, client+", sasl_mechanism: external", refusedLogin, "sasl_mechanism")
		} else {
			admitted(t, tg.Broker, client+", sasl_mechanism: external")
		}
		turnedAway(t, with(certs.StrangerCert, certs.StrangerKey), "tls.client_certs")
		turnedAway(t, urlField(tg.MutualTLSURL())+loginOf(tg.Broker)+", tls: { root_cas_file: "+certs.CA+" }", "tls.client_certs")
	}, harness.Artemis, harness.Classic)
}

func TestLoginReadsARotatedPasswordFile(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		queue, proxy, file := tg.NewQueue(t), tg.Proxy(t), harness.WriteFile(t, "password", tg.Password)
		in := newReader(t, at(proxy.URL(), queue)+", username: "+tg.User+", password_file: "+file)
		tg.WaitConsumers(t, queue, 1)

		require.NoError(t, os.WriteFile(file, []byte("stale"), 0o600))
		proxy.Cut()
		in.WaitLog(t, refusedLogin)

		require.NoError(t, os.WriteFile(file, []byte(tg.Password), 0o600))
		tg.Java(t).SendNumbered(queue, 1)
		assert.Equal(t, []int{0}, numbersOf(t, in.Take(1)))
	}, harness.Artemis, harness.Classic)
}

// sealedVault fails once, and then gives its broker's login.
type sealedVault struct {
	harness.Target
	asked atomic.Int32
}

func (v *sealedVault) Credentials(_ context.Context, url string) (username, password string, err error) {
	if v.asked.Add(1) == 1 || url != v.URL() {
		return "", "", errors.New("the vault is sealed")
	}
	return v.User, v.Password, nil
}

func TestLoginFromAProgramsOwnSource(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		name := harness.Name(t)
		require.NoError(t, jms.RegisterCredentialSource(name, &sealedVault{Target: tg}))
		out := newWriter(t, at(tg.URL(), name)+", credential_source: "+name)
		require.NoError(t, out.Write(numbered(1)...))
		assert.Contains(t, out.Logs(), "credential_source "+name+": the vault is sealed")
		assert.Equal(t, []int{0}, tg.Java(t).Audit(name))
	}, harness.Artemis)
}

func TestConnectionSamplesReadTheirBrokers(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		if tg.Protocol != harness.AMQP {
			return
		}
		queue := tg.NewQueue(t)
		id := tg.Java(t).Send(queue, harness.Text("hello"))[0]
		harness.Start(t, []string{"run", "config/connect_" + string(tg.Kind) + ".yaml"}, "HTTP_ADDRESS="+harness.FreeAddr(t),
			"JMS_URL="+tg.URL(), "JMS_QUEUE="+queue, "JMS_USER="+tg.User, "JMS_PASSWORD="+tg.Password).WaitLog(id[len(id)-8:] + " hello")
		tg.WaitDepth(t, queue, 0)
	}, harness.AllKinds()...)
}
