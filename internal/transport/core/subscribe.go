package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// To the broker a subscription is only a multicast queue, which the client creates. We name and filter it as Artemis's own
// client does, so that either can take over the other's.

// matchesNothing is the filter of the queue that keeps a temporary topic alive.
const matchesNothing = "_AMQX=-1"

// unlimited lets a queue have any number of consumers.
var unlimited = wire.QueueDefaults{MaxConsumers: -1}

func (c *conn) Subscribe(ctx context.Context, source transport.Source, handler transport.Handler) error {
	consumer, err := c.consumerFor(ctx, &source)
	if err != nil {
		return c.Fail(err)
	}
	receiver := newReceiver(c, source, handler)
	c.receiver.Store(receiver)
	r := c.main.request()
	for id := range source.Consumers {
		r.expect(wire.TypeQueue).CreateConsumer(int64(id), consumer)
	}
	r.Start()
	if err := c.ask(ctx, r); err != nil {
		return c.Fail(err)
	}
	receiver.start()
	return nil
}

// consumerFor finds or creates the queue of a source, and takes the options off its name.
func (c *conn) consumerFor(ctx context.Context, source *transport.Source) (consumer wire.Consumer, err error) {
	from := &source.Destination
	var options string
	from.Name, options, _ = strings.Cut(from.Name, "?")
	if match := provider.ConsumerPriority.FindStringSubmatch(options); match != nil {
		priority, _ := strconv.ParseInt(match[1], 10, 32) // One that is out of range becomes the nearest.
		consumer.Priority = int32(priority)
	}
	consumer.Browse = source.Browse
	switch n := c.nameOf(from.Name); {
	case from.Kind == message.TempQueue:
		consumer.Queue, consumer.Filter = from.Name, source.Selector
	case from.Kind == message.Queue || n.qualified:
		consumer.Filter = source.Selector
		consumer.Queue, err = c.findQueue(ctx, &n, routingOf(from.Kind), true)
	default:
		consumer.Queue, err = c.subscriptionQueue(ctx, source)
	}
	return consumer, err
}

// queueNameOf gives the name of a subscription that is durable or shared.
func (c *conn) queueNameOf(s transport.Subscription) string {
	topics, clientID := c.Broker().Topics, cmp.Or(s.ClientID, c.options.ClientID)
	if s.Global {
		clientID = ""
	}
	if s.Durable {
		return topics.QueueOf(clientID, s.Name)
	}
	return "nonDurable." + topics.QueueOf(clientID, s.Name)
}

func (c *conn) subscriptionQueue(ctx context.Context, source *transport.Source) (string, error) {
	s, topic := source.Subscription, c.nameOf(source.Destination.Name)
	address, err := c.findTopic(ctx, &topic)
	if err != nil {
		return "", err
	}
	q := wire.NewQueue{Address: topic.address, Routing: wire.Multicast, Durable: s.Durable, Defaults: address.Defaults}
	if !s.Durable && !s.Shared {
		q.Name, q.Filter, q.Temporary = temporaryName(), c.filterOf(source), true
		return q.Name, c.createQueue(ctx, q)
	}
	if q.Name = c.queueNameOf(s); s.NoLocal && c.options.ClientID == "" {
		c.sender.Store(new(q.Name)) // The filter outlasts this connection, so it needs a name that the next has too.
	}
	q.Filter = c.filterOf(source)
	stored, err := c.storedAs(ctx, source)
	if err == nil && !stored.Exists {
		if err = c.createSubscription(ctx, q, s.Shared); err == nil {
			stored, err = c.storedAs(ctx, source) // Another client may have been first, and with other terms.
		}
	}
	if err == nil && !s.Shared && stored.Consumers > 0 {
		err = fmt.Errorf("the subscription %q is not shared, and has a consumer already", s.Name)
	}
	return q.Name, err
}

func (c *conn) createSubscription(ctx context.Context, q wire.NewQueue, shared bool) error {
	if !shared {
		return c.createQueue(ctx, q)
	}
	r := c.main.request()
	r.expect(wire.TypeSuccess).CreateSharedQueue(q)
	if err := c.ask(ctx, r); !hasCode(err, wire.CodeQueueExists) {
		return err
	}
	return nil
}

