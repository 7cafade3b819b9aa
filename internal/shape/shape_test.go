package shape

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// parts keeps the configs of the tables short.
var parts = strings.NewReplacer(
	"IN", "{ jms_input: { destination: in } }",
	"JOIN", "{ jms_output: { destination: out, transactions: join } }",
	"TABLE", "{ sql_output: { transactions: join } }",
	"TOPIC", "{ kafka_output: { transactions: join } }",
	"TOKEN", "{ jms_output: { urls: [ 'tcp://b' ], transactions: join, state_queue: s } }",
	"SEND", "{ jms_output: { destination: out } }",
	"HTTP", "{ http_client: { url: x } }",
	"MAP", "{ mapping: root = this }",
	"DEDUPE", "{ dedupe: { cache: seen, key: x } }",
	"ARCHIVE", "{ archive: { format: lines } }",
	"POLICY", "count: 10, period: 1s",
)

// configOf reads the sections of a config, which has a jms_input unless they give another.
func configOf(t *testing.T, sections string) Config {
	if !strings.HasPrefix(sections, "input:") {
		sections = "input: IN\n" + sections
	}
	file, err := Parse(strings.ReplaceAll(parts.Replace(sections), "; ", "\n"))
	require.NoError(t, err)
	return Options{}.Config(file)
}

// found is a finding, as a table expects it.
type found struct {
	rule *rule
	at   string
}

func findingsOf(s Shape) (all []found) {
	for _, f := range s.Findings {
		all = append(all, found{f.rule, f.At.Path})
	}
	return all
}

func checkFindings(t *testing.T, table map[string][]found) {
	for sections, want := range table {
		s := Of(configOf(t, sections))
		assert.Equal(t, want, findingsOf(s), sections)
		for _, f := range s.Findings {
			assert.NotContains(t, f.String(), "%!", sections)
		}
	}
}

const firstProcessor = "pipeline.processors.0"

func TestDedupeIsRefusedOnlyOnTheWayToAJoinedOutput(t *testing.T) {
	refused := func(at string) []found { return []found{{dedupeBeforeJoin, at}} }
	checkFindings(t, map[string][]found{
		"pipeline: { processors: [ DEDUPE ] }; output: JOIN":                                     refused(firstProcessor),
		"pipeline: { processors: [ { type: dedupe, plugin: {} } ] }; output: JOIN":               refused(firstProcessor),
		"pipeline: { processors: [ { try: [ DEDUPE ] } ] }; output: JOIN":                        refused(firstProcessor + ".try.0"),
		"pipeline: { processors: [ { processors: [ DEDUPE ] } ] }; output: JOIN":                 refused(firstProcessor + ".processors.0"),
		"pipeline: { processors: [ { switch: [ { processors: [ DEDUPE ] } ] } ] }; output: JOIN": refused(firstProcessor + ".switch.0.processors.0"),
		"input: { jms_input: {}, processors: [ DEDUPE ] }; output: JOIN":                         refused("input.processors.0"),
		"input: { jms_input: { batching: { processors: [ DEDUPE ] } } }; output: JOIN":           refused("input.jms_input.batching.processors.0"),
		"input: { inproc: elsewhere }; pipeline: { processors: [ DEDUPE ] }; output: JOIN":       refused(firstProcessor),
		"output: { processors: [ DEDUPE ], fallback: [ JOIN ] }":                                 refused("output.processors.0"),
		"x: &once DEDUPE; pipeline: { processors: [ *once ] }; output: JOIN":                     refused(firstProcessor),
		"pipeline: { processors: [ { resource: once } ] }; output: { resource: out }; " +
			"processor_resources: [ { label: once, dedupe: {} } ]; " +
			"output_resources: [ { label: out, reject_errored: JOIN } ]": refused("processor_resources.0"),

		"pipeline: { processors: [ DEDUPE ] }; output: SEND": {{dedupeDropsRetries, firstProcessor}},
		"output: { broker: { outputs: [ JOIN, { processors: [ DEDUPE ], stdout: {} } ] } }": {
			{dedupeDropsRetries, "output.broker.outputs.1.processors.0"},
		},
		"output: JOIN; processor_resources: [ { label: unused, dedupe: {} } ]":                                   nil,
		"pipeline: { processors: [ { branch: { processors: [ DEDUPE ] } } ] }; output: { reject_errored: JOIN }": nil,
		"input: { broker: { inputs: [ IN, { stdin: {}, processors: [ DEDUPE ] } ] } }; output: JOIN":             nil,
		"input: { stdin: {} }; pipeline: { processors: [ DEDUPE ] }; output: HTTP":                               nil,
	})
}

