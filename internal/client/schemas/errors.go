package schemas

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

var errNoSchema = errors.New("the answer has no schema")

// silence is the error of a registry that gave no answer at all, and so would give none for any other schema.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

// absence is the error of a registry that says that it has no such schema.
type absence struct{ error }

// isOddRefusal reports whether a request was turned away without one of the registry's codes. If the registry answers
// others, the cause is what was asked for, such as a subject with a character that a web server does not let into a path.
func isOddRefusal(err error) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && !hasOwnCode(refusal) && (refusal.StatusCode == http.StatusBadRequest || refusal.StatusCode == http.StatusNotFound)
}

// hasOwnCode tells the registry's refusal from a proxy's, or that of a wrong path. Its codes have two digits after the status.
func hasOwnCode(refusal *sr.ResponseError) bool { return refusal.ErrorCode/100 == refusal.StatusCode }

func outage(format string, args ...any) error {
	return failure.Error{Kind: failure.Unreached, Err: fmt.Errorf(format, args...)}
}

// IsOutage reports whether an error says nothing about the schema that was asked for.
func IsOutage(err error) bool {
	marked, _ := errors.AsType[failure.Error](err)
	return marked.Kind == failure.Unreached
}

// explain words an error anew, since the library's quotes the response, which may echo our login. Only the registry's own
// word that it has no such schema is other than an outage.
func (c *client) explain(wanted string, err error) error {
	registry := "the schema registry at " + c.URL.Host
	if own, ok := errors.AsType[failure.Error](err); ok {
		return silence{own}
	}
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return silence{outage("%s %s", registry, whyUnanswered(err))}
	}
	switch status := refusal.StatusCode; {
	case status == http.StatusNotFound && hasOwnCode(refusal):
		return failure.Error{Err: absence{fmt.Errorf("%s has no %s", registry, wanted)}}
	case status == http.StatusBadRequest && hasOwnCode(refusal), status == http.StatusUnprocessableEntity:
		return failure.Error{Err: fmt.Errorf("%s refuses to look for %s (HTTP %d)", registry, wanted, status)}
	case status == http.StatusUnauthorized:
		return outage("%s refused the login: check basic_auth, oauth2 or bearer_token (HTTP %d)", registry, status)
	case status == http.StatusForbidden:
		return outage("%s does not let the login read %s (HTTP %d)", registry, wanted, status)
	case status < http.StatusBadRequest:
		return outage("%s redirects to another host or scheme, where a login is never sent: set url to that address (HTTP %d)", registry, status)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return outage("%s is unavailable (HTTP %d)", registry, status)
	default:
		return outage("%s did not answer as a registry does, when asked for %s: check the path in url (HTTP %d)", registry, wanted, status)
	}
}

func whyUnanswered(err error) string {
	network, isNetwork := errors.AsType[net.Error](err)
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("is not trusted: give its CA in tls.root_cas_file (%v)", cause.Err)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Sprintf("cannot be reached: %v", cause)
	}
	switch {
	case isNetwork && network.Timeout(), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "did not answer in time"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "closed the connection"
	case errors.As(err, new(*http.MaxBytesError)):
		return fmt.Sprintf("answered with more than %d MiB", largestResponse>>20)
	}
	return "did not answer as a registry does: check the scheme, the port and the path in url"
}
