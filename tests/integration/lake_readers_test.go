//go:build heavy

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// lakeColumns has two values of each type. Each is spelled as testdata/read_lake.py prints it, which the output also takes.
var lakeColumns = []struct {
	name, columnType string
	values           [2]any
}{
	{"flag", "BOOLEAN", [2]any{true, false}},
	{"small", "INT32", [2]any{"-2147483648", "2147483647"}},
	{"large", "INT64", [2]any{"-9223372036854775808", "9007199254740993"}},
	{"ratio", "DOUBLE", [2]any{"0.1", "-1e+300"}},
	{"price", "DECIMAL, precision: 5, scale: 2", [2]any{"-999.99", "0.05"}},
	{"total", "DECIMAL, precision: 18, scale: 2", [2]any{"9999999999999999.99", "-0.01"}},
	{"wide", "DECIMAL, precision: 38, scale: 1", [2]any{"-0.1", "9999999999999999999999999999999999999.9"}},
	{"note", "UTF8", [2]any{"Müller 😀", ""}},
	{"day", "DATE", [2]any{"1969-12-31", "9999-12-31"}},
	{"millis", "TIMESTAMP, unit: millis", [2]any{"1969-12-31T23:59:59.999000Z", "2026-12-31T23:59:59.001000Z"}},
	{"micros", "TIMESTAMP", [2]any{"1969-12-31T23:59:59.999999Z", "2026-12-31T23:59:59.000001Z"}},
	{"tags", "LIST, element: { type: LIST, optional: true, element: { type: UTF8, optional: true } }", [2]any{[]any{[]any{"a", nil}, nil, []any{}, []any{"b"}}, []any{}}},
	{"buyer", "STRUCT, fields: [ { name: name, type: UTF8, optional: true }, { name: lines, type: LIST, element: { type: STRUCT, fields: [ " +
		"{ name: sku, type: UTF8 }, { name: price, type: DECIMAL, precision: 5, scale: 2 } ] } } ]", [2]any{
		map[string]any{"name": "Ada", "lines": []any{map[string]any{"sku": "a", "price": "0.10"}, map[string]any{"sku": "b", "price": "999.99"}}},
		map[string]any{"name": nil, "lines": []any{}},
	}},
}

// JMS_TEST_LAKE_READERS lists Python programs, as PATH does, each of which has duckdb or pyspark. They read copies of the objects.
func TestDuckDBAndSparkReadBackEachValue(t *testing.T) {
	pythons := filepath.SplitList(os.Getenv("JMS_TEST_LAKE_READERS"))
	if len(pythons) == 0 {
		t.Skip("set JMS_TEST_LAKE_READERS to a python that has duckdb or pyspark")
	}
	regions := []any{nil, "APAC/Japan", "..", "../..", "a=b", "%41", "100%", " a+b ", "é日本😀\u0085", "null", "NULL", "007", "__HIVE_DEFAULT_PARTITION__", "a._COPYING_"}
	for c := range rune(128) {
		regions = append(regions, "c"+string(c)+"-"+fmt.Sprint(c))
	}
	var want []map[string]any
	var batch service.MessageBatch
	for n := range 3 * len(regions) {
		row := map[string]any{"region": regions[n/3]}
		for _, c := range lakeColumns {
			row[c.name] = append(c.values[:], nil)[n%3]
		}
		payload, err := json.Marshal(row)
		require.NoError(t, err)
		want, batch = append(want, row), append(batch, service.NewMessage(payload))
	}
	schema := "{ name: region, type: UTF8, optional: true }"
	for _, c := range lakeColumns {
		schema += fmt.Sprintf(", { name: %s, type: %s, optional: true }", c.name, c.columnType)
	}

	s3, directory, copies := harness.SharedS3(t), harness.Name(t), t.TempDir()
	w := newS3Writer(t, s3At(s3.Addr(), "writer")+", path: '"+directory+"/part=${! this.region }/', format: parquet, schema: [ "+schema+" ]")
	require.NoError(t, w.Write(batch...))
	for name, content := range s3.Objects(t, directory) {
		require.NoError(t, os.MkdirAll(filepath.Join(copies, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(copies, name), content, 0o600))
	}
	for _, python := range pythons {
		read := exec.CommandContext(t.Context(), python, "testdata/read_lake.py", copies, filepath.Join(copies, "_read.json"))
		read.Env = append(os.Environ(), "TZ=UTC", "LC_ALL=C.UTF-8", "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python)
		output, err := read.CombinedOutput()
		require.NoError(t, err, string(output))
		printed, err := os.ReadFile(filepath.Join(copies, "_read.json"))
		require.NoError(t, err)
		var rowsByReader map[string][]map[string]any
		require.NoError(t, json.Unmarshal(printed, &rowsByReader))
		require.NotEmpty(t, rowsByReader, "%s has no reader", python)
		for reader, rows := range rowsByReader {
			t.Logf("%s read %d rows", reader, len(rows))
			for _, row := range rows {
				assert.Equal(t, row["region"], row["part"], reader)
				delete(row, "part")
			}
			assert.ElementsMatch(t, want, rows, reader)
		}
	}
}
