package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/memory"
)

// fanIn is a receiver that reads from several. Benthos has one goroutine for an input, so each call on a receiver
// runs in a goroutine of its own. A call begins only while Benthos waits in one of ours, and under its context. So
// each connection is at most one epoch ahead of the pipeline, and takes no other once Benthos has stopped reading.
type fanIn struct {
	lanes []*lane
	// answers has room for one from each lane.
	answers chan answer
}

// lane is one of the receivers. Only failure is for any other goroutine than Benthos's.
type lane struct {
	receiver
	log       *service.Logger
	connected bool
	// cancel ends the call that is under way, and is nil if there is none.
	cancel context.CancelFunc
	// failure is why the lane has been unable to connect, if it has tried.
	failure atomic.Pointer[error]
}

// answer is the result of a call of connect or read.
type answer struct {
	lane  *lane
	batch service.MessageBatch
	ack   service.AckFunc
	err   error
}

// newReceiver returns a receiver of so many connections, each of which build makes.
func newReceiver(n int, log *service.Logger, build func(i int, log *service.Logger) receiver) receiver {
	if n == 1 {
		return build(0, log)
	}
	memory.FavourSpeed()
	f := &fanIn{answers: make(chan answer, n)}
	for i := range n {
		log := log.With("connection", i+1)
		f.lanes = append(f.lanes, &lane{receiver: build(i, log), log: log})
	}
	return f
}

// next has every lane connect or read, and waits for the first answer. That has no lane if ctx ends first.
func (f *fanIn) next(ctx context.Context) answer {
	for _, l := range f.lanes {
		if l.cancel == nil {
			var call context.Context
			call, l.cancel = context.WithCancel(ctx)
			go l.call(call, l.connected, f.answers)
		}
	}
	select {
	case a := <-f.answers:
		a.lane.cancel()
		a.lane.cancel = nil
		return a
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	}
}

var errInterrupted = errors.New("the call's context has ended")

func (l *lane) call(ctx context.Context, connected bool, answers chan<- answer) {
	a := answer{lane: l}
	if connected {
		a.batch, a.ack, a.err = l.read(ctx)
	} else if a.err = l.connect(ctx); a.err == nil {
		l.failure.Store(nil)
	} else if ctx.Err() == nil {
		l.failure.Store(new(a.err))
	}
	if a.err != nil && ctx.Err() != nil {
		answers <- answer{lane: l, err: errInterrupted}
		return
	}
	answers <- a
}

// connect returns once any lane has connected. read sees to the others.
func (f *fanIn) connect(ctx context.Context) error {
	for !f.anyConnected() {
		switch a := f.next(ctx); {
		case a.err == nil:
			a.lane.connected = true
		case !errors.Is(a.err, errInterrupted):
			return a.err
		}
	}
	return nil
}

// read reports a disconnection only once no lane is left.
func (f *fanIn) read(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for f.anyConnected() {
		switch a := f.next(ctx); {
		case a.batch != nil || a.lane == nil || endsInput(a.err):
			return a.batch, a.ack, a.err
		case a.err == nil:
			a.lane.connected = true
		case errors.Is(a.err, engine.ErrDisconnected):
			a.lane.connected = false
		case !errors.Is(a.err, errInterrupted):
			a.lane.log.Errorf("Failed to connect, while other connections go on: %v", a.err)
		}
	}
	return nil, nil, engine.ErrDisconnected
}

func (f *fanIn) anyConnected() bool {
	return slices.ContainsFunc(f.lanes, func(l *lane) bool { return l.connected })
}

func (f *fanIn) lost() error {
	for i, l := range f.lanes {
		err := l.lost()
		if failure := l.failure.Load(); failure != nil {
			err = *failure
		}
		if err != nil {
			return fmt.Errorf("connection %d of %d: %w", i+1, len(f.lanes), err)
		}
	}
	return nil
}

// close drops the batches that Benthos has not taken, which their engines then give back.
func (f *fanIn) close(ctx context.Context) {
	calls := 0
	for _, l := range f.lanes {
		if l.cancel != nil {
			l.cancel()
			l.cancel, calls = nil, calls+1
		}
	}
	for range calls {
		<-f.answers
	}
	var closing sync.WaitGroup
	for _, l := range f.lanes {
		closing.Go(func() { l.close(ctx) })
	}
	closing.Wait()
}
