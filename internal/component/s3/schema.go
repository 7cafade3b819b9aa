package s3

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldColumnName = "name"
	fieldColumnType = "type"
	fieldOptional   = "optional"
	fieldPrecision  = "precision"
	fieldScale      = "scale"
	fieldUnit       = "unit"
	fieldElement    = "element"
	fieldFields     = "fields"

	typeDecimal   = "DECIMAL"
	typeTimestamp = "TIMESTAMP"
	typeList      = "LIST"
	typeStruct    = "STRUCT"

	// maxDepth keeps a cell's levels within the byte that parquet-go has for each.
	maxDepth = 32
)

func schemaField() *service.ConfigField {
	return service.NewObjectListField(fieldSchema, columnFields()...).
		Description("The columns of a Parquet file, in order. A message with any other field fails, so that no data is left out in silence.").
		Example([]any{map[string]any{fieldColumnName: "id", fieldColumnType: "INT64"}}).Default([]any{})
}

func columnFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldColumnName).Description("The name of the column, and of the message's field. Only an `element` has none.").Example("total").Default(""),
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
			typeList:      "An array of `element`.",
			typeStruct:    "An object with `fields`.",
		}).Description("What the column holds."),
		service.NewBoolField(fieldOptional).Description("Whether the field may be null or missing.").Example(true).Default(false),
		service.NewIntField(fieldPrecision).Description("How many digits a `DECIMAL` has in all, from 1 to 38.").Example(12).Default(0),
		service.NewIntField(fieldScale).Description("How many of them come after the point.").Example(2).Default(0),
		service.NewStringEnumField(fieldUnit, "millis", "micros", "nanos").Description("What a `TIMESTAMP` counts. Spark cannot read `nanos`.").Default("micros"),
		service.NewAnyField(fieldElement).Description("What a `LIST` holds, written like a column with no name.").
			Example(map[string]any{fieldColumnType: "UTF8"}).Optional(),
		service.NewAnyListField(fieldFields).Description("The fields of a `STRUCT`, each written like a column. Lists and structs may be 32 deep.").
			Example([]any{map[string]any{fieldColumnName: "city", fieldColumnType: "UTF8"}}).Default([]any{}),
	}
}

func readSchema(r *fields.Reader, idColumn string) []column {
	var entries []*fields.Reader
	for _, conf := range fields.Read(r, fieldSchema, r.Conf.FieldObjectList) {
		entries = append(entries, &fields.Reader{Conf: conf})
	}
	return readColumns(r, fieldSchema, entries, idColumn, 0)
}

// readColumns reads the columns of the schema or of a struct, none of which may have the reserved name.
func readColumns(r *fields.Reader, field string, entries []*fields.Reader, reserved string, depth int) (columns []column) {
	// Most readers of a lake ignore the case of a name.
	taken := map[string]bool{strings.ToLower(reserved): true, "": true}
	for i, entry := range entries {
		c := readColumn(entry, depth)
		entry.Require(!taken[strings.ToLower(c.name)], fieldColumnName, "is empty, or is that of another column or of id_column")
		r.Check(fmt.Sprintf("%s.%d", field, i), entry.Err)
		columns, taken[strings.ToLower(c.name)] = append(columns, c), true
	}
	return columns
}

func readColumn(r *fields.Reader, depth int) (c column) {
	name := r.Text(fieldColumnType)
	r.Require(depth <= maxDepth, fieldColumnType, "is inside more than %d lists and structs", maxDepth)
	r.Require(name == typeList || !r.Conf.Contains(fieldElement), fieldElement, "applies only to a LIST")
	inner := fields.Read(r, fieldFields, r.Conf.FieldAnyList)
	r.Require(name == typeStruct || len(inner) == 0, fieldFields, "applies only to a STRUCT, such as the element of a LIST")
	for _, field := range []string{fieldPrecision, fieldScale} {
		r.Require(name == typeDecimal || fields.Read(r, field, r.Conf.FieldInt) == 0, field, "applies only to a DECIMAL")
	}
	switch {
	case r.Err != nil:
	case name == typeList:
		r.Require(r.Conf.Contains(fieldElement), fieldElement, "is required with a LIST, as in { type: UTF8 }")
		entry := innerColumn(r.Conf, fieldElement)
		c = listOf(readColumn(entry, depth+1))
		entry.Require(c.element.name == "", fieldColumnName, "an element has none")
		r.Check(fieldElement, entry.Err)
	case name == typeStruct:
		r.Require(len(inner) > 0, fieldFields, "is required with a STRUCT")
		entries := make([]*fields.Reader, len(inner))
		for i, conf := range inner {
			entries[i] = innerColumn(conf)
		}
		c = structOf(readColumns(r, fieldFields, entries, "", depth+1))
	default:
		c = plainOf(readPlainType(r, name))
	}
	c.name, c.optional = r.Text(fieldColumnName), r.Flag(fieldOptional)
	return c
}

var columnKeys = []string{fieldColumnName, fieldColumnType, fieldOptional, fieldPrecision, fieldScale, fieldUnit, fieldElement, fieldFields}

// innerColumn parses a column that is inside another. A spec cannot refer to itself, so Benthos has not checked it.
func innerColumn(conf *service.ParsedConfig, path ...string) *fields.Reader {
	value, _ := conf.FieldAny(path...) // What is missing is no object either.
	object, _ := value.(map[string]any)
	text, _ := yaml.Marshal(object) // It was YAML before.
	parsed, err := service.NewConfigSpec().Fields(columnFields()...).ParseYAML(string(text), nil)
	r := &fields.Reader{Conf: cmp.Or(parsed, new(service.ParsedConfig))}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		r.Require(slices.Contains(columnKeys, key), key, "is none of %s", strings.Join(columnKeys, ", "))
	}
	r.Require(object[fieldColumnType] != nil, fieldColumnType, "is required, as in { type: UTF8 }")
	// The name's spelling is lost by now, so 007 would become 7.
	_, isText := object[fieldColumnName].(string)
	r.Require(isText || object[fieldColumnName] == nil, fieldColumnName, "must be in quotes, since YAML does not take it for text")
	r.Check("column", err)
	return r
}

func readPlainType(r *fields.Reader, name string) columnType {
	switch name {
	case typeDecimal:
		precision := r.Number(fieldPrecision, 1, maxPrecision)
		if scale := r.Number(fieldScale, 0, precision); r.Err == nil {
			return decimalType(precision, scale)
		}
	case typeTimestamp:
		unit, known := timeUnits[r.Text(fieldUnit)]
		if r.Require(known, fieldUnit, "must be millis, micros or nanos"); known {
			return timestampType(unit)
		}
	}
	plain, known := plainTypes[name]
	r.Require(known, fieldColumnType, "must be %s, DECIMAL, TIMESTAMP, LIST or STRUCT", strings.Join(slices.Sorted(maps.Keys(plainTypes)), ", "))
	return plain
}
