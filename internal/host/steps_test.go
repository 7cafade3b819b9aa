package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const cache = "\ncache_resources: [ { label: results, memory: {} } ]"

func piped(processors string) string {
	return "pipeline: { processors: [ " + processors + " ] }\noutput: STORE" + cache
}

func blobl(t *testing.T, mapping string) string {
	file := filepath.Join(t.TempDir(), "mapping.blobl")
	require.NoError(t, os.WriteFile(file, []byte(mapping), 0o600))
	return file
}

func TestAFailedMessageIsNeitherWorkedOnNorWritten(t *testing.T) {
	const both = "CHECK, CALL"
	configs := []string{
		"input: { jms_input: {}, processors: [ " + both + " ] }\noutput: STORE",
		"input: { broker: { inputs: [ { jms_input: {}, processors: [ " + both + " ] } ] } }\noutput: STORE",
		"input: { broker: { inputs: [ { jms_input: {} } ], batching: { count: 1, processors: [ " + both + " ] } } }\noutput: STORE",
		"input: { batched: { child: { jms_input: {} }, policy: { count: 1, processors: [ " + both + " ] } } }\noutput: STORE",
		"output: { s3_output: {}, processors: [ " + both + " ] }",
		"output: { reject_errored: STORE, processors: [ " + both + " ] }",
		"output: { broker: { outputs: [ STORE ], batching: { count: 1, processors: [ " + both + " ] } } }",
		"output: { retry: { output: { s3_output: {}, processors: [ " + both + " ] } } }",
		"output: { drop_on: { error: true, output: { s3_output: {}, processors: [ " + both + " ] } } }",
		"output: { fallback: [ { s3_output: {}, processors: [ " + both + " ] }, STORE ] }",
		"pipeline: { processors: [ " + both + " ] }\noutput: { fallback: [ STORE, STORE ] }",
		"pipeline: { processors: [ " + both + " ] }\noutput: { broker: { outputs: [ STORE, { drop: {} } ] } }",
		"pipeline: { processors: [ " + both + " ] }\noutput: { resource: out }\noutput_resources: [ { label: out, s3_output: {} } ]",
		"input: { resource: in }\noutput: STORE\ninput_resources: [ { label: in, jms_input: {}, processors: [ " + both + " ] } ]",
		piped("CHECK, CALL, { mapping: 'from \"" + blobl(t, "root = content()") + "\"' }"),
		piped("{ resource: both }") + "\nprocessor_resources: [ { label: both, processors: [ " + both + " ] } ]",
		piped("{ workflow: { branch_resources: [ b ], meta_path: '' } }") +
			"\nprocessor_resources: [ { label: b, branch: { processors: [ " + both + " ] } } ]",
	}
	for _, processors := range []string{
		both,
		"{ catch: [] }, " + both,
		both + ", { log: { message: '${! error() }' } }",
		both + ", { switch: [ { check: errored(), processors: [ { log: { message: failed } } ] } ] }",
		both + ", { branch: { processors: [ { catch: [] } ] } }",
		both + `, { mapping: 'root = if content().contains("bad") { deleted() }' }`,
		both + `, { mapping: "root = content() # if errored(), never mind\n" }`,
		both + ", { branch: { processors: [ { noop: {} } ], result_map: 'meta ok = !errored()' } }",
		"{ for_each: [ { while: { check: '@done == null', processors: [ " + both + ", { mutation: meta done = true } ] } } ] }",
		"CHECK, { retry: { processors: [ CALL ] } }",
		"CHECK, { while: { check: 'false', at_least_once: true, processors: [ CALL ] } }",
		"CHECK, { branch: { processors: [ CALL, { catch: [] } ] } }",
		"{ processors: [ { catch: [] }, " + both + " ] }",
		"{ for_each: [ { catch: [] }, " + both + " ] }",
		"{ parallel: { cap: 1, processors: [ { catch: [] }, " + both + " ] } }",
		"{ switch: [ { processors: [ { catch: [] }, " + both + " ] } ] }",
		"{ group_by: [ { check: 'true', processors: [ { catch: [] }, " + both + " ] } ] }",
		"{ branch: { processors: [ { catch: [] }, " + both + " ] } }",
		"{ retry: { max_retries: 1, processors: [ { catch: [] }, " + both + " ] } }",
		"{ cached: { cache: results, key: '${! content() }', processors: [ { catch: [] }, " + both + " ] } }",
		"{ workflow: { meta_path: '', branches: { a: { processors: [ { catch: [] }, " + both + " ] } } } }",
		"{ mapping: 'root = if errored() { 0 }' }, " + both,
	} {
		configs = append(configs, piped(processors))
	}
	for _, config := range configs {
		a := try(t, config, "1", "bad 2", "3")
		assert.NoError(t, a.answered, config)
		assert.Equal(t, []string{"1", "3"}, a.called, config)
		assert.Equal(t, []string{"1", "3"}, a.written, config)
		assert.Equal(t, [][]string{{"bad 2"}}, a.blamed, config)
	}
}

