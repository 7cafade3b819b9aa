package s3

import "github.com/parquet-go/parquet-go"

// column is one column of a schema, a field of a struct, or the element of a list.
type column struct {
	name     string
	optional bool
	// leaves counts the columns of plain values in which Parquet stores it.
	leaves int
	node   parquet.Node

	// One of these is set, for a plain value, a list or a struct.
	convert func(value any) (parquet.Value, error)
	element *column
	fields  []column
}

// columnType is how a plain column is declared to readers, and how it takes a value that is not null.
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

func plainOf(t columnType) column { return column{leaves: 1, node: t.node, convert: t.convert} }

func listOf(element column) column {
	return column{leaves: element.leaves, node: parquet.List(element.declared()), element: &element}
}

func structOf(fields []column) column {
	group, leaves := orderedGroup{Group: parquet.Group{}}, 0
	for _, field := range fields {
		node := field.declared()
		group.Group[field.name] = node
		group.fields = append(group.fields, parquet.Group{field.name: node}.Fields()...)
		leaves += field.leaves
	}
	return column{leaves: leaves, node: group, fields: fields}
}

func (c column) declared() parquet.Node {
	if c.optional {
		return parquet.Optional(c.node)
	}
	return c.node
}

// orderedGroup keeps its columns as they were declared. A parquet.Group would sort them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }
