package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// runJob runs a subcommand that drives components itself, with their log on the standard error. The first signal ends
// the job's context, and a second the process. It fails unless every input has done all of its work.
func runJob(c *cli.Context, job func(context.Context, *service.Resources) error) error {
	return runLogged(c, terminal{c.App.ErrWriter, slog.LevelInfo}, job)
}

func runLogged(c *cli.Context, log terminal, job func(context.Context, *service.Resources) error) error {
	builder := service.NewResourceBuilder()
	builder.SetLogger(slog.New(log))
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

// fileArgument gives a subcommand's one argument.
func fileArgument(c *cli.Context) (string, error) {
	args, err := arguments(c)
	if err != nil || len(args) != 1 {
		return "", fmt.Errorf("usage: jms %s [options] FILE; see --help", c.Command.Name)
	}
	return args[0], nil
}

// reconnect calls connect until it succeeds, or there is no more to do. The component's own dialer backs off.
func reconnect(ctx context.Context, log *service.Logger, connect func(context.Context) error) error {
	for {
		err := connect(ctx)
		if err == nil || ctx.Err() != nil || errors.Is(err, service.ErrEndOfInput) || errors.As(err, new(drain.Unfinished)) {
			return err
		}
		log.Errorf("Cannot connect again yet: %v", err)
	}
}

// write gives a batch to an output, on a new connection if need be.
func write(ctx context.Context, out service.BatchOutput, batch service.MessageBatch, log *service.Logger) error {
	err := out.WriteBatch(ctx, batch)
	for errors.Is(err, service.ErrNotConnected) {
		if err = reconnect(ctx, log, out.Connect); err == nil {
			err = out.WriteBatch(ctx, batch)
		}
	}
	return err
}

// terminal prints a log for a person to read.
type terminal struct {
	w     io.Writer
	least slog.Level
}

func (t terminal) Enabled(_ context.Context, level slog.Level) bool { return level >= t.least }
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
	_, err := fmt.Fprintln(t.w, prefix+convert.Printable(mask.Text(r.Message)))
	return err
}
