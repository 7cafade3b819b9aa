package program

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/mask"
	_ "github.com/benthos-jms/benthos-jms/plugins/sql"
)

const (
	// login is for the user "ops", whose password is "open sesame".
	login = "basic_auth: { enabled: true, username: ops, password_hash: 'Qe9LsLI2YeZjAarDYGaRLawDeCe0rmOnsRZaWqk+1Os=' }"
	idle  = "input: { http_server: { path: /orders } }\noutput: { drop: {} }"
)

// served is a running service. Unless its config turns the server on, it binds to nothing, and requests go to its handler.
type served struct {
	t      *testing.T
	server *host.Server
}

func serve(t *testing.T, args ...string) served {
	s := served{t: t}
	ctx, stop := context.WithCancel(context.Background())
	started, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		RunCLI(ctx,
			service.CLIOptSetArgs(slices.Concat([]string{"benthos", args[0], "-s", "logger.level=none", "-s", "shutdown_timeout=1h"}, args[1:])...),
			service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) (err error) {
				s.server, err = host.ServerOf(conf.Resources())
				return err
			}),
			service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error {
				close(started)
				return nil
			}))
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	select {
	case <-started:
	case <-ended:
		t.Fatal("the service did not start")
	}
	return s
}

// streams starts streams mode, with some fields of http, and with a stream called shop.
func streams(t *testing.T, httpFields, shop string) served {
	path := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(path, []byte(shop), 0o600))
	main := "metrics: { json_api: {} }\nhttp: { enabled: false, debug_endpoints: true, " + httpFields + " }"
	s := serve(t, "streams", "-o", write(t, main), path)
	require.Eventually(t, func() bool {
		status, _ := s.ask("GET /ready", "")
		return status == http.StatusOK
	}, time.Minute, time.Millisecond)
	return s
}

// ask takes a method and a path, and headers as names and values in turn.
func (s served) ask(line, body string, headers ...string) (int, string) {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, "http://localhost:4195"+path, strings.NewReader(body))
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
		if header[0] == "Host" {
			request.Host = header[1]
		}
	}
	answer := httptest.NewRecorder()
	s.server.Handler().ServeHTTP(answer, request)
	return answer.Code, answer.Body.String()
}

func (s served) expect(status int, text, line string, headers ...string) {
	s.t.Helper()
	got, body := s.ask(line, idle, headers...)
	assert.Equal(s.t, status, got, "%s %q: %s", line, headers, body)
	assert.Contains(s.t, body, text, "%s %q", line, headers)
}

var (
	forMonitors  = []string{"GET /ping", "GET /ready", "GET /metrics", "GET /benthos/ready", "GET /benthos/metrics"}
	forOperators = []string{
		"GET /streams", "GET /streams/shop", "GET /streams/shop/stats", "POST /streams/new", "GET /benthos/streams/shop", "GET /shop/ready",
		"GET /endpoints", "GET /stats", "GET /version", "GET /benthos/version", "GET /debug/config/json", "GET /debug/pprof/heap", "GET /debug/stack",
	}
)

func TestAPublicAddressServesOnlyMonitorsAndClients(t *testing.T) {
	for _, address := range []string{"0.0.0.0:4195", ":4195", "[::]:4195", "192.0.2.1:4195", "localhost.example.com:4195"} {
		s := streams(t, "address: '"+address+"'", idle)
		for _, line := range append(forMonitors, "POST /shop/orders", "POST /benthos/shop/orders") {
			s.expect(http.StatusOK, "", line, "Host", "shop.example.com")
		}
		for _, line := range append(forOperators, "DELETE /streams/shop", "POST /resources/cache/c") {
			s.expect(http.StatusForbidden, "set http.basic_auth", line)
		}
	}
	s := serve(t, "run", write(t, "http: { enabled: false, address: '0.0.0.0:4195' }\ninput: { dynamic: {} }\noutput: { dynamic: {} }"))
	for _, line := range []string{"GET /inputs", "POST /inputs/a", "POST /outputs/a"} {
		s.expect(http.StatusForbidden, "set http.basic_auth", line)
	}
}

func TestALoginOpensEveryRouteAndMonitorsNeedNone(t *testing.T) {
	s := streams(t, "address: '0.0.0.0:4195', "+login, idle)
	for _, line := range forMonitors {
		s.expect(http.StatusOK, "", line)
	}
	const right, wrong = "Basic b3BzOm9wZW4gc2VzYW1l", "Basic b3BzOm9wZW4="
	for _, line := range append(forOperators, "POST /shop/orders") {
		s.expect(http.StatusUnauthorized, "", line)
		s.expect(http.StatusUnauthorized, "", line, "Authorization", wrong)
		s.expect(http.StatusOK, "", line, "Authorization", right, "Host", "shop.example.com")
	}
	// A browser sends a login that it remembers, whichever page asks.
	s.expect(http.StatusForbidden, "another site", "POST /streams/other", "Authorization", right, "Sec-Fetch-Site", "cross-site")
}

