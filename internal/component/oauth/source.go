package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

const (
	// assumedLife is how long a token is used if the endpoint does not say when it expires.
	assumedLife = time.Minute
	// pause is the least time from a failed request to the next, and from getting a token to replacing it as refused.
	// Endpoints limit their rate, and some charge for each token.
	pause = 2 * time.Second
)

// Source gives one client's tokens. It is safe for concurrent use, and has nothing to close.
type Source struct {
	config  *clientcredentials.Config
	client  *http.Client
	host    string
	timeout time.Duration
	// turn is held by the one caller that may ask the endpoint.
	turn chan struct{}

	mu    sync.Mutex
	state state
}

// state is what the requests so far have left.
type state struct {
	token            string
	fetched, expires time.Time
	err              error     // This is the latest request's.
	next             time.Time // No request is made before this.
}

func (s state) valid() bool { return time.Now().Before(s.expires) }
func (s state) due() bool   { return !time.Now().Before(s.next) }

func (s state) result() (string, error) {
	if s.valid() || s.err == nil {
		return s.token, nil
	}
	return "", s.err
}

// Token gives a token, which it renews after three quarters of its life. If that fails, the old one serves until it
// expires. Every error is a failure.Error of the kind Unreached, since no message can be its cause.
func (s *Source) Token(ctx context.Context) (string, error) {
	held := s.load()
	if !held.due() {
		return held.result()
	}
	patience := s.timeout
	if held.valid() {
		if len(s.turn) > 0 {
			return held.token, nil
		}
		patience /= 4 // An endpoint that hangs must leave the caller time to use the old token.
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-bounded.Done():
		held.err = s.explain(bounded.Err())
		return held.result()
	}
	if held = s.load(); !held.due() {
		return held.result()
	}

	asked := time.Now()
	token, err := s.config.Token(context.WithValue(bounded, oauth2.HTTPClient, s.client))
	if err == nil && !WellFormed(token.AccessToken) {
		err = errors.New("the token is malformed")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		life := assumedLife
		if token.Expiry.After(asked) {
			life = time.Until(token.Expiry)
		}
		s.state = state{token: token.AccessToken, fetched: asked, expires: asked.Add(life), next: asked.Add(life / 4 * 3)}
	} else if s.state.err = s.explain(err); !errors.Is(ctx.Err(), context.Canceled) { // One caller's leaving must not fail the next.
		s.state.next = time.Now().Add(max(pause, time.Until(s.state.expires)/2))
	}
	return s.state.result()
}

// Refused says that a server has refused the token, which is then replaced without waiting for its expiry.
func (s *Source) Refused(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if end := s.state.fetched.Add(pause); token == s.state.token && end.Before(s.state.expires) {
		s.state.expires, s.state.next = end, end
	}
}

func (s *Source) load() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// WellFormed reports whether a token can stand in an HTTP header or a SASL message.
func WellFormed(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// explain wraps none of the library's errors, since those quote the URL and the response.
func (s *Source) explain(err error) error {
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	cause := "answered with no usable token: check oauth2.token_url"
	switch {
	case refused:
		cause = explainRefusal(refusal)
	case isUntrusted:
		cause = fmt.Sprintf("is not trusted: if it has a private CA, give that in oauth2.tls (%v)", untrusted)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		cause = "did not answer in time"
	case isNetwork:
		cause = fmt.Sprintf("cannot be reached: %v", network)
	case errors.As(err, new(*url.Error)):
		cause = "hung up, or does not speak the protocol that oauth2.token_url names"
	}
	return failure.Error{Err: fmt.Errorf("the token endpoint at %s %s", s.host, cause), Kind: failure.Unreached}
}

func explainRefusal(refusal *oauth2.RetrieveError) string {
	status := refusal.Response.StatusCode
	answer := fmt.Sprintf("HTTP %d", status)
	// These are the codes of RFC 6749 and RFC 8707. Any other text might repeat the request.
	if slices.Contains([]string{
		"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
		"access_denied", "invalid_target",
	}, refusal.ErrorCode) {
		answer += ", " + refusal.ErrorCode
	}
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fmt.Sprintf("is unavailable (%s)", answer)
	case status/100 == 3, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fmt.Sprintf("gives no tokens at that URL: check oauth2.token_url (%s)", answer)
	}
	return fmt.Sprintf("refuses the client: check client_key, client_secret, scopes and endpoint_params under oauth2 (%s)", answer)
}
