package s3

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldColumnName = "name"
	fieldColumnType = "type"
	fieldOptional   = "optional"
	fieldPrecision  = "precision"
	fieldScale      = "scale"
	fieldUnit       = "unit"

	typeDecimal   = "DECIMAL"
	typeTimestamp = "TIMESTAMP"
)

func schemaField() *service.ConfigField {
	return service.NewObjectListField(fieldSchema,
		service.NewStringField(fieldColumnName).Description("The name of the column, and of the message's field.").Example("total"),
		service.NewStringAnnotatedEnumField(fieldColumnType, map[string]string{
			"BOOLEAN":     "True or false.",
			"INT32":       "A whole number, or text that is one.",
			"INT64":       "The same, with 64 bits.",
			"DOUBLE":      "A number, as the nearest 64-bit float.",
			typeDecimal:   "A number, or text that is one, which fits `precision` and `scale` with no rounding.",
			"UTF8":        "Text.",
			"BYTE_ARRAY":  "Bytes, as a mapping's `content()`, `.bytes()` or `.decode(\"base64\")` gives.",
			typeTimestamp: "A timestamp, or RFC 3339 text, which is no finer than `unit`. It is stored in UTC.",
			"DATE":        "Text such as `2026-12-31`.",
			"JSON":        "Any value, as JSON text.",
		}).Description("What the column holds."),
		service.NewBoolField(fieldOptional).Description("Whether the field may be null or missing.").Example(true).Default(false),
		service.NewIntField(fieldPrecision).Description("How many digits a `DECIMAL` has in all, from 1 to 38.").Example(12).Default(0),
		service.NewIntField(fieldScale).Description("How many of them come after the point.").Example(2).Default(0),
		service.NewStringEnumField(fieldUnit, "millis", "micros", "nanos").Description("What a `TIMESTAMP` counts. Spark cannot read `nanos`.").Default("micros"),
	).Description("The columns of a Parquet file, in order. A message with any other field fails, so that no data is left out in silence.").
		Example([]any{map[string]any{fieldColumnName: "id", fieldColumnType: "INT64"}}).Default([]any{})
}

// column is one column of a schema.
type column struct {
	name     string
	optional bool
	columnType
}

// columnType is how a column is declared to readers, and how it takes a value that is not null.
// An error of convert completes the sentence "the field ...", and never quotes the value.
type columnType struct {
	node    parquet.Node
	convert func(value any) (parquet.Value, error)
}

// plainTypes are the types that have no parameters.
var plainTypes = map[string]columnType{
	"BOOLEAN":    {parquet.Leaf(parquet.BooleanType), toBoolean},
	"INT32":      {parquet.Int(32), toInt32},
	"INT64":      {parquet.Int(64), toInt64},
	"DOUBLE":     {parquet.Leaf(parquet.DoubleType), toDouble},
	"UTF8":       {parquet.String(), toText},
	"BYTE_ARRAY": {parquet.Leaf(parquet.ByteArrayType), toBytes},
	"DATE":       {parquet.Date(), toDate},
	"JSON":       {parquet.JSON(), toJSON},
}

func readSchema(r *fields.Reader, idColumn string) (columns []column) {
	// Most readers of a lake ignore the case of a name.
	taken := map[string]bool{strings.ToLower(idColumn): true, "": true}
	for i, conf := range fields.Read(r, fieldSchema, r.Conf.FieldObjectList) {
		entry := &fields.Reader{Conf: conf, Linting: r.Linting}
		c := column{name: entry.Text(fieldColumnName), optional: entry.Flag(fieldOptional), columnType: readColumnType(entry)}
		entry.Require(!taken[strings.ToLower(c.name)], fieldColumnName, "is empty, or is that of another column or of id_column")
		r.Check(fmt.Sprintf("%s.%d", fieldSchema, i), entry.Err)
		columns, taken[strings.ToLower(c.name)] = append(columns, c), true
	}
	return columns
}

func readColumnType(r *fields.Reader) columnType {
	name := r.Text(fieldColumnType)
	if name == typeDecimal {
		precision := r.Number(fieldPrecision, 1, maxPrecision)
		if scale := r.Number(fieldScale, 0, precision); r.Err == nil {
			return decimalType(precision, scale)
		}
		return columnType{}
	}
	for _, field := range []string{fieldPrecision, fieldScale} {
		r.Require(fields.Read(r, field, r.Conf.FieldInt) == 0, field, "applies only to a DECIMAL")
	}
	if name == typeTimestamp {
		unit, known := timeUnits[r.Text(fieldUnit)]
		if r.Require(known, fieldUnit, "must be millis, micros or nanos"); known {
			return timestampType(unit)
		}
		return columnType{}
	}
	plain, known := plainTypes[name]
	r.Require(known, fieldColumnType, "must be %s, %s or %s", strings.Join(slices.Sorted(maps.Keys(plainTypes)), ", "), typeDecimal, typeTimestamp)
	return plain
}
