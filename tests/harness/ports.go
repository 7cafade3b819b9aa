package harness

// Closing a listener does not always free its port at once. Parallel tests start processes all the time,
// and from its fork to its exec each of those holds a copy of every socket that the tests had open.

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each server gets a block of ports, of which the harness holds the last.
const (
	portsPerBlock     = 12
	reservationOffset = portsPerBlock - 1
)

// FreeAddr returns a loopback host and port on which nothing listens.
func FreeAddr(t testing.TB) string {
	t.Helper()
	port, reservation, err := reservePorts()
	require.NoError(t, err)
	t.Cleanup(func() { _ = reservation.Close() })
	return address(port)
}

// reservePorts finds a free block of ports below the ephemeral range. Holding its
// last port keeps other test processes off the block while the broker is down.
func reservePorts() (first int, reservation net.Listener, err error) {
	for range 100 {
		first = 23000 + portsPerBlock*rand.IntN(800)
		if reservation, err = net.Listen("tcp", address(first+reservationOffset)); err != nil {
			continue
		}
		if portsFree(first, reservationOffset) {
			return first, reservation, nil
		}
		_ = reservation.Close()
	}
	return 0, nil, errors.New("found no free block of ports")
}

func portsFree(first, count int) bool {
	for port := first; port < first+count; port++ {
		if tryBind(port) != nil {
			return false
		}
	}
	return true
}

// tryBind binds a port as a server would, but never listens on it. A stray copy of such a socket
// neither takes connections nor keeps the real server out.
func tryBind(port int) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(fd) }()
	syscall.CloseOnExec(fd)
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: netip.MustParseAddr(loopback).As4()})
}

// listenOnceFree listens on a port that an earlier listener may have closed only just now.
func listenOnceFree(t testing.TB, port int) net.Listener {
	t.Helper()
	var listener net.Listener
	var err error
	Poll(Timeout, func() bool {
		listener, err = net.Listen("tcp", address(port))
		return !errors.Is(err, syscall.EADDRINUSE)
	})
	require.NoError(t, err)
	return listener
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
