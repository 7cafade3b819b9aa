package requester

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Result is a request's reply, or why it has none.
type Result struct {
	Reply *message.Message
	Err   error
}

// call is one request. Whoever takes it out of Requester.pending sets its result and closes done.
type call struct {
	key        string
	assignedID string // This is set where the connection chooses the request's message id.
	request    *message.Message
	result     Result
	done       chan struct{}
}

// Exchange sends the requests together, and returns when each has its result. It takes them over,
// and sets their ids, reply-to and expiry. A request that may have reached the broker is never sent again.
func (r *Requester) Exchange(ctx context.Context, requests []*message.Message) []Result {
	if len(requests) == 0 {
		return nil
	}
	s := r.enter()
	defer r.leave()
	deadline := time.Now().Add(r.config.Timeout)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, fmt.Errorf("%w after %v", ErrTimeout, r.config.Timeout))
	defer cancel()

	calls := r.register(requests, deadline)
	via, err := r.send(ctx, s, calls)
	if err == nil {
		err = r.await(ctx, via, calls)
	}
	results := make([]Result, len(calls))
	for i, c := range calls {
		if err != nil && r.finish(c.key, Result{Err: fmt.Errorf("no reply from %s: %w", c.request.To, err)}) && errors.Is(err, ErrTimeout) {
			r.config.Metrics.TimedOut()
		}
		<-c.done
		results[i] = c.result
		if c.assignedID != "" {
			r.assigned.forget(c.assignedID)
		}
	}
	return results
}

func (r *Requester) register(requests []*message.Message, deadline time.Time) []*call {
	calls := make([]*call, len(requests))
	for i, m := range requests {
		key := r.newKey(deadline)
		if !r.config.ByMessageID {
			m.CorrelationID = message.ID{Value: key}
		}
		if m.Expiration == 0 || m.Expiration > deadline.UnixMilli() {
			m.Expiration = deadline.UnixMilli()
		}
		calls[i] = &call{key: key, request: m, done: make(chan struct{})}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range calls {
		r.pending[c.key] = c
	}
	r.config.Metrics.Pending(len(r.pending))
	return calls
}

// finish gives a call its result, and reports whether it was still waiting for one.
func (r *Requester) finish(key string, result Result) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.pending[key]
	if c == nil {
		return false
	}
	delete(r.pending, key)
	r.config.Metrics.Pending(len(r.pending))
	c.result = result
	close(c.done)
	return true
}

// send returns the connection on which the requests went out, or may have.
func (r *Requester) send(ctx context.Context, s *supervisor, calls []*call) (*connection, error) {
	requests := make([]*message.Message, len(calls))
	for {
		via, err := s.connected(ctx)
		if err != nil {
			return nil, err
		}
		for i, c := range calls {
			c.request.ID, c.request.ReplyTo = r.messageID(c.key, via.conn.Broker()), via.replyTo
			c.request.MadeUpID = false // A responder may correlate by it.
			requests[i] = c.request
		}
		result := s.send(ctx, via, requests)
		for i, refusal := range result.Refusals {
			r.finish(calls[refusal.Index].key, Result{Err: result.Refusals[i : i+1]})
		}
		for i, id := range result.IDs {
			if calls[i].assignedID = id; id == "" {
				continue
			}
			if reply, come := r.assigned.assign(id, calls[i].key); come {
				r.finish(calls[i].key, reply)
			}
		}
		switch {
		case result.Outcome == transport.Committed, result.Outcome == transport.Refused, result.Outcome == transport.InDoubt:
			return via, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("%w, before the broker confirmed the send", context.Cause(ctx))
		}
	}
}

// await returns nil once every call is done.
func (r *Requester) await(ctx context.Context, via *connection, calls []*call) error {
	var lost <-chan struct{} // a fixed queue keeps replies for the next connection
	if r.config.ReplyTo.IsZero() {
		lost = via.conn.Done()
	}
	for _, c := range calls {
		select {
		case <-c.done:
		case <-lost:
			return fmt.Errorf("%w: %w", ErrReplyLost, via.conn.Err())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func resultOf(d transport.Delivery) Result {
	if d.Unreadable != nil {
		return Result{Err: fmt.Errorf("the reply cannot be read: %w", d.Unreadable)}
	}
	return Result{Reply: d.Message}
}

// matchAssigned is match for a connection that chooses the ids of our requests.
func (r *Requester) matchAssigned(d transport.Delivery) {
	id, result := d.Message.CorrelationID.CorrelationID(), resultOf(d)
	if id == "" {
		r.match(d) // It warns of a responder that copies some other header.
	} else if key := r.assigned.find(id, result, r.config.Timeout); key != "" {
		r.finish(key, result)
	}
}

// match hands a reply to its call. It runs on a connection's reader.
func (r *Requester) match(d transport.Delivery) {
	id, result := d.Message.CorrelationID.CorrelationID(), resultOf(d)
	switch key := keyOf(id); {
	case r.finish(key, result):
	case key != "":
		r.config.Log.Debugf("No request waits any more for the reply with correlation id %q", id)
	default:
		r.unmatchedWarning.Do(func() {
			r.config.Log.Warnf("Reply %q does not carry the id of any request, and is dropped like all such: "+
				"check that correlate names what the responder copies into JMSCorrelationID", d.Message.ID.MessageID())
		})
	}
}
