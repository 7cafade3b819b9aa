package token

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// turn is the time for which this replica holds the token.
type turn struct {
	*Sink
	*register.Turn
	line *line
	held transport.Delivery
	// expires is set if the broker has given the token a lifetime.
	expires bool
}

// unconfirmed is a failure of the source, which says nothing against the sink.
type unconfirmed struct{ error }

// play takes the token, commits the work if the rules allow, and passes the token on. There may be no work at all.
// The caller has the floor.
func (s *Sink) play(ctx context.Context, work sink.Work) sink.Result {
	// A vendor's client may mark every token that it has prefetched as delivered, so one renewal must be enough.
	for mayRenew := true; ; mayRenew = false {
		l, err := s.connect(ctx)
		if err != nil {
			return unavailable(err)
		}
		if fits := s.fits(l, work); len(work.Writes) > fits || len(work.IDs) > register.MaxIDs {
			return tooLarge(work, fits)
		}
		t, err := s.take(ctx, l, mayRenew)
		if err != nil {
			return unavailable(err)
		}
		verdict := t.judge(work.IDs, work.Confirmed)
		if verdict == register.Unsure && !t.expires {
			started := time.Now()
			if err = confirm(ctx, work); err == nil {
				verdict = t.judge(work.IDs, started)
			}
		}
		if verdict == register.Clear && !t.expires && len(work.IDs) > 0 {
			return t.send(ctx, work)
		}
		switch failure := t.passOn(ctx, verdict == register.Full); {
		case verdict == register.Forked:
			l.close(ctx) // Each further try then waits for the dialer, and surveys the queue.
			return unavailable(errForked(l.queue))
		case t.expires:
			l.close(ctx)
			return unavailable(errExpires(l.queue))
		case verdict == register.Conflict:
			return sink.Result{Outcome: sink.Conflict}
		case verdict == register.Full:
			return unavailable(errFull(l.queue))
		case err != nil || failure != nil:
			return unavailable(cmp.Or(failure, err))
		case verdict == register.Clear:
			return sink.Result{Outcome: sink.Committed}
		}
	}
}

func unavailable(err error) sink.Result { return sink.Result{Outcome: sink.Unavailable, Err: err} }

// confirm gives up soon, since every other replica waits meanwhile. It leaves the question open, because a source that is
// only slow would end its session if it were interrupted.
func confirm(ctx context.Context, work sink.Work) (err error) {
	answer := make(chan error, 1)
	go func() { answer <- work.Confirm(context.WithoutCancel(ctx)) }()
	select {
	case err = <-answer:
	case <-time.After(patience / 2):
		err = context.DeadlineExceeded
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return unconfirmed{fmt.Errorf("another replica may have had these messages, since their source does not answer: %w", err)}
	}
	return nil
}

// fits is how many writes like those of some work one commit can hold, beside the receipt and the sending of the token.
func (s *Sink) fits(l *line, work sink.Work) int {
	limit := l.conn.Broker().Transaction
	if limit.Operations > 0 {
		limit.Operations--
	}
	byClaims := register.MaxIDs * max(1, len(work.Writes)) / max(1, len(work.IDs))
	return max(1, min(limit.MaxSends()-1, s.learned, byClaims))
}

func tooLarge(work sink.Work, fits int) sink.Result {
	return sink.Result{Outcome: sink.TooLarge, Fits: fits, Err: fmt.Errorf("the %d joined sends of one message are more than the broker "+
		"allows in a transaction: raise the broker's limit, or split the message into fewer", len(work.Writes))}
}

// take waits for the token. After an error, this replica does not hold it.
func (s *Sink) take(ctx context.Context, l *line, mayRenew bool) (*turn, error) {
	started := time.Now()
	d, came, err := l.tokens.take(ctx, patience)
	if err == nil && !came {
		if err = l.tokens.rest(s.life); err == nil {
			return nil, cmp.Or(ctx.Err(), errNoToken(l.queue))
		}
	}
	if err != nil {
		l.close(ctx)
		return nil, fmt.Errorf("cannot receive from the state queue %q: %w", l.queue.Name, err)
	}
	token, err := readToken(d, l.queue)
	if err != nil {
		l.close(ctx)
		return nil, err
	}
	s.config.Metrics.Token(time.Since(started), token.Size())
	t := &turn{Sink: s, line: l, held: d, expires: d.Message.Expiration != 0}
	s.with(func(r *register.Replica) {
		t.Turn, s.latest = r.Take(token, mayRenew && d.Message.Redeliveries > 0, time.Now()), token
	})
	return t, nil
}

