package input

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/selectorfn"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/selector"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Queue is the queue of an input, for those who work on it beside the pipeline: the jms command and the backlog's gauge.
type Queue struct{ settings settings }

// ReadQueue reads the config of an input whose destination must be a queue.
func ReadQueue(conf *service.ParsedConfig) (*Queue, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r, "")
	if d := s.request.Destination; d.Kind != message.Queue {
		return nil, fmt.Errorf("%s is no queue: name the queue that holds its subscription's messages", d)
	}
	return queueOf(s), r.Err
}

// queueOf leaves the client id to the pipeline, since a broker gives an id to one connection at a time.
func queueOf(s settings) *Queue {
	s.conn.Options.ClientID, s.conn.ClientIDFor = "", nil
	return &Queue{s}
}

// Destination gives the queue's name.
func (q *Queue) Destination() message.Destination { return q.settings.request.Destination }

// Selector gives the selector's text, or "".
func (q *Queue) Selector() string {
	if q.settings.request.Selector == nil {
		return ""
	}
	return q.settings.request.Selector.String()
}

// Brokers gives the addresses at which the queue is looked for, without any login.
func (q *Queue) Brokers() string { return q.settings.conn.Addresses() }

// MoveTo reads the name of the queue, on the same broker, to which the messages are to be moved.
func (q *Queue) MoveTo(name string) (message.Destination, error) {
	to, err := q.settings.conn.Resolve(name)
	q.settings.request.MoveTo = to // Only the connection can tell what a name in Java's JNDI is.
	return to, cmp.Or(err, subscription.CheckKeeps(to))
}

// Question gives the question for the queue's depth, which may be asked again and again.
func (q *Queue) Question() queuestats.Question {
	dialer := dial.New(q.settings.conn.Config)
	return queuestats.Question{
		Dial: func(ctx context.Context) (transport.Conn, error) {
			conn, _, err := dialer.Dial(ctx)
			if err == nil {
				dialer.Answered()
			}
			return conn, err
		},
		Plan: func(broker transport.Broker) (transport.Source, queuestats.Filter, error) {
			request := *q.settings.request
			request.Browse = broker.Browses && !broker.Contradicted
			plan, err := request.Plan(broker)
			plan.Source.MaxMessageBytes = q.settings.consumer.Source.MaxMessageBytes
			return plan.Source, filterOf(plan.Filter), err
		},
	}
}

func filterOf(s *selector.Selector) queuestats.Filter {
	if s == nil {
		return nil
	}
	return func(m *message.Message) bool {
		msg := convert.FormatBody.Inbound(context.Background(), m, "", 0)
		return selectorfn.Selects(s, func(key string) any {
			value, _ := msg.MetaGetMut(key)
			return value
		})
	}
}

// Reader is the input's drain, for a caller that takes one epoch at a time.
type Reader struct {
	*drain.Reader
	*consumer.Source
	Job    *drain.Job
	source *source
	// repeats counts the deliveries that a sink had written already.
	repeats atomic.Int64
}

// Read returns a reader that takes at most limit messages, or any number with 0.
func (q *Queue) Read(res *service.Resources, limit int64) *Reader {
	r := &Reader{source: &source{settings: q.settings, res: res, log: res.Logger()}}
	config := q.settings.engine
	config.Log, config.Metrics = res.Logger(), repeatCounter{feed.NewMetrics(res.Metrics(), config.Prefix), &r.repeats}
	config.Repeats = engine.RepeatWords{
		Why:    "the other broker has had one with the same id and content",
		Advice: "That is to be expected if an earlier move was cut short",
	}
	from := r.source.consumerConfig(config.Metrics)
	if from.Limit = limit; limit > 0 { // A broker that takes no credit sends a whole window ahead.
		from.Source.Window.Messages = min(from.Source.Window.Messages, limit)
	}
	config.Ledger.Mixing, config.Ledger.Ordering, config.Ledger.Policy.Draining = epoch.Separate, q.settings.ordering.Mode, true
	r.Job = q.settings.newJob(1)
	r.Job.Hurry()
	r.Reader, r.Source = r.Job.Reader(from, config)
	return r
}

// Repeats counts the messages that were left out of a sink's writes, since it had them already.
func (r *Reader) Repeats() int64 { return r.repeats.Load() }

type repeatCounter struct {
	engine.Metrics
	total *atomic.Int64
}

func (c repeatCounter) AlreadyWritten(n, _ int) { c.total.Add(int64(n)) }

// Selects applies the selector where a browser cannot.
func (r *Reader) Selects(m *message.Message) bool {
	filter := filterOf(r.source.filter)
	return filter == nil || filter(m)
}
