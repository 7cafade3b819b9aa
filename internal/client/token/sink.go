package token

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Config is fixed for the life of a Sink.
type Config struct {
	Dialer dial.Connector
	// Endpoints are all of the dialer's, which must lead to one state queue.
	Endpoints []dial.Endpoint
	Queue     message.Destination
	Owner     Owner
	// Dropped, if set, lets the sink leave out a message whose temporary destination has gone, and is told of each one.
	Dropped func(*message.Message)
	Log     commit.Logger
	// Advice, if set, is what an error tells the user to do in place of running jms init or changing a config.
	Advice string
	// Metrics may be nil.
	Metrics Metrics
}

// Metrics is told what a Sink does.
type Metrics interface {
	// Token reports how long the token took to come, and its size in bytes.
	Token(wait time.Duration, size int)
	// Commit counts one call of Sink.Commit.
	Commit(outcome sink.Outcome, latency time.Duration)
	Reconnect()
}

type noMetrics struct{}

func (noMetrics) Token(time.Duration, int)           {}
func (noMetrics) Commit(sink.Outcome, time.Duration) {}
func (noMetrics) Reconnect()                         {}

// Sink sends each delivery's messages exactly once. Each of its writes is a *message.Message.
type Sink struct {
	config   Config
	steering commit.Steering
	// Close ends life, which ends every call.
	life        context.Context
	end         context.CancelFunc
	tending     sync.WaitGroup
	reconnector dial.Reconnector

	// floor admits one turn at a time. Its holder alone stores the line, and uses the fields up to mu.
	floor *semaphore.Weighted
	line  atomic.Pointer[line]
	// played is when the latest try at a turn ended.
	played time.Time
	// learned is the most messages that a transaction may send, as far as the broker's refusals have shown.
	learned int
	// losses counts the connections in a row that have ended during sends.
	losses int

	mu      sync.Mutex
	replica register.Replica
	// latest is the token of the latest turn.
	latest register.Token
	// failure is why the latest try had no turn, or could not end it.
	failure error
}

var _ sink.Sink = (*Sink)(nil)

// New connects to nothing yet.
func New(config Config) *Sink {
	if config.Metrics == nil {
		config.Metrics = noMetrics{}
	}
	s := &Sink{config: config, floor: semaphore.NewWeighted(1), learned: math.MaxInt32}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *Sink) with(use func(*register.Replica)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.replica)
}

// Scope implements sink.Sink. Only the marker can tell whether two outputs have one state queue, since a broker has many addresses.
func (s *Sink) Scope() sink.Scope {
	scope := sink.Scope{Kind: sink.Token}
	if l := s.line.Load(); l != nil {
		scope.Target = l.id
	}
	return scope
}

// Closed implements sink.Sink.
func (s *Sink) Closed() bool { return s.life.Err() != nil }

// Connect succeeds once the token has come and has been passed on. It may be called until it does, and not afterwards.
func (s *Sink) Connect(ctx context.Context) error {
	err := s.reconnector.Connect(ctx, func(ctx context.Context) error { return s.try(ctx, sink.Work{}).Err }, dial.ReturnNews)
	if err == nil {
		l := s.line.Load()
		s.config.Log.Infof("Sending to %s, %s; %s", l.endpoint, l.conn.Broker(), Guarantee(l.queue))
		s.tending.Go(s.tend)
	}
	return err
}

// Guarantee words what a sink gives.
func Guarantee(queue message.Destination) string {
	return fmt.Sprintf("exactly once, by the token in %s", queue.Name)
}

// Lost says why the sink cannot commit, as far as it knows.
func (s *Sink) Lost() (err error) {
	s.with(func(*register.Replica) { err = s.failure })
	if l := s.line.Load(); err == nil && l != nil {
		return l.conn.Err()
	}
	return err
}

// Commit implements sink.Sink.
func (s *Sink) Commit(ctx context.Context, work sink.Work) sink.Result {
	started := time.Now()
	result := s.try(ctx, work)
	s.config.Metrics.Commit(result.Outcome, time.Since(started))
	return result
}

// try plays a turn, once no other is under way, and remembers how it went.
func (s *Sink) try(ctx context.Context, work sink.Work) sink.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if err := s.floor.Acquire(ctx, 1); err != nil {
		return unavailable(err)
	}
	defer s.floor.Release(1)
	if s.Closed() {
		return unavailable(transport.ErrClosed)
	}
	result := s.play(ctx, work)
	result.Err = s.config.advise(result.Err)
	s.played = time.Now()
	s.with(func(*register.Replica) {
		if result.Outcome != sink.Unavailable || errors.As(result.Err, new(unconfirmed)) {
			s.failure = nil
		} else if ctx.Err() == nil {
			s.failure = result.Err
		}
	})
	return result
}

// Claimed implements sink.Sink. A token can be received only once it has been committed, and so have its claims.
func (s *Sink) Claimed(_ context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	taken := map[sink.ID]bool{}
	s.with(func(*register.Replica) {
		for _, id := range ids {
			if s.latest.Lists(id) {
				taken[id] = true
			}
		}
	})
	return taken, nil
}

// Release implements sink.Sink. The claims leave the token in this replica's next turn.
func (s *Sink) Release(ids []sink.ID) { s.with(func(r *register.Replica) { r.Release(ids) }) }

const (
	// tendEvery is how long a sink must have had no work before it takes a turn of its own.
	tendEvery = 500 * time.Millisecond
	// renewEvery is how often an idle sink takes one with nothing to release. It so finds out that the token is lost before
	// there is work, and a lifetime that the broker does not show starts again.
	renewEvery = time.Minute
)

// tend takes the turns that no work calls for. They release claims, replace a lost connection, and pass on a token that
// has come after its wait was given up, or that has been kept.
func (s *Sink) tend() {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-s.life.Done():
			return
		}
		var known error
		if s.with(func(*register.Replica) { known = s.failure }); !s.due() {
			continue
		}
		if err := s.try(s.life, sink.Work{}).Err; err != nil && known == nil && !s.Closed() {
			s.config.Log.Errorf("Nothing can be sent: %v", err)
		}
	}
}

func (s *Sink) due() (due bool) {
	if !s.floor.TryAcquire(1) {
		return false
	}
	defer s.floor.Release(1)
	idle := time.Since(s.played)
	s.with(func(r *register.Replica) { due = r.HasNews() })
	return s.line.Load().tokens.waiting() || idle > renewEvery || idle > tendEvery && (due || s.Lost() != nil)
}

// Close releases the last claims if the token comes promptly, and ends the connection. Claims that are left expire.
func (s *Sink) Close(ctx context.Context) {
	news := false
	s.with(func(r *register.Replica) { news = r.HasNews() })
	ctx, cancel := context.WithTimeout(ctx, transport.CloseTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.end)()
	if news && s.Lost() == nil {
		s.try(ctx, sink.Work{})
	}
	s.end()
	s.tending.Wait()
	_ = s.floor.Acquire(context.WithoutCancel(ctx), 1) // That context never ends.
	defer s.floor.Release(1)
	if l := s.line.Load(); l != nil {
		transport.CloseWithTimeout(context.WithoutCancel(ctx), l.conn, l.tokens.unseen())
	}
}
