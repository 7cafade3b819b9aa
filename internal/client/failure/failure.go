// Package failure tells an outage from a poison message, by the error with which a pipeline failed.
package failure

import (
	"errors"
	"regexp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Kind says what a failure tells us about the messages that it hit.
type Kind uint8

// The kinds of failure.
const (
	Ordinary  Kind = iota // The messages may or may not be the cause.
	Outage                // Something downstream seems to be unavailable, for every message.
	Permanent             // A message that fails so on its own will never succeed.
)

// Error is an error whose kind is known. Our own outputs and processors return one, so that no pattern
// has to guess the kind from their text.
type Error struct {
	Err  error
	Kind Kind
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

// Classifier holds the user's patterns.
type Classifier struct {
	Outage, Permanent []*regexp.Regexp
}

// Classify gives an error its kind. The user's word that an error is permanent comes first, then what
// our own components know, and then the patterns of an outage.
func (c Classifier) Classify(err error) Error {
	text := err.Error()
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) }
	known, marked := errors.AsType[Error](err)
	refusals, refused := errors.AsType[transport.Refusals](err)

	kind := Ordinary
	switch {
	case slices.ContainsFunc(c.Permanent, matches):
		kind = Permanent
	case marked:
		kind = known.Kind
	case refused && refusals[0].Full, slices.ContainsFunc(c.Outage, matches):
		kind = Outage
	}
	return Error{Err: err, Kind: kind}
}
