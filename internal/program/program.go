// Package program runs Benthos with what no plugin can add by itself: the checks of a whole config, a /ready that
// asks each connection, and an exit code that says whether the work was done.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/command"
)

// Run runs Benthos's command line, prints any error, and returns the exit code.
func Run(ctx context.Context, options ...service.CLIOptFunc) int {
	var ready readiness
	var shapes shapes
	var jobs jobs
	code, err := service.RunCLIToCode(ctx, append(options,
		service.CLIOptCustomRunFlags(nil, shapes.parsed),
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			holdEarlySignal()
			jobs.install(conf, shapes.watching())
			return errors.Join(shapes.install(conf), ready.install(conf))
		}),
		service.CLIOptOnStreamStart(ready.started),
		service.CLIOptAddCommand(shapes.watch(command.New())),
	)...)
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
	return code
}
