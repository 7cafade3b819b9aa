// Package durable keeps a change of config from costing a durable subscription its backlog.
//
// Given another topic or selector under a name that it knows, a broker empties the subscription, or goes on with the old
// terms, or makes a second one beside it. Few will say what the old terms were. So they are recorded at the broker, and
// each connection compares its own with them before it subscribes.
package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// stepTimeout bounds each reading or writing of a record.
const stepTimeout = 30 * time.Second

// store is where a broker keeps the record of one subscription.
type store interface {
	// read gives nil if there is no record. Of one that differs from ours, it may give only the zero value.
	read(ctx context.Context) (*subscription.Record, error)
	write(ctx context.Context) error
	forget(ctx context.Context) error
	// advice says what the store needs of the broker.
	advice() string
}

// site is one subscription at the broker that has answered.
type site struct {
	request *subscription.Request
	conn    transport.Conn
	spare   queuestats.Dial
	plan    subscription.Plan
	broker  transport.Broker
	record  subscription.Record
	// store is nil where no record is kept.
	store store
}

func locate(request *subscription.Request, conn transport.Conn, spare queuestats.Dial) (*site, error) {
	s := &site{request: request, conn: conn, spare: spare, broker: conn.Broker()}
	var err error
	if s.plan, err = request.Plan(s.broker); err != nil {
		return nil, err
	}
	var kept bool
	switch s.record, kept = request.Record(s.plan, s.broker); {
	case !kept:
	case s.broker.Topics.NamedQueues:
		s.store = &markers{spare: spare, name: request.RecordName(s.broker), record: s.record}
	default:
		s.store = &recordQueue{conn: conn, spare: spare, queue: message.Destination{Name: request.RecordName(s.broker)}, record: s.record}
	}
	return s, nil
}

// standing is what the record says of a subscription. With the zero value, there is no record.
type standing struct {
	ours bool
	// foreign, if set, is the difference from a record that describes a subscription apart from ours.
	foreign error
	// unread, if set, is the broker's refusal to show the record.
	unread error
}

// compare reads the record. It fails with transport.SubscriptionChanged if that gives our subscription other terms.
func (s *site) compare(ctx context.Context) (standing, error) {
	if s.store == nil {
		return standing{}, nil
	}
	reading, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	stored, err := s.store.read(reading)
	switch {
	case unanswered(err):
		return standing{}, fmt.Errorf("cannot read the record of the subscription's terms: %w", err)
	case err != nil || stored == nil:
		return standing{unread: err}, nil
	case stored.Terms == s.record.Terms:
		return standing{ours: true}, nil
	}
	changed := s.request.Changed(*stored, s.record)
	if apart, err := s.apart(ctx, *stored); !apart {
		return standing{}, cmp.Or(err, changed)
	}
	return standing{foreign: changed}, nil
}

// unanswered reports whether a failure is the connection's, and so says nothing of what the broker allows or has.
func unanswered(err error) bool {
	return errors.As(err, new(net.Error)) || socket.HungUp(err) || errors.Is(err, socket.ErrIdle) ||
		errors.Is(err, transport.ErrHungUp) || errors.Is(err, transport.ErrClosed) || errors.Is(err, context.Canceled)
}

// needsRecord reports whether nothing but the record protects the backlog. Elsewhere the broker describes the
// subscription itself, or other terms would give another name.
func (s *site) needsRecord() bool {
	topics := &s.broker.Topics
	return !topics.Described && !topics.NamedQueues && s.plan.ClientID == "" && s.plan.Source.Destination.Kind == message.Topic
}

// Guard watches over the subscription of one connection of an input.
type Guard struct {
	Request *subscription.Request
	Log     commit.Logger
	// Doubt is set for a drain, which is to make no subscription. It is called if the drain may have made one nonetheless.
	Doubt func()

	unkept sync.Once
	// admitted is set once this guard has subscribed.
	admitted bool
}

