package program

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

func TestTheSamplesAndTheManualRaiseNoAlarm(t *testing.T) {
	patterns := []string{"../../config/...", "../../*.md", "../../docs/*.md", "../../docs/*/*.md"}
	configs := 0
	for _, file := range lintTargets(patterns) {
		configs += len(documentsIn(file))
	}
	require.Greater(t, configs, 50)

	var printed strings.Builder
	assert.True(t, Lint(&printed, patterns, shape.Options{}))
	assert.Empty(t, printed.String())
}

func TestLintNamesTheLineOnAMarkdownPage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(page, []byte("# A page\n\n```yaml\ninput: { jms_input: {} }\nbuffer: { memory: {} }\n```\n"), 0o600))
	var printed strings.Builder
	assert.True(t, Lint(&printed, []string{page}, shape.Options{}))
	assert.Contains(t, printed.String(), page+"(5,1) warning: the memory buffer")
}

// Benthos's own lint reads a variable that is not set as empty, even with --skip-env-var-check.
func TestLintReadsASubscriptionsNameFromItsVariable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "topic.yaml")
	const config = `input: { jms_input: { destination: "topic://t", subscription: { name: "${NAME}" } } }`
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	for name, ok := range map[string]bool{"billing": true, "": false} {
		t.Setenv("NAME", name)
		assert.Equal(t, ok, Lint(io.Discard, []string{file}, shape.Options{}), name)
	}
}
