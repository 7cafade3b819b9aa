package output

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/client/token"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const fieldStateQueue = "state_queue"

func stateQueueField() *service.ConfigField {
	return service.NewStringField(fieldStateQueue).
		Description("A queue on this output's own broker, in which `transactions: join` records what has been sent. " +
			"With it, the messages may come from Kafka, an outbox or another broker. " +
			"It belongs to this output alone, and all replicas share it. Set it up once, with `benthos-jms jms init CONFIG`.").
		Example("orders.state").Default("")
}

// readStateQueue needs the connection and the destination of s.
func (s *settings) readStateQueue(r *fields.Reader) {
	r.Require(s.transactions == transactionsJoin, fieldStateQueue, "needs transactions: join")
	s.stateQueue = s.conn.Destination(r, fieldStateQueue)
	r.AtStart().Require(s.stateQueue.Kind == message.Queue, fieldStateQueue, "must be a queue")
	r.AtStart().Require(s.stateQueue != s.addresser.Fixed, fieldStateQueue, "must differ from destination: give it a queue of its own")
	s.destination = r.Text(fields.Destination)
	if fixed := s.addresser.Fixed; !fixed.IsZero() {
		s.destination = fixed.String()
	}
}

func (s *settings) tokenConfig(label string) token.Config {
	return token.Config{
		Dialer: dial.New(s.conn.Config), Endpoints: s.conn.Endpoints, Queue: s.stateQueue,
		Owner: token.Owner{Destination: s.destination, Label: label},
	}
}

// ReadToken reads a config for jms init. It reports false for an output with no state_queue. The caller adds the log.
func ReadToken(r *fields.Reader, label string) (token.Config, bool) {
	s := readSettings(r)
	if s.stateQueue.IsZero() || r.Err != nil {
		return token.Config{}, false
	}
	r.Err = cmp.Or(r.Err, s.conn.Preflight())
	return s.tokenConfig(label), true
}

// tokenSender is the sender of an output that joins with a connection of its own. Like a joiner, it only stages.
type tokenSender struct {
	*token.Sink
	stateQueue message.Destination
	unwatch    func()
}

func newTokenSender(config token.Config, res *service.Resources) *tokenSender {
	config.Log, config.Metrics = res.Logger(), newTokenMetrics(res.Metrics())
	s := token.New(config)
	join.NoteToken(res)
	host.WatchConnection(res, s.Lost)
	return &tokenSender{Sink: s, stateQueue: config.Queue, unwatch: connection.Watch(res, "jms_output", s.Lost)}
}

var errToStateQueue = errors.New("a message is addressed to the state_queue, which must hold nothing else")

func (t *tokenSender) send(_ context.Context, batch service.MessageBatch, messages []*message.Message) error {
	received := receivedIDs{}
	writes := make([]sink.Write, len(messages))
	for i, m := range messages {
		if m.To == t.stateQueue {
			return errToStateQueue
		}
		if err := received.drop(batch[i], m); err != nil {
			return err
		}
		writes[i] = m
	}
	return join.StageWrites(t.Sink, batch, writes)
}

func (t *tokenSender) Close(ctx context.Context) error {
	t.unwatch()
	t.Sink.Close(ctx)
	return nil
}

// tokenMetrics is token.Metrics on Benthos's API.
type tokenMetrics struct {
	commits, reconnects *service.MetricCounter
	wait, latency       *service.MetricTimer
	size                *service.MetricGauge
}

func newTokenMetrics(m *service.Metrics) tokenMetrics {
	commits := m.NewCounter("jms_token_commits", "outcome")
	for _, outcome := range []sink.Outcome{sink.Committed, sink.Conflict, sink.Refused, sink.TooLarge, sink.Unavailable} {
		commits.Incr(0, string(outcome))
	}
	return tokenMetrics{
		commits: commits, reconnects: metrics.NewCounter(m, metrics.Reconnects),
		wait: m.NewTimer("jms_token_wait_ns"), latency: m.NewTimer(metrics.CommitLatency), size: m.NewGauge("jms_token_bytes"),
	}
}

func (m tokenMetrics) Token(wait time.Duration, size int) {
	m.wait.Timing(wait.Nanoseconds())
	m.size.Set(int64(size))
}

func (m tokenMetrics) Commit(outcome sink.Outcome, latency time.Duration) {
	if m.commits.Incr(1, string(outcome)); outcome == sink.Committed {
		m.latency.Timing(latency.Nanoseconds())
	}
}

func (m tokenMetrics) Reconnect() { m.reconnects.Incr(1) }
