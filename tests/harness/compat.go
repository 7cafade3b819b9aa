package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CompatFile returns the path of something that tests/compat keeps from the first release.
func CompatFile(name string) string {
	return filepath.Join(Root(), "tests", "compat", "testdata", name)
}

// Recording reports whether JMS_TEST_RECORD asks for the golden files of tests/compat to be written.
// JMS_TEST_BINARY must then name a build of the release that they describe.
func Recording() bool { return os.Getenv("JMS_TEST_RECORD") != "" }

// StillHas fails the test for each line of a golden file of tests/compat that is not among the facts.
// New facts are allowed, since adding breaks nobody.
func StillHas(t testing.TB, golden string, facts []string) {
	t.Helper()
	if Recording() {
		lines := slices.Compact(slices.Sorted(slices.Values(facts)))
		require.NoError(t, os.WriteFile(CompatFile(golden), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(CompatFile(golden))
	require.NoError(t, err)
	require.NotEmpty(t, text)
	for line := range strings.Lines(string(text)) {
		if fact := strings.TrimSpace(line); !slices.Contains(facts, fact) {
			t.Errorf("users rely on this line of %s, which no longer holds: %s", golden, fact)
		}
	}
}
