// Package socket is the TCP or TLS connection beneath a transport.
package socket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
)

// Dial opens a connection. With a TLS config, it verifies the broker's host name.
func Dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	if config == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
}

// HungUp reports whether an error means that the peer closed the socket.
func HungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// Close closes a socket at once. TLS would first try to write to a peer that may be dead.
func Close(conn net.Conn) error {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return conn.Close()
}

// ErrIdle marks a connection that made no progress. The peer may not know that it has ended.
var ErrIdle = errors.New("idle_timeout")

// Idle is a socket whose reads and writes fail once they have made no progress for Timeout.
type Idle struct {
	Conn    net.Conn
	Timeout time.Duration
	// MaxWrite is the most bytes that are written under one deadline, so that a large message is not taken for a stall.
	MaxWrite int
}

func (s Idle) Read(p []byte) (int, error) {
	_ = s.Conn.SetReadDeadline(time.Now().Add(s.Timeout)) // Read reports a closed socket.
	n, err := s.Conn.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the broker has been silent for %v (%w)", s.Timeout, ErrIdle)
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the broker hung up: %w", err)
	}
	return n, err
}

func (s Idle) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, s.MaxWrite) {
		_ = s.Conn.SetWriteDeadline(time.Now().Add(s.Timeout)) // Write reports a closed socket.
		n, err := s.Conn.Write(part)
		written += n
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = fmt.Errorf("the broker read nothing for %v (%w)", s.Timeout, ErrIdle)
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
