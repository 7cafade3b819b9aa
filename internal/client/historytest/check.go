// Package historytest checks a property against random histories, and keeps one that fails as a script.
//
// A script has a line for each event, with the choices that were made in it:
//
//	start: window=3 eager=0
//	deliver: deliveries=1 size=4
//	next:
//
// Unlike a seed, it can be read and edited, and it still means the same once the model has gained an action.
// The scripts of a test are the files of testdata/TESTNAME, which run before its random histories.
//
// Each run draws a fresh seed, and a failure prints it. The flags -rapid.seed and -rapid.checks set the seed and the
// number of histories.
package historytest

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// rapid's own default of 100 histories missed a bug that takes about a thousand. Its own files of failures are
// streams of bits, which it ignores once they no longer fit. The command line is parsed later, and overrides these.
func init() {
	for name, value := range map[string]string{"rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Check replays the test's scripts, and then runs the property on random histories.
func Check(t *testing.T, property func(*T)) {
	t.Helper()
	dir := filepath.Join("testdata", t.Name())
	replayAll(t, dir, property)

	var last *T
	defer func() {
		// rapid ends with another run of the smallest failure that it has found.
		if t.Failed() && last != nil {
			keep(t, dir, prune(last.events, property))
		}
	}()
	rapid.Check(t, func(random *rapid.T) {
		last = newT(random, nil)
		property(last)
	})
}

func replayAll(t *testing.T, dir string, property func(*T)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		s, err := parse(string(text))
		require.NoError(t, err, path)
		h := replay(s, property)
		require.Empty(t, h.failure, "%s fails", path)
		require.Empty(t, h.misfit, "%s no longer fits the model", path)
	}
}

// keep also prints the script, since the files of a run in CI are thrown away.
func keep(t *testing.T, dir string, s script) {
	t.Helper()
	text := s.String()
	path := filepath.Join(dir, fmt.Sprintf("%08x.txt", crc32.ChecksumIEEE([]byte(text))))
	t.Logf("This history fails. It is kept as %s, so give that a name and commit it with the fix:\n%s", path, text)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}
