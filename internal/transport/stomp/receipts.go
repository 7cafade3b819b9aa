package stomp

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// brokerError is an ERROR frame, in words fit for a log.
type brokerError struct {
	reason string
	cause  provider.Cause // the zero value if it is no known one
}

func (e *brokerError) Error() string { return e.reason }

// brokerError reads an ERROR frame. It never quotes the frame's body, which may hold a stack trace or a whole message.
func (c *conn) brokerError(f *inbound) *brokerError {
	e := &brokerError{reason: c.opts.Reason(f.get(frame.Message))}
	// Headline cuts off any quoted message, so that a message's own content cannot be taken for a known cause.
	said := transport.Headline(f.get(frame.Message)) + "\n" + transport.Headline(string(f.body))
	if e.reason == "" {
		e.reason = "no reason given"
	}
	for _, cause := range c.codec.Causes {
		if strings.Contains(said, cause.Text) {
			e.cause = cause
			break
		}
	}
	if e.cause.Meaning != "" {
		e.reason = e.cause.Meaning + " (" + e.reason + ")"
	}
	return e
}

// answer is what the broker said to one frame.
type answer struct {
	given   bool
	refusal *brokerError // nil for a RECEIPT
}

// receiptGroup is a group of frames that each await a RECEIPT or an ERROR. The answers come in any order.
type receiptGroup struct {
	number  uint64
	answers []answer
	waiting int
	done    chan struct{}
}

// receipts matches answers to frames, by receipt ids of the form <prefix><group number>.<position in the group>.
type receipts struct {
	prefix string
	// sending counts the groups of SEND frames, which a full broker may leave unanswered for any length of time.
	sending atomic.Int64

	mu   sync.Mutex
	last uint64
	open map[uint64]*receiptGroup
}

// start asks for a receipt on each of the frames, of which there is at least one.
func (rs *receipts) start(frames ...*frame.Frame) *receiptGroup {
	r, stem := rs.newGroup(len(frames))
	for i, f := range frames {
		f.Header.Add(frame.Receipt, stem+strconv.Itoa(i))
	}
	return r
}

// expect awaits one answer that is no RECEIPT, but carries the id that expect returns.
func (rs *receipts) expect() (r *receiptGroup, id string) {
	r, stem := rs.newGroup(1)
	return r, stem + "0"
}

func (rs *receipts) newGroup(size int) (r *receiptGroup, stem string) {
	r = &receiptGroup{answers: make([]answer, size), waiting: size, done: make(chan struct{})}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.open == nil {
		rs.open = map[uint64]*receiptGroup{}
	}
	rs.last++
	r.number, rs.open[rs.last] = rs.last, r
	return r, rs.prefix + strconv.FormatUint(r.number, 10) + "."
}

// answer records an answer, and reports whether anyone was waiting for it.
func (rs *receipts) answer(receiptID string, refusal *brokerError) bool {
	id, ours := strings.CutPrefix(receiptID, rs.prefix)
	first, second, _ := strings.Cut(id, ".")
	number, _ := strconv.ParseUint(first, 10, 64)
	position, err := strconv.ParseUint(second, 10, 31)

	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.open[number]
	if !ours || err != nil || r == nil || int(position) >= len(r.answers) || r.answers[position].given {
		return false
	}
	r.answers[position] = answer{given: true, refusal: refusal}
	r.waiting--
	if r.waiting == 0 {
		close(r.done)
	}
	return true
}

// end stops the wait for answers, and makes those that came safe to read.
func (rs *receipts) end(r *receiptGroup) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.open, r.number)
}

// exchange writes frames and waits for the group's answers. After an error, queued tells whether the broker may have
// seen the frames.
func (c *conn) exchange(ctx context.Context, r *receiptGroup, frames []*frame.Frame) (queued bool, err error) {
	err = c.write(ctx, frames...)
	if err == nil {
		queued, err = true, c.await(ctx, r)
	}
	c.receipts.end(r)
	if r.waiting == 0 {
		err = nil
	}
	return queued, err
}

// maxHeartBeatBytes is more than heart-beats, or the receipts that stand in for them, fill in one idle timeout.
const maxHeartBeatBytes = 4 << 10

// await waits for a group's answers. It ends the connection if the broker gives none for the idle timeout, even though
// its heart-beats continue. Answers queue behind our sends and behind deliveries, so time spent on either does not
// count.
func (c *conn) await(ctx context.Context, r *receiptGroup) error {
	for {
		sending, received := c.receipts.sending.Load() > 0, c.bytesRead.Load()
		select {
		case <-r.done:
			return nil
		case <-c.Done():
			return c.Err()
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(c.opts.IdleTimeout):
			if !sending && c.receipts.sending.Load() == 0 && c.bytesRead.Load()-received < maxHeartBeatBytes {
				_ = c.Fail(fmt.Errorf("the broker gave no answer for %v (idle_timeout)", c.opts.IdleTimeout))
			}
		}
	}
}

// confirm writes frames and waits for a receipt of the last.
func (c *conn) confirm(ctx context.Context, frames ...*frame.Frame) error {
	r := c.receipts.start(frames[len(frames)-1])
	if _, err := c.exchange(ctx, r, frames); err != nil {
		return err
	}
	return r.refusal()
}

// refusal returns the first ERROR among the answers of a group that has ended.
func (r *receiptGroup) refusal() error {
	for _, a := range r.answers {
		if a.refusal != nil {
			return a.refusal
		}
	}
	return nil
}
