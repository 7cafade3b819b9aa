//go:build heavy

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// firstRelease is the commit whose binary stored ids of version 1.
const firstRelease = "668a450"

func buildFirstRelease(t *testing.T) (binary string) {
	dir := t.TempDir()
	build := exec.Command("sh", "-ec", `git -C "$0" archive "$1" | tar x; CGO_ENABLED=0 go build -o released ./cmd/benthos-jms`, harness.Root(), firstRelease)
	build.Dir = dir
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "released")
}

// The first release writes 0 to 9 and acks them, and then writes 10 to 19 and dies. This build gets those again, and
// 20 to 29. With business keys, a sender also repeats all of 0 to 19.
func TestAnUpgradeLosesAndRepeatsNothing(t *testing.T) {
	const n = 10
	released, tg := buildFirstRelease(t), artemisOverAMQP(t)
	start := func(t *testing.T, config string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), released, "run", harness.WriteFile(t, "config.yaml", config+"\nhttp: { enabled: false }"))
		cmd.Stderr = os.Stderr
		require.NoError(t, cmd.Start())
		return cmd
	}
	upgrade := func(t *testing.T, identity string, config func(url, queue, input string) string, written func(queue string) []int) {
		queue, proxy := backlog(t, tg, n), tg.Proxy(t)
		require.NoError(t, start(t, config(proxy.URL(), queue, drainMode+identity)).Wait())

		tg.Java(t).SendSeries(queue, harness.Series{From: n, Count: n})
		crashBeforeAcks(t, proxy, isDisposition, func() func() {
			old := start(t, config(proxy.URL(), queue, oneEpochOf(n)+identity))
			return func() {
				require.NoError(t, old.Process.Kill())
				require.Error(t, old.Wait())
			}
		})
		require.Len(t, written(queue), 2*n)
		waitReturned(t, tg.Broker, queue, n)

		if identity != "" {
			tg.Java(t).SendNumbered(queue, 2*n)
		}
		tg.Java(t).SendSeries(queue, harness.Series{From: 2 * n, Count: n})
		require.Zero(t, harness.Run(t, config(proxy.URL(), queue, drainMode+identity)).Wait())
		assert.Equal(t, harness.Numbers(3*n), written(queue))
		tg.WaitDepth(t, queue, 0)
	}
	for name, identity := range map[string]string{"by id": "", "by key": ", identity: '${! @n }'"} {
		t.Run(name, func(t *testing.T) {
			harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
				db.Query(numberTable)
				upgrade(t, identity, func(url, queue, input string) string {
					return intoSQL{url: url, queue: queue, db: db, input: input, output: joinedSQL}.String()
				}, func(string) []int { return db.Numbers(allNumbers) })
			})
			t.Run("kafka", func(t *testing.T) {
				k := harness.SharedKafka(t)
				upgrade(t, identity, func(url, queue, input string) string {
					return toKafka{url: url, seed: k.Addr(), name: queue, input: ", " + input, output: kafkaJoin + kafkaKeeps}.String()
				}, func(queue string) []int { return k.Audit(t, queue) })
			})
		})
	}
}
