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
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// assumedLife is how long a token is used if the endpoint does not say when it expires.
const assumedLife = time.Minute

// Source gives one client's tokens. It is safe for concurrent use, and has nothing to close.
type Source struct {
	config *clientcredentials.Config
	client *http.Client
	host   string
	tokens *lease.Lease[string]
}

// Token gives a token, which it renews before it expires. Every error is a failure.Error of the kind Unreached, since no
// message can be its cause.
func (s *Source) Token(ctx context.Context) (string, error) {
	token, err := s.tokens.Get(ctx)
	if err != nil {
		return "", failure.Error{Err: s.explain(err), Kind: failure.Unreached}
	}
	return token, nil
}

// Refused says that a server has refused the token, which is then replaced without waiting for its expiry.
func (s *Source) Refused(token string) {
	s.tokens.Refused(func(held string) bool { return held == token })
}

func (s *Source) fetch(ctx context.Context) (string, time.Duration, error) {
	asked := time.Now()
	token, err := s.config.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
	switch {
	case err != nil:
		return "", 0, err
	case !WellFormed(token.AccessToken):
		return "", 0, errors.New("the token is malformed")
	case token.Expiry.After(asked):
		return token.AccessToken, time.Until(token.Expiry), nil
	}
	return token.AccessToken, assumedLife, nil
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
		return s.explainRefusal(refusal)
	case isUntrusted:
		cause = fmt.Sprintf("is not trusted: if it has a private CA, give that in oauth2.tls (%v)", untrusted)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		cause = "did not answer in time"
	case isNetwork:
		cause = fmt.Sprintf("cannot be reached: %v", network)
	case errors.As(err, new(*url.Error)):
		cause = "hung up, or does not speak the protocol that oauth2.token_url names"
	}
	return s.fault(cause)
}

func (s *Source) fault(cause string) error {
	return fmt.Errorf("the token endpoint at %s %s", s.host, cause)
}

func (s *Source) explainRefusal(refusal *oauth2.RetrieveError) error {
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
		return s.fault("is unavailable (" + answer + ")")
	case status/100 == 3, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return lease.Denied{Err: s.fault("gives no tokens at that URL: check oauth2.token_url (" + answer + ")")}
	}
	return lease.Denied{Err: s.fault("refuses the client: check client_key, client_secret, scopes and endpoint_params under oauth2 (" + answer + ")")}
}
