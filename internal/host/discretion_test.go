package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatASubprocessLeavesBehindIsRelayed(t *testing.T) {
	assert.True(t, relayedByProcessor("Traceback: 4929017", nil))
	assert.False(t, relayedByProcessor("Subprocess exited", nil))
	assert.False(t, relayedByProcessor("Failed to read subprocess output: %v\n", []any{assert.AnError}))
}
