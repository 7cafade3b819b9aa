package command

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
	"github.com/benthos-jms/benthos-jms/internal/component/restore"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "Send the messages of a backup, in order",
		ArgsUsage: "FILE",
		Description: `A line that fails is named by its number, the others are still sent, and the exit code is not 0.
The file is left as it is, so a second run sends its messages again.

  benthos-jms jms restore --url amqp://localhost:5672 orders.jsonl
  benthos-jms jms restore --config ./config.yaml --queue orders.copy orders.jsonl`,
		Flags: append(brokerFlags("the `QUEUE` to send to, in place of the config's or the one that each message was first sent to"),
			&cli.BoolFlag{Name: "clear-expiry", Usage: "send each message without its expiry; otherwise a line fails if that has passed"},
			&cli.BoolFlag{Name: "as-new", Usage: "mark the messages, so that a joined output writes them even if it has before"}),
		Action: runRestore,
	}
}

func runRestore(c *cli.Context) error {
	path, err := fileArgument(c)
	if err != nil {
		return err
	}
	s, _, err := readBroker(c)
	if err != nil {
		return err
	}
	delete(s, "client_id") // The config's own pipeline may be using it.
	s["format"] = "envelope"
	if c.Bool("clear-expiry") {
		s["time_to_live"] = "0s"
	}
	outConf, err := s.parse(output.Spec())
	if err != nil {
		return err
	}
	inConf, err := settings{"path": path, "as_new": c.Bool("as-new")}.parse(restore.Spec())
	if err != nil {
		return err
	}
	return runJob(c, func(ctx context.Context, res *service.Resources) error {
		out, _, _, err := output.New(outConf, res)
		if err != nil {
			return err
		}
		defer func() { _ = out.Close(context.WithoutCancel(ctx)) }() // Only processors could fail to close.
		if err := out.Connect(ctx); err != nil {
			return err
		}
		in, err := restore.New(inConf, res)
		if err != nil {
			return err
		}
		defer func() { _ = in.Close(ctx) }() // The file was only read.
		return relay(ctx, in, out, res.Logger())
	})
}

// relay gives each batch of the input to the output, and the output's answer back.
func relay(ctx context.Context, in service.BatchInput, out service.BatchOutput, log *service.Logger) error {
	for ctx.Err() == nil {
		batch, ack, err := in.ReadBatch(ctx)
		if errors.Is(err, service.ErrEndOfInput) {
			return nil
		} else if err != nil {
			return err
		}
		err = write(ctx, out, batch, log)
		// The input tries a larger batch again line by line, and logs these two kinds of error itself.
		if err != nil && len(batch) == 1 && ctx.Err() == nil && !errors.As(err, new(transport.Refusals)) && !errors.As(err, new(convert.Unrestorable)) {
			log.Error(err.Error())
		}
		if err := ack(ctx, err); err != nil {
			return err
		}
	}
	return ctx.Err()
}
