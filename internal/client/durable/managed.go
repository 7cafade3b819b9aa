package durable

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// binding asks the broker's management about the queue that holds the subscription.
func (s *site) binding(ctx context.Context) (queuestats.Binding, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return queuestats.BindingOf(ctx, s.spare, s.broker.Topics.QueueOf(s.plan.Source.Subscription.ClientID, s.plan.Source.Subscription.Name))
}

// compareManaged stands in for the record of a subscription that another program has made. It finds nothing wrong
// where the broker has no management, or this user may not ask it.
func (s *site) compareManaged(ctx context.Context) error {
	if !s.needsRecord() || s.broker.Management.Form != provider.JSONOperations {
		return nil
	}
	stored, err := s.binding(ctx)
	if unanswered(err) {
		return err
	} else if err != nil {
		return nil
	}
	source, name := s.plan.Source, s.plan.Source.Subscription.Name
	selector, noLocal := provider.SplitFilter(stored.Filter)
	sameSelector := func(text string) bool { return provider.SameFilter(selector, text) }
	// A client or an acceptor may add a prefix to a topic's name, or strip one.
	topic, _, _ := strings.Cut(source.Destination.Name, "?")
	switch {
	case !source.Destination.Lookup && !strings.HasSuffix(topic, stored.Address) && !strings.HasSuffix(stored.Address, topic):
		return transport.SubscriptionChanged{Name: name, What: "topic", Stored: stored.Address}
	case !sameSelector(source.Selector) && !slices.ContainsFunc(source.Subscription.Spellings, sameSelector):
		return transport.SelectorChanged(name, selector)
	case noLocal != source.Subscription.NoLocal && s.broker.AtomicAck:
		return transport.SubscriptionChanged{Name: name, What: "no_local", Stored: strconv.FormatBool(noLocal)}
	}
	return nil
}
