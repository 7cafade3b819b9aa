package producer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// These tests run in a bubble, which fails on a leaked goroutine, and can wait until nothing more will happen.

// peer is a connection whose commits the test answers by hand. It is also the producer's dialer, log and metrics.
type peer struct {
	transport.Conn
	commit.Logger
	t        *testing.T
	producer *Producer
	commits  chan pending
	inDoubt  int
	limit    provider.TransactionLimit
}

type pending struct {
	bodies string
	answer chan transport.Result
}

func (*peer) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (p *peer) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	return p, dial.Endpoint{}, nil
}
func (*peer) Answered()                               {}
func (*peer) Infof(string, ...any)                    {}
func (*peer) Warnf(string, ...any)                    {}
func (*peer) Err() error                              { return nil }
func (*peer) Done() <-chan struct{}                   { return nil }
func (*peer) Close(context.Context, []transport.Held) {}

func (p *peer) Broker() transport.Broker {
	artemis := provider.Named("artemis")
	broker := transport.Broker{Provider: artemis, Capabilities: artemis.Capabilities[provider.AMQP]}
	broker.Transaction = p.limit
	return broker
}

func (p *peer) Commit(_ context.Context, work transport.Work) transport.Result {
	c := pending{answer: make(chan transport.Result)}
	for _, m := range work.Sends {
		c.bodies += string(m.Body.Data)
	}
	if work.Rehearsal {
		c.bodies += "?"
	}
	p.commits <- c
	return <-c.answer
}

type metrics struct{ *peer }

func (metrics) Commit(time.Duration) {}
func (metrics) Reconnect()           {}
func (m metrics) InDoubt()           { m.inDoubt++ }

// busy runs a test on a producer that has as many commits in flight to the queue "a" as it will make at once.
func busy(t *testing.T, transactions commit.Transactions, test func(t *testing.T, p *peer, first pending)) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{t: t, commits: make(chan pending, 100)}
		p.producer = New(Config{Dialer: p, Transactions: transactions, Log: p, Metrics: metrics{p}})
		require.NoError(t, p.producer.Connect(t.Context()))
		defer p.producer.Close(t.Context())
		var inFlight []pending
		for range commitsPerLane {
			p.send(t.Context(), "a", "0")
			inFlight = append(inFlight, p.expect("0")...)
		}
		test(t, p, inFlight[0])
		succeed(inFlight[1:]...)
		assert.Empty(t, p.producer.lanes.of)
	})
}

// send starts a batch with a message for each character.
func (p *peer) send(ctx context.Context, queue, bodies string) <-chan error {
	var batch []*message.Message
	for _, body := range []byte(bodies) {
		batch = append(batch, &message.Message{To: message.Destination{Name: queue}, Body: message.Text([]byte{body})})
	}
	result := make(chan error, 1)
	go func() { result <- p.producer.Send(ctx, batch) }()
	synctest.Wait()
	return result
}

// expect takes the commits that have begun since it was last called, sorted by their bodies.
func (p *peer) expect(want ...string) (commits []pending) {
	p.t.Helper()
	for len(p.commits) > 0 {
		commits = append(commits, <-p.commits)
	}
	slices.SortFunc(commits, func(x, y pending) int { return strings.Compare(x.bodies, y.bodies) })
	var got []string
	for _, c := range commits {
		got = append(got, c.bodies)
	}
	require.Equal(p.t, want, got)
	return commits
}

func (c pending) end(result transport.Result) {
	c.answer <- result
	synctest.Wait()
}

func succeed(commits ...pending) {
	for _, c := range commits {
		c.end(transport.CommittedResult())
	}
}

func TestBatchesThatWaitShareACommitAndEndWithIt(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		one, two := p.send(t.Context(), "a", "12"), p.send(t.Context(), "a", "34")
		p.expect()
		succeed(first)
		shared := p.expect("1234")
		assert.Zero(t, len(one)+len(two), "no batch ends before its commit")
		succeed(shared...)
		assert.NoError(t, errors.Join(<-one, <-two))
	})
}

func TestARefusalInASharedCommitFailsOnlyItsOwnBatch(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		one, two := p.send(t.Context(), "a", "12"), p.send(t.Context(), "a", "34")
		succeed(first)
		refused := errors.New("too large")
		p.expect("1234")[0].end(transport.RefusedResult(transport.Refusals{{Index: 3, Reason: refused}}))
		alone := p.expect("12", "34")
		succeed(alone[0])
		alone[1].end(transport.RefusedResult(transport.Refusals{{Index: 1, Reason: refused}}))
		assert.NoError(t, <-one)
		assert.ErrorIs(t, <-two, refused)
	})
}

func TestEachBatchOfASharedCommitInDoubtIsCountedAndSentAgain(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		one, two := p.send(t.Context(), "a", "1"), p.send(t.Context(), "a", "2")
		succeed(first)
		p.expect("12")[0].end(transport.InDoubtResult(errors.New("lost")))
		succeed(p.expect("1", "2")...)
		assert.NoError(t, errors.Join(<-one, <-two))
		assert.Equal(t, 2, p.inDoubt)
	})
}

func TestABatchOutlivesTheContextOfTheOneThatItSharedWith(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		ctx, cancel := context.WithCancel(t.Context())
		one, two := p.send(ctx, "a", "1"), p.send(t.Context(), "a", "2")
		cancel()
		synctest.Wait()
		succeed(p.expect("2")[0], first)
		assert.ErrorIs(t, <-one, context.Canceled)
		assert.NoError(t, <-two)
	})
}

func TestAQueueThatHoldsSendsBackHoldsUpNoOtherQueueAndNoFullGroup(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		p.send(t.Context(), "b", "1")
		succeed(p.expect("1")...)
		half := strings.Repeat("2", groupMessages/2)
		p.send(t.Context(), "a", half)
		p.send(t.Context(), "a", half)
		succeed(p.expect(half + half)[0], first)
	})
}

// With no transaction, a refusal would not take back the sends of the other batches.
func TestBatchesShareNothingWithoutTransactions(t *testing.T) {
	busy(t, commit.TransactionsNone, func(t *testing.T, p *peer, first pending) {
		p.send(t.Context(), "a", "1")
		succeed(p.expect("1")[0], first)
	})
}
