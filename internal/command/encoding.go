package command

import (
	"context"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// checkEncoding refuses to move messages that came by another protocol through a connector that would store them as raw
// AMQP, which that protocol's clients could no longer read.
func checkEncoding(ctx context.Context, q *input.Queue, broker transport.Broker) error {
	if broker.ForeignSelector == "" {
		return nil
	}
	const advice = "add transport.transformer=jms to the broker's AMQP connector, or use an openwire:// URL"
	question := q.Question()
	plan := question.Plan
	question.Enough = estimate
	question.Plan = func(broker transport.Broker) (transport.Source, queuestats.Filter, error) {
		source, filter, err := plan(broker) // Such a broker's browser leaves the user's selector to the filter.
		source.Selector = broker.ForeignSelector
		return source, filter, err
	}
	if foreign, err := question.Depth(ctx); err != nil || foreign.Messages == 0 {
		return err
	}
	conn, err := question.Dial(ctx)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	converter, ok := conn.(transport.Converter)
	if !ok {
		return nil
	}
	switch converts, err := converter.Converts(ctx); {
	case err != nil:
		return fmt.Errorf("the move might leave messages that only AMQP clients can read, and checking that needs a temporary queue: "+
			"allow one, or use an openwire:// URL: %w", err)
	case !converts:
		return fmt.Errorf("%s has messages from clients of other protocols, which would get them as raw bytes after the move: %s", q.Destination(), advice)
	}
	return nil
}
