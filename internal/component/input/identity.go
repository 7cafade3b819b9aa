package input

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const fieldIdentity = "identity"

func identityField() *service.ConfigField {
	return service.NewInterpolatedStringField(fieldIdentity).
		Description("A business key by which a joined `sql_output` or `kafka_output` tells a repeat, in place of the message's id and content. " +
			"Of the messages that share a key, only the first is written, for as long as the output keeps its claims. " +
			"One that is filtered out or routed elsewhere uses up no key. " +
			"It sees the message as received. A message for which it fails, is empty or lacks a value is poison.").
		Example(`${! this.order_id }`).Default("").Advanced()
}

func readIdentity(r *fields.Reader) *fields.Interpolated {
	if r.Text(fieldIdentity) == "" {
		return nil
	}
	identity := r.Interpolated(fieldIdentity)
	if identity != nil {
		identity.Fallback = "@jms_message_id" // A constant would make repeats of them all.
		_, static := identity.Static()
		r.Require(!static, fieldIdentity, "is the same for every message, so only the first would be written: interpolate a key, as in ${! this.order_id }")
		r.RequireRepeatable(fieldIdentity, "@jms_key", "@jms_epoch")
	}
	return identity
}

// identityFunc is an engine.Config.Identity.
func identityFunc(identity *fields.Interpolated, convert feed.Convert) func(*engine.Delivery) (string, error) {
	if identity == nil {
		return nil
	}
	return func(d *engine.Delivery) (string, error) {
		return identity.TryString(convert(context.Background(), d, 0))
	}
}