func TestBuffers(t *testing.T) {
	checkFindings(t, map[string][]found{
		"buffer: { memory: {} }; output: JOIN":                                     {{bufferBeforeJoin, "buffer"}},
		"buffer: { memory: {} }; output: HTTP":                                     {{bufferAcks, "buffer"}},
		"input: { stdin: {} }; buffer: { memory: {} }; output: SEND":               {{bufferAcks, "buffer"}},
		"buffer: { system_window: { size: 1s } }; output: JOIN":                    {{bufferBeforeJoin, "buffer"}},
		"buffer: { system_window: { size: 1s } }; output: SEND":                    {{windowDrops, "buffer"}},
		"buffer: { memory: {} }; pipeline: { processors: [ MAP ] }":                {{failureBuffered, "buffer"}, {bufferAcks, "buffer"}},
		"buffer: { memory: {} }; pipeline: { processors: [ MAP, { catch: [] } ] }": {{bufferAcks, "buffer"}},
		"buffer: { none: {} }; output: JOIN":                                       nil,
		"input: { stdin: {} }; buffer: { memory: {} }; output: HTTP":               nil,
	})
}

func TestFailuresThatAreDropped(t *testing.T) {
	dropped := func(at string) []found { return []found{{failureDropped, at}} }
	checkFindings(t, map[string][]found{
		"output: { drop_on: { error: true, output: SEND } }":                                                 dropped("output"),
		"output: { drop_on: { error: yes, output: HTTP } }":                                                  dropped("output"),
		"output: { drop_on: { error_patterns: [ x ], output: HTTP } }":                                       dropped("output"),
		"output: { fallback: [ HTTP, { drop: {} } ] }":                                                       dropped("output.fallback.1"),
		"output: { switch: { cases: [ { check: errored(), output: { drop: {} } }, { output: SEND } ] } }":    dropped("output.switch.cases.0.output"),
		"output: { switch: { cases: [ { check: '!errored()', output: SEND }, { output: { drop: {} } } ] } }": dropped("output.switch.cases.1.output"),

		"output: { drop: {} }": nil,
		"output: { drop_on: { back_pressure: 1s, output: HTTP } }":                                        nil,
		"output: { switch: { cases: [ { check: this.test, output: { drop: {} } }, { output: SEND } ] } }": nil,
	})
}

func TestRetriesAboveAJoinedOutput(t *testing.T) {
	retried := []found{{retriedAboveJoin, "output"}}
	const (
		mapped  = "pipeline: { processors: [ MAP ] }; "
		guarded = "{ processors: [ MAP ], reject_errored: JOIN }"
		routed  = "{ switch: { cases: [ { check: this.eu, output: JOIN }, { output: HTTP } ] } }"
	)
	checkFindings(t, map[string][]found{
		"output: { broker: { outputs: [ JOIN, " + routed + " ] } }":                                                                          retried,
		"output: { switch: { retry_until_success: true, cases: [ { output: " + routed + " } ] } }":                                           retried,
		"output: { retry: { output: { broker: { pattern: fan_out_fail_fast, outputs: [ JOIN, HTTP ] } } } }":                                 retried,
		"output: { retry: { output: { switch: { cases: [ { output: JOIN }, { output: " + guarded + " } ] } } } }":                            retried,
		"output: { retry: { output: { processors: [ { split: {} } ], reject_errored: " + guarded + " } } }":                                  retried,
		"output: { retry: { output: { fallback: [ " + guarded + ", HTTP ] } } }":                                                             retried,
		"output: { retry: { output: { drop_on: { back_pressure: 1s, output: JOIN } } } }":                                                    retried,
		mapped + "output: { retry: { output: { switch: { cases: [ { check: errored() && this.eu, output: JOIN }, { output: JOIN } ] } } } }": retried,
		mapped + "output: { retry: { output: { resource: out } } }; output_resources: [ { label: out, reject_errored: JOIN } ]":              retried,

		// A gate stages nothing of a batch that it fails.
		"output: { broker: { outputs: [ JOIN, " + guarded + " ] } }":                                                              nil,
		mapped + "output: { retry: { output: { reject_errored: JOIN } } }":                                                        nil,
		mapped + "output: { retry: { output: { switch: { cases: [ { check: errored(), output: JOIN }, { output: JOIN } ] } } } }": nil,
		"output: { broker: { pattern: fan_out_fail_fast, outputs: [ JOIN, " + guarded + ", " + routed + " ] } }":                  nil,
		mapped + "output: { reject_errored: { broker: { outputs: [ JOIN, HTTP ] } } }":                                            nil,
		"output: { broker: { outputs: [ { reject_errored: JOIN }, { reject_errored: JOIN } ] } }":                                 nil,
		"output: { broker: { outputs: [ { switch: { cases: [ { output: JOIN }, { output: JOIN } ] } } ] } }":                      nil,
		"output: { retry: { output: { broker: { outputs: [ JOIN, HTTP ] } } } }":                                                  nil,
		"output: { retry: { output: { fallback: [ JOIN, HTTP ] } } }":                                                             nil,
		"output: { retry: { output: { switch: { cases: [ { output: JOIN }, { output: { retry: { output: HTTP } } } ] } } } }":     nil,
	})
}

