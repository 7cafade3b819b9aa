//go:build unix

package program

import (
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStopComesAgainForWhoeverListensLate(t *testing.T) {
	heard := make(chan os.Signal, 2)
	signal.Notify(heard, syscall.SIGTERM)
	defer signal.Stop(heard)
	holdEarlySignal()
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	assert.Equal(t, []os.Signal{syscall.SIGTERM, syscall.SIGTERM}, []os.Signal{<-heard, <-heard})
}
