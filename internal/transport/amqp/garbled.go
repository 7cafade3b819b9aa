package amqp

import (
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// When Artemis takes a message back from a consumer that has failed, that consumer's thread may still go on to write it,
// but to the message's next consumer. If that one's own thread is writing too, one delivery gets the bytes of both
// messages, and the next gets none. An ack of either would remove a message that we never read.

var (
	errNoBytes = errors.New("it arrived with no bytes at all")
	errGarbled = errors.New("the broker put two messages in one delivery and none in the next, so both must come again")
)

// garbling watches a connection's deliveries for such a pair. One of the two alone may be what a sender stored.
type garbling struct{ doubled bool }

// shownBy is told why each delivery is unreadable, and reports whether this one completes the pair.
func (g *garbling) shownBy(unreadable error) bool {
	g.doubled = g.doubled || errors.Is(unreadable, amqpcodec.ErrRepeatedSection)
	return g.doubled && errors.Is(unreadable, errNoBytes)
}
