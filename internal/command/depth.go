package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

const depthName = "depth"

func depthCommand() *cli.Command {
	return &cli.Command{
		Name:      depthName,
		Usage:     "Count the messages on queues",
		ArgsUsage: "[QUEUE...]",
		Description: `DEPTH counts the messages that are due, on each --queue and QUEUE. It includes those under HELD, which
consumers have and have not acknowledged. A dash is a count that the broker does not give.

The counts come from the broker's management. Where that cannot be asked, the queue is browsed and COUNTED BY
says so: the broker then sends every message. A DEPTH that may be too low ends in +, and the exit code is then 3.

  benthos-jms jms depth --url amqp://localhost:5672 --queue orders
  benthos-jms jms depth --config ./config.yaml --selector "JMSPriority > 4" --json`,
		Flags: append(queueFlags("count", "where the queue has to be browsed, stop after about `N` messages", 0),
			jsonFlag("print a JSON object for each queue")),
		Action: runDepth,
	}
}

// depthReport is a line of jms depth --json. A count that is not known is null.
type depthReport struct {
	Queue     string `json:"queue"`
	Selector  string `json:"selector,omitempty"`
	Depth     int64  `json:"depth"`
	Held      *int64 `json:"held"`
	Scheduled *int64 `json:"scheduled"`
	Consumers *int64 `json:"consumers"`
	CountedBy string `json:"counted_by"`
	AtLeast   bool   `json:"at_least"`
}

func runDepth(c *cli.Context) error {
	names, err := arguments(c)
	if err != nil {
		return err
	}
	limit, err := readLimit(c)
	if err != nil {
		return err
	}
	queues, err := readQueues(c, "browse", names)
	if err != nil {
		return err
	}
	return runOnScreen(c, func(ctx context.Context, res *service.Resources, s *screen) error {
		var reports []depthReport
		var errs []error
		for _, q := range queues {
			question := q.Question()
			question.Enough.Messages = limit
			depth, err := measure(ctx, q, &question, s)
			if errs = append(errs, err); errors.Is(err, queuestats.ErrNoQueue) {
				continue
			} else if err != nil {
				break // The other queues would fail alike.
			}
			if depth.Browsed != "" {
				res.Logger().Warnf("The depth of %s is only what a browser was shown, as %s gave no count: %s",
					q.Destination(), depth.Broker.Provider.Title, depth.Browsed)
			}
			if doubt := doubtOf(depth); doubt != nil && (limit == 0 || depth.Messages < limit) {
				errs = append(errs, fmt.Errorf("%s: %w", q.Destination(), doubt))
			}
			reports = append(reports, reportOf(q, depth))
		}
		return errors.Join(append(errs, printDepths(s, reports))...)
	})
}

// doubtOf says why a count may be too low, or returns nil.
func doubtOf(d queuestats.Depth) error {
	var left queuestats.Left
	left.Doubt(d.Partial)
	left.Withheld(queuestats.Depth{Unseen: d.Unseen}, 0)
	left.DoubtName(d.Exists)
	return left.Err()
}

func reportOf(q *input.Queue, d queuestats.Depth) depthReport {
	r := depthReport{
		Queue: q.Destination().Name, Selector: q.Selector(), Depth: d.Messages,
		Held: d.Held, Scheduled: d.Scheduled, Consumers: d.Consumers, CountedBy: "management", AtLeast: d.Partial != "" || d.Unseen != "",
	}
	if d.Browsed != "" {
		r.CountedBy = "browsing"
	}
	return r
}

func printDepths(s *screen, reports []depthReport) (err error) {
	cell := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return strconv.FormatInt(*n, 10)
	}
	rows := [][]string{{"QUEUE", "DEPTH", "HELD", "SCHEDULED", "CONSUMERS", "COUNTED BY"}}
	for _, r := range reports {
		if s.json {
			err = errors.Join(err, s.value(r))
			continue
		}
		depth := cell(&r.Depth)
		if r.AtLeast {
			depth += "+"
		}
		rows = append(rows, []string{r.Queue, depth, cell(r.Held), cell(r.Scheduled), cell(r.Consumers), r.CountedBy})
	}
	if len(rows) > 1 {
		return s.table(rows)
	}
	return err
}
