// Package failure says what the error with which a pipeline failed tells about its messages. That is little, so the
// ledger also judges by what else succeeds.
package failure

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Kind says what a failure tells us about the messages that it hit.
type Kind uint8

// The kinds of failure.
const (
	Ordinary  Kind = iota // The messages may or may not be the cause.
	Outage                // Something downstream seems to be unavailable, though a message could cause that, as with a timeout.
	Permanent             // The user has said that a message which fails so on its own will never succeed.
	Unreached             // The far end was not reached, or has asked us to wait. No message is the cause.
	Invalid               // One of our components can never write the message as it is, though the config may be what is wrong.
)

// Waits reports whether the failure should pass by itself.
func (k Kind) Waits() bool { return k == Outage || k == Unreached }

// Final reports whether another attempt would fail in the same way.
func (k Kind) Final() bool { return k == Permanent || k == Invalid }

// Error is an error whose kind is known. Our own outputs and processors return one, so that no pattern
// has to guess the kind from their text.
type Error struct {
	Err  error
	Kind Kind
	// Summary is as much of the error as is safe to log, which may be nothing. Classify sets it.
	Summary string
}

func (e Error) Error() string { return e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }

// DefaultOutagePatterns match the network errors of Go and of its operating systems, and the HTTP
// statuses that ask a client to come back later, as Benthos's HTTP components word them.
var DefaultOutagePatterns = []string{
	`(?i)connection (refused|reset|timed out|lost|was forcibly closed)|actively refused|broken pipe|closed network connection`,
	`(?i)no such host|no route to host|(network|host) is (unreachable|down)|server misbehaving|temporary failure in name resolution`,
	`(?i)i/o timeout|handshake timeout|deadline exceeded|Client\.Timeout|server closed idle connection|GOAWAY`,
	`"https?://[^"]*": (unexpected )?EOF|\b(read|write|dial) (tcp|udp|unix)\b`,
	`(?i)(response code|status code|status|HTTP)[ :(]+(408|429|502|503|504)\b`,
}

var (
	unreached = regexp.MustCompile(`connection refused|actively refused|no such host|no route to host|(network|host) is (unreachable|down)|` +
		`server misbehaving|name resolution|\bdial (tcp|udp|unix)\b|\b(x509|tls): [a-z ]*|TLS handshake|HTTP response to HTTPS client|` +
		`(response code|status code|status|HTTP)[ :(]+(429|503)\b\)?`)
	quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// Classifier holds the user's patterns.
type Classifier struct {
	Outage, Permanent []*regexp.Regexp
}

// Payload is a message whose text an error may quote.
type Payload interface{ Mentions(text string) bool }

// Classify gives an error its kind. The user's word that an error is permanent comes first, then what the error's type
// shows, and only then its text. Text that stands in one of the messages that failed shows nothing.
func (c Classifier) Classify(err error, failed ...Payload) Error {
	text := err.Error()
	known, marked := errors.AsType[Error](err)
	refusals, refused := errors.AsType[transport.Refusals](err)
	result := Error{Err: err, Kind: known.Kind}
	switch {
	case marked:
		result.Summary, failed = known.Error(), nil // Our own errors quote no payload.
	case refused:
		result.Summary = refusals.Error()
	}

	switch {
	case slices.ContainsFunc(c.Permanent, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) }):
		result.Kind = Permanent
	case marked && known.Kind != Outage:
	case refused && !marked && refusals[0].Full:
		result.Kind = Outage
	default:
		// Bloblang quotes the value that it could not use, which may have been decoded from the payload.
		if strings.Contains(text, "failed assignment") {
			text = quoted.ReplaceAllString(text, `""`)
		}
		if sign := signOfNoContact(err, text, failed); sign != "" {
			result.Kind, result.Summary = Unreached, cmp.Or(result.Summary, sign)
		} else if slices.ContainsFunc(c.Outage, func(pattern *regexp.Regexp) bool { return find(pattern, text, failed) != "" }) {
			result.Kind = Outage
		}
	}
	return result
}

// Typed reports whether Classify takes an error's kind from its type, so that another error in the same words may differ.
func Typed(err error) bool {
	return errors.As(err, new(Error)) || errors.As(err, new(transport.Refusals))
}

// signOfNoContact gives the words by which an error shows that it is Unreached, or "".
func signOfNoContact(err error, text string, failed []Payload) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" || errors.As(err, new(*tls.CertificateVerificationError)) {
		failed = nil
	}
	// What follows is the body of an HTTP response, so that server was reached.
	text, _, _ = strings.Cut(text, ", Error: ")
	return find(unreached, text, failed)
}

// find gives the last match of a pattern that none of the messages mentions, or "".
func find(pattern *regexp.Regexp, text string, failed []Payload) string {
	for _, match := range slices.Backward(pattern.FindAllString(text, -1)) {
		if !slices.ContainsFunc(failed, func(p Payload) bool { return p.Mentions(match) }) {
			return match
		}
	}
	return ""
}
