package openwire

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

// vital is the call of every command whose answer nobody awaits, but whose failure ends the connection. With no call at all, that
// failure could be taken for the refusal of a send.
const vital codec.Call = math.MaxInt32

// exchange is frames that are written together, and the broker's answers to them.
type exchange struct {
	codec.Writer
	conn   *conn
	ticket framed.Ticket
	calls  []codec.Call

	// The lock of answers guards the rest, until done is closed.

	// responses has the exception that each call drew, or nil. fenced has the first that came before each fence.
	responses, fenced []*codec.Exception
	awaited           int
	done              chan struct{}
}

func (c *conn) newExchange() *exchange {
	return &exchange{Writer: c.newWriter(), conn: c, done: make(chan struct{})}
}

// ask gives the id for a command whose answer is to be awaited.
func (x *exchange) ask() codec.Call {
	call := codec.Call(x.conn.answers.lastCall.Add(1)%uint32(vital-1) + 1)
	x.calls = append(x.calls, call)
	return call
}

// unask takes back the latest ask, whose command could not be written.
func (x *exchange) unask() { x.calls = x.calls[:len(x.calls)-1] }

// queue hands the frames to the writer.
func (x *exchange) queue() {
	a := &x.conn.answers
	a.mu.Lock()
	defer a.mu.Unlock()
	x.responses, x.awaited = make([]*codec.Exception, len(x.calls)), len(x.calls)+len(x.fenced)
	for i, call := range x.calls {
		a.calls[call] = slot{x, i}
	}
	for i := range x.fenced {
		a.fences = append(a.fences, slot{x, i})
	}
	if x.awaited == 0 {
		close(x.done)
	}
	x.ticket, x.Batch = x.conn.writer.Queue(x.Batch), nil
}

// wait returns nil once every answer has come, even if the connection has ended since.
func (x *exchange) wait(ctx context.Context) (err error) {
	select {
	case <-x.done:
		return nil
	case <-x.conn.Done():
		err = x.conn.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-x.done:
		return nil
	default:
		return err
	}
}

// ready says why the frames should not be queued, or returns nil.
func (x *exchange) ready(ctx context.Context) error { return cmp.Or(x.conn.Err(), ctx.Err()) }

func (x *exchange) run(ctx context.Context) error {
	if err := x.ready(ctx); err != nil {
		return err
	}
	x.queue()
	return x.wait(ctx)
}

// call writes some commands, and returns the first exception among their answers as a *brokerError.
func (c *conn) call(ctx context.Context, write func(*exchange) error) error {
	x := c.newExchange()
	if err := write(x); err != nil {
		return err
	}
	if err := x.run(ctx); err != nil {
		return err
	}
	return c.errorOf(firstOf(x.responses))
}

func firstOf(exceptions []*codec.Exception) *codec.Exception { return cmp.Or(exceptions...) }

// slot is the place for one answer.
type slot struct {
	exchange *exchange
	index    int
}

func (s slot) fill() {
	if s.exchange.awaited--; s.exchange.awaited == 0 {
		close(s.exchange.done)
	}
}

// answers brings what the reader finds to the exchanges that wait for it.
type answers struct {
	lastCall atomic.Uint32

	mu     sync.Mutex
	calls  map[codec.Call]slot
	fences []slot // These are in the order in which they were written.
}

// respond ignores an answer that nobody waits for, such as one to a keep-alive.
func (a *answers) respond(call codec.Call, e *codec.Exception) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, awaited := a.calls[call]
	if !awaited {
		return
	}
	delete(a.calls, call)
	s.exchange.responses[s.index] = e
	s.fill()
}

// blameFence puts an error down to the commands before the next fence, and reports false if there is none.
func (a *answers) blameFence(e *codec.Exception) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.fences) == 0 {
		return false
	}
	first := &a.fences[0].exchange.fenced[a.fences[0].index]
	*first = cmp.Or(*first, e)
	return true
}

func (a *answers) passFence() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.fences) == 0 {
		return errors.New("the broker answered a pull that we did not make")
	}
	a.fences[0].fill()
	a.fences[0], a.fences = slot{}, a.fences[1:]
	return nil
}
