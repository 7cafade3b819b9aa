package consumer

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// fake is a broker whose answers the test gives, and the consumer's log and metrics too.
// The tests run on synctest's clock, which also fails them if a goroutine is left behind.
type fake struct {
	transport.Conn
	*testing.T
	sink    transport.Sink
	commits chan transport.Work
	answers chan transport.Result
	probes  chan struct{}
	done    chan struct{}
	end     func()

	mu       sync.Mutex
	held     []transport.Held
	outcomes map[Outcome]int
	warnings []string
}

func connected(t *testing.T, drain bool) (*Consumer, *fake) {
	f := &fake{
		T: t, commits: make(chan transport.Work, 10), answers: make(chan transport.Result), probes: make(chan struct{}),
		done: make(chan struct{}), outcomes: map[Outcome]int{},
	}
	f.end = sync.OnceFunc(func() { close(f.done) })
	c := New(Config{
		Dialer: f, Log: f, Metrics: counters{fake: f}, Drain: drain,
		Source: transport.Source{Window: message.Amount{Messages: 10, Bytes: 1000}},
		Ledger: epoch.Config{Policy: epoch.Policy{Count: 1}, Backoff: func(int) time.Duration { return time.Second }},
	})
	require.NoError(t, c.Connect(t.Context()))
	t.Cleanup(func() { c.Close(context.Background()) })
	return c, f
}

func (f *fake) deliver(ids ...transport.Tag) {
	for _, id := range ids {
		f.sink(transport.Burst{Deliveries: []transport.Delivery{{Tag: id, Size: 1, Message: &message.Message{}}}})
	}
}

func (f *fake) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	return f, dial.Endpoint{}, nil
}
func (f *fake) Answered()             {}
func (f *fake) Allow(message.Amount)  {}
func (f *fake) Done() <-chan struct{} { return f.done }
func (f *fake) Debugf(string, ...any) {}
func (f *fake) Infof(string, ...any)  {}

func (f *fake) Window(src transport.Source) message.Amount { return src.Window }
func (f *fake) Refit() transport.Refit                     { return transport.Refit{} }

func (f *fake) Warnf(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fake) Broker() transport.Broker {
	return transport.Broker{Provider: &provider.Provider{}, Capabilities: provider.Capabilities{AtomicAck: true}}
}

func (f *fake) Subscribe(_ context.Context, _ transport.Source, sink transport.Sink) error {
	f.sink = sink
	return nil
}

func (f *fake) Commit(ctx context.Context, work transport.Work) transport.Result {
	f.commits <- work
	select {
	case result := <-f.answers:
		return result
	case <-ctx.Done():
		f.end()
		return transport.InDoubtResult(ctx.Err())
	}
}

func (f *fake) Probe(context.Context) error {
	select {
	case <-f.probes:
		return nil
	case <-f.done:
		return transport.ErrClosed
	}
}

func (f *fake) Err() error {
	select {
	case <-f.done:
		return transport.ErrClosed
	default:
		return nil
	}
}

func (f *fake) Close(_ context.Context, held []transport.Held) {
	f.held = held
	f.end()
}

type counters struct{ *fake }

func (c counters) Epochs(outcome Outcome, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes[outcome] += n
}
func (counters) Window(message.Amount)     {}
func (counters) Commit(int, time.Duration) {}
func (counters) Retry()                    {}
func (counters) Redeliveries(int)          {}
func (counters) DeadLetter()               {}
func (counters) SetAside()                 {}
func (counters) Reconnect()                {}

func next(t *testing.T, c *Consumer) *Trip {
	trip, err := c.Next(t.Context())
	require.NoError(t, err)
	return trip
}

func TestARepeatedAckIsHarmless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, false)
		f.deliver(1)
		trip := next(t, c)
		trip.Finish(nil)
		trip.Finish(nil)
		assert.Equal(t, []transport.Tag{1}, (<-f.commits).Acks)
		f.answers <- transport.CommittedResult()
		require.NoError(t, trip.Wait(t.Context()))

		trip.Finish(nil)
		trip.Finish(context.Canceled)
		c.Close(t.Context())
		assert.Empty(t, f.commits)
		assert.Empty(t, f.held)
	})
}

func TestReceivingGoesOnDuringACommitThatIsNeverAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, false)
		f.deliver(1)
		next(t, c).Finish(nil)
		<-f.commits
		f.deliver(2, 3)
		next(t, c)

		c.Close(t.Context())
		assert.Equal(t, map[Outcome]int{InDoubt: 1, RolledBack: 2}, f.outcomes)
		assert.Contains(t, f.warnings[0], "in doubt")
		assert.Contains(t, f.held, transport.Held{Tag: 2, Seen: true})
		assert.Contains(t, f.held, transport.Held{Tag: 3})
	})
}

func TestADrainHandsOutWhatArrivesDuringItsProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, true)
		time.AfterFunc(time.Minute, func() { f.deliver(1) })
		assert.Len(t, next(t, c).Epoch().Items, 1)
	})
}

func TestAFrozenBrokerIsNotAnEmptyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		go func() { f.probes <- struct{}{} }() // it freezes after one answer
		_, err := c.Next(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		close(f.probes)
		_, err = c.Next(t.Context())
		assert.ErrorIs(t, err, ErrDrained)
	})
}
