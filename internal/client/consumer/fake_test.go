package consumer_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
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
	sink        transport.Handler
	commits     chan transport.Work
	answers     chan transport.Result
	deadAnswers chan transport.Result // These answer the commits of dead letters.
	probes      chan struct{}
	done        chan struct{}
	end         func()
	successor   *fake // If this is set, it takes the next connection.

	mu       sync.Mutex
	held     []transport.Held
	outcomes map[transport.Outcome]int
	warnings []string
	// asides has the lines that were logged below a warning, and outage is the gauge.
	asides []string
	outage bool
}

// setup has what the tests vary of a source, its engine and its drain.
type setup struct {
	Dialer       dial.Connector
	Source       transport.Source
	Transactions commit.Transactions
	DeadLetter   func(engine.Letter, message.Destination) *message.Message

	Ledger      epoch.Config
	WarnAfter   int
	Check       func(*engine.Delivery, bool) bool
	Identity    func(*engine.Delivery) (string, error)
	OrderingKey func(*engine.Delivery) string
	Outputs     func() error
	Log         commit.Logger
	Metrics     engine.Metrics

	Drain    bool
	Patience time.Duration
	Job      *drain.Job
}

// reader is an engine, or a drain of one.
type reader interface {
	Connect(context.Context) error
	Next(context.Context) (*engine.Attempt, error)
	Close(context.Context)
}

func newReader(s setup) reader {
	source := consumer.Config{
		Dialer: s.Dialer, Source: s.Source, Transactions: s.Transactions, DeadLetter: s.DeadLetter, Backoff: s.Ledger.Backoff, Log: s.Log,
	}
	config := engine.Config{
		Prefix: "jms", Ledger: s.Ledger, WarnAfter: s.WarnAfter, Check: s.Check, Identity: s.Identity, Log: s.Log, Metrics: s.Metrics,
		OrderingKey: s.OrderingKey, Outputs: s.Outputs, KeyName: "JMSXGroupID",
	}
	if !s.Drain {
		config.Source = consumer.New(source)
		return engine.New(config)
	}
	config.Ledger.Policy.Draining = true
	r, _ := cmp.Or(s.Job, drain.NewJob(1, s.Patience)).Reader(source, config)
	return r
}

func connected(t *testing.T, adjust ...func(*setup)) (reader, *fake) {
	f := &fake{
		T: t, commits: make(chan transport.Work, 10), answers: make(chan transport.Result), probes: make(chan struct{}),
		deadAnswers: make(chan transport.Result), done: make(chan struct{}), outcomes: map[transport.Outcome]int{},
	}
	f.end = sync.OnceFunc(func() { close(f.done) })
	config := setup{
		Dialer: f, Log: f, Metrics: counters{fake: f},
		Source: transport.Source{Window: message.Amount{Messages: 10, Bytes: 1000}},
		Ledger: epoch.Config{Policy: epoch.Policy{Count: 1}, Backoff: func(int) time.Duration { return time.Second }},
	}
	for _, change := range adjust {
		change(&config)
	}
	c := newReader(config)
	require.NoError(t, c.Connect(t.Context()))
	t.Cleanup(func() { c.Close(context.Background()) })
	return c, f
}

func (f *fake) deliver(ids ...transport.Tag) {
	for _, id := range ids {
		f.sink(transport.Burst{Deliveries: []transport.Delivery{{Tag: id, Size: 1, Message: &message.Message{}}}})
	}
}

func (*fake) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (f *fake) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	return cmp.Or(f.successor, f), dial.Endpoint{}, nil
}
func (f *fake) Answered()             {}
func (f *fake) Allow(message.Amount)  {}
func (f *fake) Done() <-chan struct{} { return f.done }

func (f *fake) Debugf(format string, args ...any) { f.Infof(format, args...) }
func (f *fake) Errorf(format string, args ...any) { f.Warnf(format, args...) }

func (f *fake) Infof(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asides = append(f.asides, fmt.Sprintf(format, args...))
}

func (f *fake) Warnf(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fake) Broker() transport.Broker {
	return transport.Broker{Provider: &provider.Provider{}, Capabilities: provider.Capabilities{AtomicAck: true}}
}

func (f *fake) Subscribe(_ context.Context, _ transport.Source, sink transport.Handler) error {
	f.sink = sink
	return nil
}

func (f *fake) Commit(ctx context.Context, work transport.Work) transport.Result {
	f.commits <- work
	answers := f.answers
	if len(work.Sends) > 0 && work.Sends[0].To == deadQueue {
		answers = f.deadAnswers
	}
	select {
	case result := <-answers:
		return result
	case <-ctx.Done():
		f.end()
		return transport.InDoubtResult(ctx.Err())
	}
}

func (f *fake) Ping(context.Context) error { return f.Err() }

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

func (c counters) Epochs(outcome transport.Outcome, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes[outcome] += n
}

func (c counters) Outage(ongoing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage = ongoing
}

func (f *fake) inOutage() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.outage
}

func (counters) Window(message.Amount)     {}
func (counters) Commit(int, time.Duration) {}
func (counters) AlreadyWritten(int, int)   {}
func (counters) HandedOut(int)             {}
func (counters) Rerun()                    {}
func (counters) Retry()                    {}
func (counters) Redeliveries(int)          {}
func (counters) DeadLetter()               {}
func (counters) SetAside()                 {}
func (counters) Reconnect()                {}

func next(t *testing.T, c reader) *engine.Attempt {
	a, err := c.Next(t.Context())
	require.NoError(t, err)
	return a
}

var deadQueue = message.Destination{Name: "dead"}

func draining(config *setup) { config.Drain = true }

func deadLettering(config *setup) {
	config.Ledger.MaxAttempts = 1
	config.DeadLetter = func(engine.Letter, message.Destination) *message.Message {
		return &message.Message{To: deadQueue}
	}
}

// warned counts the warnings and errors that hold some text.
func (f *fake) warned(text string) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, warning := range f.warnings {
		if strings.Contains(warning, text) {
			n++
		}
	}
	return n
}
