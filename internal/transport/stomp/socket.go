package stomp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// writeSize is the most that one write takes, so that its deadline measures a stall and not a body's size.
const writeSize = 64 << 10

// idleSocket fails a read or a write that makes no progress for the idle timeout.
type idleSocket struct {
	conn net.Conn
	idle time.Duration
	// beforeRead runs when the reader has used all that it had, and may have to wait.
	beforeRead func()
	received   atomic.Int64 // bytes
}

func (s *idleSocket) Read(p []byte) (int, error) {
	s.beforeRead()
	if err := s.conn.SetReadDeadline(time.Now().Add(s.idle)); err != nil {
		return 0, err
	}
	n, err := s.conn.Read(p)
	s.received.Add(int64(n))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the broker was silent for %v (idle_timeout)", s.idle)
	}
	return n, err
}

func (s *idleSocket) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		if err := s.conn.SetWriteDeadline(time.Now().Add(s.idle)); err != nil {
			return written, err
		}
		n, err := s.conn.Write(p[written:min(written+writeSize, len(p))])
		written += n
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = fmt.Errorf("the broker read nothing for %v (idle_timeout)", s.idle)
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// close never waits. Closing a TLS connection itself would first write to a peer that may not be reading.
func (s *idleSocket) close() {
	conn := s.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}
