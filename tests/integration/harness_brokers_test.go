package integration

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestHarnessSecuredBrokersCheckPasswords(t *testing.T) {
	t.Parallel()
	for _, kind := range harness.AllKinds() {
		t.Run(string(kind), func(t *testing.T) {
			b := harness.Secured(t, kind)
			queue := b.NewQueue(t)
			require.NoError(t, b.Java(t).TrySend(queue, harness.Text("in")))

			wrong, anonymous := *b, *b
			wrong.Password += "x"
			anonymous.User, anonymous.Password = "", ""
			assert.Error(t, wrong.Java(t).TrySend(queue, harness.Text("out")))
			assert.Error(t, anonymous.Java(t).TrySend(queue, harness.Text("out")))
			b.WaitDepth(t, queue, 1)
		})
	}
}

func TestHarnessSecuredBrokersCheckCertificates(t *testing.T) {
	t.Parallel()
	certs := harness.Certs(t)
	ca, err := os.ReadFile(certs.CA)
	require.NoError(t, err)
	plain := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, plain.RootCAs.AppendCertsFromPEM(ca))
	client, err := tls.LoadX509KeyPair(certs.ClientCert, certs.ClientKey)
	require.NoError(t, err)
	mutual := &tls.Config{RootCAs: plain.RootCAs, Certificates: []tls.Certificate{client}}

	for _, kind := range []harness.Kind{harness.Artemis, harness.Classic} {
		t.Run(string(kind), func(t *testing.T) {
			harness.Secured(t, kind).EachProtocol(t, func(t *testing.T, tg harness.Target) {
				if tg.Protocol != harness.AMQP && tg.Protocol != harness.STOMP {
					return // We have no independent client of the others in Go, and their ports are set up as these are.
				}
				assert.NoError(t, probeTLSLogin(tg, tg.MutualTLSURL(), mutual, ""))
				assert.Error(t, probeTLSLogin(tg, tg.MutualTLSURL(), plain, tg.Password))
				assert.NoError(t, probeTLSLogin(tg, tg.TLSURL(), plain, tg.Password))
				assert.Error(t, probeTLSLogin(tg, tg.TLSURL(), plain, "wrong"))
				byAddress := strings.Replace(tg.TLSURL(), "localhost", "127.0.0.1", 1)
				assert.ErrorAs(t, probeTLSLogin(tg, byAddress, plain, tg.Password), new(x509.HostnameError))
			})
		})
	}
}

// probeTLSLogin logs in without the code under test. With no password, the certificate is the login.
func probeTLSLogin(tg harness.Target, rawURL string, config *tls.Config, password string) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return err
	}
	conn, err := tls.Dial("tcp4", u.Host, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(harness.Timeout)); err != nil {
		return err
	}

	if tg.Protocol == harness.AMQP {
		sasl := amqp.SASLTypeAnonymous()
		if password != "" {
			sasl = amqp.SASLTypePlain(tg.User, password)
		} else if tg.Kind == harness.Artemis {
			sasl = amqp.SASLTypeExternal("")
		}
		client, err := amqp.NewConn(context.Background(), conn, &amqp.ConnOptions{SASLType: sasl})
		if err != nil {
			return err
		}
		defer client.Close()
		_, err = client.NewSession(context.Background(), nil)
		return err
	}
	return harness.StompLogin(conn, tg.User, password)
}

func TestHarnessListsQpidSubscriptions(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Qpid)
	topic := harness.Name(t)
	consumer := b.Java(t).Subscribe("topic://"+topic, harness.Subscription{Name: topic, Durable: true, Shared: true})
	b.Java(t).Send("topic://"+topic, harness.Text("news"))
	assert.Equal(t, "news", consumer.Receive(1)[0].Text)
	assert.Len(t, b.Subscriptions(t, topic), 1)
}

func TestHarnessArtemisPrefixes(t *testing.T) {
	t.Parallel()
	java := harness.Shared(t, harness.Artemis).Java(t)
	assert.Error(t, java.Using(harness.QpidJMS).TrySend("strict."+harness.Name(t), harness.Text("no")))

	full, large := "full-fail."+harness.Name(t), harness.Text(strings.Repeat("x", 20<<10))
	assert.NoError(t, java.TrySend(full, large))
	assert.ErrorContains(t, java.TrySend(full, slices.Repeat([]harness.Message{large}, 10)...), "is full")
}
