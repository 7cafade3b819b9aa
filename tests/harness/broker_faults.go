package harness

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Shutdown ends a private broker with SIGTERM, and returns when it is gone.
func (b *Broker) Shutdown(t testing.TB) {
	t.Helper()
	process := b.ownProcess(t)
	require.NoError(t, process.cmd.Process.Signal(syscall.SIGTERM))
	Eventually(t, "the broker to shut down", func() bool { return !process.running() })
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
