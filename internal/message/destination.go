package message

import (
	"errors"
	"fmt"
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
	case d.Name == s && lacksSlashes(s):
		return Destination{}, fmt.Errorf("the prefix lacks its slashes: write %s://NAME", s[:strings.IndexByte(s, ':')])
	case d.Name == s && strings.Contains(s, "://"):
		return Destination{}, errors.New("the prefix is unknown: write NAME, queue://NAME or topic://NAME")
	}
	return d, nil
}

// lacksSlashes spots Camel's spelling, topic:prices, which would otherwise name a queue.
// Two colons are Artemis's way to name a queue within an address.
func lacksSlashes(s string) bool {
	kind, name, found := strings.Cut(s, ":")
	return found && (kind == "queue" || kind == "topic") && !strings.HasPrefix(name, ":")
}

// foreignPrefix matches how Camel's endpoints, and the STOMP destinations of Spring, begin.
var foreignPrefix = regexp.MustCompile(`^(?i:(?:[\w-]+:)?(?:queue|topic):[^:]|(?:s?jms2?|activemq6?|amqp):[^:]|/(?:queues?|topic)/)`)

// Misspelling returns a warning for a bare name that another tool would read as a prefix and a name, or "".
// ParseDestination accepts such a name, since a queue may really have it.
func Misspelling(s string) string {
	if !strings.ContainsAny(s, ":/") || strings.Contains(s, "://") {
		return ""
	}
	prefix, meant := strings.ToLower(foreignPrefix.FindString(s)), Queue
	if prefix == "" {
		return ""
	}
	if strings.Contains(prefix, "topic") {
		meant = Topic
	}
	return "the name starts as those of Camel or Spring do, but here the whole of it names a queue: write " + meant.Prefix() +
		"NAME in its place, or put queue:// before it if the queue is really called that"
}
