package queuestats

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// advisoryWait is how long a broker gets to send an advisory, beyond a round trip. One that has them switched off sends nothing.
const advisoryWait = 2 * time.Second

// Exists finds out whether a queue exists on a broker, without creating it. It returns nil if so, an ErrNoQueue if not,
// and any other error where that cannot be told. Each queue of a list must exist, and one of those that a wildcard matches.
func (q *Question) Exists(ctx context.Context, broker transport.Broker) error {
	source, _, err := q.Plan(broker)
	if err != nil {
		return err
	}
	err = errNoManagement
	if broker.Advisories.ConsumerTopic != "" {
		for _, queue := range broker.Names.Queues(source.Destination) {
			if err = q.advised(ctx, broker.Advisories, queue); errors.Is(err, ErrNoQueue) && queue != source.Destination {
				return fmt.Errorf("%w as %s", err, queue.Name)
			} else if err != nil {
				break
			}
		}
	}
	if err != nil && !errors.Is(err, ErrNoQueue) && broker.Management.Form != provider.NoManagement {
		_, err = q.Counters(ctx)
	}
	return err
}

// advised attaches a browser that creates no queue, and reads the broker's advisory of it. That counts the consumers of
// the queue, so it counts the browser only if there is one.
func (q *Question) advised(ctx context.Context, advisories provider.Advisories, queue message.Destination) error {
	spelt := provider.ListOfItself(queue.Name)
	if !strings.ContainsAny(spelt, ",*>") {
		return errors.New("a browse would create a queue of this name")
	}
	browser, err := q.Dial(ctx)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(ctx, browser, nil)
	one := message.Amount{Messages: 1, Bytes: 1 << 20}
	source := transport.Source{Destination: queue, Browse: true, Consumers: 1, Window: one, MaxMessageBytes: one.Bytes}
	if err := browser.Subscribe(ctx, source, func(transport.Burst) {}); err != nil {
		return err
	}

	listener, err := q.Dial(ctx)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(ctx, listener, nil)
	var counted, none atomic.Bool
	source = transport.Source{Destination: advisories.TopicOf(spelt), Consumers: 1, Window: wide, MaxMessageBytes: one.Bytes}
	stream, err := transport.Receive(ctx, listener, source, func(burst transport.Burst) {
		for _, d := range burst.Deliveries {
			switch count, found := d.Message.Properties.Get(advisories.CountProperty); {
			case found && fmt.Sprint(count) == "0":
				none.Store(true)
			case found:
				counted.Store(true)
			}
		}
	})
	if err == nil {
		_, err = stream.Wait(ctx, advisoryWait)
	}
	if err == nil && !counted.Load() {
		err = stream.Poll(ctx)
	}
	switch {
	case counted.Load():
		return nil
	case err != nil:
		return err
	case none.Load():
		return ErrNoQueue
	}
	return errors.New("its advisories are switched off")
}
