package command

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

func purgeCommand() *cli.Command {
	return &cli.Command{
		Name:  "purge",
		Usage: "Delete the messages of a queue, for good",
		Description: `It asks first, and without a terminal it needs --yes. Messages that are scheduled for later, or that
consumers hold, cannot be deleted, and make it fail. Where the broker can count the queue, it deletes no more than it
held at the start. To keep a copy, use jms backup --drain instead.

  benthos-jms jms purge --url amqp://localhost:5672 --queue orders.dead --selector "region = 'EU'" --yes`,
		Flags: append(queueFlags("delete", "delete only the first `N` messages", 0),
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"},
			jsonFlag("print the result as a JSON object")),
		Action: runPurge,
	}
}

type purgeReport struct {
	Queue  string `json:"queue"`
	Purged int64  `json:"purged"`
	Done   bool   `json:"done"`
}

func runPurge(c *cli.Context) error {
	q, limit, err := readQueue(c, "drain")
	if err != nil {
		return err
	}
	asks := !c.Bool("yes")
	if asks && (!isTerminal(c.App.Reader) || !isTerminal(c.App.ErrWriter)) {
		return errors.New("there is no terminal to ask on: give --yes to purge without asking")
	}
	return runOnScreen(c, func(ctx context.Context, res *service.Resources, s *screen) error {
		t, err := planTaking(ctx, q, limit, res, s)
		if err != nil {
			return err
		}
		if asks && !t.empty && !confirmed(ctx, c.App.Reader, s, purgeQuestion(t)) {
			return cmp.Or(ctx.Err(), errors.New("nothing was purged"))
		}
		n, err := t.run(ctx, "Purging", nil)
		return s.result(err, purgeReport{q.Destination().Name, n, err == nil}, fmt.Sprintf("Purged %s from %s", messages(n), described(q)))
	})
}

// purgeQuestion gives a number only as far as the purge is held to it.
func purgeQuestion(t *taking) string {
	amount := "every message"
	switch {
	case t.bound > 0 && t.depth.Browsed == "" && t.depth.Exists:
		amount = messages(t.bound)
	case t.bound > 0:
		amount = "up to " + messages(t.bound)
	case t.depth.Browsed != "":
		amount += fmt.Sprintf(" (at least %d)", t.depth.Messages)
	}
	return fmt.Sprintf("Delete %s of %s, at %s, for good?", amount, described(t.queue), t.queue.Brokers())
}

// confirmed asks a question, to which only y or yes is a yes.
func confirmed(ctx context.Context, keyboard io.Reader, s *screen, question string) bool {
	if _, err := fmt.Fprintf(s, "%s [y/N] ", convert.Printable(question)); err != nil {
		return false
	}
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n') // The end of the input is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
