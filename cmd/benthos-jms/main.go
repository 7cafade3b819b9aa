// Command benthos-jms is Benthos with its core components and the JMS plugins.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/benthos-jms/benthos-jms/internal/extras/charset"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/heap"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/help"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/otlp"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/prometheus"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/registry"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/scanners"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/xml"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
	_ "github.com/benthos-jms/benthos-jms/plugins/kafka"
	_ "github.com/benthos-jms/benthos-jms/plugins/s3"
	_ "github.com/benthos-jms/benthos-jms/plugins/sql"
)

func main() {
	jms.RunCLI(context.Background(),
		service.CLIOptSetBinaryName("benthos-jms"),
		service.CLIOptSetProductName("benthos-jms"),
		service.CLIOptSetVersion(buildVersion()),
	)
}
