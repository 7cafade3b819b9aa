package compat

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// otherBundles matches the packages of the SQL, Kafka and S3 bundles, their drivers, and the binary's extras.
var otherBundles = regexp.MustCompile(`^github\.com/benthos-jms/benthos-jms/((plugins|internal/\w+)/(sql|kafka|s3)|internal/extras)` +
	`|^(github\.com/(jackc|go-sql-driver|twmb|minio|parquet-go)|modernc\.org)/`)

// A program that imports plugins/jms must not be made to link database drivers. depguard sees only direct
// imports, so this test follows the indirect ones too.
func TestTheJMSBundleLinksNoOtherBundle(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../plugins/jms").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(output))
	require.Contains(t, packages, "github.com/benthos-jms/benthos-jms/internal/component/input")
	for _, name := range packages {
		assert.NotRegexp(t, otherBundles, name)
	}
}
