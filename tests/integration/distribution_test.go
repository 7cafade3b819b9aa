//go:build heavy

package integration

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	releaseTag  = "v0.9.8"
	releaseDate = "2026-01-02T03:04:05"
)

// shell runs a script in a directory. Like make build it has cgo off, so that the build cache serves it.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "CGO_ENABLED=0", "MAKEFLAGS="), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}

// cloneRelease commits the working tree to a new repository, tags it and clones that.
func cloneRelease(t *testing.T) string {
	dir := t.TempDir()
	shell(t, dir, `
		git init -q origin
		git -C origin --work-tree="$TREE" add -A
		git -C origin -c user.name=test -c user.email=test@example.com commit -qm Release
		git -C origin tag `+releaseTag+`
		git clone -q "file://$PWD/origin" benthos-jms`,
		"TREE="+harness.Root(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_DATE="+releaseDate+"Z")
	return filepath.Join(dir, "benthos-jms")
}

func TestWhatIsBuiltFromACloneRunsOutsideIt(t *testing.T) {
	t.Parallel()
	tg, clone := harness.Shared(t, harness.Artemis).Over(harness.AMQP), cloneRelease(t)
	relaysAnOrder := func(t *testing.T, dir, config string) {
		version := shell(t, dir, "./benthos-jms --version")
		assert.Contains(t, version, releaseTag+"\n")
		assert.Contains(t, version, releaseDate)

		orders, invoices := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		tg.Java(t).Send(orders, harness.Text(`{"id":7,"quantity":3,"price":20}`))
		shell(t, dir, `exec ./benthos-jms run "$CONFIG"`,
			"CONFIG="+config, "JMS_URL="+tg.URL(), "ORDERS="+orders, "INVOICES="+invoices, "MODE=drain", "HTTP_ADDRESS=127.0.0.1:0")
		assert.JSONEq(t, `{"order":7,"total":60}`, tg.Java(t).ReceiveOne(invoices).Text)
		tg.WaitDepth(t, orders, 0)
	}

	t.Run("make dist", func(t *testing.T) {
		shell(t, clone, "make dist PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		name := strings.Join([]string{"benthos-jms", releaseTag, runtime.GOOS, runtime.GOARCH}, "_")
		archive := filepath.Join(clone, "dist", name+".tar.gz")
		assert.Equal(t, fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(readText(t, archive))), name), readText(t, clone, "dist/SHA256SUMS"))

		dir := t.TempDir()
		shell(t, dir, `tar xzf "$ARCHIVE"`, "ARCHIVE="+archive)
		relaysAnOrder(t, filepath.Join(dir, name), "config/relay.yaml")
		if runtime.GOOS == "linux" {
			binary, err := elf.Open(filepath.Join(dir, name, "benthos-jms"))
			require.NoError(t, err)
			defer binary.Close()
			assert.Nil(t, binary.Section(".interp"), "it is static")
		}
	})

	t.Run("go install", func(t *testing.T) {
		dir := t.TempDir()
		// Stamping is Go's default, but may be off here. Without debug information the link is quicker.
		shell(t, clone, "go install -buildvcs=auto -ldflags=-s ./cmd/benthos-jms", "GOBIN="+dir)
		relaysAnOrder(t, dir, harness.WriteFile(t, "relay.yaml", readText(t, clone, "config/relay.yaml")))
	})

	t.Run("the program in the manual", func(t *testing.T) {
		page, dir := readText(t, clone, "docs/embedding.md"), filepath.Join(clone, "..", "shout")
		require.NoError(t, os.Mkdir(dir, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(firstBlock(t, page, "go")), 0o600))
		shell(t, dir, "cp ../benthos-jms/go.sum .") // so that no checksum server is needed
		shell(t, dir, firstBlock(t, page, "sh"), "GOFLAGS=-buildvcs=false -ldflags=-s")

		from, to := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		tg.Java(t).Send(from, harness.Text("one"), harness.Text("two"))
		shell(t, dir, "exec ./shout", "JMS_URL="+tg.URL(), "FROM="+from, "TO="+to)
		assert.ElementsMatch(t, []string{"ONE", "TWO"}, harness.Texts(tg.Java(t).Receive(to, 2)))
		tg.WaitDepth(t, from, 0)
	})
}
