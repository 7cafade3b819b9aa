package input

import (
	"context"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldOrdering    = "ordering"
	fieldOrderingKey = "ordering_key"

	orderingNone   = "none"
	orderingGroup  = "group"
	orderingStrict = "strict"

	// unknownKey is shared by the messages whose ordering_key fails. No text key is likely to equal it.
	unknownKey = "\x00"
)

func orderingFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringAnnotatedEnumField(fieldOrdering, map[string]string{
			orderingNone:   "Messages may overtake each other, in pipeline threads and while one waits for a retry.",
			orderingGroup:  "A message enters the pipeline only once every earlier one of its key is committed or dead-lettered. Other keys flow meanwhile.",
			orderingStrict: "All messages share one key, so they pass one at a time.",
		}).Description("Which messages keep their order, through failures, retries and pipeline threads.").Default(orderingNone),
		service.NewInterpolatedStringField(fieldOrderingKey).
			Description("The key for `ordering: group`, if not the JMSXGroupID. A message whose key is empty keeps no order. " +
				"Only the JMSXGroupID keeps a key's messages on one replica.").
			Example(`${! this.customer }`).Default("").Advanced(),
	}
}

// ordering is which messages keep their order.
type ordering struct {
	mode epoch.Ordering
	key  *service.InterpolatedString // It is nil where the JMSXGroupID is the key.
	// spread is set if the messages are spread over several connections.
	spread bool
}

func readOrdering(r *fields.Reader, consumers, connections int) ordering {
	modes := map[string]epoch.Ordering{orderingGroup: epoch.ByKey, orderingStrict: epoch.Strict}
	o := ordering{mode: modes[r.Choice(fieldOrdering, orderingNone, orderingGroup, orderingStrict)], spread: connections > 1}
	if r.Text(fieldOrderingKey) != "" {
		r.Require(o.mode == epoch.ByKey, fieldOrderingKey, "needs ordering: group")
		o.key = r.Interpolated(fieldOrderingKey)
	}
	const complaint = "must be 1 with ordering: strict or an ordering_key, since the broker keeps only a JMSXGroupID to one consumer"
	r.Require(consumers == 1 || (o.mode != epoch.Strict && o.key == nil), fieldConsumers, complaint)
	r.Require(connections == 1 || (o.mode != epoch.Strict && o.key == nil), fieldConnections, complaint)
	return o
}

// check refuses a broker on which the ordering would silently keep no order.
func (o ordering) check(broker transport.Broker) error {
	if o.mode == epoch.ByKey && o.key == nil && broker.HidesGroups {
		return fmt.Errorf("ordering: group needs the JMSXGroupID, which %s does not pass on: use an amqp:// URL, or set ordering_key", broker)
	}
	if o.mode == epoch.ByKey && o.spread && !broker.KeepsGroups {
		return fmt.Errorf("ordering: group cannot hold between connections, since %s is not known to keep a group to one consumer: set connections to 1", broker)
	}
	return nil
}

// keyFunc is a consumer.Config.OrderingKey.
func (o ordering) keyFunc(f convert.Format, log *service.Logger) func(consumer.Delivery) string {
	if o.key == nil {
		return nil
	}
	var warning sync.Once
	return func(d consumer.Delivery) string {
		key, err := o.key.TryString(f.Inbound(context.Background(), d.Message, d.Key.String(), 0))
		if err == nil {
			return key
		}
		warning.Do(func() { // The error itself may quote the payload.
			log.Warnf("ordering_key fails on message %q. Such messages keep their order only among themselves: "+
				"give the key a fallback with catch", d.Message.ID.MessageID())
		})
		return unknownKey
	}
}
