package openwire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

var errConsumerClosed = errors.New("the broker has closed the consumer")

// brokerError is an exception that the broker has reported. It is a transport.Quoter.
type brokerError struct {
	exception *codec.Exception
	reason    string // This is fit for a log.
}

// errorOf gives nil for no exception.
func (c *conn) errorOf(e *codec.Exception) error {
	if e == nil {
		return nil
	}
	class := e.Class[strings.LastIndexByte(e.Class, '.')+1:]
	return &brokerError{exception: e, reason: cmp.Or(c.opts.Reason(e.Message), c.opts.Reason(class), "the broker gave no reason")}
}

func (e *brokerError) Error() string { return e.reason }
func (e *brokerError) Quote() string { return transport.Headline(e.exception.Message) }

func (e *brokerError) refusesLogin() bool {
	return e.exception.Is("SecurityException") || e.exception.Is("JMSSecurityException")
}

// isFull also knows the words for a transaction's send that asked for an answer, and was dropped because it had to wait for room.
func isFull(e *codec.Exception) bool {
	return e.Is("ResourceAllocationException") || strings.HasSuffix(e.Message, "while waiting for space")
}

// isNotFound also knows the words of releases that have no class for it.
func isNotFound(e *codec.Exception) bool {
	return e.Is("DestinationDoesNotExistException") || strings.HasPrefix(e.Message, "The destination ") && strings.HasSuffix(e.Message, " does not exist.")
}
