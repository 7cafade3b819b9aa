package s3

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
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
	columns  []column // The id column, if there is one, is the last.
	idColumn string
	schema   *parquet.Schema
	codec    compress.Codec
}

func newTable(columns []column, idColumn, compression string) *table {
	if idColumn != "" {
		columns = append(columns, column{name: idColumn, optional: true, columnType: plainTypes["UTF8"]})
	}
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := c.node
		if c.optional {
			node = parquet.Optional(node)
		}
		root.Group[c.name] = node
		root.fields = append(root.fields, parquet.Group{c.name: node}.Fields()...)
	}
	return &table{columns: columns, idColumn: idColumn, schema: parquet.NewSchema("message", root), codec: codecs[compression]}
}

// orderedGroup keeps its columns as they were declared. A parquet.Group would sort them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// rowsPerWrite spreads the writer's cost for each call over many rows.
const rowsPerWrite = 256

func (t *table) encode(batch service.MessageBatch, indexes []int) (_ []byte, err error) {
	var file bytes.Buffer
	w := parquet.NewWriter(&file, t.schema, parquet.Compression(t.codec),
		// Every reader knows these. Spark 3.3.0 cannot read the encoding that parquet-go prefers for text.
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		// A page's header would hold its least and greatest values whole, however large. Readers take them from the index.
		parquet.DataPageStatistics(false))
	rows := make([]parquet.Row, min(rowsPerWrite, len(indexes)))
	for chunk := range slices.Chunk(indexes, rowsPerWrite) {
		for n, i := range chunk {
			if rows[n], err = t.appendRow(rows[n][:0], batch[i]); err != nil {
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

func (t *table) appendRow(row parquet.Row, msg *service.Message) (parquet.Row, error) {
	record, err := recordOf(msg)
	if err != nil {
		return nil, err
	}
	used := 0
	for i, c := range t.columns {
		value, present := record[c.name]
		switch {
		case present && c.name == t.idColumn:
			return nil, errIDColumnTaken(c.name)
		case present:
			used++
		case c.name == t.idColumn:
			value = messageID(msg)
		}
		cell, err := c.cell(value, i)
		if err != nil {
			return nil, fmt.Errorf("the field %q %w", c.name, err)
		}
		row = append(row, cell)
	}
	if used < len(record) {
		return nil, fmt.Errorf("the field %.64q is not in the schema: add a column, or delete the field in a mapping", t.firstUnknown(record))
	}
	return row, nil
}

// cell gives a value its place in a row. Definition level 1 says that an optional column is not null.
func (c column) cell(value any, index int) (cell parquet.Value, err error) {
	definition := 0
	switch {
	case value != nil:
		if cell, err = c.convert(value); c.optional {
			definition = 1
		}
	case !c.optional:
		err = errMissing
	}
	return cell.Level(0, definition, index), err
}

func (t *table) firstUnknown(record map[string]any) string {
	unknown := maps.Clone(record)
	for _, c := range t.columns {
		delete(unknown, c.name)
	}
	return slices.Min(slices.Collect(maps.Keys(unknown)))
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
