package durable

import (
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// markers keeps the record in the names of empty queues, on a broker with provider.Topics.NamedQueues. A message would
// not do there, since it cannot be browsed, and is dropped once it has been given back often enough.
type markers struct {
	spare  queuestats.Dial
	name   string
	record subscription.Record
}

// recorded exists while there is a record, ours if that is ours, and ourTopic if it has our topic. The first of these is
// made last and deleted first.
func (m *markers) recorded() string { return m.name + ".record" }
func (m *markers) ours() string     { return m.name + ".record-" + m.record.Terms }
func (m *markers) ourTopic() string { return m.name + ".topic-" + m.record.TopicKey() }

// inUse exists while some replica is subscribed. The broker would delete a subscription under its consumers.
func (m *markers) inUse() string { return m.name + ".in-use-" + m.record.TopicKey() }

func (m *markers) advice() string {
	return fmt.Sprintf("let this user configure, write to and read the queues whose names start with %s", m.name)
}

func (m *markers) read(ctx context.Context) (*subscription.Record, error) {
	if recorded, err := m.exists(ctx, m.recorded()); !recorded {
		return nil, err
	}
	ours, err := m.exists(ctx, m.ours())
	if ours {
		return &m.record, nil
	}
	return new(subscription.Record), err
}

func (m *markers) write(ctx context.Context) error {
	for _, name := range []string{m.ourTopic(), m.ours(), m.recorded()} {
		err := briefly(ctx, m.spare, func(conn transport.Conn) error { return conn.Subscribe(ctx, marker(name, true), ignore) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *markers) forget(ctx context.Context) error {
	for _, name := range []string{m.recorded(), m.ours(), m.ourTopic()} {
		err := briefly(ctx, m.spare, func(conn transport.Conn) error {
			return conn.(transport.Unsubscriber).Unsubscribe(ctx, marker(name, true))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// holdInUse keeps that marker until done is closed. It has a connection of its own, so that the subscription does not
// depend on the one node of a cluster that has the marker.
func (m *markers) holdInUse(ctx context.Context, done <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	conn, err := m.spare(ctx)
	if err != nil {
		return err
	}
	go func() {
		select {
		case <-done:
		case <-conn.Done():
		}
		transport.CloseWithTimeout(context.WithoutCancel(ctx), conn, nil)
	}()
	return conn.Subscribe(ctx, marker(m.inUse(), false), ignore)
}

func (m *markers) exists(ctx context.Context, queue string) (bool, error) {
	source := transport.Source{Destination: message.Destination{Name: queue}, Consumers: 1, Window: oneMessage}
	err := briefly(ctx, m.spare, func(conn transport.Conn) error { return conn.Subscribe(ctx, source, ignore) })
	if errors.Is(err, transport.ErrNoSource) {
		return false, nil
	}
	return err == nil, err
}

var oneMessage = message.Amount{Messages: 1, Bytes: 1}

// marker is a subscription to a topic on which nobody publishes.
func marker(name string, durable bool) transport.Source {
	return transport.Source{
		Destination:  message.Destination{Kind: message.Topic, Name: "benthos-jms-record"},
		Subscription: transport.Subscription{Name: name, Durable: durable, Shared: true}, Consumers: 1, Window: oneMessage,
	}
}

func ignore(transport.Burst) {}
