// Package request is the jms_request plugin.
package request

import (
	"context"
	"errors"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/requester"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	const name = "jms_request"
	service.MustRegisterBatchProcessor(name, fields.WithLint(name, Spec(), func(r *fields.Reader) { readSettings(r) }), New)
}

// settings is a validated config.
type settings struct {
	conn      connection.Settings
	requester requester.Config // New adds the parts that report to Benthos
	encoder   *convert.Encoder
	addresser convert.Addresser
}

// readSettings holds every rule of the processor's config. It starts nothing, since lint and the jms
// command call it too.
func readSettings(r *fields.Reader) settings {
	s := settings{conn: connection.Read(r)}
	s.requester = requester.Config{
		Dialer:      dial.New(s.conn.Config),
		ByMessageID: r.Choice(fieldCorrelate, byCorrelationID, byMessageID) == byMessageID,
		Timeout:     r.Duration(fieldTimeout, minTimeout),
	}
	if name := r.Text(convert.FieldReplyTo); name != "" {
		s.requester.ReplyTo = s.conn.Destination(r, convert.FieldReplyTo)
		r.Require(s.requester.ReplyTo.Kind == message.Queue && !strings.Contains(name, "${!"),
			convert.FieldReplyTo, "must be empty, or one fixed queue: NAME, queue://NAME or jndi:NAME")
		anonymous := s.conn.Config
		anonymous.Options.ClientID = ""
		s.requester.SweepDialer = dial.New(anonymous)
	}
	s.encoder = convert.ReadEncoder(r, s.conn.Resolve)
	s.encoder.Adjust = forgetCaller
	r.Require(s.requester.ByMessageID || !s.encoder.Sets(convert.FieldCorrelationID), convert.FieldCorrelationID,
		"is set by jms_request itself: send your own id as a property, or set correlate to message_id")
	s.addresser = convert.ReadAddresser(r, s.conn, s.encoder.Format == convert.FormatEnvelope)
	return s
}

// processor adapts a requester to Benthos.
type processor struct {
	convert.Addresser
	encoder   *convert.Encoder
	requester *requester.Requester
}

// New is the constructor of jms_request.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r)
	if r.Err != nil {
		return nil, r.Err
	}
	s.encoder.Log = res.Logger()
	s.requester.Log, s.requester.Metrics = res.Logger(), newRequestMetrics(res.Metrics())
	return &processor{Addresser: s.addresser, encoder: s.encoder, requester: requester.New(s.requester)}, nil
}

// forgetCaller clears the headers that a request inherited from its own caller. Most responders prefer a correlation
// id to the message id, so one that was merely inherited would make their replies match nothing.
func forgetCaller(m *message.Message, _ *service.Message, _ convert.Format) error {
	m.CorrelationID, m.ReplyToGroup = message.ID{}, ""
	return nil
}

var errObjectReply = errors.New("the reply is a Java object, which is never deserialized: have the responder send text, bytes or a map")

// ProcessBatch flags each message that fails, and never the batch.
func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	var (
		requests []*message.Message
		indexes  []int // These are the requests' places in batch.
	)
	encode, names := p.encoder.Encoding(batch), p.Destination.In(batch)
	for i, msg := range batch {
		m, err := encode(i)
		if err == nil {
			p.encoder.KeepLasting(m, msg)
			err = p.Address(m, names, i, len(batch))
		}
		if err != nil {
			msg.SetError(err)
			continue
		}
		requests, indexes = append(requests, m), append(indexes, i)
	}
	for n, result := range p.requester.Exchange(ctx, requests) {
		if i := indexes[n]; result.Err != nil {
			batch[i].SetError(marked(result.Err))
		} else if !result.Reply.Body.Kept.IsZero() {
			batch[i].SetError(errObjectReply)
		} else {
			batch[i] = p.encoder.Format.Answered(batch[i], result.Reply)
		}
	}
	return []service.MessageBatch{batch}, nil
}

// marked tells a jms_input upstream that a responder or a broker which does not answer is an outage.
func marked(err error) error {
	if errors.Is(err, requester.ErrTimeout) || errors.Is(err, requester.ErrReplyLost) {
		return failure.Error{Err: err, Kind: failure.Outage}
	}
	return err
}

func (p *processor) Close(context.Context) error {
	p.requester.Close()
	return nil
}
