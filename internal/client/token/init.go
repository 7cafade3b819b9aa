package token

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Mending says what Init may do to a state queue that has been set up before.
type Mending struct {
	// Adopt gives it to this output, with its claims.
	Adopt bool
	// Repair makes one token of all that can be found. With Force, there need be none.
	Repair, Force bool
}

// Report says what Init has done.
type Report struct {
	// Broker describes where the state queue is.
	Broker string
	// Changed is set if it has made a token, and Merged counts those whose claims that has.
	Changed bool
	Merged  int
}

// Init sets up a state queue unless that has been done, and succeeds only if a sink can then use it. Any number of calls
// may run at once, also beside running replicas.
func Init(ctx context.Context, config Config, mending Mending) (Report, error) {
	at, err := reach(ctx, config.Dialer, config.Queue)
	if err != nil {
		return Report{}, err
	}
	in := &initiation{site: at, config: config, Mending: mending}
	in.report.Broker = fmt.Sprintf("%s, %s", at.endpoint, at.conn.Broker())
	err = config.advise(in.run(ctx))
	if at.close(ctx); err != nil {
		return in.report, err
	}
	config.Dialer.Answered()
	trial := New(config)
	defer trial.Close(ctx)
	return in.report, trial.try(ctx, sink.Work{}).Err
}

type initiation struct {
	*site
	config Config
	Mending
	report Report
}

// look surveys the queue, and reports whether it must be changed.
func (in *initiation) look(ctx context.Context) (found survey, needed bool, err error) {
	found, err = in.survey(ctx)
	foreign := slices.IndexFunc(found.markers, func(m marker) bool { return m.Owner != in.config.Owner })
	if err == nil && foreign >= 0 && !in.Adopt {
		err = errOwned(in.queue, found.markers[foreign].Owner)
	}
	return found, len(found.markers) == 0 || foreign >= 0 || in.Repair, err
}

// flagLifetime is how long a flag may stand before it is taken for that of an Init which has died.
const flagLifetime = 2 * patience

// run makes sure that only one Init at a time changes the queue, since two tokens must never be made. Each first puts up a
// flag, and then looks. Of two that overlap, at least one sees the other's flag, takes its own down, and tries again later.
func (in *initiation) run(ctx context.Context) error {
	firstSeen := map[string]time.Time{}
	for {
		found, needed, err := in.look(ctx)
		if err != nil || !needed && len(found.flags) == 0 {
			return err
		}
		if len(found.flags) == 0 {
			if done, err := in.underFlag(ctx, found.id()); done || err != nil {
				return err
			}
		}
		for _, flag := range found.flags {
			if firstSeen[flag] = cmp.Or(firstSeen[flag], time.Now()); time.Since(firstSeen[flag]) > flagLifetime {
				if err := in.remove(ctx, flag); err != nil {
					return err
				}
			}
		}
		select {
		case <-time.After(mathrand.N(time.Second)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// underFlag reports false if it has given way to another Init.
func (in *initiation) underFlag(ctx context.Context, id string) (done bool, err error) {
	if err := in.checkOthers(ctx, in.config.Endpoints, id); err != nil {
		return false, err
	}
	flag := newMarker("", in.config.Owner).message(in.queue, roleFlag)
	if err := in.conn.Commit(ctx, transport.Work{Sends: []*message.Message{flag}, Transacted: true}).Err; err != nil {
		return false, fmt.Errorf("cannot send to the state queue %q; have it created, and let this user send to it: %w", in.queue.Name, err)
	}
	own := property(flag, nameProperty)
	defer func() { err = cmp.Or(err, in.remove(context.WithoutCancel(ctx), own)) }()

	found, needed, err := in.look(ctx)
	switch {
	case err != nil:
		return false, err
	case !slices.Contains(found.flags, own):
		return false, fmt.Errorf("the state queue %q does not show what is sent to it: stop whatever else reads it, and use a plain queue on one broker", in.queue.Name)
	case len(found.flags) > 1:
		return false, nil
	case needed:
		err = in.rebuild(ctx, found)
	}
	return true, err
}

// These are how long rebuild waits for a token that there is no reason to expect, where a replica may be about to pass one on.
const (
	glance      = time.Second
	repairQuiet = 3 * time.Second
)

// rebuild replaces the tokens with one, in the transaction that sends a new marker. It then takes the old markers away.
func (in *initiation) rebuild(ctx context.Context, found survey) error {
	err := in.aside(ctx, func(conn transport.Conn) error {
		work := transport.Work{Transacted: true}
		var tokens []register.Token
		taker := newTaker(conn, source(in.queue, roleProperty, string(roleToken)))
		for {
			wait := glance
			if in.Repair {
				wait = repairQuiet
			}
			if len(tokens) == 0 && len(found.markers) > 0 && !in.Force {
				wait = patience
			}
			d, came, err := taker.take(ctx, wait)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return fmt.Errorf("cannot receive from the state queue %q: %w", in.queue.Name, err)
			} else if !came {
				break
			}
			t, err := readToken(d, in.queue)
			if err != nil {
				return err
			}
			tokens, work.Acks = append(tokens, t), append(work.Acks, d.Tag)
		}
		if len(tokens) == 0 && len(found.markers) > 0 && !in.Force {
			return errNoToken(in.queue)
		}
		work.Sends = []*message.Message{
			newMarker(cmp.Or(found.id(), rand.Text()), in.config.Owner).message(in.queue, roleMarker),
			tokenMessage(in.queue, register.Merged(tokens, mathrand.Uint64(), time.Now())),
		}
		if err := conn.Commit(ctx, work).Err; err != nil {
			return fmt.Errorf("cannot put a token in the state queue %q: %w", in.queue.Name, err)
		}
		in.report.Changed, in.report.Merged = true, len(tokens)
		return nil
	})
	for _, name := range found.markerNames {
		if err == nil {
			err = in.remove(ctx, name)
		}
	}
	return err
}

// remove consumes one message, unless somebody else has.
func (in *initiation) remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	return in.aside(ctx, func(conn transport.Conn) error {
		d, came, err := newTaker(conn, source(in.queue, nameProperty, name)).take(ctx, repairQuiet)
		if came {
			err = conn.Commit(ctx, transport.Work{Acks: []transport.Tag{d.Tag}, Transacted: true}).Err
		}
		if err != nil {
			return fmt.Errorf("cannot receive from the state queue %q: %w", in.queue.Name, err)
		}
		return nil
	})
}
