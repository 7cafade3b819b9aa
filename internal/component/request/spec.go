package request

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldCorrelate = "correlate"
	fieldTimeout   = "timeout"

	byCorrelationID = "correlation_id"
	byMessageID     = "message_id"

	minTimeout = time.Millisecond
)

// Spec describes the fields of jms_request. Their rules are in readSettings.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Integration").
		Summary("Sends each message to a JMS service as a request, and replaces it with the reply.").
		Description(`The requests of a batch are in flight together. One that times out or is refused keeps its payload and is
flagged as failed, alone, so that `+"`catch`"+` can handle it.

A message gains the body and properties of its reply, with `+"`jms_type`, `jms_body_type` and `jms_content_type`"+`.
It keeps the rest of its metadata, so a service can call another and still answer its own caller.

The connection is made for the first request, and not before.`).
		Fields(connection.Fields()...).
		Fields(
			service.NewInterpolatedStringField(fields.Destination).
				Description("Where to send requests: a queue as `quotes` or `queue://quotes`, or a topic as `topic://bids`, "+
					"where the first reply wins. With `format: envelope` and no destination, each request goes to its `to`.").
				Example("quotes").Example(`quotes.${! this.region }`).Default(""),
			service.NewStringField(convert.FieldReplyTo).
				Description("The queue on which replies come. Any number of replicas may share it, on a broker that has selectors. "+
					"With none, each connection makes a temporary queue.").
				Example("quotes.replies").Default(""),
			service.NewStringAnnotatedEnumField(fieldCorrelate, map[string]string{
				byCorrelationID: "The request's correlation id, which `jms_request` makes.",
				byMessageID:     "The request's message id. This is refused where the broker replaces that id.",
			}).Description("What the responder copies into the correlation id of its reply.").Default(byCorrelationID),
			service.NewDurationField(fieldTimeout).
				Description("How long a batch waits for its replies, connecting and sending included. Its requests expire then at the latest.").
				Example("5s").Default("30s"),
		).
		Fields(convert.MessageFields()...).
		Example("Ask and fall back", "Replaces each message with its quote, or with a default if none comes in time.", `
pipeline:
  processors:
    - jms_request:
        urls: [ amqp://localhost:5672 ]
        destination: quotes
        timeout: 5s
    - catch:
        - mapping: root.price = null
`)
}
