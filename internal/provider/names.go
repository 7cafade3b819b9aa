package provider

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Names is the syntax that a broker finds inside a destination's name. With the zero value every name stands for itself.
type Names struct {
	// OneWord and AnyWords are the wildcards of a topic's name, whose words are separated by dots.
	OneWord, AnyWords string
	// QueueWildcards is set where they are wildcards in a queue's name too.
	QueueWildcards bool
	// Composites is set where a comma separates the names of several destinations.
	Composites bool
	// QueueSeparator is set where <address><separator><queue> names one queue of an address, such as a subscription's.
	QueueSeparator string
	// QualifiedSends is set where this protocol can find out whether a send to such a name would arrive.
	QualifiedSends bool
	// BlindTopics is set where this protocol cannot find out that a send to a topic reached no queue, and another can.
	BlindTopics bool
	// Options is set where the broker's own client reads options after a question mark. SourceOptions matches those
	// that the broker itself honours for a consumer over this protocol.
	Options       bool
	SourceOptions *regexp.Regexp
	// AcksByID is set where an ack finds its message by the id alone. A consumer of several destinations may hold two
	// copies of one message, and the broker then applies both acks to the first.
	AcksByID bool
	// Lookups is set where the connection can look a destination up in Java's JNDI.
	Lookups bool
}

var errOptions = errors.New("the options after ? work only in the broker's own Java client: " +
	"remove them, and set them in the broker's settings for that destination")

// CheckSource says why a consumer would not get what the name asks for, or returns nil.
func (n *Names) CheckSource(from message.Destination) error {
	_, options, found := strings.Cut(from.Name, "?")
	if n.Options && found && (n.SourceOptions == nil || !n.SourceOptions.MatchString(options)) {
		return errOptions
	}
	return nil
}

// CheckTarget says why a message that is sent to the name would not reach those who read it, or returns nil.
func (n *Names) CheckTarget(to message.Destination) error {
	if to.Kind.Temporary() { // The broker chose the name.
		return nil
	}
	if to.Lookup && !n.Lookups {
		return errors.New("a jndi: name needs the jndi field on this component, or a jms_input with both java and jndi to join")
	}
	if n.Options && strings.Contains(to.Name, "?") {
		return errOptions
	}
	if n.Qualified(to) && !n.QualifiedSends {
		return fmt.Errorf("over this protocol the broker may confirm and drop a send to ADDRESS%sQUEUE: "+
			"use an amqp:// URL, or send to the address alone", n.QueueSeparator)
	}
	if n.BlindTopics && to.Kind == message.Topic {
		return errors.New("over this protocol the broker confirms and drops a send to a topic that nothing is bound to: " +
			"use an amqp:// URL, or send to a queue")
	}
	if !strings.ContainsAny(to.Name, n.OneWord) && !strings.ContainsAny(to.Name, n.AnyWords) {
		return nil // This spares nearly every send the work below.
	}
	for _, member := range n.members(to) {
		if wildcard := n.wildcardIn(member); wildcard != "" {
			return fmt.Errorf("%s is a wildcard, which only an input can use: name the destination in full", wildcard)
		}
	}
	return nil
}

// Qualified reports whether a name is that of one queue of an address.
func (n *Names) Qualified(d message.Destination) bool {
	return n.QueueSeparator != "" && strings.Contains(d.Name, n.QueueSeparator)
}

// Plain shortens the name of a queue that is qualified by an address of the same name.
func (n *Names) Plain(d message.Destination) message.Destination {
	if address, queue, _ := strings.Cut(d.Name, n.QueueSeparator); n.Qualified(d) && address == queue {
		d.Name = queue
	}
	return d
}

// Several reports whether a name stands for more than one destination.
func (n *Names) Several(d message.Destination) bool {
	return n.Composites && strings.Contains(d.Name, ",") || n.wildcardIn(d) != ""
}

// ConfusesCopies reports whether the broker may deliver a message of this source again after its ack has committed.
func (n *Names) ConfusesCopies(source message.Destination) bool {
	return n.AcksByID && n.Several(source)
}

// Origin gives the one destination in which a message from source was waiting, where to is the message's own
// JMSDestination. It gives the source if that cannot be told, as when the message names two of the source's queues.
func (n *Names) Origin(source, to message.Destination) message.Destination {
	if n.Several(source) {
		if read := n.Reads(source, to); len(read) == 1 {
			return read[0]
		}
	}
	return n.withoutOptions(source)
}

func (n *Names) withoutOptions(d message.Destination) message.Destination {
	if n.Options {
		d.Name, _, _ = strings.Cut(d.Name, "?")
	}
	return d
}

// Reads lists the destinations in target that a consumer of source receives from.
func (n *Names) Reads(source, target message.Destination) []message.Destination {
	source = n.withoutOptions(source)
	return slices.DeleteFunc(n.members(target), func(d message.Destination) bool {
		return !slices.ContainsFunc(n.members(source), func(pattern message.Destination) bool {
			if pattern.Kind != d.Kind || n.wildcardIn(pattern) == "" {
				return pattern == d
			}
			return n.wildcardIn(d) == "" && n.matches(strings.Split(pattern.Name, "."), strings.Split(d.Name, "."))
		})
	})
}

// members splits a composite. A member may have a prefix of its own, as in "orders,topic://audit".
func (n *Names) members(d message.Destination) (members []message.Destination) {
	if !n.Composites || !strings.Contains(d.Name, ",") {
		return []message.Destination{d}
	}
	for name := range strings.SplitSeq(d.Name, ",") {
		name = strings.TrimSpace(name)
		if !strings.Contains(name, "://") {
			name = d.Kind.Prefix() + name
		}
		if member, err := message.ParseDestination(name); err == nil {
			members = append(members, member)
		}
	}
	return members
}

// wildcardIn returns a word of the name that is a wildcard, or "".
func (n *Names) wildcardIn(d message.Destination) string {
	if d.Kind != message.Topic && !n.QueueWildcards {
		return ""
	}
	for word := range strings.SplitSeq(d.Name, ".") {
		if word != "" && (word == n.OneWord || word == n.AnyWords) {
			return word
		}
	}
	return ""
}

// matches backtracks only to the last AnyWords, so that no name makes it slow.
func (n *Names) matches(pattern, words []string) bool {
	p, w, resumeP, resumeW := 0, 0, -1, 0
	for w < len(words) {
		switch {
		case p < len(pattern) && pattern[p] == n.AnyWords:
			p++
			resumeP, resumeW = p, w
		case p < len(pattern) && (pattern[p] == n.OneWord || pattern[p] == words[w]):
			p, w = p+1, w+1
		case resumeP >= 0:
			resumeW++
			p, w = resumeP, resumeW
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(word string) bool { return word != n.AnyWords })
}

// exchangeNames is the syntax of the routing keys of a topic exchange.
var exchangeNames = Names{OneWord: "*", AnyWords: "#"}
