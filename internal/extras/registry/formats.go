package registry

import (
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/schema/avro"
	"github.com/benthos-jms/benthos-jms/internal/schema/jsonschema"
	"github.com/benthos-jms/benthos-jms/internal/schema/protobuf"
)

func formats() map[sr.SchemaType]schema.Compile {
	return map[sr.SchemaType]schema.Compile{
		sr.TypeAvro: avro.Compile, sr.TypeProtobuf: protobuf.Compile, sr.TypeJSON: jsonschema.Compile,
	}
}
