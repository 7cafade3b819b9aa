package durable

import (
	"context"
	"errors"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// presence is what a broker has shown of a subscription.
type presence int

const (
	unknown presence = iota
	present
	absent
)

// look finds out whether the subscription exists, without making or changing it. It fails only if the broker gave no answer.
func (s *site) look(ctx context.Context) (presence, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	switch err := s.find(ctx); {
	case err == nil:
		return present, nil
	case errors.Is(err, queuestats.ErrNoQueue):
		return absent, nil
	case unanswered(err):
		return unknown, err
	}
	return unknown, nil
}

// find gives nil if the subscription exists, queuestats.ErrNoQueue if not, and otherwise why that cannot be told.
func (s *site) find(ctx context.Context) (err error) {
	source := s.plan.Source
	if source.Destination.Kind == message.Queue {
		question := queuestats.About(s.spare, source)
		return question.Exists(ctx, s.broker)
	}
	if s.counted() {
		if _, err = queuestats.Count(ctx, s.spare, source); err == nil || errors.Is(err, queuestats.ErrNoQueue) {
			return err
		}
	}
	var found bool
	if m, ok := s.store.(*markers); ok {
		found, err = m.exists(ctx, source.Subscription.Name)
	} else if finder, ok := s.conn.(transport.SubscriptionFinder); ok && s.survivesFinding() {
		found, err = finder.HasSubscription(ctx, source.Subscription)
	} else if s.broker.Management.Form == provider.JSONOperations {
		_, err = s.binding(ctx)
		return err
	} else {
		return errors.ErrUnsupported
	}
	if err == nil && !found {
		return queuestats.ErrNoQueue
	}
	return err
}

// counted reports whether the management knows the subscription's queue by name.
func (s *site) counted() bool {
	return s.broker.Management.SharedQueue != nil && s.plan.Source.Subscription.Global
}

// survivesFinding reports whether a transport.SubscriptionFinder would leave the backlog alone. Classic takes the question
// for a consumer with no selector. A derived client id proves that the subscription has none, if the plan has none.
func (s *site) survivesFinding() bool {
	source := s.plan.Source
	plain := !s.broker.Names.Several(source.Destination) && !strings.Contains(source.Destination.Name, "?")
	return s.broker.Topics.Described || s.plan.ClientID != "" && source.Selector == "" && plain
}

// apart reports whether a record that is not ours describes another subscription than ours, which the broker keeps under
// another name. Two inputs that were given one name are in that state, and neither can harm the other.
func (s *site) apart(ctx context.Context, stored subscription.Record) (bool, error) {
	if m, ok := s.store.(*markers); ok { // The queue's name covers the topic, but not a selector that runs here.
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		same, err := m.exists(ctx, m.ourTopic())
		return !same && err == nil, err
	}
	switch {
	case s.plan.Source.Destination.Kind == message.Queue:
		return stored.Topic != s.record.Topic, nil
	case s.plan.ClientID != "":
		return true, nil
	}
	return s.broker.Topics.Described && s.request.ClientID == "" && stored.Protocol != s.record.Protocol, nil
}
