package transport

import "errors"

var (
	// ErrClosed is the error of a connection that we closed ourselves.
	ErrClosed = errors.New("the connection is closed")
	// ErrLoginRefused marks credentials that the broker did not accept.
	ErrLoginRefused = errors.New("the broker refused the login; check username and password")
	// ErrBlocked marks a subscription that can get nothing more, on this connection or on another.
	ErrBlocked = errors.New("set-aside messages fill its window")
	// ErrHungUp marks a peer that closed the connection before it had said anything.
	ErrHungUp = errors.New("the peer hung up without answering")
	// ErrTakenBack marks a connection that ended because a delivery had been held for as long as the broker allows.
	ErrTakenBack = errors.New("a message was held for as long as the broker allows")
	// ErrWrongProtocol marks a peer that answered in some other protocol.
	ErrWrongProtocol = errors.New("the port speaks another protocol")
)

// A Quoter is an error that can give the broker's words with no secret blanked.
type Quoter interface {
	error
	// Quote is for classifying the error, since a password may be one of its words. Never log it.
	Quote() string
}
