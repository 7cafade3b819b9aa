package input

import (
	"cmp"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldBlock         = "redelivery.block"
	fieldMaxDeliveries = "redelivery.max_deliveries"
	fieldRenew         = "redelivery.renew"

	maxDeliveriesLimit = 1_000_000
	// retryRoom is no larger because brokers search their unacknowledged messages for each ack.
	retryRoom = 1000
)

func redeliveryField() *service.ConfigField {
	return feed.RedeliveryField(
		"The queue to which to move a message that keeps failing. With none, it is retried for ever, with a warning, while the rest flows. "+
			"With `java`, the rest cannot flow past it, so set this or `block`.", "orders.dead",
		service.NewBoolField("block").
			Description("With `java` and no `dead_letter`, accept that a message which keeps failing, or cannot be read, holds up all others "+
				"until it passes or is removed. It has no effect otherwise.").
			Example(true).Default(false).Advanced(),
		service.NewIntField("max_deliveries").
			Description("A message that the broker has delivered more often than this moves to `dead_letter` without being run, "+
				"since it may be what kills the process. Each connection moves one such message, and runs any others singly. "+
				"With 0 the limit is 7, which is beneath the brokers' own, and there is none over STOMP.").
			Example(4).Default(0).Advanced(),
		service.NewBoolField("renew").
			Description("On RabbitMQ, replace a message that has gone back to its queue ten times with a copy at the end of that queue, "+
				"since a quorum queue drops it after twenty. The message loses its order, so `ordering` needs this off. "+
				"Turn this off only if the queue has a `delivery-limit` of -1, or a dead-letter exchange.").
			Example(false).Default(true).Advanced())
}

func (s *settings) readRedelivery(r *fields.Reader) {
	request, maxDeliveries := s.request, r.Number(fieldMaxDeliveries, 0, maxDeliveriesLimit)
	moves := feed.ReadRedelivery(r, &s.engine) != ""
	s.consumer.Backoff, s.limitsDeliveries = s.engine.Ledger.Backoff, maxDeliveries > 0
	if r.Flag(fieldRenew) {
		s.consumer.Renewal = renewal
	}
	if !moves {
		r.Require(maxDeliveries == 0, fieldMaxDeliveries, feed.NeedsDeadLetter)
		r.Require(s.conn.Options.Java == nil || request.Browse || r.Flag(fieldBlock), feed.FieldDeadLetter,
			"must be set with java, since a JMS session commits all that it has received or nothing, so one message that keeps failing "+
				"would hold up all others: name a queue to move such messages to, or set %s to true to accept that", fieldBlock)
		return
	}
	request.DeadLetter = s.conn.Destination(r, feed.FieldDeadLetter)
	r.Check(feed.FieldDeadLetter, subscription.CheckKeeps(request.DeadLetter))
	r.Require(request.DeadLetter != request.Destination, feed.FieldDeadLetter, "must differ from destination")
	s.engine.Ledger.MaxDeliveries = cmp.Or(maxDeliveries, epoch.AloneAtDelivery)
	if s.engine.Ledger.PaceWindow {
		s.engine.Ledger.RetryRoom = retryRoom
	}
	s.consumer.MaxDeliveries, s.consumer.CountsStops = s.engine.Ledger.MaxDeliveries, s.limitsDeliveries
	s.consumer.DeadLetter = func(letter engine.Letter, origin message.Destination) *message.Message {
		return deadLetter(letter, origin, request.DeadLetter)
	}
}

// isLasting reports whether a message that is given back waits for the next connection.
func (s *settings) isLasting() bool {
	return s.request.Destination.Kind == message.Queue || s.request.Durable
}

// checkRedelivery refuses a broker on which the redelivery block would not do as it says, or would break the ordering.
func (s *settings) checkRedelivery(broker transport.Broker) error {
	const noLimit = "give the queue a delivery-limit of -1, which a classic queue does not need, and set " + fieldRenew + " to false"
	renews := s.consumer.Renewal != nil && broker.DeliveryLimit > 0 && s.isLasting()
	switch limit := s.consumer.MaxDeliveries; {
	case renews && s.ordering.Mode != epoch.Unordered:
		return fmt.Errorf("ordering cannot hold on %s, which drops a message that has gone back to its queue %d times "+
			"unless it is renewed at the end of that queue: %s", broker, broker.DeliveryLimit, noLimit)
	case !s.limitsDeliveries:
	case renews && limit > consumer.LastRenewal(broker):
		return fmt.Errorf("%s would never be reached, since a message is renewed before %s drops it: lower it to %d, or %s",
			fieldMaxDeliveries, broker, consumer.LastRenewal(broker), noLimit)
	case !broker.HasCredit && !broker.SettlesTogether && !broker.CountsStops:
		return fmt.Errorf("%s would never be reached, since %s does not count deliveries: remove it, or use an amqp:// URL", fieldMaxDeliveries, broker)
	}
	return nil
}

// renewal copies a message for its own queue, less what the broker has written on it. The copy keeps the id, the
// timestamp and the body, so a joined output takes it for the same message. A broker refuses another sender's user id.
func renewal(original *message.Message, to message.Destination) *message.Message {
	m := *original
	m.To, m.DeliveryTime, m.UserID, m.Renewal = to, 0, nil, true
	m.Properties, m.Annotations = convert.Inheritance(original)
	return &m
}
