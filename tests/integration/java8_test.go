//go:build heavy

package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestJava8IsEnough(t *testing.T) {
	t.Parallel()
	home := filepath.Join(t.TempDir(), "java8")
	output, err := exec.Command("micromamba", "create", "-q", "-y", "-p", home, "--override-channels", "-c", "conda-forge", "openjdk=8").CombinedOutput()
	require.NoError(t, err, "%s", output)

	p, in, out := harness.SharedProvider(t, harness.Classic5Provider), harness.Name(t), harness.Name(t)
	p.Java(t).SendNumbered(in, 500)
	from := strings.Replace(through(t, p, in), `"options":[`, `"options":["-showversion",`, 1)
	relay := harness.Run(t, javaJob{from: from, output: joinedOutput(out)}.String()+"logger: { level: debug }", "JAVA_HOME="+home)
	require.Zero(t, relay.Wait())
	assert.Contains(t, relay.Logs(), "1.8.0")
	assert.Equal(t, harness.Numbers(500), p.Java(t).Audit(out))
}
