package s3

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/redpanda-data/benthos/v4/public/service"
)

var codecs = map[string]compress.Codec{
	"auto": &parquet.Snappy, "none": &parquet.Uncompressed, "gzip": &parquet.Gzip, "snappy": &parquet.Snappy, "zstd": &parquet.Zstd,
}

// table writes messages as the rows of a Parquet file.
type table struct {
	// columns are those of the config. The id column, if it has a name, follows them, and has the last of the leaves.
	columns []column
	id      column
	leaves  int
	schema  *parquet.Schema
	codec   compress.Codec
}

func newTable(columns []column, idColumn, compression string) *table {
	t := &table{columns: columns, codec: codecs[compression]}
	if idColumn != "" {
		t.id = plainOf(plainTypes["UTF8"])
		t.id.name, t.id.optional = idColumn, true
		columns = append(columns, t.id)
	}
	root := structOf(columns)
	t.leaves, t.schema = root.leaves, parquet.NewSchema("message", root.node)
	return t
}

// rowsPerWrite spreads the writer's cost for each call over many rows.
const rowsPerWrite = 256

func (t *table) encode(batch service.MessageBatch, indexes []int) (_ []byte, err error) {
	var file bytes.Buffer
	w := parquet.NewWriter(&file, t.schema, parquet.Compression(t.codec),
		// Every reader knows these. Spark 3.3.0 cannot read the encoding that parquet-go prefers for text.
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		// A page's header would hold its least and greatest values whole, however large. Readers take them from the index.
		parquet.DataPageStatistics(false))
	rows, gathered := make([]parquet.Row, min(rowsPerWrite, len(indexes))), make(cells, t.leaves)
	for chunk := range slices.Chunk(indexes, rowsPerWrite) {
		for n, i := range chunk {
			if rows[n], err = t.appendRow(rows[n][:0], gathered, batch[i]); err != nil {
				return nil, poison(batch, i, err)
			}
		}
		if _, err := w.WriteRows(rows[:len(chunk)]); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return file.Bytes(), err
}

// appendRow gathers a message's cells leaf by leaf, since that is the order in which a row must have them.
func (t *table) appendRow(row parquet.Row, gathered cells, msg *service.Message) (parquet.Row, error) {
	record, err := recordOf(msg)
	if err != nil {
		return nil, err
	}
	if t.id.name != "" {
		if _, taken := record[t.id.name]; taken {
			return nil, errIDColumnTaken(t.id.name)
		}
		if wrong := gathered.add(&t.id, messageID(msg), position{leaf: t.leaves - 1}); wrong != nil {
			return nil, wrong.within(t.id.name)
		}
	}
	if wrong := gathered.addStruct(t.columns, record, position{}); wrong != nil {
		return nil, wrong
	}
	for leaf, values := range gathered {
		row, gathered[leaf] = append(row, values...), values[:0]
	}
	return row, nil
}

// recordOf gives the fields of a message. What a mapping made keeps its types, such as bytes and timestamps.
func recordOf(msg *service.Message) (map[string]any, error) {
	var document any
	if msg.HasStructured() {
		document, _ = msg.AsStructured() // It has nothing to parse, so it cannot fail.
	} else {
		text, _ := msg.AsBytes() // It has nothing to encode, so it cannot fail.
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&document) != nil || len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
			return nil, errNotJSON
		}
	}
	record, ok := document.(map[string]any)
	if !ok {
		return nil, errNotObject
	}
	return record, nil
}
