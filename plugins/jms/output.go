package jms

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func init() {
	service.MustRegisterBatchOutput("jms_output", outputSpec(), newOutput)
}

// sender gets a batch to the broker: on a connection of its own, or by joining its epochs.
type sender interface {
	Connect(ctx context.Context) error
	// send is given the JMS message for each of the batch.
	send(ctx context.Context, batch service.MessageBatch, messages []*message.Message) error
	Close(ctx context.Context) error
}

// output encodes and addresses messages for a sender.
type output struct {
	sender
	addresser
	encoder *encoder
	replier *replier // nil without reply: true
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fieldReader{conf: conf}
	transactions := r.choice(fieldTransactions, "auto", "required", "none", transactionsJoin)
	var conn connection
	if transactions == transactionsJoin {
		conn = readNamesOnly(r)
	} else {
		conn = readConnection(r)
	}
	out := &output{addresser: readAddresser(r, conn)}
	if r.flag(fieldReply) {
		out.replier = newReplier(conn, res)
	}

	if transactions == transactionsJoin {
		out.sender = &joiner{log: res.Logger(), replier: out.replier}
	} else {
		out.sender = newProducer(conn.dialer(r), transport.Transactions(transactions), out.replier, res)
	}
	policy := read(r, fieldBatching, conf.FieldBatchPolicy)
	maxInFlight := r.number(fieldMaxInFlight, 1, mostBatchesInFlight)
	if r.err == nil {
		out.encoder, r.err = newEncoder(conf, conn.resolve)
	}
	if r.err != nil {
		return nil, policy, 0, r.err
	}
	if out.replier != nil {
		out.encoder.adjust = out.replier.turnAround
	}
	out.checkStatic(r, conn, out.replier != nil || out.encoder.format == formatEnvelope)
	return out, policy, maxInFlight, r.err
}

// WriteBatch fails a batch whole, since Benthos loses track of partial failures.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	messages, err := o.encoder.encode(batch)
	if err != nil {
		return err
	}
	names := batch.InterpolationExecutor(o.destination)
	for i, m := range messages {
		if o.replier != nil && (!m.To.IsZero() || o.unset(names, i)) {
			continue
		}
		if err := o.address(m, names, i, len(batch)); err != nil {
			return err
		}
	}
	if o.replier != nil {
		if batch, messages = withoutUnaddressed(batch, messages); len(batch) == 0 {
			return nil
		}
	}
	return o.send(ctx, batch, messages)
}
