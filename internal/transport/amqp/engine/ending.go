package engine

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// SetHoldingAdvice gives the words that follow the error of a connection whose deliveries the broker takes back.
func (a *Adapter) SetHoldingAdvice(advice string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.holdingAdvice = advice
}

// noticeTakeBack ends the connection if the broker, as sender, has given deliveries an outcome other than accepted
// (part 2, section 2.6.12). They are then no longer ours to ack. RabbitMQ does so at its consumer timeout, and delivers
// nothing more until we settle them. Service Bus answers so to the ack of a message whose lock was lost.
func (a *Adapter) noticeTakeBack(state amqpcodec.Field) {
	switch kind, _ := state.Described(); {
	case a.session.stopped: // The broker may be echoing the outcomes with which we give deliveries back.
	case kind == amqpcodec.Released, kind == amqpcodec.Modified:
		a.relinquish("the broker has taken it back")
	case kind == amqpcodec.Rejected:
		outcome, _, _ := a.outcome(state)
		a.relinquish(fmt.Sprintf("the broker refused its ack: %v", outcome.Err))
	}
}

// Relinquish releases every unsettled delivery and ends the connection, with an error that wraps
// transport.ErrTakenBack and says what happened. From now on, nothing is acked or confirmed. Merely hanging up would
// count a delivery attempt against each message, so that a long outage would spend the broker's limit.
func (a *Adapter) Relinquish(what string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.relinquish(what)
}

func (a *Adapter) relinquish(what string) {
	s := &a.session
	if a.Err() != nil || s.stopped || a.closeQueued {
		return
	}
	if a.holdingAdvice != "" {
		what += "; " + a.holdingAdvice
	}
	a.ending, s.stopped = fmt.Errorf("%w: %s", transport.ErrTakenBack, what), true
	for _, link := range s.receivers {
		link.credit = 0 // With credit, a released message would come straight back.
		a.sendFlow(link)
	}
	if s.hasIDs {
		// A broker skips the ids in a range that are settled already.
		first := s.firstID
		if first > s.lastID {
			a.out.disposition(asReceiver, first, math.MaxUint32, true, released)
			first = 0
		}
		a.out.disposition(asReceiver, first, s.lastID, true, released)
	}
	a.queueClose()
	time.AfterFunc(transport.CloseTimeout, func() { _ = a.Fail(transport.ErrClosed) }) // The broker's answer comes sooner.
}

// noteID records the id of a new delivery.
func (s *session) noteID(id uint32) {
	if !s.hasIDs {
		s.firstID, s.hasIDs = id, true
	} else if id-s.firstID > maxWindow {
		s.firstID = id - maxWindow
	}
	s.lastID = id
}

func (a *Adapter) queueClose() {
	a.closeQueued = true
	a.out.end(a.out.begin(amqpcodec.Close), nil)
	a.flush()
}

// closeAnswerWait bounds the writing of our answer to a close frame, since the broker may have stopped reading.
const closeAnswerWait = 100 * time.Millisecond

// answerClose answers the broker's close frame with ours, unless it was itself the answer.
func (a *Adapter) answerClose(cause error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closeQueued {
		return
	}
	a.closeCause = cause
	a.queueClose()
	ctx, cancel := context.WithTimeout(context.Background(), closeAnswerWait)
	defer cancel()
	_ = a.await(ctx, func() bool { return len(a.out.Buf) == 0 && !a.writing }) // The connection ends either way.
}
