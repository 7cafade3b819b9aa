package failure

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func defaults() (c Classifier) {
	for _, pattern := range DefaultOutagePatterns {
		c.Outage = append(c.Outage, regexp.MustCompile(pattern))
	}
	return c
}

func TestTheDefaultsKnowAnOutageByItsText(t *testing.T) {
	const answered = "http://localhost:5030/orders/503: HTTP request returned unexpected response code "
	for text, want := range map[string]Kind{
		answered + "(503): 503 Service Unavailable, Error: ":                                           Unreached,
		answered + "(429): 429 Too Many Requests, Error: ":                                             Unreached,
		answered + "(504): 504 Gateway Timeout, Error: ":                                               Outage,
		answered + "(400): 400 Bad Request, Error: ":                                                   Ordinary,
		answered + "(400): 400 Bad Request, Error: tls: off":                                           Ordinary,
		answered + "(500): 500 Internal Server Error, Error: ":                                         Ordinary,
		`dial tcp: lookup db on 127.0.0.1:53: no such host`:                                            Unreached,
		`tls: failed to verify certificate: x509: certificate has expired or is not yet valid`:         Unreached,
		`failed assignment (line 1): strconv.ParseFloat: parsing "connection refused": invalid syntax`: Ordinary,
		`failed assignment (line 1): unexpected EOF`:                                                   Ordinary,
		`rejected due to failed processing: order 503 is wrong`:                                        Ordinary,
	} {
		assert.Equal(t, want, defaults().Classify(errors.New(text)).Kind, text)
	}
}

func TestTheDefaultsKnowTheErrorsOfARealSocket(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}))
	get := func(path string, timeout time.Duration) error {
		response, err := (&http.Client{Timeout: timeout}).Get(server.URL + path)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	errs := []error{get("/hang", time.Millisecond), get("/abort", 0)}
	server.Close()
	refused := get("/", 0)
	assert.Equal(t, Unreached, Classifier{}.Classify(errors.New(refused.Error())).Kind)
	assert.Equal(t, Unreached, Classifier{}.Classify(refused, payload(refused.Error())).Kind, "its type shows what its text cannot")
	for _, err := range append(errs, net.ErrClosed) {
		require.Error(t, err)
		assert.Equal(t, Outage, defaults().Classify(errors.New(err.Error())).Kind, err)
	}
}

func TestWhatIsKnownComesBeforeWhatIsGuessed(t *testing.T) {
	c := defaults()
	c.Permanent = []*regexp.Regexp{regexp.MustCompile("hopeless")}
	kind := func(err error) Kind { return c.Classify(fmt.Errorf("wrapped: %w", err)).Kind }

	assert.Equal(t, Ordinary, kind(Error{Err: errors.New("connection reset")}))
	assert.Equal(t, Outage, kind(Error{Err: errors.New("no answer"), Kind: Outage}))
	assert.Equal(t, Permanent, kind(Error{Err: errors.New("hopeless"), Kind: Outage}))
	assert.Equal(t, Outage, kind(transport.Refusals{{Reason: errors.New("no"), Full: true}}))
	assert.Equal(t, Ordinary, kind(transport.Refusals{{Reason: errors.New("no")}}))
}

type payload string

func (p payload) Mentions(text string) bool { return strings.Contains(string(p), text) }

func TestAPayloadsOwnTextNeverDecides(t *testing.T) {
	for _, text := range []string{"connection refused", "status 503", "i/o timeout"} {
		err := errors.New("unknown state: " + text)
		assert.True(t, defaults().Classify(err, payload("{}")).Kind.Waits(), text)
		assert.Equal(t, Error{Err: err}, defaults().Classify(err, payload("{}"), payload(`{"state":"`+text+`"}`)), text)
	}
}