func TestAWebPageCannotUseTheLoopbackPort(t *testing.T) {
	s := streams(t, "cors: { enabled: true, allowed_origins: [ '*', 'https://console.example.com' ] }", idle)
	for _, line := range forOperators {
		s.expect(http.StatusForbidden, "ask for it at localhost", line, "Host", "rebound.example.com:4195")
		s.expect(http.StatusForbidden, "http.cors.allowed_origins", line, "Origin", "https://page.example.com", "Sec-Fetch-Site", "cross-site")
		s.expect(http.StatusForbidden, "http.cors.allowed_origins", line, "Origin", "http://localhost:8080")
		s.expect(http.StatusOK, "", line)
	}
	s.expect(http.StatusOK, "", "GET /streams", "Host", "[::1]:4195")
	s.expect(http.StatusOK, "", "GET /streams", "Sec-Fetch-Site", "cross-site") // This is a link that the operator has followed.
	s.expect(http.StatusOK, "", "POST /streams/b", "Origin", "https://console.example.com", "Sec-Fetch-Site", "cross-site")
	s.expect(http.StatusOK, "", "POST /shop/orders", "Origin", "https://page.example.com", "Sec-Fetch-Site", "cross-site")

	s = streams(t, "", idle)
	s.expect(http.StatusForbidden, "another site", "POST /shop/orders", "Origin", "https://page.example.com", "Sec-Fetch-Site", "cross-site")
	s.expect(http.StatusOK, "", "POST /shop/orders", "Host", "behind-a-proxy.example.com")
}

// Under -race, this also shows that the server is guarded before it listens, and that routes can be added as it serves.
func TestTheRuleHoldsFromTheFirstRequest(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	request, err := http.NewRequest(http.MethodGet, "http://"+listener.Addr().String()+"/streams", nil)
	require.NoError(t, err)
	request.Host, request.Close = "rebound.example.com", true

	first := make(chan int, 1)
	go func() {
		for t.Context().Err() == nil {
			if answer, err := http.DefaultClient.Do(request); err == nil && answer.Body.Close() == nil && answer.StatusCode != http.StatusNotFound {
				first <- answer.StatusCode
				return
			}
		}
	}()
	serve(t, "streams", "-s", "http.address="+listener.Addr().String(), write(t, idle))
	select {
	case status := <-first:
		assert.Equal(t, http.StatusForbidden, status)
	case <-time.After(time.Minute):
		t.Fatal("the server did not answer")
	}
}

// printed gives the standard output of a command.
func printed(t *testing.T, args ...string) string {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	require.Zero(t, RunCLI(t.Context(), service.CLIOptSetArgs(append([]string{"benthos"}, args...)...)))
	text, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	return string(text)
}

func TestTheDefaultAddressIsLoopback(t *testing.T) {
	const loopback = "127.0.0.1:4195"
	t.Setenv("HTTP_ADDRESS", "")
	assert.Equal(t, loopback, serve(t, "run", "-s", "http.enabled=false", write(t, idle)).server.Address())
	assert.Equal(t, loopback, serve(t, "streams", "-s", "http.enabled=false").server.Address())
	for _, text := range []string{printed(t, "create"), printed(t, "list", "--format", "json-full")} {
		assert.True(t, strings.Contains(text, loopback))
		assert.False(t, strings.Contains(text, "0.0.0.0:4195"))
	}

	embedded := func(fields string) string {
		builder := service.NewStreamBuilder()
		require.NoError(t, builder.SetYAML("http: { "+fields+" }\n"+idle))
		stream, err := builder.Build()
		require.NoError(t, err)
		require.NoError(t, guardPort(stream.Resources()))
		server, err := host.ServerOf(stream.Resources())
		require.NoError(t, err)
		return server.Address()
	}
	assert.Equal(t, loopback, embedded("enabled: true"))
	assert.Equal(t, "0.0.0.0:4195", embedded("enabled: true, address: '0.0.0.0:4195'"))

	t.Setenv("HTTP_ADDRESS", "0.0.0.0:4195") // The image does this.
	assert.Equal(t, "0.0.0.0:4195", serve(t, "run", "-s", "http.enabled=false", write(t, idle)).server.Address())
}

