package output

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/mask"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

const (
	fieldReply = "reply"
	// maxNameBytes bounds what a replier remembers, since callers choose the names of their properties.
	maxNameBytes = 64 << 10
)

func replyField() *service.ConfigField {
	return service.NewBoolField(fieldReply).
		Description("Whether each message answers a request. It then goes to `jms_reply_to`, correlated by the request's correlation id " +
			"or else its message id. It inherits the request's properties, except credentials and those that steer a broker, " +
			"and not its reply-to, expiry or group. " +
			"With no reply-to it goes to `destination`, or nowhere if that is empty. " +
			"A reply to a temporary queue that has gone is dropped, and counted in `jms_replies_dropped`.").
		Example(true).Default(false)
}

// replier is what reply: true adds to an output.
type replier struct {
	resolve func(string) (message.Destination, error)
	log     *service.Logger
	drops   *service.MetricCounter

	withheld sync.Once
	// private has the answers of isPrivate, and names counts the bytes of the names that it has looked at.
	private sync.Map
	names   atomic.Int64
}

func newReplier(conn connection.Settings, res *service.Resources) *replier {
	return &replier{resolve: conn.Resolve, log: res.Logger(), drops: metrics.NewCounter(res.Metrics(), "jms_replies_dropped")}
}

// turnAround turns m, which has so far inherited the headers of its request, into the reply.
// It leaves To unset if the request asked for no reply.
func (r *replier) turnAround(m *message.Message, msg *service.Message, f convert.Format) (err error) {
	request := m // an envelope that has a reply-to is the request's own
	if f != convert.FormatEnvelope || m.ReplyTo.IsZero() {
		if request, err = r.requestOf(msg); err != nil {
			return err
		}
	}
	correlation := request.CorrelationID
	if correlation.CorrelationID() == "" {
		correlation = request.ID
	}
	m.To, m.CorrelationID = request.ReplyTo, correlation
	// The request's own group would tie a shared reply queue to one consumer.
	m.GroupID, m.GroupSeq, m.HasGroupSeq = request.ReplyToGroup, 0, false
	m.ReplyTo, m.ReplyToGroup = message.Destination{}, ""
	// A request's expiry says how long it may wait to be served, not how long its answer is of use.
	m.ID, m.Timestamp, m.Expiration, m.DeliveryTime = message.ID{}, 0, 0, 0
	m.Lasting = nil
	asked := convert.OriginalOf(msg)
	if asked == nil && request == m {
		asked = m
	}
	if asked != nil {
		m.Properties, m.Annotations = r.withoutPrivate(m.Properties, asked.Properties), r.withoutPrivate(m.Annotations, asked.Annotations)
	}
	return nil
}

// withoutPrivate leaves out of a reply's entries what the request had for this service or its broker alone. Others may
// read the reply-to, and a gateway may have added the credential. A key such as _AMQ_LVQ_NAME would have one reply replace
// another, and a management request would run with this service's login. A value that the pipeline has set is sent.
func (r *replier) withoutPrivate(entries, asked message.Map) (kept message.Map) {
	for _, e := range entries {
		name, _ := e.Name()
		if was, ok := asked.Get(name); ok && r.isPrivate(name) && reflect.DeepEqual(e.Value, was) {
			r.withheld.Do(func() {
				r.log.Infof("Replies leave out the request's %.100q, and any other credential or instruction to a broker: "+
					"to send one back, copy it to another name", name)
			})
			continue
		}
		kept = append(kept, e)
	}
	return kept
}

// bookmark matches the name of a token that only marks a request or a place in a list, and that its caller needs back.
var bookmark = regexp.MustCompile(`(?i)(?:correlation|idempotenc[ey]|page|paging|pagination|continuation|next|cursor|resume|sync)[_.-]?token$`)

// isPrivate remembers its answers, since the same few names come with every request.
func (r *replier) isPrivate(name string) bool {
	if known, ok := r.private.Load(name); ok {
		return known.(bool)
	}
	private := provider.InstructsBroker(name) || mask.NamesASecret(name) && !bookmark.MatchString(name)
	if r.names.Add(int64(len(name))+1) < maxNameBytes {
		r.private.Store(strings.Clone(name), private)
	}
	return private
}

// requestOf finds the headers that address a reply. Metadata wins, whatever the config excludes.
// The received message stands in for a key that has gone, so that `meta = deleted()` loses no reply.
func (r *replier) requestOf(msg *service.Message) (request *message.Message, err error) {
	original := cmp.Or(convert.OriginalOf(msg), &convert.NoOriginal)
	request = &message.Message{ID: original.ID, CorrelationID: original.CorrelationID, ReplyTo: original.ReplyTo}
	if v, ok := msg.MetaGetMut(convert.MetaMessageID); ok {
		request.ID = message.ParseMessageID(convert.HeaderText(v))
	}
	if v, ok := msg.MetaGetMut(convert.MetaCorrelationID); ok {
		request.CorrelationID = message.ParseCorrelationID(convert.HeaderText(v))
	}
	if v, ok := msg.MetaGetMut(convert.MetaReplyTo); ok {
		request.ReplyTo = message.Destination{}
		if convert.HeaderText(v) != "" {
			if request.ReplyTo, err = r.resolve(convert.HeaderText(v)); err != nil {
				return nil, fmt.Errorf("metadata %q is not a destination: %w", convert.MetaReplyTo, err)
			}
		}
	}
	if request.ReplyTo == original.ReplyTo {
		request.ReplyToGroup = original.ReplyToGroup
	}
	return request, nil
}

// withoutUnaddressed leaves out the replies that nobody has asked for.
func withoutUnaddressed(batch service.MessageBatch, replies []*message.Message) (kept service.MessageBatch, wanted []*message.Message) {
	for i, m := range replies {
		if !m.To.IsZero() {
			kept, wanted = append(kept, batch[i]), append(wanted, m)
		}
	}
	return kept, wanted
}

// dropped reports a reply whose requester has gone.
func (r *replier) dropped(reply *message.Message) {
	r.drops.Incr(1)
	r.log.Warnf("Dropped the reply to request %q, because %s has gone", reply.CorrelationID.CorrelationID(), reply.To)
}
