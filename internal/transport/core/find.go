package core

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// This file finds what a destination's name stands for. Core leaves it to the client to create what is missing, as far as
// the broker's settings allow that.

// notFound is why a destination does not exist.
type notFound string

func (n notFound) Error() string { return string(n) }

func isNotFound(err error) bool {
	return errors.As(err, new(notFound)) || hasCode(err, wire.CodeNoQueue, wire.CodeNoAddress)
}

const (
	errNoQueue      = notFound("the queue does not exist, and the broker does not create it (auto-create-queues, auto-create-addresses)")
	errNoTopic      = notFound("the topic does not exist, and the broker does not create it (auto-create-addresses)")
	errNotOfAddress = notFound("the address has no such queue: check both parts of the name")
	errOnlyTopic    = notFound("the address has only multicast queues, which are subscriptions: write topic://NAME, or create an anycast queue there")
	errNameTaken    = notFound("the queue of that name belongs to another address: name that address, or write ADDRESS::QUEUE")
)

// name is that of a destination, in its parts.
type name struct {
	address, queue string
	// qualified is set where the queue was named. Otherwise it has the name of the address.
	qualified bool
}

func (c *conn) nameOf(text string) (n name) {
	if n.address, n.queue, n.qualified = strings.Cut(text, c.Broker().Names.QueueSeparator); !n.qualified {
		n.queue = n.address
	}
	return n
}

func routingOf(kind message.Kind) wire.Routing {
	if kind == message.Topic || kind == message.TempTopic {
		return wire.Multicast
	}
	return wire.Anycast
}

// describe asks about both parts of a name in one round trip. It takes off any prefix that the acceptor would strip, such as
// jms.queue., since the broker's answers lack that, and since it would overrule the routing that we have made sure of.
func (c *conn) describe(ctx context.Context, n *name) (*wire.Address, *wire.Queue, error) {
	r := c.main.request()
	r.expect(wire.TypeAddress).QueryAddress(n.address)
	r.expect(wire.TypeQueue).QueryQueue(n.queue)
	r.expect(wire.TypeQueue).QueryQueue(n.address)
	if err := c.ask(ctx, r); err != nil {
		return nil, nil, err
	}
	n.queue, n.address = cmp.Or(r.answers[1].queue.Name, n.queue), cmp.Or(r.answers[2].queue.Name, n.address)
	return r.answers[0].address, r.answers[1].queue, nil
}

// errMissing says that a name stands for no queue yet, and that nothing is in the way of creating one.
var errMissing = errors.New("there is no such queue")

// findQueue is existingQueue, but creates a queue with some routing where there is none.
func (c *conn) findQueue(ctx context.Context, n *name, routing wire.Routing, reader bool) (string, error) {
	for created := false; ; created = true {
		queue, address, err := c.existingQueue(ctx, n, reader)
		switch {
		case err == nil:
			return cmp.Or(queue.Name, n.queue), nil
		case !errors.Is(err, errMissing):
			return "", err
		case created || !address.CreatesQueues || !address.Exists && !address.CreatesAddresses:
			return "", errNoQueue
		}
		err = c.createQueue(ctx, wire.NewQueue{
			Address: n.address, Name: n.queue, Routing: routing, Durable: true, AutoCreated: true, Defaults: address.Defaults,
		})
		if err != nil {
			return "", err
		}
	}
}

// existingQueue gives a queue that a send to n reaches, which for a qualified name may be a multicast one. A reader is also
// content with a queue of that name on another address, and may have an anycast queue created beside multicast ones.
func (c *conn) existingQueue(ctx context.Context, n *name, reader bool) (*wire.Queue, *wire.Address, error) {
	address, queue, err := c.describe(ctx, n)
	switch {
	case err != nil:
		return nil, nil, err
	case queue.Exists && queue.Address == n.address && (n.qualified || queue.Routing == wire.Anycast || queue.Consumers < 0):
		return queue, address, nil
	case queue.Exists && n.qualified:
		return nil, address, errNotOfAddress
	case n.qualified:
		return nil, address, errMissing
	}
	switch other, subscribed, err := c.anycastQueueOf(ctx, n.address, address.Queues); {
	case other != nil || err != nil:
		return other, address, err
	case queue.Exists && queue.Address != n.address && reader:
		return queue, address, nil
	case queue.Exists && queue.Address != n.address:
		return nil, address, errNameTaken
	case queue.Exists || subscribed && !reader:
		return nil, address, errOnlyTopic
	}
	return nil, address, errMissing
}

// anycastQueueOf gives the first of an address's queues that is anycast, and otherwise reports whether any is multicast.
func (c *conn) anycastQueueOf(ctx context.Context, address string, queues []string) (_ *wire.Queue, subscribed bool, err error) {
	if len(queues) == 0 {
		return nil, false, nil
	}
	r := c.main.request()
	for _, queue := range queues {
		r.expect(wire.TypeQueue).QueryQueue(queue)
	}
	if err := c.ask(ctx, r); err != nil {
		return nil, false, err
	}
	for _, a := range r.answers {
		if a.queue.Exists && a.queue.Address == address {
			if a.queue.Routing == wire.Anycast {
				return a.queue, false, nil
			}
			subscribed = true
		}
	}
	return nil, subscribed, nil
}

// createQueue is content if another client has just created it.
func (c *conn) createQueue(ctx context.Context, q wire.NewQueue) error {
	r := c.main.request()
	r.expect(wire.TypeSuccess).CreateQueue(q)
	if err := c.ask(ctx, r); !hasCode(err, wire.CodeQueueExists) {
		return err
	}
	return nil
}

// findTopic makes sure of an address, and creates it where there is none.
func (c *conn) findTopic(ctx context.Context, n *name) (*wire.Address, error) {
	address, _, err := c.describe(ctx, n)
	if err != nil || address.Exists {
		return address, err
	}
	if !address.CreatesAddresses {
		return nil, errNoTopic
	}
	r := c.main.request()
	r.expect(wire.TypeSuccess).CreateAddress(n.address, wire.Multicast)
	if err := c.ask(ctx, r); !hasCode(err, wire.CodeAddressExists) {
		return address, err
	}
	return address, nil
}
