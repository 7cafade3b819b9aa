package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

var errNoQueueNamed = errors.New("name the queue with --queue")

// readingFields gives the field of an input for each flag that stands for one.
var readingFields = map[string]string{"selector": "selector", "max-message-bytes": "max_message_bytes"}

// queueFlags are those of a subcommand that reads a queue, with the verb for what it does to a message.
func queueFlags(verb, limitUsage string, limit uint64) []cli.Flag {
	return append(brokerFlags("the `QUEUE`, in place of the config's"),
		&cli.StringFlag{Name: "selector", Usage: verb + " only the messages that match this JMS `SELECTOR`", DefaultText: "that of the config's own queue"},
		&cli.Uint64Flag{Name: "limit", Aliases: []string{"n"}, Usage: limitUsage, Value: limit, DefaultText: map[bool]string{true: "no limit"}[limit == 0]},
		&cli.StringFlag{Name: "max-message-bytes", Usage: "the largest message to read, as a `SIZE`", DefaultText: "128MiB"})
}

// readLimit gives 0 for no limit. It refuses --limit 0, by which a script means that nothing be touched.
func readLimit(c *cli.Context) (int64, error) {
	limit := int64(c.Uint64("limit"))
	if limit < 1 && c.IsSet("limit") {
		return 0, errors.New("--limit must be at least 1")
	}
	return limit, nil
}

// readQueue reads the flags of a subcommand that takes no arguments, for an input of that mode.
func readQueue(c *cli.Context, mode string) (q *input.Queue, limit int64, err error) {
	if c.NArg() > 0 {
		return nil, 0, fmt.Errorf("jms %s takes no arguments: name the queue with --queue", c.Command.Name)
	}
	if limit, err = readLimit(c); err != nil {
		return nil, 0, err
	}
	queues, err := readQueues(c, mode, nil)
	if err != nil {
		return nil, 0, err
	}
	return queues[0], limit, nil
}

// readQueues gives the queue of --queue and those that are named besides, or else the config's.
func readQueues(c *cli.Context, mode string, names []string) (queues []*input.Queue, err error) {
	if c.IsSet("selector") && strings.TrimSpace(c.String("selector")) == "" { // A script's variable may be unset.
		return nil, errors.New("--selector is empty, which would match every message: leave it out to mean that")
	}
	s, _, err := readBroker(c, "selector", "max_message_bytes")
	if err != nil {
		return nil, err
	}
	if names = append(valuesOf(c, "destination"), names...); len(names) > 0 {
		delete(s, "selector") // The config's was written for another queue.
	}
	s.override(c, readingFields)
	s["mode"], s["redelivery"] = mode, map[string]any{"block": true} // These commands move nothing aside.

	var all []settings
	for _, name := range names {
		s[fields.Destination] = name
		all = append(all, maps.Clone(s))
	}
	if s[fields.Destination] == nil {
		return nil, errNoQueueNamed
	} else if all == nil {
		all = []settings{s}
	}
	for _, s := range all {
		conf, err := s.parse(input.Spec())
		if err != nil {
			return nil, err
		}
		q, err := input.ReadQueue(conf)
		if err != nil {
			return nil, err
		}
		queues = append(queues, q)
	}
	return queues, nil
}

// measure asks for a queue's depth. It shows the progress of a browse.
func measure(ctx context.Context, q *input.Queue, question *queuestats.Question, s *screen) (queuestats.Depth, error) {
	s.startProgress("Counting", 0)
	defer s.endProgress()
	question.Progress = s.progress
	depth, err := question.Depth(ctx)
	switch broker := depth.Broker; {
	case err != nil:
	case !broker.CreatesQueues || q.Destination().Lookup:
		depth.Exists = true // A wrong name would have been refused.
	case !depth.Exists || broker.Names.Several(q.Destination()):
		found := question.Exists(ctx, broker)
		if depth.Exists = depth.Exists || found == nil; errors.Is(found, queuestats.ErrNoQueue) {
			err = found
		}
	}
	switch {
	case errors.Is(err, queuestats.ErrNoQueue):
		err = fmt.Errorf("%s: %w; check the name", q.Destination(), err)
	case errors.Is(err, queuestats.ErrUncountable) && depth.Broker.Untyped:
		err = fmt.Errorf("%w; use an amqp:// URL", err)
	}
	return depth, err
}

// described names a queue with its selector.
func described(q *input.Queue) string {
	if q.Selector() == "" {
		return q.Destination().String()
	}
	return fmt.Sprintf("%s where %s", q.Destination(), q.Selector())
}
