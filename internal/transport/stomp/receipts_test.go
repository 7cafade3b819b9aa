package stomp

import (
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// beating returns a connection to a peer that is alive, and answers only what the test does.
func beating(t *testing.T, idle time.Duration) (transport.Conn, *peer) {
	c, p := connect(t, asClassic, transport.Options{IdleTimeout: idle})
	var beats sync.WaitGroup
	t.Cleanup(beats.Wait)
	beats.Go(func() {
		for t.Context().Err() == nil {
			_, _ = io.WriteString(p.socket, "\n")
			time.Sleep(idle / 20)
		}
	})
	return c, p
}

func TestALiveBrokerMayHoldBackASendButNotACommit(t *testing.T) {
	const idle = time.Second
	c, p := beating(t, idle)
	wait := p.commit(c, transport.Work{Sends: texts("a"), Transacted: true})
	sent := p.expect("BEGIN SEND")
	time.Sleep(2 * idle) // the back-pressure
	require.NoError(t, c.Err())

	p.confirm(sent...)
	p.expect("COMMIT")
	err := wait()
	assert.ErrorContains(t, err, "in doubt")
	assert.ErrorContains(t, err, "no answer")
}
