// Package request is the jms_request plugin.
package request

import (
	"context"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/requester"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	service.MustRegisterBatchProcessor("jms_request", Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			return New(conf, res)
		})
}

// processor adapts a requester to Benthos.
type processor struct {
	convert.Addresser
	encoder   *convert.Encoder
	requester *requester.Requester
}

func readRequester(r *fields.Reader, conn connection.Settings) requester.Config {
	config := requester.Config{
		Dialer:      conn.Dialer(r),
		ByMessageID: r.Choice(fieldCorrelate, byCorrelationID, byMessageID) == byMessageID,
		Timeout:     r.Duration(fieldTimeout, shortestTimeout),
	}
	if name := r.Text(convert.FieldReplyTo); name != "" {
		config.ReplyTo = conn.Destination(r, convert.FieldReplyTo)
		r.Require(config.ReplyTo.Kind == message.Queue && !strings.Contains(name, "${!"), convert.FieldReplyTo, replyToComplaint)
		anonymous := conn.Config
		anonymous.Options.ClientID = ""
		config.SweepDialer = dial.New(anonymous)
	}
	return config
}

func New(conf *service.ParsedConfig, res *service.Resources) (*processor, error) {
	r := &fields.Reader{Conf: conf}
	conn := connection.Read(r)
	config := readRequester(r, conn)
	config.Log, config.Metrics = res.Logger(), newRequestMetrics(res.Metrics())
	p := &processor{Addresser: convert.ReadAddresser(r, conn)}
	if r.Err == nil {
		p.encoder, r.Err = convert.NewEncoder(conf, conn.Resolve)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	p.encoder.Adjust = forgetCaller
	p.CheckStatic(r, conn, p.encoder.Format == convert.FormatEnvelope)
	r.Require(config.ByMessageID || !p.encoder.Sets(convert.FieldCorrelationID),
		convert.FieldCorrelationID, correlationIDComplaint)
	p.requester = requester.New(config)
	return p, r.Err
}

// forgetCaller clears what belongs to an exchange further up. Most responders prefer a correlation
// id to the message id, so one that was merely inherited would make their replies match nothing.
func forgetCaller(m *message.Message, _ *service.Message, _ convert.Format) error {
	m.CorrelationID, m.ReplyToGroup = message.ID{}, ""
	return nil
}

// ProcessBatch flags each message that fails, and never the batch.
func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	var (
		requests []*message.Message
		indexes  []int // of requests in batch
	)
	encode, names := p.encoder.Encoding(batch), batch.InterpolationExecutor(p.Destination)
	for i, msg := range batch {
		m, err := encode(i)
		if err == nil {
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
			batch[i].SetError(result.Err)
		} else {
			batch[i] = p.encoder.Format.Answered(batch[i], result.Reply)
		}
	}
	return []service.MessageBatch{batch}, nil
}

func (p *processor) Close(context.Context) error {
	p.requester.Close()
	return nil
}
