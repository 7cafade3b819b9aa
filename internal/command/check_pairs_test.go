package command

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

func TestAPairHasTheGuaranteeOfItsWeakerEnd(t *testing.T) {
	const (
		input  = "input: { label: in, jms_input: {} }\n"
		joined = input + "output: { label: out, jms_output: { transactions: join } }\n"
		token  = input + "output: { label: out, jms_output: { transactions: join, state_queue: s } }\n"
	)
	found := func(path string, v inspect.Verdict, err error) finding {
		return finding{component: component{path: path}, Verdict: v, err: err}
	}
	in, out := found("input", inspect.Verdict{Joinable: true}, nil), found("output", inspect.Verdict{Guarantee: "exactly once"}, nil)
	plain, standby := found("input", inspect.Verdict{}, nil), finding{component: out.component, err: io.EOF, excused: true}
	for _, c := range []struct {
		config   string
		findings []finding
		want     string
	}{
		{joined, []finding{in, out}, "exactly once"},
		{joined, []finding{plain, out}, "none: the input has no transaction to join"},
		{token, []finding{plain, out, standby, out}, "exactly once"},
		{token, []finding{found("input", inspect.Verdict{Guarantee: "not durable", Loses: true}, nil), out}, "not durable"},
		{token, []finding{found("input", inspect.Verdict{}, io.EOF), out}, "unknown until input passes"},
		{token, []finding{in, out, found("output", inspect.Verdict{}, io.EOF)}, "unknown until output passes"},
		{token, []finding{in}, "unknown, since what a template makes is not checked"},
		{token + "buffer: { memory: {} }", []finding{in, out}, "none: the config is refused"},
	} {
		whole, err := shapeOf(c.config, shape.Options{})
		require.NoError(t, err)
		assert.Equal(t, "jms_input 'in' -> jms_output 'out': "+c.want+"\n\n", pairLines(c.findings, whole))
	}
}

func TestALossOnOneRouteLeavesTheOthersWhole(t *testing.T) {
	whole, err := shapeOf(`
input: { label: in, kafka_input: {} }
output:
  broker:
    pattern: fan_out_fail_fast
    outputs: [ { label: rows, sql_output: { transactions: join } }, { drop_on: { error: true, output: { label: lake, s3_output: {} } } } ]
`, shape.Options{})
	require.NoError(t, err)
	assert.Equal(t, "kafka_input 'in' -> sql_output 'rows': exactly once\n"+
		"kafka_input 'in' -> s3_output 'lake': can lose messages: failures are dropped\n\n", pairLines([]finding{
		{component: component{path: "input"}}, {component: component{path: "output.broker.outputs.1.drop_on.output"}},
		{component: component{path: "output.broker.outputs.0"}, Verdict: inspect.Verdict{Guarantee: "exactly once"}},
	}, whole))
}
