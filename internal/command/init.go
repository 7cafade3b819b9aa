package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/token"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "Set up the state_queue of each jms_output in a config",
		ArgsUsage: "CONFIG [LABEL]",
		Description: `A jms_output that joins with a connection of its own keeps a token in its state_queue. This makes that token, unless there
is one, and then checks that it can be taken and passed on. It is safe to repeat, from several machines at once, and while
replicas are running. Run it with their config and environment variables. LABEL chooses one output.`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "adopt", Usage: "keep the state queue for an output whose destination or label has changed"},
			&cli.BoolFlag{Name: "repair", Usage: "merge all the tokens that can be found into one"},
			&cli.BoolFlag{Name: "force", Usage: "with --repair, make a token even if none can be found; the messages of the last commits can then repeat"},
		},
		Action: runInit,
	}
}

func runInit(c *cli.Context) error {
	args, err := arguments(c)
	mending := token.Mending{Adopt: c.Bool("adopt"), Repair: c.Bool("repair"), Force: c.Bool("force")}
	switch {
	case err != nil || len(args) < 1 || len(args) > 2:
		return errors.New("usage: jms init [--adopt] [--repair [--force]] CONFIG [LABEL]")
	case mending.Force && !mending.Repair:
		return errors.New("--force goes only with --repair")
	}
	configs, err := readTokens(args[0], append(args, "")[1])
	if err != nil {
		return err
	}
	return runJob(c, func(ctx context.Context, res *service.Resources) error {
		var failures []error
		for _, config := range configs {
			config.Log = res.Logger()
			report, err := token.Init(ctx, config, mending)
			if err == nil {
				_, err = fmt.Fprintln(c.App.Writer, convert.Printable(describeInit(config, report)))
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
}

// readTokens finds the outputs that have a state_queue.
func readTokens(file, label string) (configs []token.Config, _ error) {
	outputs, err := readComponents(file, "jms_output")
	if err != nil {
		return nil, err
	}
	for _, out := range outputs {
		if label != "" && out.String() != label {
			continue
		}
		r, err := out.reader(output.Spec())
		if err == nil {
			if config, found := output.ReadToken(r, out.label); found {
				configs = append(configs, config)
			}
			err = r.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", out, err)
		}
	}
	switch {
	case len(configs) > 0:
		return configs, nil
	case label != "":
		return nil, fmt.Errorf("%s has no jms_output labelled %s with a state_queue", file, label)
	}
	return nil, fmt.Errorf("%s has no jms_output with a state_queue. For one that is a resource in another file, name that file", file)
}

func describeInit(config token.Config, report token.Report) string {
	done := "was set up already"
	switch {
	case report.Merged > 1:
		done = fmt.Sprintf("has one token again, with the claims of %d", report.Merged)
	case report.Merged == 1:
		done = "has a new token, with the claims of the old one"
	case report.Changed:
		done = "is set up, with a new token"
	}
	return fmt.Sprintf("The state queue %s %s (%s)", config.Queue.Name, done, report.Broker)
}
