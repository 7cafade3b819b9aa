package database

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Part is one output's share of a joined transaction. Each of its writes must be a *Change that has a row.
type Part struct {
	Inbox *Inbox
	sink.Work
	// Places is a sink.Part's. A part that is alone needs none.
	Places []int
}

// Commit is sink.Sink's.
func (in *Inbox) Commit(ctx context.Context, work sink.Work) sink.Result {
	return Commit(ctx, Part{Inbox: in, Work: work})
}

// SharesWith reports whether two inboxes can be in one Commit.
func (in *Inbox) SharesWith(other *Inbox) bool {
	return in.db.Config.address() == other.db.Config.address()
}

// Commit does the work of outputs to one database in one transaction, which has the longest of their timeouts.
// The parts are in the order of the config, and their deliveries are those of one session.
func Commit(ctx context.Context, parts ...Part) sink.Result {
	broken := func(w *Writer) bool { return w.broken.Load() }
	if slices.ContainsFunc(parts, func(p Part) bool { return slices.ContainsFunc(p.Inbox.output, broken) }) {
		return sink.Result{Outcome: sink.Unavailable, Err: ErrNotUndoable} // Each try would write the rows again.
	}
	lead := slices.MaxFunc(parts, func(a, b Part) int { return cmp.Compare(a.Inbox.db.Config.Timeout, b.Inbox.db.Config.Timeout) }).Inbox
	write := &Write{DB: lead.db, Claims: claimsOf(parts), Steps: stepsOf(parts)}
	if err := write.confirmEarly(ctx); err != nil {
		return sink.Result{Outcome: sink.Unavailable, Err: err}
	}
	started := time.Now()
	var err error
	for _, p := range parts {
		if err == nil {
			err = p.Inbox.ruleOutFormer(ctx, p.Work)
		}
	}
	if err == nil {
		err = write.commit(ctx)
	}
	switch {
	case err == nil:
		return sink.Result{Outcome: sink.Committed}
	case errors.Is(err, errClaimed):
		return sink.Result{Outcome: sink.Conflict}
	case sqlerr.Refused(err), sqlerr.CauseOf(err) == sqlerr.SuspectRow:
		return sink.Result{Outcome: sink.Refused, Err: err, MayBeOutage: !sqlerr.Refused(err)}
	case time.Since(started) >= lead.db.Config.Timeout && lead.answers(ctx):
		return sink.Result{Outcome: sink.TooSlow, Err: err}
	default:
		return sink.Result{Outcome: sink.Unavailable, Err: err}
	}
}

// confirmEarly spares the transaction from asking the source, unless the replica freezes in between. An outbox in the
// same SQLite file could not answer then, since the transaction holds that file's lock.
func (t *Write) confirmEarly(ctx context.Context) error {
	stale := slices.IndexFunc(t.Claims, func(c *Claim) bool { return time.Since(c.Confirmed) >= c.Inbox.retention/4 })
	if stale < 0 {
		return nil
	}
	ctx, cancel := t.DB.bound(ctx)
	defer cancel()
	asked := time.Now()
	if err := t.Claims[stale].confirm(ctx); err != nil {
		return err
	}
	for _, c := range t.Claims {
		c.Confirmed = asked
	}
	return nil
}

// claimsOf gives a claim for each table and retention. They are in an order that every replica keeps, so that two
// cannot deadlock. An id that several parts have in one table is claimed once, for the longest of their retentions.
func claimsOf(parts []Part) (claims []*Claim) {
	byInbox := func(a, b *Inbox) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(b.retention, a.retention))
	}
	for _, p := range slices.SortedStableFunc(slices.Values(parts), func(a, b Part) int { return byInbox(a.Inbox, b.Inbox) }) {
		for _, earlier := range claims {
			if earlier.Inbox.Table == p.Inbox.Table {
				p.IDs = slices.DeleteFunc(slices.Clone(p.IDs), func(id sink.ID) bool {
					_, taken := slices.BinarySearchFunc(earlier.IDs, id, sink.ID.Compare)
					return taken
				})
			}
		}
		if last := len(claims) - 1; last >= 0 && byInbox(claims[last].Inbox, p.Inbox) == 0 {
			claims[last].IDs = slices.SortedFunc(slices.Values(slices.Concat(claims[last].IDs, p.IDs)), sink.ID.Compare)
		} else {
			claims = append(claims, &Claim{Inbox: p.Inbox, Work: p.Work})
		}
	}
	return claims
}
