package consumer_test

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// pusher is a queue behind a wire protocol: it delivers what it is allowed, and commits just what it is told to.
type pusher struct {
	*queue
	// hangsUpOn, if set, tells the sends at which the broker ends the connection.
	hangsUpOn func(*message.Message) bool
	// connections, unless 0, is how many the broker takes.
	connections int

	// The queue's lock guards these.
	latest                       *pushed
	dials, spares, subscriptions int
}

// dialing is the change to a setup that has it use the pusher.
func (p *pusher) dialing(config *setup) { config.Dialer = p }

func (p *pusher) connect() *pushed {
	return &pushed{link: &link{queue: p.queue, done: make(chan struct{})}, broker: p, credit: make(chan int64, 1)}
}

func (p *pusher) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.dials++; p.connections > 0 && p.dials > p.connections {
		return nil, dial.Endpoint{}, errors.New("too many connections")
	}
	p.latest = p.connect()
	return p.latest, dial.Endpoint{}, nil
}

func (p *pusher) DialSpare(context.Context, dial.Endpoint) (transport.Conn, error) {
	p.with(func() { p.spares++ })
	return p.connect(), nil
}

// pushed is a transport.Creditor and a transport.Rehearser.
type pushed struct {
	*link
	broker *pusher
	credit chan int64 // This holds the latest total that has been allowed.
}

func (s *pushed) Subscribe(_ context.Context, _ transport.Source, handle transport.Handler) error {
	s.with(func() { s.broker.subscriptions++ })
	go func() {
		for delivered := int64(0); ; {
			var burst transport.Burst
			select {
			case allowed := <-s.credit:
				s.with(func() {
					for ; s.err == nil && delivered < allowed && len(s.ready) > 0; delivered++ {
						burst.Deliveries = append(burst.Deliveries, s.take())
					}
				})
			case <-s.done:
				return
			}
			if len(burst.Deliveries) > 0 {
				handle(burst)
			}
		}
	}()
	return nil
}

func (s *pushed) Allow(total message.Amount) {
	select {
	case <-s.credit:
	default:
	}
	s.credit <- total.Messages
}

func (s *pushed) Probe(context.Context) error { return s.Err() }

func (s *pushed) Rehearse(_ context.Context, sends []*message.Message) (err error) {
	s.with(func() { err = s.send(sends) })
	return err
}

// send ends the connection if the broker hangs up on one of the sends. The caller holds the lock.
func (s *pushed) send(sends []*message.Message) error {
	if s.broker.hangsUpOn != nil && slices.ContainsFunc(sends, s.broker.hangsUpOn) {
		s.rollBack(io.EOF)
	}
	return s.err
}

func (s *pushed) Commit(_ context.Context, work transport.Work) transport.Result {
	s.lock.Lock()
	defer s.lock.Unlock()
	if err := s.send(work.Sends); err != nil {
		return transport.RolledBackResult(err)
	}
	s.received = slices.DeleteFunc(s.received, func(n int) bool { return slices.Contains(work.Acks, transport.Tag(n)) })
	return s.store(work.Sends, len(work.Acks))
}
