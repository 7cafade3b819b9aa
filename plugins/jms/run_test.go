package jms

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/program"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

type logs struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logs) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logs) wait(t *testing.T, text string) {
	t.Helper()
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		l.mu.Lock()
		defer l.mu.Unlock()
		assert.Contains(c, l.text.String(), text)
	}, time.Minute, time.Millisecond)
}

// relay is a config whose broker is never up.
func relay(t *testing.T, processor string) string {
	return fmt.Sprintf(`
input: { jms_input: { urls: [ "amqp://%s" ], destination: in } }
pipeline: { processors: [ %s ] }
output: { jms_output: { destination: out, transactions: join } }
cache_resources: [ { label: seen, memory: {} } ]
`, harness.FreeAddr(t), processor)
}

const dedupe = "{ dedupe: { cache: seen, key: x } }"

func build(t *testing.T, config string) (*service.Stream, *logs) {
	builder, log := service.NewStreamBuilder(), new(logs)
	builder.SetLogger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, builder.SetYAML(config))
	stream, err := builder.Build()
	require.NoError(t, err)
	return stream, log
}

func TestAnEmbeddedStreamIsRefusedForADedupeBeforeAJoin(t *testing.T) {
	stream, _ := build(t, relay(t, dedupe))
	assert.ErrorContains(t, Run(t.Context(), stream), "dedupe at pipeline.processors.0")
}

// The streams run side by side in one environment, which Run must leave as it found it.
func TestAnEmbeddedStreamLearnsItsOwnShape(t *testing.T) {
	plainRun := func(ctx context.Context, stream *service.Stream) error { return stream.Run(ctx) }
	for name, c := range map[string]struct {
		run    func(context.Context, *service.Stream) error
		config string
		logged string
	}{
		"separate": {Run, relay(t, "{ noop: {} }"), "Epochs in this pipeline: separate"},
		"warned":   {Run, strings.Replace(relay(t, ""), "join", "join, batching: { count: 10 }", 1), "Check the config: "},
		"plain":    {plainRun, relay(t, dedupe), "Failed to connect"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stream, log := build(t, c.config)
			ended := make(chan error)
			go func() { ended <- c.run(t.Context(), stream) }()
			log.wait(t, c.logged)
			log.wait(t, "Failed to connect")
			require.NoError(t, stream.StopWithin(time.Minute))
			assert.NoError(t, <-ended)
		})
	}
}

func TestAProgramKeepsItsOwnHooks(t *testing.T) {
	var called []string
	hook := func(name string) error {
		called = append(called, name)
		return nil
	}
	run := func(config string) int {
		// Benthos ends the process once shutdown_timeout has passed.
		file := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(file, []byte("http: { enabled: false }\nlogger: { level: none }\nshutdown_timeout: 1h\n"+config), 0o600))
		return program.RunCLI(t.Context(),
			service.CLIOptSetArgs("mine", "run", "--region", "eu", file),
			service.CLIOptCustomRunFlags([]cli.Flag{&cli.StringFlag{Name: "region"}}, func(c *cli.Context) error { return hook(c.String("region")) }),
			service.CLIOptOnConfigParse(func(*service.ParsedConfig) error { return hook("parsed") }),
			service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error { return hook("started") }))
	}
	assert.Zero(t, run("input: { generate: { count: 1, mapping: root = 1 } }\noutput: { drop: {} }"))
	assert.Equal(t, []string{"eu", "parsed", "started"}, called)
	assert.Equal(t, 1, run(relay(t, dedupe)), "our own hooks refuse this")
}
