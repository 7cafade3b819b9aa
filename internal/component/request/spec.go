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

	shortestTimeout = time.Millisecond

	replyToComplaint       = "must be empty, or one fixed queue: NAME, queue://NAME or jndi:NAME"
	correlationIDComplaint = "is set by jms_request itself: send your own id as a property, or set correlate to message_id"
)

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
				Example("quotes").Example(`quotes.${! this.region }`).Default("").
				LintRule(connection.DestinationLint(fields.Destination)),
			service.NewStringField(convert.FieldReplyTo).
				Description("The queue on which replies come. Any number of replicas may share it, on a broker that has selectors. "+
					"With none, each connection makes a temporary queue.").
				Example("quotes.replies").Default("").
				LintRule(fields.LintUnless(
					`this == "" || (this.trim() != "" && !this.contains("${!") && (!this.contains("://") || this.re_match("^(jndi:|queue://\\s*\\S)")))`,
					convert.FieldReplyTo+" "+replyToComplaint)),
			service.NewStringAnnotatedEnumField(fieldCorrelate, map[string]string{
				byCorrelationID: "The request's correlation id, which `jms_request` makes.",
				byMessageID:     "The request's message id. This is refused where the broker replaces that id.",
			}).Description("What the responder copies into the correlation id of its reply.").Default(byCorrelationID),
			fields.NewDurationField(fieldTimeout, shortestTimeout).
				Description("How long a batch waits for its replies, connecting and sending included. Its requests expire then at the latest.").
				Example("5s").Default("30s"),
		).
		Fields(convert.MessageFields()...).
		LintRule(connection.Lints(
			connection.LacksBroker, connection.LacksBrokerComplaint,
			`this.destination.or("") == "" && this.format != "envelope"`, "destination is required",
			`this.correlation_id.or("") != "" && this.correlate != "message_id"`, convert.FieldCorrelationID+" "+correlationIDComplaint,
		)).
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
