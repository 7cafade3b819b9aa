package feed

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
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

// OrderingFields are ordering and ordering_key. An input names the key that it orders by unless told another.
func OrderingFields(defaultKey string) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringAnnotatedEnumField(fieldOrdering, map[string]string{
			orderingNone:   "Messages may overtake each other, in pipeline threads and while one waits for a retry.",
			orderingGroup:  "A message enters the pipeline only once every earlier one of its key is committed or dead-lettered. Other keys flow meanwhile.",
			orderingStrict: "All messages share one key, so they pass one at a time.",
		}).Description("Which messages keep their order, through failures, retries and pipeline threads.").Default(orderingNone),
		service.NewInterpolatedStringField(fieldOrderingKey).
			Description("The key for `ordering: group`, if not " + defaultKey + ". A message whose key is empty keeps no order. " +
				"Only " + defaultKey + " keeps a key's messages on one replica.").
			Example(`${! this.customer }`).Default("").Advanced(),
	}
}

// Ordering is which messages keep their order.
type Ordering struct {
	Mode epoch.Ordering
	Key  *service.InterpolatedString // It is nil where the source's own key serves.
}

// ReadOrdering reads OrderingFields.
func ReadOrdering(r *fields.Reader) Ordering {
	modes := map[string]epoch.Ordering{orderingGroup: epoch.ByKey, orderingStrict: epoch.Strict}
	o := Ordering{Mode: modes[r.Choice(fieldOrdering, orderingNone, orderingGroup, orderingStrict)]}
	if r.Text(fieldOrderingKey) != "" {
		r.Require(o.Mode == epoch.ByKey, fieldOrderingKey, "needs ordering: group")
		o.Key = r.Interpolated(fieldOrderingKey)
	}
	return o
}

// keyFunc is an engine.Config.OrderingKey.
func (o Ordering) keyFunc(convert Convert, log *service.Logger) func(*engine.Delivery) string {
	if o.Key == nil {
		return nil
	}
	var warning sync.Once
	return func(d *engine.Delivery) string {
		key, err := o.Key.TryString(convert(context.Background(), d, 0))
		if err == nil {
			return key
		}
		warning.Do(func() { // The error itself may quote the payload.
			log.Warnf("ordering_key fails on message %q. Such messages keep their order only among themselves: "+
				"give the key a fallback with catch", d.Message.Name())
		})
		return unknownKey
	}
}
