package jms

import (
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
)

// A bad config must fail both ways, since lint can be turned off.
func TestBadConfigIsNamedByLintAndByTheConstructor(t *testing.T) {
	const url, good = "urls: [ amqp://localhost ], ", "urls: [ amqp://localhost ], destination: q, "
	for _, c := range []struct{ component, fields, field string }{
		{"input", "urls: [ http://localhost:8161 ], destination: q", "use the broker's amqp://"},
		{"input", "urls: [ localhost ], destination: q", "scheme must be amqp://"},
		{"input", "destination: q", "urls"},
		{"input", url, "destination"},
		{"input", url + `destination: ""`, "destination"},
		{"input", url + "destination: 'queue://'", "destination"},
		{"input", url + "destination: 'kafka://q'", "destination"},
		{"input", url + "destination: 'topic:prices'", "destination"},
		{"input", good + "max_in_flight_messages: -1", "max_in_flight_messages"},
		{"input", good + "max_in_flight_messages: 99999999999", "max_in_flight_messages"},
		{"input", good + "max_in_flight_messages: 2, consumers: 3", "max_in_flight_messages"},
		{"input", good + "max_in_flight_bytes: 0", "max_in_flight_bytes"},
		{"input", good + "max_in_flight_bytes: -5MiB", "max_in_flight_bytes"},
		{"input", good + "max_in_flight_bytes: plenty", "max_in_flight_bytes"},
		{"input", good + "max_message_bytes: 0MiB", "max_message_bytes"},
		{"input", good + "consumers: 0", "consumers"},
		{"input", good + "batching: { count: -1 }", "batching"},
		{"input", good + "batching: { period: soon }", "batching.period"},
		{"input", good + "idle_timeout: 500ms", "idle_timeout"},
		{"input", good + "connect_timeout: 5", "connect_timeout"},
		{"input", good + "redelivery: { max_attempts: 0 }", "max_attempts"},
		{"input", good + "redelivery: { dead_letter: 'queue://q' }", "dead_letter"},
		{"input", good + "transactions: join", "transactions|join is not a valid option"},
		{"output", url, "destination"},
		{"output", "destination: q", "urls"},
		{"output", good + "transactions: join", "urls"},
		{"output", good + "max_in_flight: 0", "max_in_flight"},
		{"output", good + "time_to_live: -1s", "time_to_live"},
	} {
		t.Run(c.component+" "+c.fields, func(t *testing.T) {
			lints := lintComponent(t, c.component, c.fields)
			require.Len(t, lints, 1)
			assert.Regexp(t, c.field, lints[0].What)
			err := construct(c.component, c.fields)
			require.Error(t, err)
			assert.Regexp(t, c.field, err.Error())
		})
	}
}

func TestSizesAndDurationsAsPeopleWriteThem(t *testing.T) {
	for _, fields := range []string{
		"max_in_flight_bytes: 1048576", "max_in_flight_bytes: 1.5 GB", "max_message_bytes: 512kib",
		"idle_timeout: 1m30s", "idle_timeout: 1.5s", "batching: { period: 250ms }",
	} {
		fields = "urls: [ 'STOMP+SSL://u:p%40@[::1]/' ], destination: q, " + fields
		assert.Empty(t, lintComponent(t, "input", fields), fields)
		assert.NoError(t, construct("input", fields), fields)
	}
}

// Lint often runs in CI, which has none of what the config names.
func TestLintNeedsNoFilesSecretsOrVariables(t *testing.T) {
	for _, fields := range []string{
		"urls: [ 'amqp://:@:' ]", // amqp://${USER}:${PASSWORD}@${HOST}:${PORT}
		"urls: [ amqp://h ], username: '', password_file: /absent",
		"urls: [ amqp://h ], sasl_mechanism: xoauth2, password: ''",
		"urls: [ amqp://h ], credential_source: vault",
		"urls: [ amqps://h ], tls: { root_cas_file: /absent, client_certs: [ { cert_file: /absent, key_file: /absent } ] }",
		"jndi: { file: /absent }, redelivery: { dead_letter: 'jndi:dead' }, subscription: { name: 'a b', shared: false, no_local: true }",
	} {
		assert.Empty(t, lintComponent(t, "input", "destination: 'topic://t', "+fields), fields)
	}
}

func TestLintAllowsWhatOnlyTheProgramsEnvironmentHas(t *testing.T) {
	functions := bloblang.NewEnvironment()
	require.NoError(t, functions.RegisterFunctionV2("own_function", bloblang.NewPluginSpec(),
		func(*bloblang.ParsedParams) (bloblang.Function, error) { return nil, nil }))
	env := service.NewEnvironment()
	env.UseBloblangEnvironment(functions)
	require.NoError(t, env.RegisterProcessor("own_processor", service.NewConfigSpec(), nil))

	const common = "urls: [ amqp://h ], batching: { count: 2, check: own_function(), processors: [ own_processor: {} ] }, "
	assert.NoError(t, env.NewStreamBuilder().AddInputYAML("jms_input: { "+common+"destination: q }"))
	const sending = "jms_output: { " + common + "destination: '${! own_function() }', priority: '${! own_function() }'"
	assert.NoError(t, env.NewStreamBuilder().AddOutputYAML(sending+" }"))
	assert.ErrorContains(t, env.NewStreamBuilder().AddOutputYAML(sending+", max_in_flight: 0 }"), "max_in_flight")
}

func TestLintReportsEveryFaultyField(t *testing.T) {
	assert.Len(t, lintComponent(t, "input", "urls: [ http://h ], destination: q, consumers: 0, idle_timeout: 1"), 3)
}

func lintComponent(t *testing.T, component, fields string) []service.Lint {
	lints, err := service.GlobalEnvironment().NewComponentConfigLinter().
		LintYAML(component, fmt.Appendf(nil, "jms_%s: { %s }", component, fields))
	require.NoError(t, err)
	return lints
}

func construct(component, fields string) error {
	spec := map[string]*service.ConfigSpec{"input": input.Spec(), "output": output.Spec()}[component]
	conf, err := spec.ParseYAML("{ "+fields+" }", nil)
	switch {
	case err != nil:
	case component == "input":
		_, err = input.New(conf, service.MockResources())
	default:
		_, _, _, err = output.New(conf, service.MockResources())
	}
	return err
}
