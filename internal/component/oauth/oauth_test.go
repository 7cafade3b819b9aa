package oauth

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/lease"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	secret  = "zqxsecret"
	client  = "enabled: true, client_key: app, client_secret: " + secret
	timeout = 8 * time.Second
)

func parse(t *testing.T, settings string) (*Source, error) {
	conf, err := service.NewConfigSpec().Field(Field()).ParseYAML("oauth2: { "+settings+" }", nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	source := Read(r, timeout)
	return source, r.Err
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for settings, want := range map[string]string{
		"client_key: app":                 "enabled: must be true",
		client:                            "token_url: must be",
		client + ", token_url: 'ftp://h'": "token_url: must be",
		client + ", token_url: 'http://u:" + secret + "@h'":                               "token_url: must be",
		"enabled: true, token_url: 'http://h'":                                            "client_key: is required",
		"enabled: true, token_url: 'http://h', client_key: a":                             "client_secret: is required",
		client + ", token_url: 'http://h', tls: { enabled: true }":                        "tls: would be ignored",
		client + ", token_url: 'https://h', tls: { root_cas_file: ca.pem }":               "set tls.enabled",
		client + ", token_url: 'http://h', scopes: [ a ], endpoint_params: { scope: b }":  "move it to scopes",
		client + ", token_url: 'http://h', endpoint_params: { a: { b: " + secret + " } }": "a must be a string",
	} {
		_, err := parse(t, settings)
		require.ErrorContains(t, err, want, settings)
		assert.NotContains(t, err.Error(), secret)
	}
	source, err := parse(t, "")
	assert.NoError(t, err)
	assert.Nil(t, source)
}

func grant(w http.ResponseWriter, token string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"access_token": %q, "expires_in": 100}`, token)
}

func TestAPrivateCAIsTrustedOnlyOnceGiven(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.NoError(t, r.ParseForm())
		assert.Equal(t, []string{"app", secret, "audience=k&grant_type=client_credentials&resource=x&resource=y&scope=a+b"},
			[]string{user, password, r.PostForm.Encode()})
		grant(w, "t")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	settings := client + ", scopes: [ a, b ], endpoint_params: { audience: k, resource: [ x, y ] }, token_url: " + server.URL

	source, err := parse(t, settings)
	require.NoError(t, err)
	_, err = source.Token(t.Context())
	assert.ErrorContains(t, err, "give that in oauth2.tls")

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	source, err = parse(t, fmt.Sprintf("%s, tls: { enabled: true, root_cas: %q }", settings, ca))
	require.NoError(t, err)
	token, err := source.Token(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "t", token)
}

func TestEveryFailureIsAnOutageThatQuotesNothing(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.NotEqual(t, "/elsewhere", r.URL.Path)
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"(HTTP 401, invalid_client)":     answer(401, `{"error": "invalid_client", "error_description": "`+secret+`"}`),
		"under oauth2 (HTTP 400)":        answer(400, `{"error": "`+secret+`"}`),
		"is unavailable (HTTP 503)":      answer(503, secret),
		"oauth2.token_url (HTTP 307)":    answer(307, ""),
		"answered with no usable token":  answer(200, `{"expires_in": "`+secret+`"}`),
		"answered with no usable token:": answer(200, `{"access_token": "`+secret+`\u0001"}`),
		"cannot be reached":              nil,
		"does not speak the protocol": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, secret+"\r\n\r\n")
			_ = conn.Close()
		},
	} {
		server := httptest.NewServer(handler)
		if handler == nil {
			server.Close()
		}
		source, err := parse(t, client+", token_url: "+server.URL+"/"+secret)
		require.NoError(t, err)
		_, err = source.Token(t.Context())
		server.Close()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), secret)
		assert.Equal(t, failure.Unreached, failure.Classifier{}.Classify(err).Kind)
	}
}

// endpoint numbers its tokens, and needs no network, so that a test's clock can be a fake.
type endpoint struct {
	granted atomic.Int32
	hangs   atomic.Bool
}

func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.hangs.Load() {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	time.Sleep(time.Millisecond)
	w := httptest.NewRecorder()
	grant(w, fmt.Sprint(e.granted.Add(1)))
	return w.Result(), nil
}

func TestATokensLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, err := parse(t, client+", token_url: 'http://127.0.0.1'")
		require.NoError(t, err)
		var e endpoint
		source.client.Transport = &e
		expect := func(want, why string) {
			token, err := source.Token(t.Context())
			assert.NoError(t, err, why)
			assert.Equal(t, want, token, why)
		}
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { expect("1", "callers share one request") })
		}
		callers.Wait()
		time.Sleep(74 * time.Second)
		expect("1", "it is kept")
		time.Sleep(2 * time.Second)
		expect("2", "it is renewed early")

		source.Refused("2")
		expect("2", "a server that refuses every token causes no flood")
		time.Sleep(lease.Pause)
		expect("3", "a refused one is replaced")
		source.Refused("2")
		time.Sleep(lease.Pause)
		expect("3", "a late refusal of the old one changes nothing")
		source.Refused("3")
		expect("3", "the second refusal in a row waits longer")
		time.Sleep(lease.Pause)
		expect("4", "but not for ever")

		e.hangs.Store(true)
		time.Sleep(80 * time.Second)
		start := time.Now()
		expect("4", "it serves while the endpoint is down")
		expect("4", "and the next caller does not wait")
		assert.Equal(t, timeout/2, time.Since(start))

		time.Sleep(20 * time.Second)
		start = time.Now()
		_, err = source.Token(t.Context())
		assert.ErrorContains(t, err, "did not answer in time", "an expired one is never given")
		assert.Equal(t, timeout, time.Since(start))

		time.Sleep(lease.Pause)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start = time.Now()
		_, err = source.Token(ctx)
		assert.Error(t, err)
		assert.Equal(t, time.Second, time.Since(start))
		e.hangs.Store(false)
		expect("5", "the endpoint is back")
	})
}
