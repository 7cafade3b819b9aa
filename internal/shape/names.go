package shape

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	noSQLProcessor = "look up with sql_lookup, or write with sql_output"
	useSQLInput    = "use sql_input, with delete: false to read a table once"
	noS3Input      = "s3_output writes objects, but nothing here reads them"
	useParquet     = "use s3_output, with format: parquet and a schema"
)

// connectNames gives the advice for each of Redpanda Connect's components whose work one of ours does.
var connectNames = map[Kind]map[string]string{
	Input: {
		"amqp_1": "use jms_input", "kafka": "use kafka_input", "kafka_franz": "use kafka_input", "redpanda": "use kafka_input",
		"sql_raw": useSQLInput, "sql_select": useSQLInput, "aws_s3": noS3Input,
	},
	Processor: {
		"sql_insert": noSQLProcessor, "sql_raw": noSQLProcessor, "sql_select": noSQLProcessor,
		"parquet": useParquet, "parquet_encode": useParquet, "xml": "use a mapping, as in root = content().parse_xml()",
	},
	Output: {
		"amqp_1": "use jms_output", "kafka": "use kafka_output", "kafka_franz": "use kafka_output", "redpanda": "use kafka_output",
		"sql_insert": "use sql_output", "sql_raw": "use sql_output, with query", "aws_s3": "use s3_output",
	},
}

const (
	useURLs, useDestination, useLogin = "use urls", "use destination", "use username and password"
	useRegistryLogin                  = "use oauth2, bearer_token or basic_auth"
	plainAvro                         = "remove it: Avro is always plain JSON here, with bare unions, exact decimals, times as text and bytes as base64"
	neverRegisters                    = "remove it, and register the schema first: the encoder registers nothing"
)

// connectFields gives the same for the fields that come along when a component is only renamed, or has the same name.
var connectFields = map[string]map[string]string{
	"jms_input":    {"url": useURLs, "source_address": useDestination, "sasl": useLogin, "credit": "use max_in_flight_messages"},
	"jms_output":   {"url": useURLs, "target_address": useDestination, "sasl": useLogin, "content_type": "use message_type"},
	"kafka_input":  {"addresses": "use seed_brokers", "start_from_oldest": "use start_offset"},
	"kafka_output": {"addresses": "use seed_brokers", "max_msg_bytes": "use max_message_bytes"},
	"schema_registry_encode": {
		"oauth": useRegistryLogin, "jwt": useRegistryLogin, "avro": plainAvro, "avro_raw_json": plainAvro,
		"schema_metadata": neverRegisters, "format": neverRegisters, "normalize": neverRegisters,
	},
	"schema_registry_decode": {
		"oauth": useRegistryLogin, "jwt": useRegistryLogin, "avro": plainAvro, "avro_raw_json": plainAvro,
		"protobuf.emit_default_values": "use protobuf.emit_unpopulated",
		"protobuf.serialize_to_json":   "remove it: a message is always decoded to JSON, with 64-bit integers as numbers",
	},
}

// ConnectName is a component or a field of Redpanda Connect, which the benthos-jms binary does not have.
type ConnectName struct {
	Line int
	// Advice says which of ours to use.
	Advice string
}

// ConnectNames finds those in a file, resources included. A template of such a name is not one of them.
func ConnectNames(config Config) (names []ConnectName) {
	for _, c := range componentsOf(config) {
		_, isTemplate := config.Templates[templateKey{c.kind, c.Name}]
		if advice := connectNames[c.kind][c.Name]; advice != "" && !isTemplate {
			names = append(names, ConnectName{c.Line, fmt.Sprintf("the %s %s belongs to Redpanda Connect, and is not in benthos-jms: %s", c.kind, c.Name, advice)})
		}
		for _, path := range slices.Sorted(maps.Keys(connectFields[c.Name])) {
			field := c.fields
			for name := range strings.SplitSeq(path, ".") {
				field = field.field(name)
			}
			if field.yaml != nil {
				names = append(names, ConnectName{field.line, fmt.Sprintf("%s has no field %s: %s", c.Name, path, connectFields[c.Name][path])})
			}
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
