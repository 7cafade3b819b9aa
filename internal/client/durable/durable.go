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
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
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
	plan    subscription.Plan
	broker  transport.Broker
	record  subscription.Record
	// store is nil where no record is kept.
	store store
}

func locate(request *subscription.Request, conn transport.Conn, spare queuestats.Dial) (*site, error) {
	s := &site{request: request, broker: conn.Broker()}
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

// compare reports whether there is a record, and fails with transport.SubscriptionChanged if that is not ours.
func (s *site) compare(ctx context.Context) (recorded bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	stored, err := s.store.read(ctx)
	if err == nil && stored != nil && stored.Terms != s.record.Terms {
		err = s.request.Changed(*stored, s.record)
	}
	return stored != nil && err == nil, err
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

	unkept sync.Once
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
	if s.store == nil {
		return subscribe()
	}
	recorded, unread := s.compare(ctx)
	switch {
	case errors.As(unread, new(transport.SubscriptionChanged)):
		return unread
	case unread != nil && s.needsRecord():
		return s.refuseUnkept(unread)
	}
	if !recorded {
		if err := s.compareManaged(ctx, spare); err != nil {
			return err
		}
	}
	if err := subscribe(); err != nil {
		return err
	}
	unkept := unread
	if unread == nil && !recorded {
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