func (t *turn) judge(ids []sink.ID, confirmed time.Time) (verdict register.Verdict) {
	t.with(func(*register.Replica) { verdict = t.Judge(ids, confirmed) })
	return verdict
}

// passOn ends a turn in which nothing is sent. Giving the token back would count against it, and a broker that has no room
// would soon have it reach its delivery limit. So this waits for the broker even some time after its caller has given up,
// and keeps a token whose successor is refused. Only where that costs nothing does it give way to a replica with more rights.
func (t *turn) passOn(caller context.Context, working bool) error {
	ctx, cancel := context.WithCancel(t.life)
	defer cancel()
	defer context.AfterFunc(caller, func() {
		select {
		case <-time.After(patience):
			cancel()
		case <-ctx.Done():
		}
	})()
	switch result, conn := t.commit(ctx, nil, nil, working), t.line.conn; {
	case result.Outcome == transport.Committed:
		return nil
	case result.Outcome == transport.Refused && conn.Err() == nil && (result.Refusals[0].Full || conn.Broker().SettlesTogether):
		t.line.tokens.keep(t.held)
		return errNotPassed(t.line.queue, result.Err)
	default:
		t.line.close(ctx)
		return errNotPassed(t.line.queue, result.Err)
	}
}

// commit consumes the token, and sends the next one after the other sends.
func (t *turn) commit(ctx context.Context, ids []sink.ID, sends []*message.Message, working bool) transport.Result {
	var next register.Token
	var crowdedOut int
	t.with(func(*register.Replica) { next, crowdedOut = t.Next(ids, working, rand.Uint64(), time.Now()) })
	work := transport.Work{Sends: append(slices.Clip(sends), tokenMessage(t.line.queue, next)), Acks: []transport.Tag{t.held.Tag}, Transacted: true}
	mayDrop := func(i int) bool { return t.config.Dropped != nil && i < len(sends) }
	dropped, result := commit.DroppingNotFound(work, mayDrop, func(work transport.Work) transport.Result {
		return commit.WithWarning(ctx, t.line.conn, work, t.config.Log)
	})
	if result.Outcome != transport.Committed {
		return result
	}
	t.with(func(*register.Replica) { t.Passed(next) })
	if !next.Forked && !t.expires { // Such a turn ends its connection, and only the dialer's pause spaces the next.
		t.config.Dialer.Answered()
	}
	for _, i := range dropped {
		t.config.Dropped(sends[i])
	}
	if crowdedOut > 0 {
		t.config.Log.Warnf("The token of the state queue %q has grown large, so it has given up %d claims that replicas left behind over %v ago. "+
			"Any of those messages that is still at its source will be sent again", t.line.queue.Name, crowdedOut, register.CrowdedRetention)
	}
	if t.line.tokens.rest(t.life) != nil {
		t.line.close(ctx)
	}
	return result
}

// maxLosses is how many connections in a row may end during sends before those count as refused. A broker may refuse a
// message just by hanging up.
const maxLosses = 3

// send ends a turn by committing the work.
func (t *turn) send(ctx context.Context, work sink.Work) sink.Result {
	sends := make([]*message.Message, len(work.Writes))
	for i, write := range work.Writes {
		sends[i] = write.(*message.Message)
	}
	t.steering.Check(t.line.conn.Broker(), sends, t.config.Log)
	result := t.commit(ctx, work.IDs, sends, true)
	if result.Outcome == transport.Refused && t.line.conn.Err() == nil {
		_ = t.passOn(ctx, false) // The next turn will meet the same failure, and report it.
	}
	switch refusals := result.Refusals; {
	case result.Outcome == transport.Committed:
		t.losses = 0
		return sink.Result{Outcome: sink.Committed, Fits: t.fits(t.line, work)}
	case errors.Is(result.Err, transport.ErrTransactionTooLarge):
		if len(work.IDs) > 1 {
			t.learned = max(1, len(sends)/2)
		}
		return tooLarge(work, max(1, len(sends)/2))
	case len(refusals) > 0 && refusals[0].Index < len(sends):
		return sink.Result{Outcome: sink.Refused, Err: refusals, MayBeOutage: refusals[0].Full}
	case result.Outcome == transport.RolledBack && len(refusals) == 0 && ctx.Err() == nil:
		if t.losses++; t.losses >= maxLosses {
			return sink.Result{Outcome: sink.Refused, Err: fmt.Errorf("%d connections in a row ended during a send, "+
				"so the broker may be refusing a message, as for its size: %s", t.losses, result.Err.Error())}
		}
	}
	return unavailable(result.Err)
}
