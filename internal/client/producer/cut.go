package producer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A batch that is too large for one of the broker's transactions is cut into parts, which commit in order. The caller
// can only send a failed batch again whole, which would repeat the parts that have committed. So the later parts are
// rehearsed before the first one commits, and from then on they wait for a full queue or a lost connection.

// maxPause is the longest wait between two tries of a part.
const maxPause = 5 * time.Second

// Send returns nil once the broker has confirmed every message.
func (p *Producer) Send(ctx context.Context, batch []*message.Message) error {
	if conn, _ := p.current(); conn == nil || conn.Err() != nil {
		return ErrDisconnected
	}
	pauses := backoff.NewExponentialBackOff(backoff.WithMaxInterval(maxPause), backoff.WithMaxElapsedTime(0))
	for sent, warned := 0, false; sent < len(batch); {
		limit := p.limit()
		part := batch[sent:][:min(limit, len(batch)-sent)]
		var err error
		for next := len(part); sent == 0 && next < len(batch) && err == nil; next += limit {
			err = p.rehearse(ctx, batch[next:][:min(limit, len(batch)-next)])
		}
		if err == nil {
			err = p.sendPart(ctx, part)
		}
		_, transacted := p.current()
		switch {
		case err == nil:
			sent += len(part)
			pauses.Reset()
		case errors.Is(err, transport.ErrTransactionTooLarge) && p.config.Transactions == commit.TransactionsRequired:
			return fmt.Errorf("%w; send smaller batches, or set transactions to auto, which cuts them", err)
		case errors.Is(err, transport.ErrTransactionTooLarge) && len(part) > 1 && transacted:
			p.learn(len(part) / 2)
		case sent == 0:
			return err
		case ctx.Err() == nil && mayPass(err):
			if !warned {
				p.config.Log.Warnf("%d of a batch of %d messages have been sent, and the others wait: %v", sent, len(batch), err)
			}
			warned = true
			select {
			case <-time.After(pauses.NextBackOff()):
			case <-ctx.Done():
			}
		default:
			p.config.Log.Warnf("The first %d of a batch of %d messages have been sent, so they may arrive twice: %v", sent, len(batch), err)
			return err
		}
	}
	return nil
}

// mayPass reports whether an error is about the broker's present state, and not about the messages.
func mayPass(err error) bool {
	refusals, refused := errors.AsType[transport.Refusals](err)
	return errors.Is(err, ErrDisconnected) || refused && refusals[0].Full
}

// limit is how many messages one commit may send. A user who requires transactions gets one for each batch, or a refusal.
func (p *Producer) limit() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.transacted || p.config.Transactions == commit.TransactionsRequired {
		return math.MaxInt32
	}
	return min(p.conn.Broker().Transaction.MaxSends(), p.learned)
}

// learn lowers the limit, for a broker that allows less than its stock setting.
func (p *Producer) learn(limit int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if limit < p.learned {
		p.learned = limit
		p.config.Log.Infof("The broker has refused a transaction for its size, so batches are now cut to %d messages", limit)
	}
}

// rehearse gives the refusals that a part would meet. Any other failure is left for the real send to find.
func (p *Producer) rehearse(ctx context.Context, part []*message.Message) error {
	conn, _ := p.current()
	work := transport.Work{Sends: part, Transacted: true, Rehearsal: true}
	_, result := commit.DroppingNotFound(work, func(int) bool { return p.config.Dropped != nil }, func(rest transport.Work) transport.Result {
		return commit.WithWarning(ctx, conn, rest, p.config.Log)
	})
	if result.Outcome == transport.Refused {
		return result.Err
	}
	return nil
}
