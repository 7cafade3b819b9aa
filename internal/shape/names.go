package shape

import (
	"fmt"
	"slices"
)

const (
	noSQLProcessor = "write with sql_output, or read with sql_input"
	useSQLInput    = "use sql_input, with delete: false to read a table once"
	noS3Input      = "s3_output writes objects, but nothing here reads them"
)

// connectNames gives the advice for each of Redpanda Connect's components whose work one of ours does.
var connectNames = map[Kind]map[string]string{
	Input: {
		"kafka": "use kafka_input", "kafka_franz": "use kafka_input", "redpanda": "use kafka_input",
		"sql_raw": useSQLInput, "sql_select": useSQLInput, "aws_s3": noS3Input,
	},
	Processor: {"sql_insert": noSQLProcessor, "sql_raw": noSQLProcessor, "sql_select": noSQLProcessor},
	Output: {
		"kafka": "use kafka_output", "kafka_franz": "use kafka_output", "redpanda": "use kafka_output",
		"sql_insert": "use sql_output", "sql_raw": "use sql_output, with query", "aws_s3": "use s3_output",
	},
}

// ConnectName is a component of Redpanda Connect, which the benthos-jms binary does not have.
type ConnectName struct {
	Site
	kind Kind
}

// String says which of our components to use.
func (n ConnectName) String() string {
	return fmt.Sprintf("the %s %s belongs to Redpanda Connect, and is not in benthos-jms: %s", n.kind, n.Name, connectNames[n.kind][n.Name])
}

// ConnectNames finds Redpanda Connect's components for Kafka, SQL and S3 in a file, resources included.
// A template of such a name is not one of them.
func ConnectNames(config Config) (names []ConnectName) {
	for _, c := range componentsOf(config) {
		_, isTemplate := config.Templates[templateKey{c.kind, c.Name}]
		if connectNames[c.kind][c.Name] != "" && !isTemplate {
			names = append(names, ConnectName{c.Site, c.kind})
		}
	}
	return names
}

// componentsOf lists the inputs, processors and outputs of one file, whether the stream uses them or not.
func componentsOf(config Config) []component {
	config.Resources = nil // each resource is searched where it stands
	w, root := newWalker(config), rootOf(config.Stream)
	for _, input := range slices.Concat([]node{root.field("input")}, root.field(Input.Section()).items()) {
		w.input(input)
	}
	w.processors(flow{}, root.field("pipeline").field("processors"))
	w.processors(flow{}, root.field(Processor.Section()))
	for _, output := range slices.Concat([]node{root.field("output")}, root.field(Output.Section()).items()) {
		w.output(flow{}, output)
	}
	return w.met
}