// secretOutput has the card in each place where a config keeps a secret.
const secretOutput = `
broker:
  outputs:
    - sql_output: { driver: postgres, dsn: 'postgres://DOWN/` + card + `', table: orders, columns: [ id ], args_mapping: 'root = [ 1 ]' }
    - type: websocket
      plugin: { url: 'ws://` + card + `@DOWN/feed', tls: { root_cas: '' }, oauth: { consumer_secret: x` + card + ` } }
    - http_client:
        url: http://DOWN/hooks/${HOOK_TOKEN}?api_key=` + card + `&page=2
        proxy_url: http://app:` + card + `@DOWN
        headers: { Authorization: Bearer ` + card + `, X-Shop: ` + card + `, Content-Type: text/csv }
      processors:
        - mapping: 'meta authorization = "Basic ` + card + `"'
        - mapping: 'root = content().hash("hmac_sha256", "${SIGNING_KEY}")'
`

func TestNothingShowsASecretOfTheConfig(t *testing.T) {
	t.Setenv("HOOK_TOKEN", "T/"+card)
	t.Setenv("SIGNING_KEY", "k-"+card)
	output := strings.ReplaceAll(secretOutput, "DOWN", hangingUp(t))
	config := "input: { http_server: {} }\noutput:" + strings.ReplaceAll(output, "\n", "\n  ")
	scrubbed := func(_ int, text string) {
		t.Helper()
		assert.NotContains(t, text, card)
		for _, kept := range []string{"text/csv", "page=2", "hmac_sha256", "orders", mask.Scrubbed} {
			assert.Contains(t, text, kept)
		}
	}
	scrubbed(0, printed(t, "echo", write(t, config)))

	s := serve(t, "run", write(t, "http: { enabled: false, debug_endpoints: true }\n"+config))
	scrubbed(s.ask("GET /debug/config/json", ""))
	scrubbed(s.ask("GET /debug/config/yaml", ""))

	s = streams(t, "", idle)
	status, answer := s.ask("PUT /streams/shop", "input: { http_server: {} }\noutput: { dynamic: {} }")
	require.Equal(t, http.StatusOK, status, answer)
	status, answer = s.ask("POST /streams/other", config)
	require.Equal(t, http.StatusOK, status, answer)
	scrubbed(s.ask("GET /streams/other", ""))
	status, answer = s.ask("POST /shop/outputs/a", os.ExpandEnv(output))
	require.Equal(t, http.StatusOK, status, answer)
	scrubbed(s.ask("GET /shop/outputs/a", ""))
	scrubbed(s.ask("GET /shop/outputs", ""))
	for _, path := range []string{"/ready", "/other/ready", "/metrics", "/streams/other/stats", "/endpoints"} {
		_, answer := s.ask("GET "+path, "")
		assert.NotContains(t, answer, card, path)
	}

	_, answer = s.ask("GET /streams/other", "")
	var shown struct{ Config json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(answer), &shown))
	status, answer = s.ask("PUT /streams/other", string(shown.Config))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "in place of a secret")
}

func TestASecretOfTheWrongTypeIsNotShown(t *testing.T) {
	for _, urls := range []string{card, "'amqp://" + card + "'", "{ a: " + card + " }"} {
		echoed := printed(t, "echo", write(t, "input: { jms_input: { urls: "+urls+", destination: orders } }"))
		assert.NotContains(t, echoed, card)
		assert.Contains(t, echoed, "destination: orders")
	}
}

func TestErrorsInAnswersShowNoSecret(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "p-"+card)
	down := hangingUp(t)
	s := streams(t, "", "input: { http_server: {} }\noutput: { http_client: { url: 'http://app:"+card+"@"+down+"', retries: 0 } }")
	for _, encoding := range []string{"identity", "gzip"} {
		status, answer := s.ask("POST /shop/post", "hello", "Accept-Encoding", encoding)
		assert.Equal(t, http.StatusBadGateway, status)
		assert.Contains(t, answer, "http://***@"+down)
		assert.NotContains(t, answer, card)
	}
	for _, line := range []string{"POST /streams/b", "POST /streams/b?chilled=true"} {
		_, answer := s.ask(line, "input: { generate: { mapping: 'root = 1', interval: 'amqp://a:"+card+"@b' } }\noutput: { drop: {} }")
		assert.NotContains(t, answer, card)
		_, answer = s.ask(line, "input: { http_server: {} }\noutput: { broker: { pattern: '${SHOP_PASSWORD}', outputs: [ drop: {}, drop: {} ] } }")
		assert.Contains(t, answer, "***")
		assert.NotContains(t, answer, card)
	}
}
