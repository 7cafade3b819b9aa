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

// A test that finds a message lost may blame us only if the broker keeps what it confirmed.
func TestHarnessBrokersSurviveAKill(t *testing.T) {
	t.Parallel()
	for _, kind := range harness.AllKinds() {
		t.Run(string(kind), func(t *testing.T) {
			b := harness.Private(t, kind)
			// The first send warms the client up, so that the kill comes while the second queue is new.
			b.Java(t).SendNumbered(b.NewQueue(t), 1)
			queue := b.NewQueue(t)
			b.Java(t).SendNumbered(queue, 50)
			b.Pause(t)
			b.Resume(t)
			b.Restart(t)
			b.WaitDepth(t, queue, 50)
			assert.Equal(t, harness.Numbers(50), b.Java(t).Audit(queue))

			b.Java(t).Send(queue, harness.Text("held"))
			b.Java(t).Subscribe(queue, harness.Subscription{})
			b.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Consumers == 1 && q.Delivering == 1 })
			totals := b.Totals(t)
			assert.Equal(t, 1, totals.Consumers)
			assert.Positive(t, totals.Connections)
			assert.Positive(t, totals.Sessions)
			assert.Empty(t, b.Subscriptions(t, queue))
			b.DeleteQueue(t, queue)
			assert.False(t, b.Queue(t, queue).Exists)
		})
	}
}

func TestHarnessBackupTakesOver(t *testing.T) {
	t.Parallel()
	primary, backup := harness.ArtemisPair(t)
	queue := harness.Name(t)
	primary.Java(t).SendNumbered(queue, 50)
	require.False(t, backup.Totals(t).Active)

	primary.Kill(t)
	backup.WaitActive(t)
	backup.Java(t).SendSeries(queue, harness.Series{From: 50, Count: 50})

	primary.Restart(t)
	require.False(t, primary.Totals(t).Active)
	backup.Kill(t)
	primary.WaitActive(t)
	assert.Equal(t, harness.Numbers(100), primary.Java(t).Audit(queue))
}

func TestHarnessSecuredBrokersCheckPasswords(t *testing.T) {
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
	b := harness.Shared(t, harness.Qpid)
	topic := harness.Name(t)
	consumer := b.Java(t).Subscribe("topic://"+topic, harness.Subscription{Name: topic, Durable: true, Shared: true})
	b.Java(t).Send("topic://"+topic, harness.Text("news"))
	assert.Equal(t, "news", consumer.Receive(1)[0].Text)
	assert.Len(t, b.Subscriptions(t, topic), 1)
}

func TestHarnessArtemisPrefixes(t *testing.T) {
	java := harness.Shared(t, harness.Artemis).Java(t)
	assert.Error(t, java.Using(harness.QpidJMS).TrySend("strict."+harness.Name(t), harness.Text("no")))

	full, large := "full-fail."+harness.Name(t), harness.Text(strings.Repeat("x", 20<<10))
	assert.NoError(t, java.TrySend(full, large))
	assert.ErrorContains(t, java.TrySend(full, slices.Repeat([]harness.Message{large}, 10)...), "is full")
}
