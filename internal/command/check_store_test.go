package command

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

// These stand in for two of the stores, which this package must not import. Each accepts one password.
func init() {
	spec := service.NewConfigSpec().Field(service.NewStringField("password").Secret())
	store := inspect.Store{Spec: spec, Check: func(_ context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
		if password, _ := conf.FieldString("password"); password != "right" {
			return inspect.StoreReport{Target: "orders"}, errors.New("login \x1b[2Jrefused")
		}
		return inspect.StoreReport{Server: "Fake 1.0", Target: "orders", Guarantee: "at least once", Notes: []string{"a note"}}, nil
	}}
	service.MustRegisterBatchInput("kafka_input", spec, nil)
	service.MustRegisterBatchOutput("s3_output", spec, nil)
	inspect.Stores["kafka_input"], inspect.Stores["s3_output"] = store, store
}

// check runs jms check on a config and a file of resources.
func check(t *testing.T, config, resources string) (string, error) {
	write := func(text string) string {
		file := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return file
	}
	var printed strings.Builder
	app := &cli.App{Commands: []*cli.Command{New()}, Writer: &printed}
	err := app.RunContext(t.Context(), []string{"benthos-jms", "jms", "check", "-r", write(resources), write(config)})
	return printed.String(), err
}

func TestCheckGivesEachStoreARow(t *testing.T) {
	const (
		stream = "input: { kafka_input: { password: right } }\noutput: { resource: lake }\n"
		lake   = "output_resources: [ { label: lake, s3_output: { password: right } } ]"
	)
	printed, err := check(t, stream, lake)
	require.NoError(t, err)
	assert.Regexp(t, `(?m)^input .* Fake 1.0 .* orders +at least once$`, printed)
	assert.Regexp(t, `(?m)^lake .* Fake 1.0 .* orders +at least once$`, printed)
	assert.Contains(t, printed, "Note on lake: a note")
	assert.Contains(t, printed, "\nkafka_input at input -> s3_output 'lake': at least once\n")

	printed, err = check(t, "error_handling: { strict: false }\n"+stream+"pipeline: { processors: [ { mapping: root = this } ] }", lake)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(printed, "acknowledges messages whose processor failed"), printed)
	assert.NotContains(t, printed, "at least once")

	printed, err = check(t, stream, strings.Replace(lake, "right", "wrong", 1))
	require.EqualError(t, err, "1 of 2 checks failed")
	assert.Regexp(t, `(?m)^lake .* orders +FAILED$`, printed)
	assert.Contains(t, printed, "FAILED lake: login  [2Jrefused")
}
