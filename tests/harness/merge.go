package harness

import (
	"fmt"
	"testing"
)

// HiddenMerge is a processor that makes the messages of a batch into the lines of one. Its mapping is in a file, into
// which the checks of a config do not look, so it is not refused before a joined output as archive is.
func HiddenMerge(t testing.TB) string {
	const mapping = `root = if batch_index() == 0 { content().string().from_all().join("\n") } else { deleted() }`
	return fmt.Sprintf(`{ mapping: 'from %q' }`, WriteFile(t, "merge.blobl", mapping))
}
