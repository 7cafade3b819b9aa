// Package program runs Benthos with what no plugin can add by itself: the checks of a whole config, a /ready that
// asks each connection, the rule of the HTTP port, and an exit code that says whether the work was done.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/command"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/mask"
	"github.com/benthos-jms/benthos-jms/internal/memory"
)

// watch gives a service the checks of its streams and the taps. It must come before any component is built.
func watch(res *service.Resources, options host.Options) error {
	options.Blame = host.Blame{Alone: join.BlameAlone, Together: join.Blame, Recorded: join.Blamed, Awaited: join.Awaited}
	options.LeftOut = sync.OnceFunc(func() {
		outcome.Begin(res, "reading a file").End(errors.New("a message has failed, and was not written"))
	})
	return host.Watch(res, options)
}

func tuneMemory() {
	memory.Pace()
	memory.Limit()
}

// RunStream runs a stream until it ends or ctx does, and then reports any job that it has left unfinished.
func RunStream(ctx context.Context, stream *service.Stream) error {
	tuneMemory()
	if err := watch(stream.Resources(), host.Options{}); err != nil {
		return err
	}
	if err := errors.Join(host.MaskLogs(stream), guardPort(stream.Resources())); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	outcome.StopWith(stream.Resources(), stop)
	if err := stream.Run(running); err != nil && (running.Err() == nil || ctx.Err() != nil) {
		return err
	} else if err != nil {
		_ = stream.StopWithin(0) // Its outputs have nothing to finish, and the job's own error says more.
	}
	return outcome.Unfinished(stream.Resources())
}

// RunCLI runs Benthos's command line, prints any error, and returns the exit code.
func RunCLI(ctx context.Context, options ...service.CLIOptFunc) int {
	tuneMemory()
	var ready readiness
	var shapes shapes
	var jobs jobs
	var blobl host.Blobl
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hooks := host.Hooks{
		FlagsParsed: shapes.parsed,
		ConfigParsed: func(conf *service.ParsedConfig) error {
			holdEarlySignal()
			jobs.install(conf, shapes.watching(), stop)
			return errors.Join(shapes.install(conf), ready.install(conf))
		},
		StreamStarted: ready.started,
	}
	private := host.Private{Address: defaultAddress, Guard: guardPort}
	ours := []service.CLIOptFunc{
		hooks.Option(), host.Hooks{FlagsParsed: prepareUnitTests}.Option(), host.WithErrorHandling(), private.Option(), blobl.Option(),
		service.CLIOptAddCommand(shapes.watch(command.New())),
	}
	code, err := service.RunCLIToCode(ctx, slices.Concat(options, ours)...)
	if err = cmp.Or(err, blobl.Finish()); err == nil {
		var lintCode int
		lintCode, err = shapes.lint()
		code = max(code, lintCode)
	}
	if err == nil && code == 0 {
		err = jobs.unfinished()
	}
	if err != nil {
		code = exitCode(err)
		fmt.Fprintln(os.Stderr, mask.Text(err.Error()))
	}
	if code != 0 {
		shapes.explainNames(os.Stderr)
	}
	return code
}
