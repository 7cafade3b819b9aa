package input

import (
	"cmp"
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldSubscription = "subscription"
	fieldName         = "name"
	fieldDurable      = "durable"
	fieldShared       = "shared"
	fieldInstance     = "instance"
	fieldNoLocal      = "no_local"

	browseTopicComplaint      = "mode browse reads only queues"
	browseConsumersComplaint  = "mode browse needs consumers: 1, since each would see every message"
	browseDeadLetterComplaint = "mode browse moves nothing, so it cannot have redelivery.dead_letter"
	noLocalComplaint          = "subscription.no_local needs a client id, subscription.name and shared: false, as in JMS"
	unnamedComplaint          = "a topic needs subscription.name, or a label on the input to take it from"
)

func subscriptionField() *service.ConfigField {
	return service.NewObjectField(fieldSubscription,
		service.NewStringField(fieldName).
			Description("The subscription's name: up to 128 letters, digits, `_`, `$`, `.` and `-`. With none, it is the input's label. "+
				"With `client_id`, both are used exactly as JMS does.").
			Example("billing").Default(""),
		service.NewBoolField(fieldDurable).
			Description("Whether the broker keeps messages while nobody is connected. Without it, a stop or a reconnect loses "+
				"what is published meanwhile, and whatever was received and not yet written.").
			Example(false).Default(true),
		service.NewBoolField(fieldShared).
			Description("Whether replicas get one copy of each message between them, rather than one each.").
			Example(false).Default(true),
		service.NewStringField(fieldInstance).
			Description("What tells this replica's durable subscription from the others' when `shared` is false. It must outlast restarts. "+
				"It is required then, unless both `client_id` and `name` are set.").
			Example("${POD_NAME}").Default(""),
		service.NewBoolField(fieldNoLocal).
			Description("Set it to take over a durable subscription that Java made with `noLocal`.").
			Example(true).Default(false).Advanced(),
	).Description("How to subscribe, when `destination` is a topic.")
}

// readRequest reads what an input receives.
func readRequest(r *fields.Reader, conn connection.Settings, label string) *subscription.Request {
	request := &subscription.Request{
		Destination: conn.Source(r, fields.Destination, r.Text(fieldSubscription+"."+fieldName) != ""),
		Selector:    readSelector(r),
		Consumers:   r.Number(fieldConsumers, 1, maxConsumers),
		Browse:      r.Text(fieldMode) == modeBrowse,
	}
	r.AtStart().Require(!request.Destination.Kind.Temporary(), fields.Destination, "must be a queue or a topic")
	r.AtStart().Require(request.Browse || !strings.HasPrefix(request.Destination.Name, subscription.RecordPrefix), fields.Destination,
		"holds the record that protects a durable subscription's backlog, so it may only be browsed: `jms unsubscribe` deletes both")
	r.Require(request.Consumers <= 1 || conn.Options.Java == nil, fieldConsumers,
		"must be 1 with java, where a connection has one session: set connections instead")
	if request.Browse {
		r.Require(request.Destination.Kind == message.Queue, fields.Destination, browseTopicComplaint)
		r.Require(request.Consumers <= 1, fieldConsumers, browseConsumersComplaint)
		r.Require(r.Text(feed.FieldDeadLetter) == "", feed.FieldDeadLetter, browseDeadLetterComplaint)
	}
	// Lint cannot tell whether a jndi: name is a topic, so it judges the subscription of every input.
	if request.Destination.Kind == message.Topic || r.Linting {
		readSubscription(r, request, conn.Options.ClientID, label)
	}
	request.Connections = readConnections(r, conn, request)
	return request
}

func readSubscription(r *fields.Reader, request *subscription.Request, clientID, label string) {
	const prefix = fieldSubscription + "."
	name := r.Text(prefix + fieldName)
	request.Name, request.ClientID, request.Exact = cmp.Or(name, label), clientID, name != "" && clientID != ""
	request.Durable, request.Shared = r.Flag(prefix+fieldDurable), r.Flag(prefix+fieldShared)
	request.NoLocal = r.Flag(prefix + fieldNoLocal)
	r.Require(!request.NoLocal || request.Exact && !request.Shared, fieldSubscription, noLocalComplaint)
	if r.Linting { // Lint knows neither the label nor the host, so it judges only what is written.
		r.Check(prefix+fieldName, subscription.CheckName(name, request.Exact))
		r.Check(prefix+fieldInstance, subscription.CheckName(r.Text(prefix+fieldInstance), false))
		return
	}
	if !request.Durable && !request.Shared {
		return // the broker keeps nothing that would need a name
	}
	r.Require(request.Name != "", fieldSubscription, unnamedComplaint)
	r.Check(prefix+fieldName, subscription.CheckName(request.Name, request.Exact))
	if request.Shared || request.Exact {
		return
	}
	request.Instance = r.Text(prefix + fieldInstance)
	host, _ := os.Hostname() // It only completes the advice.
	r.Require(request.Instance != "", prefix+fieldInstance, "must be set with shared: false, to a name of this replica that outlasts restarts; "+
		"to resume a subscription that an earlier release made here, use the host name, %q", host)
	r.Check(prefix+fieldInstance, subscription.CheckName(request.Instance, false))
}

// clientIDFor is a dial.Config.ClientIDFor. It ignores a request that the broker cannot meet, since
// the caller plans the request again once connected, and reports the error then.
func clientIDFor(request *subscription.Request) func(transport.Broker) string {
	return func(broker transport.Broker) string {
		plan, _ := request.Plan(broker)
		return plan.ClientID
	}
}
