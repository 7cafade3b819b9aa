package harness

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// PeakMiB is the most memory that a running process has had resident. It needs Linux.
func PeakMiB(t testing.TB, pid int) float64 {
	t.Helper()
	return statusMiB(t, pid, "VmHWM")
}

// PeakPrivateMiB is PeakMiB less the pages of files, such as the binary, which processes share. Linux keeps no peak of
// its own for that, so this takes the files' pages as they are now. A process touches nearly all of them as it starts.
func PeakPrivateMiB(t testing.TB, pid int) float64 {
	t.Helper()
	return max(statusMiB(t, pid, "RssAnon"), PeakMiB(t, pid)-statusMiB(t, pid, "RssFile"))
}

func statusMiB(t testing.TB, pid int, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	figure := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	require.NotNil(t, figure, "the process has ended")
	kiB, err := strconv.ParseFloat(string(figure[1]), 64)
	require.NoError(t, err)
	return kiB / 1024
}
