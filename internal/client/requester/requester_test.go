package requester

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// These tests run in a bubble, which has a fake clock and fails on a leaked goroutine.

// peer is a connection whose sends the test answers by hand. It is also its own dialer.
type peer struct {
	transport.Conn
	handler  transport.Handler
	sent     chan *message.Message
	done     chan struct{}
	closing  sync.Once
	selector string
}

func (p *peer) Broker() transport.Broker {
	artemis := provider.Named("artemis")
	return transport.Broker{Provider: artemis, Capabilities: artemis.Capabilities[provider.AMQP]}
}

func (p *peer) Subscribe(_ context.Context, source transport.Source, handler transport.Handler) error {
	p.handler, p.selector = handler, source.Selector
	return nil
}

func (p *peer) Commit(ctx context.Context, work transport.Work) transport.Result {
	for _, m := range work.Sends {
		select {
		case p.sent <- m:
		case <-ctx.Done():
			return transport.InDoubtResult(ctx.Err())
		}
	}
	return transport.CommittedResult()
}

func (p *peer) TempQueue(context.Context) (message.Destination, error) {
	return message.Destination{Kind: message.TempQueue, Name: "t"}, nil
}

func (p *peer) Err() error {
	select {
	case <-p.done:
		return transport.ErrClosed
	default:
		return nil
	}
}

func (p *peer) Allow(message.Amount)                    {}
func (p *peer) Done() <-chan struct{}                   { return p.done }
func (p *peer) Close(context.Context, []transport.Held) { p.closing.Do(func() { close(p.done) }) }

func (p *peer) answer(request *message.Message) {
	p.handler(transport.Burst{Deliveries: []transport.Delivery{{Message: &message.Message{CorrelationID: request.CorrelationID}}}})
}

// peers hands each new connection to the test.
type peers chan *peer

func (peers) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (ps peers) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	p := &peer{sent: make(chan *message.Message), done: make(chan struct{})}
	ps <- p
	return p, dial.Endpoint{}, nil
}

func (peers) Answered() {}

type quiet struct{}

func (quiet) Debugf(string, ...any) {}
func (quiet) Infof(string, ...any)  {}
func (quiet) Warnf(string, ...any)  {}
func (quiet) Errorf(string, ...any) {}
func (quiet) Pending(int)           {}
func (quiet) TimedOut()             {}
func (quiet) Reconnect()            {}

func newFake() (*Requester, peers) {
	dialed := make(peers, 1)
	return New(Config{Dialer: dialed, Timeout: time.Minute, Log: quiet{}, Metrics: quiet{}}), dialed
}

func ask(r *Requester) <-chan Result {
	result := make(chan Result, 1)
	go func() { result <- r.Exchange(context.Background(), []*message.Message{{}})[0] }()
	return result
}

func TestCloseByOneThreadSparesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dialed := newFake()
		for range 2 { // the second exchange starts after Close
			result, p := ask(r), <-dialed
			request := <-p.sent
			r.Close()
			require.NoError(t, p.Err())
			p.answer(request)
			require.NoError(t, (<-result).Err)
			require.Error(t, p.Err(), "the last exchange disconnects")
		}
	})
}

func TestLateAndRepeatedRepliesMatchNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dialed := newFake()
		defer r.Close()
		result, p := ask(r), <-dialed
		late := <-p.sent
		require.ErrorIs(t, (<-result).Err, ErrTimeout)
		assert.Equal(t, time.Now().UnixMilli(), late.Expiration)

		result = ask(r)
		request := <-p.sent
		p.answer(late)
		p.answer(request)
		p.answer(request)
		assert.Equal(t, request.CorrelationID, (<-result).Reply.CorrelationID)
		assert.Empty(t, r.pending)
	})
}

func TestBlockedSendTimesOutAndKeepsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dialed := newFake()
		defer r.Close()
		result, p := ask(r), <-dialed
		require.ErrorIs(t, (<-result).Err, ErrTimeout)
		require.NoError(t, p.Err())
	})
}

func TestSweepsRepeatWithTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dialed := newFake()
		defer r.Close()
		sweeps := make(peers, 1)
		r.config.ReplyTo, r.config.SweepDialer = message.Destination{Name: "replies"}, sweeps
		result, p := ask(r), <-dialed
		p.answer(<-p.sent)
		require.NoError(t, (<-result).Err)
		for range 2 {
			sweep, started := <-sweeps, time.Now()
			<-sweep.done
			assert.Equal(t, repliesDueBefore(started.Add(-clockSkew)), sweep.selector)
		}
	})
}

func TestSweepSelectsExactlyTheEarlierDeadlines(t *testing.T) {
	for _, limit := range []int64{0x6b2e13e4, 0x70000000, 0x6fffffff} {
		terms := strings.Split(repliesDueBefore(time.Unix(limit, 0)), " OR ")
		for _, offset := range []int64{-1 << 28, -4096, -17, -1, 0, 1, 16, 4096, 1 << 28} {
			selected := false
			for _, term := range terms {
				start := strings.TrimRight(strings.TrimPrefix(term, "JMSCorrelationID LIKE '%")[:deadlineDigits], "_")
				selected = selected || strings.HasPrefix(strconv.FormatInt(limit+offset, 16), start)
			}
			assert.Equal(t, offset < 0, selected, "%x%+d", limit, offset)
		}
	}
}