// batchedJoin is a joined output with a batch policy.
func batchedJoin(policy string) string {
	return "output: { jms_output: { transactions: join, batching: { " + policy + " } } }"
}

func TestBatchesThatStallOrHideAFailure(t *testing.T) {
	const inner = "output.http_client.batching.processors.0"
	filtered := func(processors string) string {
		return "output: { http_client: { batching: { POLICY, processors: [ " + processors + " ] } } }"
	}
	checkFindings(t, map[string][]found{
		batchedJoin("count: 10"):                                                 {{batchNeverFills, "output"}},
		batchedJoin("byte_size: 100"):                                            {{batchNeverFills, "output"}},
		"input: { batched: { child: IN, policy: { count: 10 } } }":               {{batchNeverFills, "input"}},
		filtered("{ bounds_check: {} }"):                                         {{batchFiltered, inner}},
		filtered("{ mapping: 'root = if this.x { deleted() }' }, { catch: [] }"): {{batchFiltered, inner}},
		"output: { broker: { pattern: greedy, outputs: [ SEND, HTTP ], " +
			"batching: { POLICY, processors: [ { unarchive: {} } ] } } }": {{partFailureLost, "output.broker.batching.processors.0"}},

		batchedJoin("POLICY"):   nil,
		batchedJoin("count: 1"): nil,
		batchedJoin("POLICY, processors: [ { bounds_check: {} } ]"):                               nil,
		filtered("{ mapping: 'root.x = deleted()' }, { catch: [] }"):                              nil,
		batchedJoin("POLICY, processors: [ { unarchive: {} }, { catch: [] } ]"):                   nil,
		"pipeline: { processors: [ { bounds_check: {} } ] }; " + batchedJoin("POLICY"):            nil,
		"input: { jms_input: { batching: { count: 10, processors: [ { bounds_check: {} } ] } } }": nil,
		"input: { stdin: {} }; output: { jms_output: { batching: { count: 10 } } }":               nil,
	})
}

func TestMergesBeforeAJoinedOutput(t *testing.T) {
	const archived = "pipeline: { processors: [ ARCHIVE ] }; output: JOIN"
	checkFindings(t, map[string][]found{
		batchedJoin("POLICY, processors: [ ARCHIVE ]"):                                 {{epochsMerged, "output.jms_output.batching.processors.0"}},
		"input: { batched: { child: IN, policy: { POLICY } } }; " + archived:           {{epochsMerged, firstProcessor}},
		"input: { broker: { inputs: [ IN, IN ], batching: { POLICY } } }; " + archived: {{epochsMerged, firstProcessor}},
		archived: nil,
		"input: { broker: { inputs: [ IN, IN ] } }; " + archived:                    nil,
		"output: { jms_output: { batching: { POLICY, processors: [ ARCHIVE ] } } }": nil,
	})
}

func TestAnImportedFileIsSeenInto(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"outer": "import \"inner\"\nroot = this.apply(\"all\")", "inner": "map all { root = content().from_all() }", "plain": "root = this # from_all()",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	joined := func(file string) string {
		return batchedJoin(`POLICY, processors: [ { mapping: 'from "` + filepath.Join(dir, file) + `"' } ]`)
	}
	checkFindings(t, map[string][]found{joined("outer"): {{epochsMerged, "output.jms_output.batching.processors.0"}}})
	assert.Equal(t, epoch.MayBatch, Of(configOf(t, joined("plain"))).Mixing)
	assert.Equal(t, epoch.MayMerge, Of(configOf(t, joined("absent"))).Mixing)
}

