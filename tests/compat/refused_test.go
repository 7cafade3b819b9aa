package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	errorLine   = regexp.MustCompile(`(?m)^# error: (.+)$`)
	commandLine = regexp.MustCompile(`(?m)^# command: (.+)$`)
)

// Each file in testdata/refused is a config that ran on a release, and that is now refused on purpose. Its
// opening comment says what the user gains, and has these lines:
//
//	# error: WORDS     The error has these words, which say what to change. There may be several such lines.
//	# command: run     The command that refuses the config, if it is not lint.
func TestEachDeliberateBreakSaysWhatToChange(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/refused/*.yaml")
	require.NoError(t, err)
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config, err := os.ReadFile(path)
			require.NoError(t, err)
			command := "lint"
			if line := commandLine.FindSubmatch(config); line != nil {
				command = string(line[1])
			}
			expected := errorLine.FindAllSubmatch(config, -1)
			require.NotEmpty(t, expected, "the file needs a line that starts with # error:")

			output, err := attempt(t, append(strings.Fields(command), "refused/"+name)...)
			require.EqualError(t, err, "exit status 1", output)
			for _, words := range expected {
				assert.Contains(t, output, string(words[1]))
			}
		})
	}
}
