package input

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldConsumers           = "consumers"
	fieldMode                = "mode"
	fieldMaxInFlightMessages = "max_in_flight_messages"
	fieldMaxMessageBytes     = "max_message_bytes"

	modeStream = "stream"
	modeDrain  = "drain"
	modeBrowse = "browse"

	maxConsumers = 256
	maxInFlight  = 1_000_000
)

// Spec describes the fields of jms_input. Their rules are in readSettings.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Receives messages from a JMS broker over AMQP 1.0, OpenWire, Core or STOMP, in broker transactions.").
		Description(`Each batch is an *epoch*. Nothing is settled with the broker until the output has acknowledged the epoch,
which then commits in one transaction. An epoch that fails is retried from memory, and taken apart if it keeps failing.

JMS headers become `+"`jms_*`"+` metadata, and each property becomes typed metadata under its own name.`).
		Fields(connection.Fields()...).
		Fields(
			service.NewStringField(fields.Destination).
				Description("What to receive from: a queue as `orders` or `queue://orders`, or a topic as `topic://prices`.").
				Example("orders"),
			selectorField(),
			service.NewIntField(fieldConsumers).
				Description("How many competing consumers to open on each connection. They share its window and its transactions.").
				Example(4).Default(1),
			connectionsField(),
			service.NewStringAnnotatedEnumField(fieldMode, map[string]string{
				modeStream: "Receive until stopped.",
				modeDrain:  "End once the queue is empty and every epoch is settled. If messages are left, or the broker cannot confirm that none is, benthos-jms exits non-zero.",
				modeBrowse: "Read a queue without consuming it, and end at its last message.",
			}).Description("When to stop.").Default(modeStream),
			convert.FormatField(),
			service.NewStringAnnotatedEnumField(fields.Transactions, map[string]string{
				"auto":     "Commit each epoch in a transaction where the broker can, and elsewhere settle it message by message.",
				"required": "Refuse a broker that cannot acknowledge in a transaction.",
				"none":     "Settle each acknowledged epoch message by message.",
			}).Description("Whether an epoch commits in a transaction. Delivery is at least once either way.").Default("auto"),
			service.NewBatchPolicyField(fields.Batching).
				Description("When to seal an epoch. With no policy, an epoch is whatever has arrived when the pipeline is ready for it, "+
					"up to about a second of work. "+
					"The period counts from an epoch's first message. An epoch is also sealed when the window is full, "+
					"and with no period, when nothing has arrived for a second."),
			service.NewIntField(fieldMaxInFlightMessages).
				Description("The window: how many messages may be received and not yet committed, prefetch included. "+
					"Several `connections` get an equal share. With 0, each holds four epochs. "+
					"With no `batching` either, that is four beyond those that the pipeline has taken, and 2,000 messages at most, "+
					"beside up to 1,000 that have failed a processor and are on their way to `dead_letter`. "+
					"ActiveMQ Classic slows down beyond 2,000, so there it holds as few as two large epochs.").
				Example(5000).Default(0).Advanced(),
			feed.WindowBytesField("The window in bytes, of which several `connections` get an equal share."),
			service.NewStringField(fieldMaxMessageBytes).
				Description("A message larger than this is set aside: it stays on the broker, is reported by its id, and blocks no other unless `ordering` is set.").
				Example("1MiB").Default("128MiB").Advanced(),
			backlogField(),
			redeliveryField(),
			subscriptionField(),
		).
		Fields(feed.OrderingFields("the JMSXGroupID")...).
		Field(identityField()).
		Example("Queue to file", "Commits a hundred messages at a time, each hundred once it is in the file.", `
input:
  jms_input:
    urls: [ amqp://localhost:5672 ]
    destination: orders
    batching: { count: 100, period: 1s }
output:
  file: { path: orders.txt }
`)
}
