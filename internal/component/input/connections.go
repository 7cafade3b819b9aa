package input

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldConnections = "connections"
	maxConnections   = 64
)

func connectionsField() *service.ConfigField {
	return service.NewIntField(fieldConnections).
		Description("How many connections to receive on. Each has its own epochs and transactions, so they commit side by side, " +
			"and with `java` each has its own JVM. Messages keep no order between them, except in groups that the broker keeps to one consumer.").
		Example(4).Default(1)
}

// readConnections refuses the sources of which each connection would get its own copy, or which only one could read.
func readConnections(r *fields.Reader, conn connection.Settings, request *subscription.Request) int {
	n := r.Number(fieldConnections, 1, maxConnections)
	if n <= 1 || n > maxConnections {
		return 1
	}
	r.Require(!request.Browse, fieldConnections, "must be 1 with mode: browse, since each would see every message")
	r.Require(request.Destination.Kind != message.Topic || request.Shared, fieldConnections,
		"must be 1 with subscription.shared: false, since each would get every message: share the subscription")
	r.Require(conn.Options.ClientID == "", fieldConnections,
		"must be 1 with a client id, since a broker gives an id to one connection at a time: remove the id, or set consumers instead")
	return n
}
