package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/durable"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

func unsubscribeCommand() *cli.Command {
	return &cli.Command{
		Name:      "unsubscribe",
		Usage:     "Delete the durable subscription of a jms_input, with the messages that it holds",
		ArgsUsage: "CONFIG [LABEL]",
		Description: "Stop the input's replicas first, and run this with their config and environment variables.\n" +
			"LABEL chooses the input where the config has several durable subscriptions.",
		Action: func(c *cli.Context) error {
			if c.NArg() < 1 || c.NArg() > 2 {
				return errors.New("usage: jms unsubscribe CONFIG [LABEL]")
			}
			s, err := findSubscriber(c.Args().Get(0), c.Args().Get(1))
			if err != nil {
				return err
			}
			means, err := durable.Delete(c.Context, s.Dialer, s.Request)
			if errors.Is(err, durable.ErrUnconfirmed) {
				return errors.Join(fmt.Errorf("%w: %w", drain.ErrUnconfirmed, err))
			}
			if err != nil {
				return fmt.Errorf("cannot unsubscribe from %s: %w", s.Request.Destination, err)
			}
			_, err = fmt.Fprintf(c.App.Writer, "Unsubscribed from %s by deleting %s\n", s.Request.Destination, means)
			return err
		},
	}
}

// findSubscriber finds the input with a durable subscription. It never guesses between several, since a
// deletion cannot be undone.
func findSubscriber(file, label string) (found *input.Subscriber, err error) {
	inputs, err := readComponents(file, "jms_input")
	if err != nil {
		return found, err
	}
	var names []string
	for _, in := range inputs {
		if label != "" && in.String() != label {
			continue
		}
		r, err := in.reader(input.Spec())
		if err != nil {
			return found, fmt.Errorf("%s: %w", in, err)
		}
		if s := input.ReadSubscriber(r, in.label); s != nil {
			found, names = s, append(names, in.String())
		}
		if r.Err != nil {
			return found, fmt.Errorf("%s: %w", in, r.Err)
		}
	}
	switch {
	case len(names) > 1:
		err = fmt.Errorf("%s has several durable subscriptions: name one of %s", file, strings.Join(names, ", "))
	case len(names) == 0 && label != "":
		err = fmt.Errorf("%s has no jms_input labelled %s with a durable subscription", file, label)
	case len(names) == 0:
		err = fmt.Errorf("%s has no jms_input with a durable subscription", file)
	}
	return found, err
}
