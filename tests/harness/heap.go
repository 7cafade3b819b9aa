package harness

import (
	"os"
	"strconv"
	"testing"
)

// WithHeap starts a private broker with so many MiB of heap, so that a test can reach the limits that follow from it.
func WithHeap(t testing.TB, kind Kind, mebibytes int) *Broker {
	t.Helper()
	b := newPrivate(t, kind)
	b.env = []string{"JMS_TEST_JAVA_OPTS=" + os.Getenv("JMS_TEST_JAVA_OPTS") + " -Xmx" + strconv.Itoa(mebibytes) + "m"}
	return must(t, func() (*Broker, error) { return b, b.start() })
}
