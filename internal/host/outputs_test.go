package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// rig is an environment with the input `probe`, which sends nothing and shows what it was told, and the outputs `up`
// and `down`, of which the second connects only once mended is set.
type rig struct {
	env          *service.Environment
	told         chan shape.Downstream
	mended, lost atomic.Bool
}

type probe struct{}

func (probe) Connect(context.Context) error { return nil }
func (probe) Close(context.Context) error   { return nil }
func (probe) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	<-ctx.Done()
	return nil, nil, ctx.Err()
}

type farEnd func() error

func (f farEnd) Connect(context.Context) error                        { return f() }
func (farEnd) WriteBatch(context.Context, service.MessageBatch) error { return nil }
func (farEnd) Close(context.Context) error                            { return nil }

func newRig(t *testing.T) *rig {
	r := &rig{env: service.NewEnvironment(), told: make(chan shape.Downstream, 10)}
	require.NoError(t, r.env.RegisterBatchInput("probe", service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			r.told <- shape.DownstreamOf(res)
			return probe{}, nil
		}))
	unless := func(ok bool) error {
		if ok {
			return nil
		}
		return service.NewErrBackOff(errors.New("secret"), time.Millisecond)
	}
	for name, connect := range map[string]farEnd{"up": func() error { return nil }, "down": func() error { return unless(r.mended.Load()) }} {
		require.NoError(t, r.env.RegisterBatchOutput(name, service.NewConfigSpec(),
			func(_ *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
				WatchConnection(res, func() error { return unless(!r.lost.Load()) })
				return connect, service.BatchPolicy{}, 1, nil
			}))
	}
	require.NoError(t, r.env.RegisterTemplateYAML(`{ name: either, type: output, mapping: 'root.fallback = [ { "down": {} }, { "up": {} } ]' }`))
	return r
}

// start runs a stream until the test ends. The channel yields Run's error.
func start(t *testing.T, env *service.Environment, config string, options Options) (*service.Resources, <-chan error) {
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML("logger: { level: none }\n"+config))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, Watch(stream.Resources(), options))
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(t.Context()) }()
	t.Cleanup(func() { _ = stream.StopWithin(100 * time.Millisecond) }) // An output that never connects is stopped by force.
	return stream.Resources(), ended
}

// settles waits until an input is told that it waits for the output with that name, or with "" for none.
func settles(t *testing.T, downstream shape.Downstream, name string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		if err := downstream.Connected(); name == "" {
			assert.NoError(c, err)
		} else {
			assert.EqualError(c, err, "the output "+name+" is not connected")
		}
	}, 30*time.Second, time.Millisecond)
}

var ends = strings.NewReplacer("UP", "{ up: {} }", "DOWN", "{ down: {} }")

func TestAnInputWaitsOnlyForTheOutputsThatItsStreamNeeds(t *testing.T) {
	for config, missing := range map[string]string{
		"UP":                                    "",
		"DOWN":                                  "at output",
		"{ label: lake, down: {} }":             "lake",
		"{ reject_errored: DOWN }":              "at output.reject_errored",
		"{ retry: { output: DOWN } }":           "at output.retry.output",
		"{ broker: { outputs: [ UP, DOWN ] } }": "at output.broker.outputs.1",
		"{ broker: { pattern: round_robin, outputs: [ UP, DOWN ] } }":             "at output.broker.outputs.1",
		"{ broker: { pattern: greedy, outputs: [ UP, DOWN ] } }":                  "",
		"{ fallback: [ DOWN, UP ] }":                                              "",
		"{ fallback: [ DOWN, DOWN ] }":                                            "at output.fallback.0",
		"{ fallback: [ { broker: { outputs: [ UP, DOWN ] } }, DOWN ] }":           "at output.fallback.0.broker.outputs.1",
		"{ switch: { cases: [ { output: DOWN }, { output: UP } ] } }":             "",
		"{ switch: { cases: [ { output: { reject: no } }, { output: DOWN } ] } }": "at output.switch.cases.1.output",
		"{ reject: no }": "",
		"{ drop_on: { error: true, output: DOWN } }":                    "at output.drop_on.output",
		"{ drop_on: { error: true, back_pressure: 1s, output: DOWN } }": "",
		"{ dynamic: { outputs: { a: DOWN } } }":                         "",
		"{ dynamic: {} }":                                               "",
		"{ inproc: pipe }":                                              "",
		"{ http_server: {} }":                                           "",
		"{ either: {} }":                                                "",
	} {
		t.Run(config, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			start(t, r.env, "input: { probe: {} }\noutput: "+ends.Replace(config), Options{})
			downstream := <-r.told
			settles(t, downstream, missing)
			r.mended.Store(true)
			settles(t, downstream, "")
		})
	}
}

