// Command benthos-jms is Benthos with its core components and the JMS plugins.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/benthos-jms/benthos-jms/internal/extras/charset"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/heap"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/otlp"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/prometheus"
	_ "github.com/benthos-jms/benthos-jms/internal/extras/xml"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
	_ "github.com/benthos-jms/benthos-jms/plugins/kafka"
	_ "github.com/benthos-jms/benthos-jms/plugins/s3"
	_ "github.com/benthos-jms/benthos-jms/plugins/sql"
)

func main() {
	var ready readiness
	var shapes shapes
	var jobs jobs
	mendHelp()
	code, err := service.RunCLIToCode(context.Background(),
		service.CLIOptCustomRunFlags(nil, shapes.parsed),
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			holdEarlySignal()
			jobs.install(conf, shapes.watching())
			return errors.Join(shapes.install(conf), ready.install(conf))
		}),
		service.CLIOptOnStreamStart(ready.started),
		service.CLIOptSetBinaryName("benthos-jms"),
		service.CLIOptSetProductName("benthos-jms"),
		service.CLIOptSetVersion(buildVersion()),
		service.CLIOptAddCommand(shapes.watch(jms.Command())),
	)
	if err == nil {
		var lintCode int
		lintCode, err = shapes.lint()
		code = max(code, lintCode)
	}
	if err == nil && code == 0 {
		err = jobs.unfinished()
	}
	if err != nil {
		code = exitCode(err)
		fmt.Fprintln(os.Stderr, err)
	}
	if code != 0 {
		shapes.explainNames(os.Stderr)
	}
	os.Exit(code)
}
