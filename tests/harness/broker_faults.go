package harness

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// shutdownGrace is far longer than a broker takes to stop, and well short of what the chaos suite calls a hang.
const shutdownGrace = 30 * time.Second

// Shutdown ends a private broker as a service manager does: with SIGTERM, and with SIGKILL if that is not enough.
// Artemis 2.55 can hang on the lock of its own journal if a commit completes as it stops.
func (b *Broker) Shutdown(t testing.TB) {
	t.Helper()
	process := b.ownProcess(t)
	require.NoError(t, process.cmd.Process.Signal(syscall.SIGTERM))
	if !Poll(shutdownGrace, func() bool { return !process.running() }) {
		t.Logf("%s did not stop within %v, and is killed", b.Kind, shutdownGrace)
		process.kill()
	}
}

// Overflow is what a full queue does to a sender.
type Overflow string

// The two ways to be full.
const (
	Block Overflow = "block"
	Fail  Overflow = "fail"
)

// Fill makes a queue of a private broker full until MakeRoom. The queue must hold some
// messages. On Classic every queue fills, and on RabbitMQ every queue blocks. OpenMQ may be the shared one.
func (b *Broker) Fill(t testing.TB, queue string, overflow Overflow) {
	t.Helper()
	if b.Kind != OpenMQ {
		b.ownProcess(t)
	}
	b.admin(t, http.MethodPost, "fill-"+string(overflow), queue, nil)
}

// MakeRoom undoes Fill.
func (b *Broker) MakeRoom(t testing.TB, queue string) {
	t.Helper()
	b.admin(t, http.MethodPost, "make-room", queue, nil)
}