func (c *conn) filterOf(source *transport.Source) string {
	if !source.Subscription.NoLocal {
		return source.Selector
	}
	notOurs := wire.SenderProperty + "<>'" + strings.ReplaceAll(*c.sender.Load(), "'", "''") + "'"
	if source.Selector == "" {
		return notOurs
	}
	return bracketed(source.Selector) + " AND " + notOurs
}

// bracketed keeps an OR in a selector from taking the clause that follows it. Any other selector keeps the text that
// Artemis's own client would store.
func bracketed(selector string) string {
	if slices.Contains(strings.FieldsFunc(strings.ToUpper(selector), func(r rune) bool { return r < 'A' || r > 'Z' }), "OR") {
		return "(" + selector + ")"
	}
	return selector
}

// storedAs describes the queue of a subscription. It fails if that has other terms than the source.
func (c *conn) storedAs(ctx context.Context, source *transport.Source) (*wire.Queue, error) {
	s := source.Subscription
	topic, _, _ := strings.Cut(source.Destination.Name, "?")
	n := name{address: topic, queue: c.queueNameOf(s)}
	_, stored, err := c.describe(ctx, &n)
	if err != nil || !stored.Exists {
		return stored, err
	}
	var changed transport.SubscriptionChanged
	selector, noLocal := provider.SplitFilter(stored.Filter)
	same := func(text string) bool { return provider.SameFilter(selector, text) || selector == bracketed(text) }
	switch {
	case stored.Address != n.address:
		changed = transport.SubscriptionChanged{Name: s.Name, What: "topic", Stored: stored.Address}
	case !same(source.Selector) && !slices.ContainsFunc(s.Spellings, same):
		changed = transport.SelectorChanged(s.Name, selector)
	case noLocal != s.NoLocal:
		changed = transport.SubscriptionChanged{Name: s.Name, What: "no_local", Stored: strconv.FormatBool(noLocal)}
	default:
		return stored, nil
	}
	if !s.Durable {
		return nil, fmt.Errorf("the shared subscription %q is in use with another %s: stop its consumers, or choose another subscription.name", s.Name, changed.What)
	}
	return nil, changed
}

// HasSubscription is the transport.SubscriptionFinder's.
func (c *conn) HasSubscription(ctx context.Context, s transport.Subscription) (bool, error) {
	r := c.main.request()
	r.expect(wire.TypeQueue).QueryQueue(c.queueNameOf(s))
	err := c.ask(ctx, r)
	return err == nil && r.answers[0].queue.Exists, err
}

// Unsubscribe is the transport.Unsubscriber's.
func (c *conn) Unsubscribe(ctx context.Context, source transport.Source) error {
	switch stored, err := c.storedAs(ctx, &source); { // It may be another input's subscription of the same name.
	case err != nil:
		return err
	case !stored.Exists:
		return transport.ErrNoSubscription
	case stored.Consumers > 0:
		return transport.ErrSubscriptionInUse
	}
	r := c.main.request()
	r.expect(wire.TypeSuccess).DeleteQueue(c.queueNameOf(source.Subscription))
	return c.ask(ctx, r)
}

func (c *conn) TempQueue(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempQueue, "")
}

func (c *conn) TempTopic(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempTopic, matchesNothing)
}

func (c *conn) temporary(ctx context.Context, kind message.Kind, filter string) (message.Destination, error) {
	name := temporaryName()
	err := c.createQueue(ctx, wire.NewQueue{Address: name, Name: name, Filter: filter, Routing: routingOf(kind), Temporary: true, Defaults: unlimited})
	if err != nil {
		return message.Destination{}, err
	}
	return message.Destination{Kind: kind, Name: name}, nil
}

// temporaryName is a UUID, as every other client's is, so that the same security settings match it.
func temporaryName() string {
	var u message.UUID
	_, _ = rand.Read(u[:]) // It never fails.
	return u.String()
}
