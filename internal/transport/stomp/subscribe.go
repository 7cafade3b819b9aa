package stomp

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// dispatchWait is how long Probe gives the broker. STOMP cannot ask whether more is coming, and
// brokers dispatch on other threads than the one that answers.
const dispatchWait = 500 * time.Millisecond

func (c *conn) Subscribe(ctx context.Context, src transport.Source, handler transport.Handler) error {
	template, err := c.subscribeFrame(src.Destination, frame.AckClientIndividual)
	if err != nil {
		return fmt.Errorf("cannot subscribe to %s: %w", src.Destination, err)
	}
	c.describeSource(template, src)
	frames, err := c.consumers.start(c.codec.STOMPQuirks, src, handler, template)
	if err != nil {
		return err
	}
	r := c.receipts.start(frames...)
	_, err = c.exchange(ctx, r, frames)
	if refusal := r.refusal(); refusal != nil {
		err = refusal
	}
	if err == nil && competing(&src) && strings.ContainsAny(src.Destination.Name, c.codec.ReceiptStalls) {
		err = c.wakeQueues(ctx, template)
	}
	if err != nil {
		err = fmt.Errorf("cannot subscribe to %s: %w", src.Destination, err)
		_ = c.Fail(err)
	}
	return err
}

// wakeQueues has the broker dispatch from every queue that a SUBSCRIBE frame stands for, by adding a consumer that
// has no room for a message and removing it again.
func (c *conn) wakeQueues(ctx context.Context, template *frame.Frame) error {
	const id = "wake"
	subscribe := template.Clone()
	subscribe.Header.Add(frame.Id, id)
	subscribe.Header.Add(c.codec.PrefetchHeader, "0")
	return c.confirm(ctx, subscribe, frame.New(frame.UNSUBSCRIBE, frame.Id, id))
}

// subscribeFrame returns a SUBSCRIBE frame for a destination. The caller adds the consumer's id and prefetch.
func (c *conn) subscribeFrame(dest message.Destination, ackMode string) (*frame.Frame, error) {
	address, err := c.codec.address(dest)
	if err != nil {
		return nil, err
	}
	if prefix := c.codec.ExistingQueuePrefix; prefix != "" && dest.Kind == message.Queue {
		address = prefix + strings.TrimPrefix(address, c.codec.Prefixes[message.Queue])
	}
	headers := []string{frame.Destination, address, frame.Ack, ackMode}
	if dest.Kind == c.codec.TempKind {
		headers = append(headers, c.codec.TempHeaders...)
	}
	f := frame.New(frame.SUBSCRIBE, headers...)
	if kind := c.codec.KindNames[dest.Kind]; kind != "" {
		f.Header.Add(c.codec.SubscribeKindHeader, kind)
	}
	return f, nil
}

var _ interface {
	transport.Pusher
	transport.Prefetcher
} = (*conn)(nil)

func (c *conn) Window(src transport.Source) message.Amount {
	return fitWindow(c.codec.STOMPQuirks, src)
}

func (c *conn) PrefetchChange() transport.PrefetchChange {
	c.consumers.mu.Lock()
	defer c.consumers.mu.Unlock()
	return c.consumers.refit
}

func (c *conn) Probe(ctx context.Context) error {
	if src := c.consumers.source.Load(); src != nil && src.Browse {
		return c.awaitBrowser(ctx)
	}
	if err := c.roundTrip(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(dispatchWait):
	case <-c.Done():
	case <-ctx.Done():
	}
	return c.roundTrip(ctx)
}

func (c *conn) Ping(ctx context.Context) error { return c.roundTrip(ctx) }

// TempQueue only picks the name. The broker makes the queue when this connection subscribes to it.
func (c *conn) TempQueue(context.Context) (message.Destination, error) {
	return c.tempQueue(), c.Err()
}

func (c *conn) TempTopic(context.Context) (message.Destination, error) {
	topic := c.tempQueue()
	if topic.Kind != message.TempTopic && c.codec.TempTopicPrefix == "" {
		return message.Destination{}, fmt.Errorf("%s has no temporary topics over STOMP", c.codec.title)
	}
	topic.Kind = message.TempTopic
	return topic, c.Err()
}

func (c *conn) tempQueue() message.Destination {
	return message.Destination{Kind: c.codec.TempKind, Name: c.idPrefix + "temp" + strconv.FormatUint(c.tempQueues.Add(1), 10)}
}

// deliver handles a MESSAGE frame.
func (c *conn) deliver(f *inbound) error {
	subscription := f.get(frame.Subscription)
	if subscription == schedulerSubscription {
		select {
		case c.scheduled <- f.index(c.codec.ScheduledHeader) >= 0:
		default:
		}
		return nil
	}
	if strings.HasPrefix(subscription, c.idPrefix) {
		c.receipts.answer(subscription, nil) // A fence has ended.
		return nil
	}
	number, err := strconv.ParseUint(subscription, 10, 32)
	src := c.consumers.source.Load()
	if err != nil || src == nil {
		return errUnknownSubscription
	}

	// The broker marks the end of a browse with a header. A real message could have a property of the same name, but
	// never has the id 0.
	if src.Browse && f.get(c.codec.BrowseHeader) == "end" && f.get(frame.MessageId) == "0" {
		c.browsed.Store(true)
		return nil
	}

	ackHeader := frame.Ack
	if c.codec.v11 || c.codec.AckByMessageID {
		ackHeader = frame.MessageId
	}
	// A body that could not be sent back gains nothing from being decoded past the limit, and might exhaust the memory.
	limit, worn := c.consumers.maxBody(), c.isWorn(f) && len(f.body) <= c.codec.MaxFrameBytes
	expansion := c.codec.expansion(f, limit, worn)
	d, ackID := transport.Delivery{Size: f.size + expansion, Expansion: expansion}, f.get(ackHeader)
	d.Message, d.Unreadable = c.codec.decode(f, src.Destination)
	if size := int64(len(f.body)) + expansion; worn && size > limit {
		d.Packed = bodyTooLarge(size, limit)
	}
	d.CheckWrapper(c.codec.Wrapper, src)
	if d.Unreadable == nil && ackID == "" {
		d.Unreadable = fmt.Errorf("it has no %s header, so it could never be acked", ackHeader)
	}
	if d.Unreadable != nil && d.Message.ID.IsZero() {
		d.Unreadable = fmt.Errorf("%w (the broker calls it %.100q)", d.Unreadable, f.get(frame.MessageId))
	}
	switch admitted, err := c.consumers.add(d, uint32(number), ackID); {
	case err != nil:
		return err
	case !admitted:
		c.consumers.askForRefit()
	case d.Unreadable != nil:
		c.consumers.flush() // so that the message is reported even if it ends the connection
		c.failIfBlocked()
	}
	return nil
}