func TestAnIdleOutputThatHasLostItsConnectionIsNotConnected(t *testing.T) {
	r := newRig(t)
	start(t, r.env, "input: { probe: {} }\noutput: { reject_errored: { label: out, up: {} } }", Options{})
	downstream := <-r.told
	settles(t, downstream, "")
	r.lost.Store(true)
	settles(t, downstream, "out")
}

func TestAnOutputResourceCountsAsConnectedUntilItIsBuilt(t *testing.T) {
	r := newRig(t)
	res, _ := start(t, r.env, "input: { probe: {} }\noutput: { resource: out }\noutput_resources: [ { label: out, down: {} } ]", Options{})
	downstream := <-r.told
	settles(t, downstream, "")
	require.NoError(t, res.AccessOutput(t.Context(), "out", func(*service.ResourceOutput) {}))
	settles(t, downstream, "out")
}

// serve runs Benthos's command line until the test ends. Benthos exits the process once shutdown_timeout has passed.
func (r *rig) serve(t *testing.T, args ...string) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = service.RunCLIToCode(t.Context(), service.CLIOptSetEnvironment(r.env),
			service.CLIOptSetArgs(append([]string{"benthos", args[0], "-s", "http.enabled=false", "-s", "logger.level=none", "-s", "shutdown_timeout=1h"}, args[1:]...)...),
			service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error { return Watch(conf.Resources(), Options{ResourcesChange: true}) }))
	}()
	t.Cleanup(func() { r.mended.Store(true); <-ended })
}

func writeStream(t *testing.T, file, input, label, output string) {
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "input: %s\noutput: { label: %s, %s: {} }", input, label, output), 0o600))
}

func TestEachStreamOfAServiceHasItsOwnOutputs(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	resources := filepath.Join(t.TempDir(), "resources.yaml")
	require.NoError(t, os.WriteFile(resources, []byte("input_resources: [ { label: shared, probe: {} } ]"), 0o600))
	writeStream(t, filepath.Join(dir, "a.yaml"), "{ probe: {} }", "a", "up")
	writeStream(t, filepath.Join(dir, "b.yaml"), "{ probe: {} }", "b", "down")
	writeStream(t, filepath.Join(dir, "c.yaml"), "{ resource: shared }", "c", "down")
	r.serve(t, "streams", "-r", resources, dir)
	told := []shape.Downstream{<-r.told, <-r.told, <-r.told}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var answers []string
		for _, downstream := range told {
			answers = append(answers, fmt.Sprint(downstream.Connected()))
		}
		assert.ElementsMatch(c, []string{"<nil>", "the output b is not connected", "the output c is not connected"}, answers)
	}, 30*time.Second, time.Millisecond)
}

func TestAReloadedStreamWaitsForItsNewOutput(t *testing.T) {
	r, file := newRig(t), filepath.Join(t.TempDir(), "stream.yaml")
	writeStream(t, file, "{ probe: {} }", "old", "up")
	r.serve(t, "run", "--watcher", file)
	settles(t, <-r.told, "")
	// The watcher starts after the stream, and so may miss the first edit.
	for reloaded := false; !reloaded; {
		writeStream(t, file, "{ probe: {} }", "new", "down")
		select {
		case downstream := <-r.told:
			settles(t, downstream, "new")
			reloaded = true
		case <-time.After(3 * time.Second):
		}
	}
}
