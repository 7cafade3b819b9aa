package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
)

// runJob runs a subcommand that drives components itself, with their log on the standard error. The first signal ends
// the job's context, and a second the process. It fails unless every input has done all of its work.
func runJob(c *cli.Context, job func(context.Context, *service.Resources) error) error {
	builder := service.NewResourceBuilder()
	builder.SetLogger(slog.New(terminal{c.App.ErrWriter}))
	res, closeResources, err := builder.Build()
	if err != nil {
		return err
	}
	defer func() { _ = closeResources(c.Context) }() // It holds no component.

	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	err = job(ctx, res)
	if unfinished := outcome.Unfinished(res); err == nil || ctx.Err() != nil && unfinished != nil {
		return unfinished
	}
	return err
}

// fileArgument gives a subcommand's one argument. It also reads the flags that follow it, which the library would
// take for further arguments.
func fileArgument(c *cli.Context) (string, error) {
	usage := fmt.Errorf("usage: jms %s [options] FILE; see --help", c.Command.Name)
	if c.NArg() == 0 {
		return "", usage
	}
	trailing := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	trailing.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		_, isSwitch := f.(*cli.BoolFlag)
		for _, name := range f.Names() {
			set := func(value string) error { return c.Set(f.Names()[0], value) }
			if isSwitch {
				trailing.BoolFunc(name, "", set)
			} else {
				trailing.Func(name, "", set)
			}
		}
	}
	if trailing.Parse(c.Args().Tail()) != nil || trailing.NArg() > 0 || c.Bool("help") {
		return "", usage
	}
	return c.Args().First(), nil
}

// reconnect calls connect until it succeeds, or there is no more to do. The component's own dialer backs off.
func reconnect(ctx context.Context, log *service.Logger, connect func(context.Context) error) error {
	for {
		err := connect(ctx)
		if err == nil || ctx.Err() != nil || errors.Is(err, service.ErrEndOfInput) {
			return err
		}
		log.Errorf("Cannot connect again yet: %v", err)
	}
}

// terminal prints a log for a person to read.
type terminal struct{ w io.Writer }

func (t terminal) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (t terminal) WithGroup(string) slog.Handler                    { return t }

// WithAttrs drops the line that says why the job is unfinished, since the command ends with the same words.
func (t terminal) WithAttrs(attrs []slog.Attr) slog.Handler {
	if slices.ContainsFunc(attrs, func(a slog.Attr) bool { return a.Key == outcome.LogField }) {
		return slog.DiscardHandler
	}
	return t
}

func (t terminal) Handle(_ context.Context, r slog.Record) error {
	prefix := map[slog.Level]string{slog.LevelWarn: "Warning: ", slog.LevelError: "Error: "}[r.Level]
	_, err := fmt.Fprintln(t.w, prefix+convert.Printable(r.Message))
	return err
}
