package batching

import (
	"context"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// flaky loses its connection at every other write.
type flaky struct {
	writes  int
	written []string
}

func (f *flaky) Connect(context.Context) error { return nil }
func (f *flaky) Close(context.Context) error   { return nil }

func (f *flaky) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	if f.writes++; f.writes%2 == 1 {
		return service.ErrNotConnected
	}
	for _, msg := range batch {
		body, _ := msg.AsBytes()
		f.written = append(f.written, string(body))
	}
	return nil
}

// run passes the numbers 1 to 4 through a batching policy, and returns once all have been acked.
func run(t *testing.T, policy string) []string {
	out, env := &flaky{}, service.NewEnvironment()
	require.NoError(t, env.RegisterBatchOutput("flaky", service.NewConfigSpec().Field(service.NewBatchPolicyField(fields.Batching)),
		func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			wrapped, policy, err := Apply(conf, out)
			return wrapped, policy, 1, err
		}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: { generate: { count: 4, interval: "", mapping: root = counter() } }
output: { flaky: { batching: `+policy+` } }
cache_resources: [ { label: seen, memory: {} } ]
logger: { level: none }`))
	stream, err := builder.Build()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	require.NoError(t, stream.Run(ctx))
	return out.written
}

func TestABatchThatIsFilteredToNothingIsAcked(t *testing.T) {
	for _, count := range []string{"1", "2"} {
		assert.Equal(t, []string{"1", "2"}, run(t, `{ count: `+count+`, processors: [ { mapping: 'root = if this > 2 { deleted() }' } ] }`))
	}
}

func TestProcessorsRunOnceThoughTheWriteIsInterrupted(t *testing.T) {
	for _, count := range []string{"1", "2"} {
		assert.Equal(t, []string{"1", "2", "3", "4"}, run(t, `{ count: `+count+`, processors: [ { dedupe: { cache: seen, key: '${! content() }' } } ] }`))
	}
}

func TestProcessorsSeeTheWholeBatch(t *testing.T) {
	assert.Equal(t, []string{"[1,2]", "[3,4]"}, run(t, `{ count: 2, processors: [ { archive: { format: json_array } } ] }`))
}
