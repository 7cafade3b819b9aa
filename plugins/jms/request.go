package jms

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/requester"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	service.MustRegisterBatchProcessor("jms_request", requestSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			return newRequest(conf, res)
		})
}

// request adapts a requester to Benthos.
type request struct {
	addresser
	encoder   *encoder
	requester *requester.Requester
}

func readRequester(r *fieldReader, conn connection) requester.Config {
	config := requester.Config{
		Dialer:      conn.dialer(r),
		ByMessageID: r.choice(fieldCorrelate, byCorrelationID, byMessageID) == byMessageID,
		Timeout:     r.duration(fieldTimeout, shortestTimeout),
	}
	if name := r.text(fieldReplyTo); name != "" {
		config.ReplyTo = conn.destination(r, fieldReplyTo)
		r.require(config.ReplyTo.Kind == message.Queue && !strings.Contains(name, "${!"), fieldReplyTo, replyToComplaint)
		anonymous := conn.Config
		anonymous.Options.ClientID = ""
		config.SweepDialer = dial.New(anonymous)
	}
	return config
}

func newRequest(conf *service.ParsedConfig, res *service.Resources) (*request, error) {
	r := &fieldReader{conf: conf}
	conn := readConnection(r)
	config := readRequester(r, conn)
	config.Log, config.Metrics = res.Logger(), newRequestMetrics(res.Metrics())
	p := &request{addresser: readAddresser(r, conn)}
	if r.err == nil {
		p.encoder, r.err = newEncoder(conf, conn.resolve)
	}
	if r.err != nil {
		return nil, r.err
	}
	p.encoder.adjust = forgetCaller
	p.checkStatic(r, conn, p.encoder.format == formatEnvelope)
	r.require(config.ByMessageID || !slices.ContainsFunc(p.encoder.fields, func(f headerField) bool { return f.field == fieldCorrelationID }),
		fieldCorrelationID, correlationIDComplaint)
	p.requester = requester.New(config)
	return p, r.err
}

// forgetCaller clears what belongs to an exchange further up. Most responders prefer a correlation
// id to the message id, so one that was merely inherited would make their replies match nothing.
func forgetCaller(m *message.Message, _ *service.Message, _ format) error {
	m.CorrelationID, m.ReplyToGroup = message.ID{}, ""
	return nil
}

// ProcessBatch flags each message that fails, and never the batch.
func (p *request) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	var (
		requests []*message.Message
		indexes  []int // of requests in batch
	)
	encode, names := p.encoder.encoding(batch), batch.InterpolationExecutor(p.destination)
	for i, msg := range batch {
		m, err := encode(i)
		if err == nil {
			err = p.address(m, names, i, len(batch))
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
			batch[i] = p.answered(batch[i], result.Reply)
		}
	}
	return []service.MessageBatch{batch}, nil
}

// answered gives msg the content of its reply. It keeps its context, and so its epoch, and the
// headers that say whose it is.
func (p *request) answered(msg *service.Message, reply *message.Message) *service.Message {
	properties := withoutTrace(reply.Properties) // the caller stays in its own trace
	// An output finds the wire types of body and properties in the original, so that changes likewise.
	merged := *cmp.Or(originalOf(msg), &noOriginal)
	merged.Body, merged.Type, merged.Footers = reply.Body, reply.Type, reply.Footers
	merged.ContentType, merged.ContentEncoding = reply.ContentType, reply.ContentEncoding
	merged.Properties = slices.Concat(withoutNames(merged.Properties, []string{duplicateIDProperty}), properties)
	msg = msg.WithContext(context.WithValue(msg.Context(), originalKey{}, &merged))

	for _, key := range []string{metaType, metaContentType, duplicateIDProperty} {
		msg.MetaDelete(key) // each described the request's payload
	}
	setText(msg, metaType, reply.Type)
	setText(msg, metaContentType, reply.ContentType)
	setText(msg, metaBodyType, reply.Body.Type.String())
	for _, property := range properties {
		msg.MetaSetMut(metadataKey(entryName(property)), plainValue(property.Value))
	}
	p.encoder.format.setPayload(msg, reply)
	return msg
}

func (p *request) Close(context.Context) error {
	p.requester.Close()
	return nil
}
