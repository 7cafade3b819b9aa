package token

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
)

// line is a sink's connection, whose state queue has passed a survey.
type line struct {
	*site
	tokens *taker
	// id is that of the state queue's marker.
	id string
}

// connect gives the line, which is a new one if the last has ended. The caller has the floor.
func (s *Sink) connect(ctx context.Context) (*line, error) {
	previous := s.line.Load()
	if previous != nil {
		if previous.conn.Err() == nil {
			return previous, nil
		}
		previous.close(ctx)
	}
	at, err := reach(ctx, s.config.Dialer, s.config.Queue)
	if err != nil {
		return nil, err
	}
	l := &line{site: at, tokens: newTaker(at.conn, source(at.queue, roleProperty, string(roleToken)))}
	if l.id, err = s.inspect(ctx, at, previous); err != nil {
		at.close(ctx)
		return nil, err
	}
	s.line.Store(l)
	if previous != nil {
		s.config.Metrics.Reconnect()
	}
	return l, nil
}

// inspect surveys a state queue before this replica takes its token, and gives its marker's id.
func (s *Sink) inspect(ctx context.Context, at *site, previous *line) (id string, err error) {
	found, err := at.survey(ctx)
	if err == nil {
		err = found.usableBy(s.config.Owner, at.queue)
	}
	switch id = found.id(); {
	case err != nil:
	case previous == nil:
		err = at.checkOthers(ctx, s.config.Endpoints, id)
	case id != previous.id && at.endpoint != previous.endpoint:
		err = errSeparate(previous.endpoint, at.endpoint, at.queue)
	case id != previous.id:
		s.config.Log.Warnf("The state queue %q has been set up anew, so the messages of the last commits before that can repeat", at.queue.Name)
	}
	if err != nil {
		return "", err
	}
	// One browse may show a token and then its successors. But if the next still shows an earlier one, both exist.
	s.sight(found.tokens, nil)
	if len(found.tokens) > 1 {
		again, err := at.survey(ctx)
		if err != nil {
			return "", err
		}
		s.sight(again.tokens, found.tokens)
	}
	return id, nil
}

func (s *Sink) sight(tokens, earlier []register.Stamp) {
	s.with(func(r *register.Replica) {
		for _, t := range tokens {
			r.Sight(t, earlier)
		}
	})
}
