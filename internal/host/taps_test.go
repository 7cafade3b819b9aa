package host

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// attempt is an input with one batch, a processor that calls out, an output, and the record of what became of the batch. Each message is a
// delivery, named by its first body. One whose name begins with "stale" cannot be blamed.
type attempt struct {
	bodies []string

	mu       sync.Mutex
	blamed   [][]string
	causes   []string
	written  []string
	called   []string
	paths    []string
	answered error
}

type deliveryKey struct{}

func (a *attempt) Connect(context.Context) error { return nil }
func (a *attempt) Close(context.Context) error   { return nil }

func (a *attempt) ReadBatch(context.Context) (batch service.MessageBatch, _ service.AckFunc, _ error) {
	if a.bodies == nil {
		return nil, nil, service.ErrEndOfInput
	}
	for _, body := range a.bodies {
		batch = append(batch, service.NewMessage([]byte(body)).WithContext(context.WithValue(context.Background(), deliveryKey{}, body)))
	}
	a.bodies = nil
	return batch, func(_ context.Context, err error) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.answered = err
		return nil
	}, nil
}

func (a *attempt) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, message := range batch {
		body, _ := message.AsBytes()
		a.written = append(a.written, string(body))
	}
	return nil
}

func (a *attempt) Process(_ context.Context, message *service.Message) (service.MessageBatch, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	body, _ := message.AsBytes()
	a.called = append(a.called, string(body))
	return service.MessageBatch{message}, nil
}

func (a *attempt) record(cause error, messages ...context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	var names []string
	for _, message := range messages {
		name := message.Value(deliveryKey{}).(string)
		if strings.HasPrefix(name, "stale") {
			return false
		}
		names = append(names, name)
	}
	a.blamed, a.causes = append(a.blamed, names), append(a.causes, cause.Error())
	return true
}

func (a *attempt) recorded(message context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(slices.Concat(a.blamed...), message.Value(deliveryKey{}).(string))
}

// try runs one batch to its end. The stand-ins take the names of our components, so that the judge knows them.
func try(t *testing.T, config string, bodies ...string) *attempt {
	return tryWith(t, Options{}, config, bodies...)
}

func tryWith(t *testing.T, options Options, config string, bodies ...string) *attempt {
	a, env := &attempt{bodies: bodies}, service.NewEnvironment()
	batcher := func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		policy, err := conf.FieldBatchPolicy("batching")
		return a, policy, 1, err
	}
	require.NoError(t, errors.Join(
		env.RegisterBatchInput("jms_input", service.NewConfigSpec(),
			func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) { return a, nil }),
		env.RegisterProcessor("jms_request", service.NewConfigSpec(),
			func(*service.ParsedConfig, *service.Resources) (service.Processor, error) { return a, nil }),
		env.RegisterBatchOutput("batcher", service.NewConfigSpec().Field(service.NewBatchPolicyField("batching")), batcher),
		env.RegisterBatchOutput("sql_output",
			service.NewConfigSpec().Fields(service.NewBatchPolicyField("batching"), service.NewBloblangField("args_mapping")), batcher),
		env.RegisterBatchOutput("s3_output", service.NewConfigSpec(),
			func(_ *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
				path, _ := PathOf(res)
				a.paths = append(a.paths, strings.Join(path, "."))
				return a, service.BatchPolicy{}, 1, nil
			})))
	config = strings.NewReplacer(
		"STORE", "{ s3_output: {} }",
		"CALL", "{ jms_request: {} }",
		"ARCHIVE", "{ archive: { format: lines } }",
		"CHECK", `{ mutation: 'root = if content().contains("bad") { throw("it is bad") }' }`,
		"ROUTES", `{ switch: { cases: [ { check: 'content().contains("far")', output: { reject: down } }, { output: { s3_output: {} } } ] } }`,
	).Replace(config)
	alone := func(message context.Context, cause error) bool { return a.record(cause, message) }
	awaited := func(message context.Context) bool {
		return !strings.HasPrefix(message.Value(deliveryKey{}).(string), "stale")
	}
	if !strings.HasPrefix(config, "input:") {
		config = "input: { jms_input: {} }\n" + config
	}
	options.Blame = Blame{alone, a.record, a.recorded, awaited}
	_, ended := start(t, env, config, options)
	require.NoError(t, <-ended)
	return a
}

func TestAGateBlamesEachFlaggedMessageAndPassesTheRest(t *testing.T) {
	for _, config := range []string{
		"pipeline: { processors: [ CHECK ] }\noutput: { reject_errored: STORE }",
		"output: { reject_errored: STORE, processors: [ CHECK ] }",
		"output: { broker: { pattern: greedy, outputs: [ { reject_errored: STORE, processors: [ CHECK ] } ] } }",
		"output: { switch: { cases: [ { output: { reject_errored: STORE, processors: [ CHECK ] } }, { output: STORE } ] } }",
	} {
		a := try(t, config, "1", "bad 2", "3", "bad 4")
		assert.NoError(t, a.answered, config)
		assert.Equal(t, []string{"1", "3"}, a.written, config)
		require.Equal(t, [][]string{{"bad 2"}, {"bad 4"}}, a.blamed, config)
		assert.Regexp(t, "^rejecting due to failed processing: .*it is bad", a.causes[0])
	}
}

func TestAGateDropsEveryPartOfABlamedDelivery(t *testing.T) {
	const config = "output: { reject_errored: STORE, processors: [ { unarchive: { format: lines } }, CHECK ] }"
	a := try(t, config, "1\n2", "3\nbad\n4")
	assert.NoError(t, a.answered)
	assert.Equal(t, []string{"1", "2"}, a.written)

	a = try(t, config, "3\nbad")
	assert.NoError(t, a.answered)
	assert.Empty(t, a.written)
}

func TestAFailedWriteOfOneCaseBlamesItsMessagesTogether(t *testing.T) {
	a := try(t, "output: { reject_errored: ROUTES }", "1", "far 2", "3", "far 4")
	assert.NoError(t, a.answered)
	assert.Equal(t, []string{"1", "3"}, a.written)
	assert.Equal(t, [][]string{{"far 2", "far 4"}}, a.blamed)
	assert.Equal(t, []string{"down"}, a.causes)
	assert.Equal(t, []string{"output.reject_errored.switch.cases.1.output"}, a.paths)
}

func TestAFailureThatIsNotBlamedFailsTheBatch(t *testing.T) {
	for config, bodies := range map[string][]string{
		"output: { reject_errored: STORE, processors: [ CHECK ] }": {"1", "stale and bad"},
		"output: ROUTES": {"1", "far", "stale and far"},
		"output: { reject_errored: STORE, processors: [ { archive: { format: lines } }, CHECK ] }": {"1", "bad"},
		"output: { fallback: [ ROUTES, { reject: down } ] }":                                       {"1", "far"},
	} {
		a := try(t, config, bodies...)
		assert.Error(t, a.answered, config)
		assert.Empty(t, a.blamed, config)
	}
}
