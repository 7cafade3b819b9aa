package transport

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// onePull is within the transaction limit of every known provider.
var onePull = message.Amount{Messages: 100, Bytes: 16 << 20}

// Stream receives from a Pusher or a Puller alike, for a caller that acks whatever has arrived and gives nothing back.
// Only one goroutine may use it.
type Stream struct {
	conn Receiver
	// transacted is set where acks need a transaction.
	transacted bool
	allowed    message.Amount
	arrived    chan struct{}

	mu      sync.Mutex
	unacked []Tag
	bytes   int64 // This is the size of the unacked deliveries.
}

// Receive subscribes, and allows the source's whole window. The handler may be called until the connection ends.
func Receive(ctx context.Context, conn Receiver, src Source, handler Handler) (*Stream, error) {
	together := conn.Broker().SettlesTogether
	s := &Stream{conn: conn, transacted: together && !src.Browse, allowed: src.Window, arrived: make(chan struct{}, 1)}
	err := conn.Subscribe(ctx, src, func(burst Burst) {
		// This comes first, so that a caller which stops at the handler's word still acks the burst.
		s.mu.Lock()
		for _, d := range burst.Deliveries {
			if d.Unreadable == nil || together {
				s.unacked, s.bytes = append(s.unacked, d.Tag), s.bytes+d.Size
			}
		}
		s.mu.Unlock()
		handler(burst)
		select {
		case s.arrived <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	Allow(conn, s.allowed)
	return s, nil
}

// Poll asks the broker for what it has ready, which reaches the handler before Poll returns.
func (s *Stream) Poll(ctx context.Context) error {
	if pusher, ok := s.conn.(Pusher); ok {
		return pusher.Probe(ctx)
	}
	_, err := s.conn.(Puller).Pull(ctx, onePull, 0)
	return err
}

// Wait reports whether the handler has had a burst since the last Wait. It gives up when ctx ends, or after patience
// unless that is zero. It returns an error only if the connection has ended.
func (s *Stream) Wait(ctx context.Context, patience time.Duration) (arrived bool, err error) {
	if puller, ok := s.conn.(Puller); ok {
		for {
			n, err := puller.Pull(ctx, onePull, cmp.Or(patience, time.Second))
			if ctx.Err() != nil {
				return n > 0, nil
			}
			if n > 0 || err != nil || patience > 0 {
				return n > 0, err
			}
		}
	}
	var quiet <-chan time.Time
	if patience > 0 {
		quiet = time.After(patience)
	}
	select {
	case <-s.arrived:
		return true, nil
	case <-s.conn.Done():
		return false, s.conn.Err()
	case <-quiet:
	case <-ctx.Done():
	}
	return false, nil
}

// Ack settles what has arrived, and allows as much again. It leaves out the unreadable deliveries, unless the broker
// settles only all of them together.
func (s *Stream) Ack(ctx context.Context) error {
	s.mu.Lock()
	work, bytes := Work{Acks: s.unacked, Transacted: s.transacted}, s.bytes
	s.unacked, s.bytes = nil, 0
	s.mu.Unlock()
	if len(work.Acks) == 0 {
		return nil
	}
	if err := s.conn.Commit(ctx, work).Err; err != nil {
		return err
	}
	s.allowed.Messages += int64(len(work.Acks))
	s.allowed.Bytes += bytes
	Allow(s.conn, s.allowed)
	return nil
}
