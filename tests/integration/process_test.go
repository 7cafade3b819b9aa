package integration

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// startConfig runs a sample of config/. A later variable wins over an earlier one.
func startConfig(t *testing.T, name string, tg harness.Target, env ...string) *harness.Process {
	env = append([]string{"JMS_URL=" + tg.URL(), "HTTP_ADDRESS=127.0.0.1:0"}, env...)
	return harness.Start(t, []string{"run", "config/" + name + ".yaml"}, env...)
}

// initSample sets up the state queue of a sample.
func initSample(t *testing.T, name string, tg harness.Target, env ...string) {
	p := harness.Start(t, []string{"jms", "init", "config/" + name + ".yaml"}, append([]string{"JMS_URL=" + tg.URL()}, env...)...)
	require.Zero(t, p.Wait())
}

// served is a process with its HTTP server on.
type served struct {
	*harness.Process
	t       *testing.T
	address string
}

func serve(t *testing.T, config string) served {
	address := harness.FreeAddr(t)
	return served{harness.Run(t, config+"\nhttp: { address: "+address+", debug_endpoints: true }"), t, address}
}

func (s served) get(path string) (status int, body string) {
	s.t.Helper()
	return tryHTTP(s.t, http.MethodGet, "http://"+s.address+path, "", nil)
}

func (s served) post(path, body string) (status int, answer string) {
	s.t.Helper()
	return tryHTTP(s.t, http.MethodPost, "http://"+s.address+path, body, http.Header{"Content-Type": {"text/plain"}})
}

func (s served) waitReady(status int, mentions ...string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("/ready to answer ", status, mentions), func() bool {
		got, body := s.get("/ready")
		return got == status && !slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(body, m) })
	})
}

// figure reads a number from one of the process's debug pages.
func (s served) figure(path, pattern string) int {
	_, page := s.get(path)
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	require.NotNil(s.t, match, "%s lacks %s", path, pattern)
	n, err := strconv.Atoi(match[1])
	require.NoError(s.t, err)
	return n
}

// tryHTTP gives status 0 while the server is not there.
func tryHTTP(t *testing.T, method, url, body string, header http.Header) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(patient(t), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func (s served) metricsPage() string {
	_, page := s.get("/metrics")
	return page
}

// metric adds up the series of a name whose labels hold a text. It is -1 if there are none.
func (s served) metric(name, labels string) float64 {
	series := regexp.MustCompile(`(?m)^`+name+`\{.*`+regexp.QuoteMeta(labels)+`.*\} (\S+)$`).FindAllStringSubmatch(s.metricsPage(), -1)
	if series == nil {
		return -1
	}
	sum := 0.0
	for _, match := range series {
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(s.t, err)
		sum += value
	}
	return sum
}

func (s served) waitMetric(name, labels string, want float64) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%s{%s} to be %v", name, labels, want), func() bool { return s.metric(name, labels) == want })
}