func TestAFailureAmongMergedMessagesFailsTheirWholeBatch(t *testing.T) {
	for _, config := range []string{
		piped("CHECK, ARCHIVE"),
		piped("CHECK, { select_parts: { parts: [ 0 ] } }"),
		piped("CHECK, { mapping: 'root = if batch_index() == 0 { content().string().from_all() } else { deleted() }' }"),
		piped("CHECK, { branch: { processors: [ ARCHIVE, { unarchive: { format: lines } } ] } }"),
		piped("{ branch: { processors: [ CHECK, ARCHIVE, { unarchive: { format: lines } } ] } }"),
		piped("CHECK, ARCHIVE, { mapping: 'root = if errored() { throw(error()) }' }"),
		"output: { retry: { output: STORE }, processors: [ CHECK, ARCHIVE ] }",
		"output: { batcher: { batching: { count: 3, processors: [ CHECK, ARCHIVE ] } } }",
		"output: { resource: out }\noutput_resources: [ { label: out, s3_output: {}, processors: [ CHECK, CALL ] } ]",
	} {
		a := try(t, config, "1", "bad 2", "3")
		assert.ErrorContains(t, a.answered, "it is bad", config)
		assert.Empty(t, a.written, config)
		assert.NotContains(t, a.called, "bad 2", config)
	}
	assert.Equal(t, []string{"1\n2\n3"}, try(t, "output: { batcher: { batching: { count: 3, processors: [ ARCHIVE ] } } }", "1", "2", "3").written)
}

func TestAConfigThatHandlesAFailureMeansWhatItDoesInBenthos(t *testing.T) {
	const (
		mend    = "{ mapping: 'root = \"mended\"' }"
		checked = "pipeline: { processors: [ CHECK, CALL ] }\noutput: "
		mended  = "{ s3_output: {}, processors: [ " + mend + " ] }"
	)
	for _, config := range []string{
		piped("CHECK, CALL, { catch: [] }"),
		piped("CHECK, CALL, { mapping: 'from \"" + blobl(t, "root = if errored() { 0 }") + "\"' }"),
		"input: { resource: in }\n" + piped("{ catch: [] }") + "\ninput_resources: [ { label: in, jms_input: {}, processors: [ CHECK, CALL ] } ]",
		piped("{ try: [ CHECK, CALL ] }, { catch: [ " + mend + " ] }"),
		piped("CHECK, CALL, { mapping: 'root = if errored() { error_source_name() }' }, CALL"),
		piped("CHECK, { mapping: 'meta why = error()' }, { mapping: 'root = error_source_path() | content()' }"),
		piped("CHECK, { mapping: 'root = if errored() { deleted() }' }, ARCHIVE"),
		piped("CHECK, { mapping: 'root = if errored() { 0 }' }, ARCHIVE"),
		piped("CHECK, CALL, { switch: [ { check: errored(), processors: [ " + mend + ", CALL ] } ] }"),
		piped("CHECK, { switch: [ { check: '!errored()', processors: [ CALL ] }, { processors: [ " + mend + " ] } ] }"),
		piped("CHECK, { for_each: [ { while: { check: errored(), processors: [ { catch: [] }, " + mend + ", CALL ] } } ] }"),
		piped("{ while: { check: '@done == null', processors: [ CHECK, { mutation: meta done = true } ] } }, { catch: [] }"),
		piped("CHECK, CALL, { resource: r }") + "\nprocessor_resources: [ { label: r, catch: [ " + mend + " ] } ]",
		piped("{ resource: r }, { catch: [] }") + "\nprocessor_resources: [ { label: r, processors: [ CHECK, CALL ] } ]",
		checked + "{ switch: { cases: [ { check: errored(), output: " + mended + " }, { output: STORE } ] } }",
		checked + "{ switch: { cases: [ { check: '!errored()', output: STORE }, { output: " + mended + " } ] } }",
		checked + "{ switch: { cases: [ { check: errored(), output: { resource: out } }, { output: STORE } ] } }" +
			"\noutput_resources: [ { label: out, s3_output: {} } ]",
		checked + "{ resource: out }\noutput_resources: [ { label: out, switch: { cases: [ { check: errored(), output: STORE }, { output: STORE } ] } } ]",
		checked + "{ fallback: [ { reject_errored: STORE }, " + mended + " ] }",
		checked + "{ fallback: [ { resource: out }, STORE ] }\noutput_resources: [ { label: out, reject_errored: STORE } ]",
		checked + "{ drop_on: { error: true, output: { reject_errored: STORE } } }",
		checked + "{ s3_output: {}, processors: [ { catch: [] } ] }",
		checked + "{ batcher: { batching: { count: 3, processors: [ { catch: [] } ] } } }",
	} {
		strict, plain := try(t, config, "1", "bad 2", "3"), tryWith(t, Options{Lenient: true}, config, "1", "bad 2", "3")
		assert.NoError(t, strict.answered, config)
		assert.Empty(t, strict.blamed, config)
		assert.NotEmpty(t, strict.written, config)
		assert.ElementsMatch(t, plain.written, strict.written, config)
		assert.ElementsMatch(t, plain.called, strict.called, config)
	}
}

