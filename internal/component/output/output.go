// Package output is the jms_output plugin.
package output

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/producer"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	service.MustRegisterBatchOutput("jms_output", Spec(), New)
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
	convert.Addresser
	encoder *convert.Encoder
	replier *replier // nil without reply: true
}

func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fields.Reader{Conf: conf}
	transactions := r.Choice(fields.Transactions, "auto", "required", "none", transactionsJoin)
	var conn connection.Settings
	if transactions == transactionsJoin {
		conn = connection.ReadNamesOnly(r)
	} else {
		conn = connection.Read(r)
	}
	out := &output{Addresser: convert.ReadAddresser(r, conn)}
	if r.Flag(fieldReply) {
		out.replier = newReplier(conn, res)
	}

	config := producer.Config{Transactions: commit.Transactions(transactions)}
	if transactions != transactionsJoin {
		config.Dialer = conn.Dialer(r)
	}
	policy := fields.Read(r, fields.Batching, conf.FieldBatchPolicy)
	maxInFlight := r.Number(fieldMaxInFlight, 1, mostBatchesInFlight)
	if r.Err == nil {
		out.encoder, r.Err = convert.NewEncoder(conf, conn.Resolve)
	}
	if r.Err != nil {
		return nil, policy, 0, r.Err
	}
	if out.replier != nil {
		out.encoder.Adjust = out.replier.turnAround
		config.Dropped = out.replier.dropped
	}
	out.CheckStatic(r, conn, out.replier != nil || out.encoder.Format == convert.FormatEnvelope)
	if r.Err != nil {
		return nil, policy, 0, r.Err
	}
	if transactions == transactionsJoin {
		out.sender = &joiner{log: res.Logger(), replier: out.replier}
	} else {
		out.sender = newDirect(config, res)
	}
	return out, policy, maxInFlight, nil
}

// WriteBatch fails a batch whole, since Benthos loses track of partial failures.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	messages, err := o.encoder.Encode(batch)
	if err != nil {
		return err
	}
	names := batch.InterpolationExecutor(o.Destination)
	for i, m := range messages {
		if o.replier != nil && (!m.To.IsZero() || o.Unset(names, i)) {
			continue
		}
		if err := o.Address(m, names, i, len(batch)); err != nil {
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
