package avro

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/benthos-jms/benthos-jms/internal/exact"
)

// compiler makes the plan of a schema that the library has found valid.
type compiler struct {
	// named has the records, enums and fixed types so far, by their full names.
	named map[string]branch
	err   error
}

// compile takes the namespace that encloses a type, in which a short name is looked up.
func (c *compiler) compile(n *avro.SchemaNode, namespace string) branch {
	switch n.Type {
	case "null":
		return branch{null{}, n.Type, kindNull}
	case "boolean":
		return branch{boolean{}, n.Type, kindBoolean}
	case "int":
		return counting(n, integer{math.MinInt32, math.MaxInt32}, kindInt)
	case "long":
		return counting(n, integer{math.MinInt64, math.MaxInt64}, kindLong)
	case "float":
		return branch{float{32}, n.Type, kindFloat}
	case "double":
		return branch{float{64}, n.Type, kindDouble}
	case "string":
		if n.LogicalType == "uuid" {
			return branch{uuidText{}, n.Type, kindUUID}
		}
		return branch{str{}, n.Type, kindString}
	case "bytes":
		return c.binary(n, n.Type, blob{size: variable})
	case "array":
		return branch{array{c.compile(n.Items, namespace).node}, n.Type, kindArray}
	case "map":
		return branch{dictionary{c.compile(n.Values, namespace).node}, n.Type, kindMap}
	case "union":
		branches := make([]branch, len(n.Branches))
		for i := range branches {
			branches[i] = c.compile(&n.Branches[i], namespace)
		}
		return branch{node: newUnion(branches)}
	case "fixed":
		return c.define(c.binary(n, fullName(n), blob{size: n.Size}))
	case "enum":
		return c.define(branch{newEnum(n.Symbols), fullName(n), kindEnum})
	case "record", "error":
		return c.record(n)
	}
	for _, name := range []string{qualified(n.Type, namespace), strings.TrimPrefix(n.Type, ".")} {
		if defined, ok := c.named[name]; ok {
			return defined
		}
	}
	c.err = cmp.Or(c.err, fmt.Errorf("the type %s is not defined", n.Type))
	return branch{node: null{}}
}

func (c *compiler) define(b branch) branch {
	c.named[b.name] = b
	return b
}

func fullName(n *avro.SchemaNode) string {
	return strings.TrimPrefix(qualified(n.Name, n.Namespace), ".")
}

func namespaceOf(fullName string) string {
	return fullName[:max(0, strings.LastIndexByte(fullName, '.'))]
}

func qualified(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (c *compiler) record(n *avro.SchemaNode) branch {
	r := &record{fields: make([]field, len(n.Fields)), names: make(map[string]bool, len(n.Fields))}
	defined := c.define(branch{r, fullName(n), kindRecord}) // Its fields may refer to it.
	namespace := namespaceOf(defined.name)
	for i := range n.Fields {
		f := field{name: n.Fields[i].Name, node: c.compile(&n.Fields[i].Type, namespace).node}
		f.absent, f.required = absence(n, n.Fields[i], f.node)
		r.fields[i], r.names[f.name] = f, true
	}
	return defined
}

// counting is for an int or a long. Avro ignores a logical type that is unknown, or is on the wrong type.
func counting(n *avro.SchemaNode, count integer, plain kind) branch {
	units := map[string]exact.Unit{"millis": exact.Millis, "micros": exact.Micros, "nanos": exact.Nanos}
	unit := units[n.LogicalType[strings.LastIndexByte(n.LogicalType, '-')+1:]]
	switch n.Type + " " + n.LogicalType {
	case "int date":
		return branch{date{count}, n.Type, kindDate}
	case "int time-millis":
		return branch{clock{time.Millisecond}, n.Type, kindClock}
	case "long time-micros":
		return branch{clock{time.Microsecond}, n.Type, kindClock}
	case "long timestamp-millis", "long timestamp-micros", "long timestamp-nanos":
		return branch{timestamp{count, unit, false}, n.Type, kindTimestamp}
	case "long local-timestamp-millis", "long local-timestamp-micros", "long local-timestamp-nanos":
		return branch{timestamp{count, unit, true}, n.Type, kindTimestamp}
	}
	return branch{count, n.Type, plain}
}

// binary is for bytes or a fixed type.
func (c *compiler) binary(n *avro.SchemaNode, name string, raw blob) branch {
	switch {
	case n.LogicalType == "decimal":
		if n.Precision > exact.MaxDigits || raw.size > exact.MaxDigits {
			c.err = cmp.Or(c.err, fmt.Errorf("a decimal has room for more than %d digits", exact.MaxDigits))
		}
		return branch{decimal{raw, n.Precision, n.Scale}, name, kindDecimal}
	case n.LogicalType == "big-decimal" && raw.size == variable:
		return branch{bigDecimal{}, name, kindDecimal}
	case n.LogicalType == "uuid" && raw.size == uuidSize:
		return branch{uuidBytes{}, name, kindUUID}
	case n.LogicalType == "duration" && raw.size == durationSize:
		return branch{newDuration(), name, kindRecord}
	case raw.size == variable:
		return branch{raw, name, kindBytes}
	}
	return branch{raw, name, kindFixed}
}
