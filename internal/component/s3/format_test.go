package s3

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// batchOf makes a message of each value: text is its payload, and a map is what a mapping made.
// The first message has an id.
func batchOf(values ...any) (batch service.MessageBatch) {
	for _, value := range values {
		text, isText := value.(string)
		msg := service.NewMessage([]byte(text))
		if !isText {
			msg.SetStructured(value)
		}
		batch = append(batch, msg)
	}
	batch[0].MetaSet(convert.MetaMessageID, "ID:1")
	return batch
}

func encode(t *testing.T, config string, values ...any) ([]byte, error) {
	t.Helper()
	r := &fields.Reader{Conf: parse(t, nowhere+", "+config)}
	f := readFormat(r)
	require.NoError(t, r.Err)
	indexes := make([]int, len(values))
	for i := range indexes {
		indexes[i] = i
	}
	batch, err := asText(batchOf(values...))
	if err != nil {
		return nil, err
	}
	return f.encode(batch, indexes)
}

func requireKind(t *testing.T, want failure.Kind, err error) {
	t.Helper()
	marked, ok := errors.AsType[failure.Error](err)
	require.True(t, ok, "the error is not marked: %v", err)
	require.Equal(t, want, marked.Kind, "%v", err)
}

func TestJSONLinesKeepEveryDigit(t *testing.T) {
	payloads := []any{"\uFEFF{\r\n \"n\": 12345678901234567890.10, \"s\": \"a\\n<é\" }\r\n", "{}", `{"a":{"id":"id"}}`}
	const want = `{"n":12345678901234567890.10,"s":"a\n<é","id":"ID:1"}` + "\n" + `{"id":null}` + "\n" + `{"a":{"id":"id"},"id":null}` + "\n"
	plain, err := encode(t, "id_column: id", payloads...)
	require.NoError(t, err)
	assert.Equal(t, want, string(plain))

	packed, err := encode(t, "id_column: id, compression: gzip", payloads...)
	require.NoError(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	plain, err = io.ReadAll(unpacked)
	require.NoError(t, err)
	assert.Equal(t, want, string(plain))
}

func TestAPayloadThatIsNoRowIsPoison(t *testing.T) {
	for _, config := range []string{"id_column: id", "id_column: id, format: parquet, schema: [ { name: a, type: UTF8, optional: true } ]"} {
		for payload, want := range map[string]string{
			"":                        "not one JSON document",
			"private":                 "not one JSON document",
			`{"a":"private"} {}`:      "not one JSON document",
			`{"a":"private"}}`:        "not one JSON document",
			"{\"a\":\"private\xe9\"}": "decode_charset",
			`{"a":"private\ud83d"}`:   "half of a character",
			`{"a":"\uDE00private"}`:   "half of a character",
			"\xff\xfe{\x00}\x00":      "not UTF-8",
			`["private"]`:             "not a JSON object",
			`{"id":"private"}`:        "choose another id_column",
			`{"\u0069d":null}`:        "choose another id_column",
		} {
			_, err := encode(t, config, payload, "{}")
			requireKind(t, failure.Invalid, err)
			assert.ErrorContains(t, err, `message "ID:1"`)
			assert.ErrorContains(t, err, want, payload)
			assert.NotContains(t, err.Error(), "private")
		}
	}
}

func TestAnyDocumentBecomesALineUnlessItNeedsAnIDColumn(t *testing.T) {
	for _, payload := range []string{"42", "null", `[{"a":1}]`, `"{\"a\":1}"`} {
		line, err := encode(t, "format: json_lines", payload)
		require.NoError(t, err)
		assert.Equal(t, payload+"\n", string(line))
	}
}

func TestTextThatAMappingMadeIsNotGarbledInALine(t *testing.T) {
	for _, record := range []map[string]any{{"a": []any{"M\xfcller"}}, {"\xfc": 1}} {
		_, err := encode(t, "format: json_lines", record)
		assert.ErrorContains(t, err, "decode_charset")
	}
	line, err := encode(t, "format: json_lines", map[string]any{"a": "\uFFFD\\ufffd"})
	require.NoError(t, err)
	assert.Equal(t, "{\"a\":\"\uFFFD\\\\ufffd\"}\n", string(line))
}

func rowsOf(t *testing.T, file []byte) (*parquet.Schema, []parquet.Row) {
	t.Helper()
	reader := parquet.NewReader(bytes.NewReader(file))
	rows := make([]parquet.Row, reader.NumRows())
	for i := range rows {
		n, _ := reader.ReadRows(rows[i : i+1])
		require.Equal(t, 1, n)
		rows[i] = rows[i].Clone()
	}
	return reader.Schema(), rows
}

// requireOldEncodings admits what the first version of Parquet had. RLE is that of the levels which mark nulls.
func requireOldEncodings(t *testing.T, file []byte) {
	t.Helper()
	opened, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	column := opened.Metadata().RowGroups[0].Columns[0].MetaData
	require.Subset(t, []thrift.Encoding{thrift.Plain, thrift.RLE}, []thrift.Encoding(column.Encoding))
	require.Equal(t, thrift.DataPage, column.EncodingStats[0].PageType)
}

// oneColumn encodes a value, given as JSON text or as a mapping's value, in a column of some type.
func oneColumn(t *testing.T, columnType string, value any) ([]byte, error) {
	t.Helper()
	var record any = map[string]any{"v": value}
	if text, ok := value.(string); ok {
		record = `{"v":` + text + `}`
	}
	return encode(t, "format: parquet, schema: [ { name: v, type: "+columnType+" } ]", record)
}

const money, wide = "DECIMAL, precision: 5, scale: 2", "DECIMAL, precision: 38, scale: 1"

func TestParquetValuesAreExact(t *testing.T) {
	fixed := func(digits string) parquet.Value {
		b, err := hex.DecodeString(digits)
		require.NoError(t, err)
		return parquet.FixedLenByteArrayValue(b)
	}
	for _, tc := range []struct {
		columnType string
		value      any
		want       parquet.Value
	}{
		{"BOOLEAN", "true", parquet.BooleanValue(true)},
		{"INT32", "-2147483648", parquet.Int32Value(math.MinInt32)},
		{"INT32", "1.0e3", parquet.Int32Value(1000)},
		{"INT32", `"010"`, parquet.Int32Value(10)},
		{"INT32", 7.0, parquet.Int32Value(7)},
		{"INT64", "9223372036854775807", parquet.Int64Value(math.MaxInt64)},
		{"INT64", int64(1<<53 + 1), parquet.Int64Value(1<<53 + 1)},
		{"DOUBLE", "0.1", parquet.DoubleValue(0.1)},
		{"DOUBLE", 1e300, parquet.DoubleValue(1e300)},
		{money, "-999.99", parquet.Int32Value(-99999)},
		{money, `"019.9000"`, parquet.Int32Value(1990)},
		{money, 0.29, parquet.Int32Value(29)},
		{"DECIMAL, precision: 18, scale: 2", "9999999999999999.99", parquet.Int64Value(999999999999999999)},
		{wide, "-0.1", fixed("ffffffffffffffffffffffffffffffff")},
		{wide, "9999999999999999999999999999999999999.9", fixed("4b3b4ca85a86c47a098a223fffffffff")},
		{"UTF8", `"é"`, parquet.ByteArrayValue([]byte("é"))},
		{"UTF8", `"\ud83d\uDE00\\ud83d"`, parquet.ByteArrayValue([]byte(`😀\ud83d`))},
		{"TIMESTAMP", `"1970-01-01T00:00:00.000001000000-00:00"`, parquet.Int64Value(1)},
		{"UTF8, optional: true", `""`, parquet.ByteArrayValue(nil)},
		{"UTF8, optional: true", "null", parquet.NullValue()},
		{"BYTE_ARRAY", []byte{0, 255}, parquet.ByteArrayValue([]byte{0, 255})},
		{"JSON", `{ "n": [ 1.10 ] }`, parquet.ByteArrayValue([]byte(`{"n":[1.10]}`))},
		{"DATE", `"1969-12-31"`, parquet.Int32Value(-1)},
		{"TIMESTAMP", `"1970-01-01T01:00:00.000001+01:00"`, parquet.Int64Value(1)},
		{"TIMESTAMP, unit: millis", time.UnixMilli(-1), parquet.Int64Value(-1)},
		{"TIMESTAMP, unit: nanos", `"1970-01-01T00:00:01.000000001Z"`, parquet.Int64Value(1000000001)},
	} {
		file, err := oneColumn(t, tc.columnType, tc.value)
		require.NoError(t, err, "%s %v", tc.columnType, tc.value)
		requireOldEncodings(t, file)
		_, rows := rowsOf(t, file)
		assert.True(t, parquet.Equal(tc.want, rows[0][0]), "%s %v gave %v", tc.columnType, tc.value, rows[0][0])
	}
}

func TestAValueThatDoesNotFitItsColumnIsPoison(t *testing.T) {
	for columnType, values := range map[string][]any{
		"BOOLEAN":                {"1", `"true"`, "null"},
		"INT32":                  {"2147483648", "1.5", `"private"`, "true", `"0x10"`, `"1/1"`},
		"INT64":                  {"9223372036854775808", "1e999999999", float64(1 << 53), math.NaN(), uint64(math.MaxUint64)},
		"DOUBLE":                 {"1e999", `"private"`, "[]"},
		money:                    {"1000", "-1000", "0.001", math.Nextafter(0.3, 1)},
		"UTF8":                   {"1", []byte{0xff}},
		"BYTE_ARRAY":             {`"private"`},
		"JSON":                   {math.Inf(1), []any{"private\xe9"}},
		"DATE":                   {`"2026-02-30"`, "1"},
		"TIMESTAMP":              {"1798761599", `"2026-12-31T23:59:59"`, `"2026-12-31T23:59:59.0000001Z"`, `"2026-12-31T23:59:59.0000000001Z"`},
		"TIMESTAMP, unit: nanos": {`"2263-01-01T00:00:00Z"`},
	} {
		for _, value := range values {
			_, err := oneColumn(t, columnType, value)
			require.ErrorContains(t, err, `the field "v" `, "%s %v", columnType, value)
			requireKind(t, failure.Invalid, err)
			assert.NotContains(t, err.Error(), "private")
		}
	}
	_, err := oneColumn(t, "INT32", `1, "extra": "private"`)
	assert.ErrorContains(t, err, `the field "extra" is not in the schema`)
}

func TestParquetKeepsTheOrderOfColumnsAndRows(t *testing.T) {
	payloads := make([]any, 2*rowsPerWrite+1)
	for i := range payloads {
		payloads[i] = fmt.Sprintf(`{"z":%d,"a":"%[1]d"}`, i)
	}
	for compression := range codecs {
		file, err := encode(t, "format: parquet, id_column: id, schema: [ { name: z, type: INT32 }, { name: a, type: UTF8 } ], compression: "+compression, payloads...)
		require.NoError(t, err)
		schema, rows := rowsOf(t, file)
		assert.Equal(t, [][]string{{"z"}, {"a"}, {"id"}}, schema.Columns())
		require.Len(t, rows, len(payloads))
		for i, row := range rows {
			require.Equal(t, payloads[i], fmt.Sprintf(`{"z":%d,"a":"%s"}`, row[0].Int32(), row[1].ByteArray()))
		}
		assert.Equal(t, "ID:1", rows[0][2].String())
		assert.True(t, rows[1][2].IsNull())
	}
}
