package feed

import (
	"context"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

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

	// failedKey starts the key of a message whose ordering_key fails. The rest is unique, so that it holds up no other.
	failedKey = "\x00"
)

// OrderingFields are ordering and ordering_key. An input names the key that it orders by unless told another.
func OrderingFields(defaultKey string) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringAnnotatedEnumField(fieldOrdering, map[string]string{
			orderingNone:   "Messages may overtake each other, in pipeline threads and while one waits for a retry.",
			orderingGroup:  "A message enters the pipeline only once every earlier one of its key is committed or dead-lettered. Other keys flow meanwhile. Messages that have no key count as one group.",
			orderingStrict: "All messages share one key, so they pass one at a time.",
		}).Description("Which messages keep their order, through failures, retries and pipeline threads.").Default(orderingNone),
		service.NewInterpolatedStringField(fieldOrderingKey).
			Description("The key for `ordering: group`, if not " + defaultKey + ". A message for which it fails or lacks a value is poison, and one for which it is empty keeps no order. " +
				"Only " + defaultKey + " keeps a key's messages on one replica.").
			Example(`${! this.customer }`).Default("").Advanced(),
	}
}

// Ordering is which messages keep their order.
type Ordering struct {
	Mode epoch.Ordering
	Key  *fields.Interpolated // It is nil where the source's own key serves.

	log     *service.Logger
	warning *rate.Sometimes
}

// ReadOrdering reads OrderingFields.
func ReadOrdering(r *fields.Reader) Ordering {
	modes := map[string]epoch.Ordering{orderingGroup: epoch.ByKey, orderingStrict: epoch.Strict}
	o := Ordering{Mode: modes[r.Choice(fieldOrdering, orderingNone, orderingGroup, orderingStrict)]}
	if r.Text(fieldOrderingKey) != "" {
		r.Require(o.Mode == epoch.ByKey, fieldOrderingKey, "needs ordering: group")
		o.Key = r.Interpolated(fieldOrderingKey)
		o.log, o.warning = r.Conf.Resources().Logger(), &rate.Sometimes{Interval: engine.RepeatEvery}
	}
	return o
}

// keyFunc is an engine.Config.OrderingKey.
func (o Ordering) keyFunc(convert Convert) func(*engine.Delivery) string {
	if o.Key == nil {
		return nil
	}
	return func(d *engine.Delivery) string {
		key, err := o.Key.TryString(convert(context.Background(), d, 0))
		if err != nil {
			o.warning.Do(func() { o.log.Warnf("Message %q fails, since %v", d.Message.Name(), err) })
			return failedKey + d.Key.String()
		}
		return key
	}
}

// keyError says why ordering_key has failed on a message, if its key from keyFunc shows that it has.
func (o Ordering) keyError(key string, msg *service.Message) error {
	if o.Key == nil || !strings.HasPrefix(key, failedKey) {
		return nil
	}
	_, err := o.Key.TryString(msg)
	return err
}
