// Package output is the jms_output plugin.
package output

import (
	"cmp"
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/producer"
	"github.com/benthos-jms/benthos-jms/internal/component/batching"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	const name = "jms_output"
	service.MustRegisterBatchOutput(name, fields.WithLint(name, Spec(), func(r *fields.Reader) { readSettings(r) }), New)
}

// settings is a validated config.
type settings struct {
	conn         connection.Settings
	transactions commit.Transactions
	duplicateID  *fields.Interpolated // It is nil unless the config sets one.
	reply        bool
	encoder      *convert.Encoder
	addresser    convert.Addresser
	maxInFlight  int
	// stateQueue is zero unless the output joins with a connection of its own. destination then names its owner.
	stateQueue  message.Destination
	destination string
}

// readSettings holds every rule of the output's config. It starts nothing, since lint and the jms
// command call it too.
func readSettings(r *fields.Reader) settings {
	s := settings{
		transactions: commit.Transactions(r.Choice(fields.Transactions, "auto", "required", "none", transactionsJoin)),
		reply:        r.Flag(fieldReply),
		maxInFlight:  r.Number(fieldMaxInFlight, 1, maxBatchesInFlight),
	}
	hasState := r.Text(fieldStateQueue) != ""
	if s.transactions == transactionsJoin && !hasState {
		s.conn = connection.ReadNamesOnly(r)
	} else {
		s.conn = connection.Read(r)
	}
	if s.duplicateID = readDuplicateID(r, s.transactions); s.duplicateID != nil && s.transactions != transactionsJoin {
		s.transactions = commit.TransactionsNoneForDuplicateIDs
	}
	s.encoder = convert.ReadEncoder(r, s.conn.Resolve)
	s.addresser = convert.ReadAddresser(r, s.conn, s.reply || s.encoder.Format == convert.FormatEnvelope)
	if hasState {
		s.readStateQueue(r)
	}
	return s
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

// New is the constructor of jms_output.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r)
	// Unlike an input, an output cannot end a run once it has started.
	if err := cmp.Or(r.Err, s.conn.Preflight()); err != nil {
		return nil, service.BatchPolicy{}, 0, err
	}
	s.encoder.Log = res.Logger()
	out := &output{Addresser: s.addresser, encoder: s.encoder}
	var dropped func(*message.Message)
	if s.reply {
		out.replier = newReplier(s.conn, res)
		out.encoder.Adjust, dropped = out.replier.turnAround, out.replier.dropped
	}
	switch {
	case !s.stateQueue.IsZero():
		config := s.tokenConfig(res.Label())
		config.Dropped = dropped
		out.sender = newTokenSender(config, res)
	case s.transactions == transactionsJoin:
		out.encoder.Joined = true
		if out.encoder.Format == convert.FormatBody {
			join.NoteObjectRelay(res)
		}
		out.sender = &joiner{log: res.Logger(), replier: out.replier}
	default:
		out.sender = newDirect(producer.Config{Dialer: dial.New(s.conn.Config), Transactions: s.transactions, Dropped: dropped}, res)
	}
	if s.duplicateID != nil {
		out.sender = newIdentified(out.sender, s.duplicateID, res.Logger())
	}
	batched, policy, err := batching.Apply(conf, out)
	return batched, policy, s.maxInFlight, err
}

// WriteBatch fails a batch whole, since Benthos loses track of partial failures.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	messages, err := o.encoder.Encode(batch)
	if err != nil {
		return err
	}
	names := o.Destination.In(batch)
	for i, m := range messages {
		o.encoder.KeepLasting(m, batch[i])
		if o.replier != nil && (!m.To.IsZero() || o.Unset(names, i)) {
			continue
		}
		if err := o.Address(m, names, i, len(batch)); err != nil {
			return err
		}
		if err := convert.CheckRestorable(m, batch[i], !o.Unset(names, i)); err != nil {
			return err
		}
	}
	if o.replier != nil {
		batch, messages = withoutUnaddressed(batch, messages)
		if len(batch) == 0 {
			return nil
		}
	}
	return o.send(ctx, batch, messages)
}
