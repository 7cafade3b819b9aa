package output

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldMaxInFlight = "max_in_flight"

	transactionsJoin = "join"

	maxBatchesInFlight = 1024
)

// Spec describes the fields of jms_output. Their rules are in readSettings.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Sends messages to a JMS broker over AMQP 1.0, OpenWire, Core or STOMP, each batch in one transaction.").
		Description(`A batch succeeds only when the broker has confirmed it, and otherwise fails whole.
Messages are persistent unless the config or their metadata says otherwise.

`+"`jms_*`"+` metadata becomes JMS headers, and other metadata becomes typed properties.`).
		Fields(connection.Fields()...).
		Fields(
			service.NewInterpolatedStringField(fields.Destination).
				Description("Where to send: a queue as `invoices` or `queue://invoices`, or a topic as `topic://prices`. "+
					"With `format: envelope` and no destination, each message goes to its `to`.").
				Example("invoices").Example(`orders.${! this.region }`).Default(""),
			replyField(),
			service.NewStringAnnotatedEnumField(fields.Transactions, map[string]string{
				"auto":     "Send each batch in a transaction where the broker can, or in several if it limits their size. Elsewhere have each message confirmed.",
				"required": "Refuse a broker that cannot send in a transaction, and fail a batch that is too large for one.",
				"none":     "Have each message confirmed on its own. A batch that fails may have been sent in part.",
				transactionsJoin: "Send when the input commits: exactly once. With no connection of its own, the output uses that of its `jms_input`, " +
					"and the transaction that consumes the message. With one, it needs a `state_queue`.",
			}).Description("Whether a batch is sent in a transaction.").Default("auto"),
			stateQueueField(),
			duplicateIDField(),
		).
		Fields(convert.MessageFields()...).
		Fields(
			convert.ReplyToField(),
			service.NewBatchPolicyField(fields.Batching).
				Description("How to gather messages into batches. Batches from a `jms_input` are large already. "+
					"Always set a period: a batch that waits for a count can wait for ever."),
			service.NewIntField(fieldMaxInFlight).
				Description("How many batches may be sent at once. Only 1 keeps their order. "+
					"Small batches for the same destination share commits, so raise this for a source of single messages.").
				Example(8).Default(1),
		).
		Example("Exactly once", "Receives and sends in one transaction.", `
input:
  jms_input:
    urls: [ amqp://localhost:5672 ]
    destination: orders
output:
  jms_output:
    destination: invoices
    transactions: join
`).
		Example("Into another broker", "Sends each message once. Run `benthos-jms jms init` on this config first.", `
input:
  jms_input:
    urls: [ amqp://localhost:5690 ]
    destination: orders
output:
  jms_output:
    urls: [ amqp://localhost:5672 ]
    destination: orders
    transactions: join
    state_queue: orders.state
`)
}
