package harness

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

// errorLog keeps the errors of a test, which then does not fail.
type errorLog struct {
	testing.TB
	text string
}

func (l *errorLog) Errorf(format string, args ...any) { l.text += fmt.Sprintf(format, args...) }

func TestARaceFailsTheTestThoughItsProcessIsKilled(t *testing.T) {
	var log errorLog
	t.Run("a process", func(t *testing.T) {
		log.TB = t
		p := startProcess(&log, exec.Command("sh", "-c", `printf 'WARNING: DATA RACE\nWrite at 0x1' >&2; exec sleep 600`))
		p.WaitLog("0x1")
		p.Kill()
	})
	assert.Contains(t, log.text, "WARNING: DATA RACE\nWrite at 0x1")
}