func TestAHandlerDealsOnlyWithTheFailuresThatItPicks(t *testing.T) {
	const noted = "{ mapping: 'meta why = error()' }"
	for _, config := range []string{
		piped(`CHECK, { switch: [ { check: 'errored() && content() == "bad 3"', processors: [ CALL ] } ] }`),
		piped(`CHECK, ` + noted + `, { mapping: 'root = if content() == "bad 2" { throw("again") }' }`),
		`pipeline: { processors: [ CHECK ] }` + "\n" +
			`output: { switch: { cases: [ { check: 'errored() && content() == "bad 3"', output: STORE }, { output: STORE } ] } }`,
	} {
		a := try(t, config, "1", "bad 2", "bad 3")
		assert.ElementsMatch(t, []string{"1", "bad 3"}, a.written, config)
		assert.Equal(t, [][]string{{"bad 2"}}, a.blamed, config)
	}
	a := try(t, "output: { reject_errored: STORE, processors: [ CHECK, "+noted+" ] }", "1", "bad 2")
	assert.Equal(t, [][]string{{"bad 2"}}, a.blamed, "reject_errored refuses what has been handled too")
}

func TestAFailureIsNotCached(t *testing.T) {
	a := try(t, piped("{ cached: { cache: results, key: same, processors: [ CHECK ] } }"), "bad 1", "bad 2", "3", "4")
	assert.Equal(t, [][]string{{"bad 1"}, {"bad 2"}}, a.blamed)
	assert.Equal(t, []string{"3", "3"}, a.written)
}

func TestAFailedBranchOfAWorkflowFailsItsMessage(t *testing.T) {
	const workflow = "{ workflow: { branches: { a: { processors: [ CHECK ] } } } }"
	a := try(t, piped(workflow+", { mutation: 'meta next = \"orders.failed\"' }"), `{}`, `{"bad":1}`)
	require.Equal(t, [][]string{{`{"bad":1}`}}, a.blamed)
	assert.Regexp(t, "workflow branches failed: a: .*it is bad", a.causes[0])
	assert.Len(t, a.written, 1)

	a = try(t, piped(workflow+", { mapping: 'root = this.meta.workflow.failed.keys() | []' }"), `{}`, `{"bad":1}`)
	assert.Equal(t, []string{`[]`, `["a"]`}, a.written, "unless the config reads the list")
}

func TestASwitchDropsNoMessageWhoseCheckHasFailed(t *testing.T) {
	const cases = "cases: [ { check: this.n > 1, output: STORE, continue: %v }, { check: this.n == 1 || this.n == null, output: STORE } ]"
	for _, output := range []string{
		"{ switch: { " + fmt.Sprintf(cases, false) + " } }",
		"{ switch: { " + fmt.Sprintf(cases, true) + " } }",
		"{ switch: { retry_until_success: true, " + fmt.Sprintf(cases, false) + " } }",
		"{ broker: { outputs: [ { switch: { " + fmt.Sprintf(cases, false) + " } } ] } }",
	} {
		a := try(t, "output: "+output, `{"n":2}`, "no JSON", `{"n":0}`, `{}`)
		assert.NoError(t, a.answered, output)
		assert.Equal(t, [][]string{{"no JSON"}}, a.blamed, output)
		assert.ElementsMatch(t, []string{`{"n":2}`, `{}`}, a.written, "%s: a later case may take it, and none need", output)
	}
	a := try(t, "output: { switch: { cases: [ { check: errored(), output: STORE }, { check: this.n > 1, output: { drop: {} } } ] } }", "no JSON")
	assert.Equal(t, []string{"no JSON"}, a.written)
}

func TestAnotherInputIsToldWhichOfItsMessagesFailed(t *testing.T) {
	a := try(t, "pipeline: { processors: [ CHECK ] }\noutput: { broker: { outputs: [ STORE ] } }", "stale 1", "stale and bad", "stale 3")
	assert.Equal(t, []string{"stale 1", "stale 3"}, a.written)
	var some *service.BatchError
	require.ErrorAs(t, a.answered, &some)
	assert.Equal(t, 1, some.IndexedErrors())
}

func TestWithoutStrictnessAFailedMessageIsWritten(t *testing.T) {
	a := tryWith(t, Options{Lenient: true}, piped("CHECK, CALL"), "1", "bad 2")
	assert.NoError(t, a.answered)
	assert.Equal(t, "1,bad 2", strings.Join(a.written, ","))
	assert.Equal(t, a.written, a.called)
}
