package transport

import (
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	// ErrInDoubt marks a commit that was sent and never answered.
	ErrInDoubt = errors.New("the commit is in doubt, its outcome unknown")
	// ErrClosed is the error of a connection that we closed ourselves.
	ErrClosed = errors.New("the connection is closed")
	// ErrLoginRefused marks credentials that the broker did not accept.
	ErrLoginRefused = errors.New("the broker refused the login; check username and password")
	// ErrHungUp marks a peer that closed the connection before it had said anything.
	ErrHungUp = errors.New("the peer hung up without answering")
	// ErrWrongProtocol marks a peer that answered in some other protocol.
	ErrWrongProtocol = errors.New("the port speaks another protocol")
)

// Refusal is one send that the broker, or the protocol, will not take.
type Refusal struct {
	Index       int // in Work.Sends
	Destination message.Destination
	Reason      error
	// NotFound is set when the destination does not exist.
	NotFound bool
}

// Refusals fails a commit. It is never empty.
type Refusals []Refusal

func (r Refusals) Error() string {
	text := fmt.Sprintf("send to %s refused: %v", r[0].Destination, r[0].Reason)
	if len(r) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(r)-1)
	}
	return text
}
