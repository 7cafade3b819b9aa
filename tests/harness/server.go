package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Server is a real server on loopback that is no JMS broker: a database, Kafka or an object store.
// It serves on its port, and may use the eight ports above it too.
type Server struct {
	// Name is the server's name in tests/brokers/run.
	Name string

	port        int
	reservation net.Listener
	dir         string // This holds the log and the data.
	flags       []string
	private     bool
	process     *child
}

// sharedServers holds a func() (*Server, error) for each server that starts only once.
var sharedServers sync.Map

// SharedServer returns the server of that name that all tests of the package use, starting it if need
// be. JMS_TEST_BROKERS may name a running one, for example as "postgres=21400".
func SharedServer(t testing.TB, name string) *Server {
	t.Helper()
	once, _ := sharedServers.LoadOrStore(name, sync.OnceValues(func() (*Server, error) {
		for entry := range strings.SplitSeq(os.Getenv("JMS_TEST_BROKERS"), ",") {
			if port, ok := strings.CutPrefix(entry, name+"="); ok {
				n, err := strconv.Atoi(port)
				return &Server{Name: name, port: n}, err
			}
		}
		s, err := newServer(name)
		if err != nil {
			return nil, err
		}
		return s, s.start()
	}))
	return must(t, once.(func() (*Server, error)))
}

// PrivateServer starts a server for this test alone, which may kill and restart it.
// The flags go to tests/brokers/run.
func PrivateServer(t testing.TB, name string, flags ...string) *Server {
	t.Helper()
	s := newPrivateServer(t, name)
	s.flags = flags
	return must(t, func() (*Server, error) { return s, s.start() })
}

// newPrivateServer gives a server that has its ports, and has yet to be started.
func newPrivateServer(t testing.TB, name string) *Server {
	t.Helper()
	s, err := newServer(name)
	require.NoError(t, err)
	s.private = true
	t.Cleanup(func() {
		if s.process != nil {
			s.process.kill()
		}
		if t.Failed() {
			t.Logf("%s log:\n%s", name, tail(s.Logs()))
		}
		_ = s.reservation.Close()
		_ = os.RemoveAll(s.dir) // What is left goes with the scratch directory.
	})
	return s
}

func newServer(name string) (*Server, error) {
	dir, err := scratchDir(name)
	if err != nil {
		return nil, err
	}
	port, reservation, err := reservePorts()
	return &Server{Name: name, port: port, reservation: reservation, dir: dir}, err
}

func (s *Server) start() (err error) {
	args := []string{s.Name, "--port", strconv.Itoa(s.port), "--data", filepath.Join(s.dir, "data")}
	s.process, err = launch(s.dir, append(args, s.flags...), nil)
	return err
}

// Port returns the port on which the server serves.
func (s *Server) Port() int { return s.port }

// Addr returns the server's host and port.
func (s *Server) Addr() string { return address(s.port) }

// Proxy starts a proxy to the server, which lasts as long as the test. Use its Addr, and not its URL.
func (s *Server) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return newProxy(t, s.Addr(), "")
}

// Logs returns the output of a server that the harness started.
func (s *Server) Logs() string {
	if s.process == nil {
		return ""
	}
	return s.process.output()
}

// Kill ends a private server with SIGKILL.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	require.True(t, s.private, "other tests use this server: start one with harness.PrivateServer")
	s.process.kill()
}

// Restart kills a private server if it is running, and starts it on the same data and port.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Kill(t)
	require.NoError(t, s.start())
}

// exitNotInstalled is how tests/brokers/run says that it cannot get the broker or server.
const exitNotInstalled = 69

// launch starts tests/brokers/run with its log in dir, and waits until it is ready.
// It may return a process together with an error.
func launch(dir string, args, env []string) (*child, error) {
	const ready = "ready\n"
	log := filepath.Join(dir, "log")
	earlier := strings.Count(readFile(log), ready)
	cmd := exec.Command(filepath.Join(Root(), "tests", "brokers", "run"), args...)
	cmd.Env = append(os.Environ(), env...)
	process, err := startChild(cmd, log)
	if err != nil {
		return nil, err
	}
	err = process.waitOutput(process.output, ready, earlier+1, longTimeout)
	switch {
	case err == nil:
		return process, nil
	case !process.running() && cmd.ProcessState.ExitCode() == exitNotInstalled:
		return process, fmt.Errorf("%w: %s", errNotInstalled, strings.TrimSpace(tail(process.output())))
	default:
		return process, fmt.Errorf("starting %s: %w\n%s", args[0], err, tail(process.output()))
	}
}
