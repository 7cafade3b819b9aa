package harness

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A broker's ports, as offsets from its first.
const (
	amqpOffset = iota
	stompOffset
	nativeOffset
	adminOffset
	tlsOffset // seven ports, as tests/brokers/run lays them out

	tunedOffset = tlsOffset // a Classic without TLS has its tuned connectors there
)

// Broker is a real broker on loopback.
type Broker struct {
	Kind Kind
	// User and Password are empty if anyone may connect.
	User, Password string

	port        int
	tuned       bool // clients use Classic's tuned connectors
	reservation net.Listener
	dir         string // holds the log
	data        string
	flags       []string
	env         []string
	private     bool
	process     *child
}

// sharedBrokers holds a func() (*Broker, error) for each broker that starts only once.
var sharedBrokers sync.Map

func shared(t testing.TB, key string, start func() (*Broker, error)) *Broker {
	t.Helper()
	once, _ := sharedBrokers.LoadOrStore(key, sync.OnceValues(start))
	return must(t, once.(func() (*Broker, error)))
}

// Shared returns the broker of that kind that all tests use, starting it if need be.
func Shared(t testing.TB, kind Kind) *Broker {
	t.Helper()
	needJava(t)
	return shared(t, string(kind), func() (*Broker, error) {
		for entry := range strings.SplitSeq(os.Getenv("JMS_TEST_BROKERS"), ",") {
			if port, ok := strings.CutPrefix(entry, string(kind)+"="); ok {
				n, err := strconv.Atoi(port)
				return &Broker{Kind: kind, port: n}, err
			}
		}
		b, err := newBroker(kind)
		if err != nil {
			return nil, err
		}
		if err := b.start(); err != nil || kind != Artemis || Oldest {
			return b, err
		}
		return b, b.growStompSessions()
	})
}

// Private starts a broker for this test alone, which may kill, pause and restart it.
func Private(t testing.TB, kind Kind) *Broker {
	t.Helper()
	b := newPrivate(t, kind)
	return must(t, func() (*Broker, error) { return b, b.start() })
}

// ArtemisPair starts two private brokers on one store. The backup opens its ports
// only once the primary is dead, and a restarted primary stands by in its turn.
func ArtemisPair(t testing.TB) (primary, backup *Broker) {
	t.Helper()
	primary, backup = newPrivate(t, Artemis), newPrivate(t, Artemis)
	primary.flags = []string{"--ha", "primary"}
	backup.flags, backup.data = []string{"--ha", "backup"}, primary.data
	require.NoError(t, primary.start())
	primary.WaitActive(t)
	require.NoError(t, backup.start())
	return primary, backup
}

// WaitActive waits until one of a pair serves clients.
func (b *Broker) WaitActive(t testing.TB) {
	t.Helper()
	Eventually(t, "the broker to become active", func() bool { return b.Totals(t).Active })
}

func newPrivate(t testing.TB, kind Kind) *Broker {
	t.Helper()
	needJava(t)
	b, err := newBroker(kind)
	require.NoError(t, err)
	b.private = true
	t.Cleanup(func() {
		if b.process != nil {
			b.process.kill()
		}
		if t.Failed() {
			t.Logf("%s log:\n%s", kind, tail(b.Logs()))
		}
		_ = b.reservation.Close()
		_ = os.RemoveAll(b.dir) // what is left goes with the scratch directory
	})
	return b
}

func newBroker(kind Kind) (*Broker, error) {
	dir, err := scratchDir(string(kind))
	if err != nil {
		return nil, err
	}
	port, reservation, err := reservePorts()
	return &Broker{Kind: kind, port: port, reservation: reservation, dir: dir, data: filepath.Join(dir, "data")}, err
}

func (b *Broker) start() error {
	args := []string{
		cmp.Or(kinds[b.Kind].project, string(b.Kind)), "--port", strconv.Itoa(b.port), "--data", b.data,
		"--admin", strconv.Itoa(b.port + adminOffset),
	}
	if b.User != "" {
		args = append(args, "--user", b.User, "--password", b.Password)
	}
	var err error
	b.process, err = launch(b.dir, append(args, b.flags...), b.env)
	return err
}

// Logs returns the warnings and errors of a broker that the harness started.
func (b *Broker) Logs() string {
	if b.process == nil {
		return ""
	}
	return b.process.output()
}

// NativeAddr is the host and port of the broker's own protocol. Artemis serves
// AMQP and STOMP there too; Classic serves only OpenWire.
func (b *Broker) NativeAddr() string { return address(b.clientPort(nativeOffset)) }

// Kill ends a private broker with SIGKILL.
func (b *Broker) Kill(t testing.TB) {
	t.Helper()
	b.ownProcess(t).kill()
}

// Restart kills a private broker if it is running, and starts it on the same data and ports.
func (b *Broker) Restart(t testing.TB) {
	t.Helper()
	b.Kill(t)
	require.NoError(t, b.start())
}

// Pause freezes a private broker with SIGSTOP. Its connections stay open.
func (b *Broker) Pause(t testing.TB) {
	t.Helper()
	require.NoError(t, b.ownProcess(t).cmd.Process.Signal(syscall.SIGSTOP))
}

// Resume undoes Pause.
func (b *Broker) Resume(t testing.TB) {
	t.Helper()
	require.NoError(t, b.ownProcess(t).cmd.Process.Signal(syscall.SIGCONT))
}

func (b *Broker) ownProcess(t testing.TB) *child {
	t.Helper()
	require.True(t, b.private, "other tests use this broker: start one with harness.Private")
	return b.process
}
