package transport

import "errors"

var (
	// ErrClosed is the error of a connection that we closed ourselves.
	ErrClosed = errors.New("the connection is closed")
	// ErrLoginRefused marks credentials that the broker did not accept.
	ErrLoginRefused = errors.New("the broker refused the login; check username and password")
	// ErrHungUp marks a peer that closed the connection before it had said anything.
	ErrHungUp = errors.New("the peer hung up without answering")
	// ErrWrongProtocol marks a peer that answered in some other protocol.
	ErrWrongProtocol = errors.New("the port speaks another protocol")
)
