package token

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// site is a state queue at the broker that has answered.
type site struct {
	conn     transport.Conn
	endpoint dial.Endpoint
	dialer   dial.Connector
	queue    message.Destination
}

func reach(ctx context.Context, dialer dial.Connector, queue message.Destination) (*site, error) {
	conn, endpoint, err := dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &site{conn: conn, endpoint: endpoint, dialer: dialer, queue: queue}
	if err := Supports(conn.Broker(), queue); err != nil {
		s.close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *site) close(ctx context.Context) {
	transport.CloseWithTimeout(context.WithoutCancel(ctx), s.conn, nil)
}

// aside lends a connection that can subscribe once, and leaves the site's own able to. A vendor's client can subscribe
// again and again, and a second one would cost a second JVM.
func (s *site) aside(ctx context.Context, work func(transport.Conn) error) error {
	if puller, ok := s.conn.(transport.Puller); ok {
		if err := work(s.conn); err != nil {
			return err
		}
		if err := puller.Detach(ctx); err != nil {
			return fmt.Errorf("cannot close the consumer of the state queue %q: %w", s.queue.Name, err)
		}
		return nil
	}
	spare, err := s.dialer.DialSpare(ctx, s.endpoint)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(context.WithoutCancel(ctx), spare, nil)
	return work(spare)
}

// surveyTimeout bounds one browse.
const surveyTimeout = 30 * time.Second

func (s *site) survey(ctx context.Context) (found survey, err error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	err = s.aside(ctx, func(conn transport.Conn) (err error) {
		found, err = browse(ctx, conn, s.queue)
		return err
	})
	return found, err
}

// othersTimeout is how long the other URLs of a config get to answer. A backup that stands by never does.
const othersTimeout = 3 * time.Second

// checkOthers refuses URLs that lead to separate brokers, as the active nodes of a cluster are. Each would have a state
// queue of its own, and a replica that failed over would not find its claims. id is that of this site's marker, if it has one.
func (s *site) checkOthers(ctx context.Context, endpoints []dial.Endpoint, id string) error {
	ctx, cancel := context.WithTimeout(ctx, othersTimeout)
	defer cancel()
	var asking sync.WaitGroup
	differs := make(chan dial.Endpoint, len(endpoints))
	for _, other := range endpoints {
		if other == s.endpoint {
			continue
		}
		asking.Go(func() {
			conn, err := s.dialer.DialSpare(ctx, other)
			if err != nil {
				return
			}
			defer transport.CloseWithTimeout(context.WithoutCancel(ctx), conn, nil)
			if found, err := browse(ctx, conn, s.queue); err == nil && found.id() != id {
				differs <- other
			}
		})
	}
	if asking.Wait(); len(differs) > 0 {
		return errSeparate(s.endpoint, <-differs, s.queue)
	}
	return nil
}

func errSeparate(one, other dial.Endpoint, queue message.Destination) error {
	return fmt.Errorf("%s and %s do not share the state queue %q, so a failover between them would repeat messages: "+
		"list only one broker, or one pair of a primary and its backup", one, other, queue.Name)
}
