package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestGuideToUnitTests(t *testing.T) {
	t.Parallel()
	assert.Equal(t, readText(t, harness.Root(), "config/queue_to_sql_benthos_test.yaml"), firstBlock(t, readText(t, harness.Root(), "docs/testing.md"), "yml"))
}

func TestAUnitTestSeesWhatARunWouldDo(t *testing.T) {
	t.Parallel()
	const config = `
input: { stdin: {} }
pipeline: { processors: [ { mapping: root.id = this.id } ] }
output:
  label: orders
  sql_output: { driver: postgres, dsn: "${UNSET_IN_TESTS}", table: orders, columns: [ id, price ], args_mapping: 'root = [ this.id, this.price ]' }
output_resources:
  - label: list
    sql_output: { driver: postgres, dsn: "${UNSET_IN_TESTS}", queries: [ { table: orders, columns: [ id ], args_mapping: 'root = [ this.id ]' } ] }
tests:
`
	for _, c := range []struct{ name, target, content, check, failure string }{
		{"every digit", "orders", `'{"id":{"a":[1]},"price":12345678901234567890.10}'`, `content_equals: '[{"a":[1]},12345678901234567890.10]'`, ""},
		{"a wrong row", "/output", `'{"id":1,"price":2}'`, "json_equals: [ 2, 1 ]", "JSON content mismatch"},
		{"a value that the output refuses", "/output", `'{"id":{"#text":"1"}}'`, "json_equals: [ 1, null ]", "column id that is an XML element"},
		{"a byte-order mark", "/pipeline/processors", `"\uFEFF{\"id\":1}"`, "json_equals: { id: 1 }", ""},
		{"an array for an object", "/pipeline/processors", `'[{"id":1}]'`, "bloblang: errored()", ""},
		{"an array for a row", "/output", `'[{"id":1}]'`, "bloblang: errored()", ""},
		{"a byte-order mark for a list", "list", `"\uFEFF{\"id\":1}"`, "json_equals: [ [ [ 1 ] ] ]", ""},
		{"an array for a row of a list", "list", `'[{"id":1}]'`, "bloblang: errored()", ""},
	} {
		test := "  - { name: " + c.name + ", target_processors: " + c.target + ", input_batch: [ { content: " + c.content + " } ], output_batches: [ [ { " + c.check + " } ] ] }"
		p := harness.Start(t, []string{"test", harness.WriteFile(t, "config.yaml", config+test)})
		assert.Equal(t, c.failure != "", p.Wait() == 1, "%s: %s", c.name, p.Logs())
		assert.Contains(t, p.Logs(), c.failure, c.name)
	}
}
