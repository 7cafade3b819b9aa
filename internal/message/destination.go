package message

import (
	"errors"
	"regexp"
	"strings"
)

// Kind is the kind of a destination. The values are those of the x-opt-jms-dest annotation.
type Kind uint8

// The kinds of destination.
const (
	Queue Kind = iota
	Topic
	TempQueue
	TempTopic
)

var kindPrefixes = [...]string{"queue://", "topic://", "temp-queue://", "temp-topic://"}

// Temporary reports whether such a destination ends with the connection that made it.
func (k Kind) Temporary() bool { return k == TempQueue || k == TempTopic }

// Prefix gives what marks a name as of this kind, such as "topic://".
func (k Kind) Prefix() string { return kindPrefixes[k] }

// Destination names a queue or topic the same way on every broker and protocol.
type Destination struct {
	Kind Kind
	// Lookup is set where Name is a name in Java's JNDI, which only the connection can look up. Kind is then
	// what an input expects to find, and means nothing for a send.
	Lookup bool
	Name   string
}

// LookupPrefix marks a name in JNDI.
const LookupPrefix = "jndi:"

// IsZero reports whether the destination is unset.
func (d Destination) IsZero() bool { return d.Name == "" }

// String gives the prefixed form, which ParseDestination reads unless it is a Lookup.
func (d Destination) String() string {
	if d.IsZero() {
		return ""
	}
	if d.Lookup {
		return strings.TrimPrefix(d.Kind.Prefix(), Queue.Prefix()) + LookupPrefix + d.Name
	}
	return kindPrefixes[d.Kind] + d.Name
}

// ParseDestination reads a prefixed name, or a bare one as a queue.
func ParseDestination(s string) (Destination, error) {
	d := Destination{Name: s}
	for kind, prefix := range kindPrefixes {
		if name, ok := strings.CutPrefix(s, prefix); ok {
			d = Destination{Kind: Kind(kind), Name: name}
		}
	}
	switch {
	case strings.TrimSpace(d.Name) == "":
		return Destination{}, errors.New("the name is empty")
	case d.Name == s && misspelling(s) != "":
		return Destination{}, errors.New(misspelling(s))
	case d.Name == s && strings.Contains(s, "://"):
		return Destination{}, errors.New("the prefix is unknown: write NAME, queue://NAME or topic://NAME")
	}
	return d, nil
}

// foreignPrefix matches how Camel's endpoints, and the addresses of STOMP and RabbitMQ, begin, also within a list of names.
// Two colons are Artemis's way to name a queue within an address.
var foreignPrefix = regexp.MustCompile(`(?i)(?:^|,)\s*(?:` +
	`(?:[\w-]+:){0,2}(?:temp-)?(?:queue|topic):[^:]|` +
	`(?:s?jms2?|activemq\d?|amqp?|artemis|wmq|ibmmq):[^:]|` +
	`/(?:(?:temp-|amq/)?queues?|(?:temp-)?topic|exchanges?)/)`)

// misspelling says why a bare name is refused if another tool would read it as a prefix and a name, or else gives "".
// Such a name is not translated, since a queue may really have it.
func misspelling(s string) string {
	if !strings.ContainsAny(s, ":/") || strings.Contains(s, "://") {
		return ""
	}
	prefix, meant := strings.ToLower(foreignPrefix.FindString(s)), Queue
	if prefix == "" {
		return ""
	}
	if strings.Contains(prefix, "topic") || strings.Contains(prefix, "exchange") {
		meant = Topic
	}
	return "the name has a prefix of Camel's or STOMP's: write " + meant.Prefix() +
		"NAME in its place, or put queue:// before the whole of it if a queue is really called that"
}
