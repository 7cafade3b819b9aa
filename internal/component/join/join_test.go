package join_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// willingBroker delivers what the test gives it, and confirms every commit.
type willingBroker struct {
	transport.Conn
	deliver transport.Handler
	done    chan struct{}
}

func (*willingBroker) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (b *willingBroker) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	return b, dial.Endpoint{}, nil
}

func (b *willingBroker) Subscribe(_ context.Context, _ transport.Source, deliver transport.Handler) error {
	b.deliver = deliver
	return nil
}

func (*willingBroker) Broker() transport.Broker {
	return transport.Broker{Provider: &provider.Provider{}, Capabilities: provider.Capabilities{AtomicAck: true}}
}

func (*willingBroker) Commit(context.Context, transport.Work) transport.Result {
	return transport.CommittedResult()
}

func (*willingBroker) Answered()                                 {}
func (*willingBroker) Allow(message.Amount)                      {}
func (*willingBroker) Err() error                                { return nil }
func (b *willingBroker) Done() <-chan struct{}                   { return b.done }
func (b *willingBroker) Close(context.Context, []transport.Held) { close(b.done) }

type row int

func (row) Footprint() int64 { return 1 }

// table is a sink that passes on its rows in the order of their commits.
type table struct {
	sink.Sink
	rows chan sink.Write
}

func (table) Scope() sink.Scope { return sink.Scope{} }
func (table) Closed() bool      { return false }
func (table) Release([]sink.ID) {}

func (s table) Commit(_ context.Context, work sink.Work) sink.Result {
	for _, write := range work.Writes {
		s.rows <- write
	}
	return sink.Result{Outcome: sink.Committed}
}

func TestEpochsThatAnOutputBatchesTogetherReachTheSinkInOrder(t *testing.T) {
	const epochs = 50
	synctest.Test(t, func(t *testing.T) {
		broker, res := &willingBroker{done: make(chan struct{})}, service.MockResources()
		c := engine.New(engine.Config{
			Source: consumer.New(consumer.Config{Dialer: broker, Log: res.Logger(), Source: transport.Source{Window: message.Amount{Messages: epochs, Bytes: 1000}}}),
			Log:    res.Logger(), Metrics: feed.NewMetrics(res.Metrics(), "jms"),
			Ledger: epoch.Config{Policy: epoch.Policy{Count: 1}, Mixing: epoch.MayBatch, Backoff: func(int) time.Duration { return time.Second }},
		})
		require.NoError(t, c.Connect(t.Context()))
		defer c.Close(t.Context())

		var batch service.MessageBatch
		var writes []sink.Write
		for i := range epochs {
			broker.deliver(transport.Burst{Deliveries: []transport.Delivery{{Tag: transport.Tag(i), Size: 1, Message: &message.Message{ID: message.ID{Value: strconv.Itoa(i)}}}}})
			attempt, err := c.Next(t.Context())
			require.NoError(t, err)
			batch = append(batch, service.NewMessage(nil).WithContext(join.Context(attempt, attempt.Epoch().Items[0].Delivery)))
			writes = append(writes, row(i))
		}
		s := table{rows: make(chan sink.Write, epochs)}
		require.NoError(t, join.StageWrites(s, batch, writes))

		// Benthos passes each answer on in a goroutine of its own.
		for _, msg := range batch {
			attempt, _ := join.Of(msg.Context())
			go attempt.Finish(nil)
		}
		for _, want := range writes {
			require.Equal(t, want, <-s.rows)
		}
	})
}
