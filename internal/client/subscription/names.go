package subscription

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Brokers store every name that is derived here. Changing one strands a subscription's backlog.

// MaxNameLength is the longest name or instance, in characters. JMS 2.0 asks for as much.
const MaxNameLength = 128

// instanceMark is no part of a valid name, so a name with an instance can be read only one way.
const instanceMark = "@"

// CheckName vets a subscription's name or instance. One that is exact may have been chosen by
// another program, so it need only be safe to send.
func CheckName(name string, exact bool) error {
	switch {
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("must be at most %d characters long", MaxNameLength)
	case exact && strings.ContainsFunc(name, func(r rune) bool { return r == '|' || unicode.IsControl(r) }):
		return errors.New("must not hold | or a control character")
	case !exact && strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.Nd, unicode.Nl, unicode.Sc, unicode.Pc) && r != '.' && r != '-'
	}):
		return errors.New("may hold only letters, digits, _, $, . and -")
	}
	return nil
}

func (r *Request) name() string {
	if r.Shared || r.Exact {
		return r.Name
	}
	return r.Name + instanceMark + r.Instance
}

// identity names a subscription on a broker that cannot tell us what it holds under a name. It covers the topic and the
// selector, so that a change can never empty the old subscription, even where no Record can be kept.
func (r *Request) identity(selector string) string {
	return "benthos-jms-" + r.readableName() + "-" + digest("%q %t %q %q %q", r.name(), r.Durable, r.ClientID, r.Destination.Name, selector)
}

func (r *Request) readableName() string {
	const maxReadable = 160 // bytes, which leaves RabbitMQ's 255 room for the rest
	name := r.name()
	return strings.ToValidUTF8(name[:min(len(name), maxReadable)], "")
}

// Origin names what the request reads, in the same way for every broker and protocol. Sinks store ids
// that are made from it, so it must never change.
func (r *Request) Origin() string {
	if r.Destination.Kind != message.Topic {
		return "queue\x00" + r.Destination.Name
	}
	return "topic\x00" + r.Destination.Name + "\x00" + r.Name + "\x00" + r.Instance
}