func TestMixing(t *testing.T) {
	const gathered = "input: { batched: { child: IN, policy: { POLICY } } }; "
	after := func(processor string) string { return gathered + "pipeline: { processors: [ " + processor + " ] }" }
	const fromAll = "{ mapping: 'root = content().from_all()' }"
	for want, configs := range map[epoch.Mixing][]string{
		epoch.Separate: {
			"output: JOIN",
			"pipeline: { processors: [ ARCHIVE, " + fromAll + " ] }; output: { broker: { outputs: [ JOIN, HTTP ] } }",
			"input: { jms_input: { batching: { POLICY, processors: [ ARCHIVE ] } } }",
			"input: { broker: { inputs: [ IN, { batched: { child: { stdin: {} }, policy: { POLICY } } } ] } }",
			"input: { sequence: { inputs: [ IN, { read_until: { input: IN } } ] } }",
			"output: { resource: out }; output_resources: [ { label: out, jms_output: {} } ]",
			batchedJoin("count: 1, processors: [ ARCHIVE ]"),
		},
		epoch.MayBatch: {
			batchedJoin("POLICY"),
			batchedJoin("check: this.last"),
			"pipeline: { processors: [ ARCHIVE ] }; " + batchedJoin("POLICY"),
			"buffer: { system_window: {} }",
			"output: { broker: { outputs: [ JOIN, { http_client: { batching: { POLICY } } } ] } }",
			after("MAP"),
			after("{ for_each: [ ARCHIVE ] }"),
		},
		epoch.MayMerge: {
			batchedJoin("POLICY, processors: [ ARCHIVE ]"),
			"buffer: { system_window: {} }; pipeline: { processors: [ ARCHIVE ] }",
			"output: { broker: { batching: { POLICY }, outputs: [ { processors: [ ARCHIVE ], drop: {} } ] } }",
			"output: { jms_output: { destination: '${! json(\"to\").from(0) }', batching: { POLICY } } }",
			after(fromAll),
			after(`{ mapping: 'from "sum.blobl"' }`),
			after(`{ mapping: "root = content(). # all of them\n from_all()" }`),
			after("{ cache: { operator: set, key: '${! batch_index() }' } }"),
			after("{ select_parts: {} }"),
			after("{ http: { batch_as_multipart: true } }"),
			after("{ branch: { request_map: 'root = content().from(0)' } }"),
			after("{ branch: { processors: [ " + fromAll + " ] } }"),
			after("{ workflow: { branches: { a: { processors: [ " + fromAll + " ] } } } }"),
			after("{ workflow: { order: [ [ a ] ] } }") + "; processor_resources: [ { label: a, branch: { processors: [ ARCHIVE ] } } ]",
			after("{ switch: [ { processors: [ { group_by: [ { processors: [ ARCHIVE ] } ] } ] } ] }"),
			"input: { sequence: { sharded_join: { type: full-outer }, inputs: [ IN ] } }",
			"input: { dynamic: {} }",
			"pipeline: { processors: [ { a_plugin: {} } ] }",
			"pipeline: { processors: [ { resource: elsewhere } ] }",
			"pipeline: { processors: [ { resource: loop } ] }; processor_resources: [ { label: loop, try: [ { resource: loop } ] } ]",
			"buffer: { a_plugin: {} }",
			"output: { inproc: elsewhere }",
			"output: &loop { fallback: [ *loop ] }",
		},
	} {
		for _, sections := range configs {
			assert.Equal(t, want, Of(configOf(t, sections)).Mixing, sections)
		}
	}
}

func TestAResourceThatCanBeReplacedMayMerge(t *testing.T) {
	for sections, want := range map[string]epoch.Mixing{
		"output: JOIN": epoch.Separate,
		"output: { resource: out }; output_resources: [ { label: out, drop: {} } ]": epoch.MayMerge,
	} {
		config := configOf(t, sections)
		config.ResourcesChange = true
		assert.Equal(t, want, Of(config).Mixing, sections)
	}
}

func TestAnInputThatNothingWatchesKnowsNothing(t *testing.T) {
	assert.Equal(t, Downstream{Mixing: epoch.MayMerge}, DownstreamOf(service.MockResources()))
}

func TestAFindingBearsOnlyOnTheComponentsOnItsPath(t *testing.T) {
	s := Of(configOf(t, "output: { broker: { outputs: [ JOIN, { drop_on: { error: true, output: SEND } } ] } }"))
	for path, want := range map[string]bool{"input": true, "output.broker.outputs.0": false, "output.broker.outputs.1.drop_on.output": true} {
		assert.Equal(t, want, s.Guarantee(path) != "", path)
	}

	s = Of(configOf(t, "pipeline: { processors: [ MAP, DEDUPE ] }; "+batchedJoin("count: 10")))
	assert.Equal(t, dedupeBeforeJoin.guarantee, s.Guarantee("input"), "the graver of two findings")
	assert.ErrorContains(t, s.Refusal(), "dedupe at pipeline.processors.1 would lose messages on their way to jms_output at output")
}

