package input

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ordering is a feed.Ordering whose own key is the JMSXGroupID.
type ordering struct {
	feed.Ordering
	// spread is set if the messages are spread over several connections.
	spread bool
}

func readOrdering(r *fields.Reader, consumers, connections int) ordering {
	o := ordering{Ordering: feed.ReadOrdering(r), spread: connections > 1}
	const complaint = "must be 1 with ordering: strict or an ordering_key, since the broker keeps only a JMSXGroupID to one consumer"
	r.Require(consumers == 1 || (o.Mode != epoch.Strict && o.Key == nil), fieldConsumers, complaint)
	r.Require(connections == 1 || (o.Mode != epoch.Strict && o.Key == nil), fieldConnections, complaint)
	return o
}

// check refuses a broker on which the ordering would silently keep no order.
func (o ordering) check(broker transport.Broker, source transport.Source) error {
	if o.Mode != epoch.Unordered && broker.ConfusesTwins(source) {
		return fmt.Errorf("ordering cannot hold on %s, since %s redelivers the messages of several destinations out of order: "+
			"give each destination an input of its own", source.Destination, broker)
	}
	if o.Mode == epoch.ByKey && o.Key == nil && broker.HidesGroups {
		return fmt.Errorf("ordering: group needs the JMSXGroupID, which %s does not pass on: use an amqp:// URL, or set ordering_key", broker)
	}
	if o.Mode == epoch.ByKey && o.spread && !broker.KeepsGroups {
		return fmt.Errorf("ordering: group cannot hold between connections, since %s is not known to keep a group to one consumer: set connections to 1", broker)
	}
	return nil
}
