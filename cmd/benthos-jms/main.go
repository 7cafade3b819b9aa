// Command benthos-jms is Benthos with its core components and the JMS plugins.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/benthos-jms/benthos-jms/internal/extras/prometheus"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
)

func main() {
	var ready readiness
	service.RunCLI(context.Background(),
		service.CLIOptOnConfigParse(ready.install),
		service.CLIOptOnStreamStart(ready.started),
		service.CLIOptSetBinaryName("benthos-jms"),
		service.CLIOptSetProductName("benthos-jms"),
		service.CLIOptSetVersion(buildVersion()),
		service.CLIOptSetMainSchemaFrom(mainSchema),
		service.CLIOptAddCommand(jms.Command()),
	)
}