func TestTemplatesAndResourceFilesAreSeenThrough(t *testing.T) {
	write := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	templates, err := ReadTemplates(write("relay.yaml", `
name: relay
type: output
fields: [ { name: how, type: string, default: join } ]
mapping: root.jms_output.transactions = this.how`))
	require.NoError(t, err)
	options := Options{
		Templates:     templates,
		ResourceFiles: []string{write("resources.yaml", "processor_resources: [ { label: once, dedupe: {} } ]")},
	}
	for fields, want := range map[string]*rule{"{}": dedupeBeforeJoin, "{ how: auto }": dedupeDropsRetries} {
		file := configOf(t, "pipeline: { processors: [ { resource: once } ] }; output: { relay: "+fields+" }").Stream
		s := Of(options.Config(file))
		require.Equal(t, []found{{want, options.ResourceFiles[0] + ":processor_resources.0"}}, findingsOf(s))
		assert.Equal(t, 2, s.Findings[0].At.Line, "the line that uses the resource")
		assert.Equal(t, epoch.MayMerge, s.Mixing)
	}
}

func TestVariablesAreFilledInAsBenthosDoes(t *testing.T) {
	t.Setenv("SET", "join")
	t.Setenv("EMPTY", "")
	t.Setenv("ENCODED", "am9pbg==")
	rootPath := func(file *yaml.Node) string { return rootOf(file).field("http").field("root_path").text() }
	for _, text := range []string{
		"${SET}", "${SET:auto}", "${EMPTY:auto}", "${UNSET:amqp://a:1}", "${UNSET:}", "${UNSET:${! this.x }}",
		"${ENCODED|base64decode}", "${UNSET:am9pbg==|base64decode}", "${{SET}}", "${{SET:auto}}", "${! this.x }",
	} {
		config := "http: { root_path: '" + text + "' }"
		builder := service.NewStreamBuilder()
		require.NoError(t, builder.SetYAML(config))
		filledIn, err := builder.AsYAML()
		require.NoError(t, err)
		var want yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(filledIn), &want))

		got, err := Parse(config)
		require.NoError(t, err)
		assert.Equal(t, rootPath(&want), rootPath(got), text)
	}
}

// The walk would have to follow merge keys if a later Benthos did.
func TestBenthosIgnoresAMergeKey(t *testing.T) {
	const config = "defaults: &defaults { count: 10 }\n<<: *defaults"
	conf, err := service.NewConfigSpec().Field(service.NewIntField("count").Default(0)).ParseYAML(config, nil)
	require.NoError(t, err)
	count, err := conf.FieldInt("count")
	require.NoError(t, err)

	file, err := Parse(config)
	require.NoError(t, err)
	assert.Equal(t, count, rootOf(file).field("count").number())
}

func TestABatcherThatHidesWhichMessageIsPoison(t *testing.T) {
	const (
		lettered = "{ jms_input: { redelivery: { dead_letter: dead } } }"
		one      = "input: " + lettered + "; "
		two      = "input: { broker: { inputs: [ " + lettered + ", IN ] } }; "
	)
	checkFindings(t, map[string][]found{
		one + batchedJoin("period: 11s"):   {{poisonFoundSlowly, "output"}},
		one + batchedJoin("count: 10"):     {{batchNeverFills, "output"}, {poisonFoundSlowly, "output"}},
		one + batchedJoin("byte_size: 10"): {{batchNeverFills, "output"}, {poisonFoundSlowly, "output"}},
		two + batchedJoin("POLICY"):        {{poisonShared, "output"}},
		"input: { broker: { inputs: [ IN, " + lettered + " ], batching: { POLICY } } }": {{poisonShared, "input"}},

		one + batchedJoin("period: 10s"):                                      nil,
		two + batchedJoin("count: 1, period: 1m"):                             nil,
		two + "output: JOIN":                                                  nil,
		batchedJoin("period: 1m"):                                             nil,
		"input: { broker: { inputs: [ IN, IN ] } }; " + batchedJoin("POLICY"): nil,
		one + both("{ resource: out }", "{ resource: out }") + "; output_resources: [ { label: out, jms_output: { batching: { POLICY } } } ]": nil,
	})
}

func TestOnlyAPipelineThatLooksInsideBodiesParses(t *testing.T) {
	for sections, want := range map[string]bool{
		"output: { reject_errored: JOIN }":                          false,
		"pipeline: { processors: [ { sleep: {} } ] }; output: HTTP": false,
		"pipeline: { processors: [ MAP ] }; output: JOIN":           true,
		"output: { jms_output: { destination: '${! this.to }' } }":  true,
		"output: TABLE": true,
	} {
		assert.Equal(t, want, Of(configOf(t, sections)).Parses, sections)
	}
}
