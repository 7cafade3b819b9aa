package command

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// builderIn returns a builder that accepts every section that `run` does.
func builderIn(env *service.Environment) *service.StreamBuilder {
	builder := env.NewStreamBuilder()
	builder.SetSchema(env.FullConfigSchema("", "").Field(host.ErrorHandling()))
	return builder
}

// errorHandlingOf gives the section of a config that a builder leaves out when it writes the config again.
func errorHandlingOf(config string) string {
	if file, err := shape.Parse(config); err == nil && (shape.Options{}).Config(file).Lenient {
		return "error_handling: { strict: false }\n"
	}
	return ""
}
