package host

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The assembly knows the buffer and the pipeline's processors only by the paths that Benthos gives them.
// If an upgrade changed a path, a stream would be judged as though it had none.
func TestTheJudgeSeesEveryPartOfAStreamThatBenthosBuilds(t *testing.T) {
	file := filepath.Join(t.TempDir(), "stream.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`
http: { enabled: false }
logger: { level: none }
input: { generate: { mapping: root = 1, interval: 1h }, processors: [ { noop: {} } ] }
buffer: { memory: {} }
pipeline: { threads: 2, processors: [ { try: [ { noop: {} } ] }, { split: {} } ] }
output: { drop: {}, processors: [ { noop: {} } ] }
`), 0o600))

	type part struct{ Type string }
	var seen struct {
		Input, Buffer, Output part
		Pipeline              struct{ Processors []part }
	}
	var j *judge
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	code, err := service.RunCLIToCode(ctx,
		service.CLIOptSetArgs("benthos-jms", "run", file),
		service.CLIOptSetEnvironment(service.NewEnvironment()),
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			j = newJudge(conf.Resources().Logger(), Options{})
			return watchAssembly(conf.Resources(), j)
		}),
		service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error {
			defer stop()
			return j.streams[""].config.Stream.Decode(&seen)
		}))
	require.NoError(t, err)
	require.Zero(t, code)
	assert.Equal(t, []part{{"generate"}, {"memory"}, {"drop"}}, []part{seen.Input, seen.Buffer, seen.Output})
	assert.Equal(t, []part{{"try"}, {"split"}}, seen.Pipeline.Processors)
}