// Subscribe calls subscribe, unless conn would thereby change a durable subscription. It records the terms only once the
// broker has accepted them, or a config that never worked would lock out its own correction.
func (g *Guard) Subscribe(ctx context.Context, conn transport.Conn, spare queuestats.Dial, subscribe func() error) error {
	s, err := locate(g.Request, conn, spare)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkBound(ctx, conn, "redelivery.dead_letter", g.Request.DeadLetter), checkBound(ctx, conn, "--to", g.Request.MoveTo)); err != nil {
		return err
	}
	record, err := s.compare(ctx)
	switch {
	case err != nil:
		return err
	case record.unread != nil && s.needsRecord():
		return s.refuseUnkept(record.unread)
	case s.store != nil && !record.ours:
		err = s.compareManaged(ctx)
	}
	if err == nil && !g.admitted {
		err = g.admit(ctx, s, record)
	}
	if err == nil {
		err = subscribe()
	}
	if g.admitted = g.admitted || err == nil; err != nil || s.store == nil {
		return err
	}
	unkept := record.unread
	if !record.ours && record.foreign == nil && unkept == nil {
		writing, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		// A broker that holds the send back is full, and may stay so until this very subscription has been read.
		if unkept = s.store.write(writing); unkept != nil && s.needsRecord() && writing.Err() == nil {
			return s.refuseUnkept(unkept)
		}
	}
	if m, ok := s.store.(*markers); ok && unkept == nil {
		unkept = m.holdInUse(ctx, conn.Done())
	}
	if unkept != nil && ctx.Err() == nil {
		g.unkept.Do(func() {
			g.Log.Infof("The broker keeps no record of the subscription's terms, so a change to them may go unnoticed: %s (%v)", s.store.advice(), unkept)
		})
	}
	return nil
}

// admit refuses to make a subscription for a drain, or beside the one that the record describes.
func (g *Guard) admit(ctx context.Context, s *site, record standing) error {
	// The consumer itself looks for a queue that a drain names.
	drains := g.Doubt != nil && s.request.Durable && s.plan.Source.Destination.Kind == message.Topic
	_, pulls := s.conn.(transport.Puller)
	// The record will do where a look costs a second JVM, or counts as a delivery of the first message.
	if record.foreign == nil && (!drains || record.ours && (pulls || s.broker.Topics.NamedQueues)) {
		return nil
	}
	switch found, err := s.look(ctx); {
	case err != nil:
		return fmt.Errorf("cannot find out whether the subscription exists: %w", err)
	case found == absent && record.foreign != nil:
		return record.foreign
	case found == absent:
		return fmt.Errorf("%w as %s: check the name, the topic and the selector, or make it by running once with mode: stream",
			transport.ErrNoSubscription, s.plan.Means)
	case found == present && record.foreign != nil:
		g.Log.Infof("Another subscription has this one's name and its record, so a change to this one's terms may go unnoticed: give each input a name of its own")
	case found == present || record.ours:
	case g.Doubt == nil:
		return fmt.Errorf("%w. If that is another input's subscription, leave it: drain and unsubscribe this config instead, "+
			"and then give it a name of its own", record.foreign)
	default:
		g.Doubt()
	}
	return nil
}

// checkBound is subscription.CheckKeeps for a name whose kind only Java's JNDI knows.
func checkBound(ctx context.Context, conn transport.Conn, field string, to message.Destination) error {
	directory, able := conn.(transport.Directory)
	if !to.Lookup || !able {
		return nil
	}
	bound, err := directory.LookUp(ctx, to)
	if err == nil {
		err = subscription.CheckKeeps(bound)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

func (s *site) refuseUnkept(cause error) error {
	return fmt.Errorf("%s does not say what a durable subscription was made with, so a record of that must protect its backlog: %s (%w)",
		s.broker, s.store.advice(), cause)
}

// briefly does some work on a spare connection.
func briefly(ctx context.Context, spare queuestats.Dial, work func(transport.Conn) error) error {
	conn, err := spare(ctx)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(context.WithoutCancel(ctx), conn, nil)
	return work(conn)
}
