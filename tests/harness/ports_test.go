package harness

import (
	"net"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startProcessesThroughout does what parallel tests do to each other, only more often.
func startProcessesThroughout(t *testing.T) {
	var starting sync.WaitGroup
	t.Cleanup(starting.Wait)
	for range 4 {
		starting.Go(func() {
			for t.Context().Err() == nil {
				assert.NoError(t, exec.Command("true").Run())
			}
		})
	}
}

func TestReservedPortsAreFreeWhileProcessesStart(t *testing.T) {
	startProcessesThroughout(t)
	for range 2000 {
		first, reservation, err := reservePorts()
		require.NoError(t, err)
		listener, err := net.Listen("tcp", address(first+reservationOffset-1))
		require.NoError(t, reservation.Close())
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}

func TestListenersShareAPortInTurnWhileProcessesStart(t *testing.T) {
	startProcessesThroughout(t)
	port, reservation, err := reservePorts()
	require.NoError(t, err)
	defer reservation.Close()
	for range 2000 {
		require.NoError(t, listenOnceFree(t, port).Close())
	}
}

func TestAPortWithAListenerIsNotFree(t *testing.T) {
	port, reservation, err := reservePorts()
	require.NoError(t, err)
	defer reservation.Close()
	assert.True(t, portsFree(port, reservationOffset))
	assert.False(t, portsFree(port, portsPerBlock))
}
