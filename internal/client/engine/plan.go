package engine

import (
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// part is what one sink is to claim and write of some attempts.
type part struct {
	to   *joined
	work sink.Work
	// from has the delivery of each write, where that is known.
	from []*Delivery
	// claimed has the deliveries whose ids the work has.
	claimed []claimed
	// repeats is set if two of those share an id.
	repeats bool
}

// claimed is a delivery that a part claims.
type claimed struct {
	*Delivery
	ids []sink.ID
	// It is at this index of the attempt's epoch.
	attempt *ledgerAttempt
	index   int
	// apart is set if its writes can be told from the attempt's others.
	apart bool
}

// plan gathers the ids and the writes for one sink, less what that has written before. It notes in unidentified the
// attempts that write for a message with no id.
func (s *session) plan(to *joined, attempts []*ledgerAttempt, unidentified map[*ledgerAttempt]failure.Error) *part {
	p := &part{to: to}
	p.work = sink.Work{Keyed: s.engine.config.Identity != nil, Confirm: s.confirm, Former: p.formerIDs, Pipeline: to.namespace.Names()}
	for _, a := range attempts {
		if err := s.planAttempt(p, a); err != nil {
			unidentified[a] = s.engine.config.Failures.Classify(failure.Error{Err: err})
		}
	}
	all := len(p.work.IDs)
	slices.SortFunc(p.work.IDs, sink.ID.Compare)
	p.work.IDs = slices.Compact(p.work.IDs)
	p.repeats = len(p.work.IDs) < all
	return p
}

// planAttempt claims only the deliveries that are written, since any other must use up no key. But where messages may be
// merged, any of an epoch may have been written as a part of another, and so may any of an epoch with no write at all.
func (s *session) planAttempt(p *part, a *ledgerAttempt) (missing error) {
	config, items := &s.engine.config, a.Epoch.Items
	ours := func(send staged) bool { return send.to == p.to }
	if !slices.ContainsFunc(items, func(item epoch.Item[*Delivery]) bool { return !item.Delivery.mutedFor(p.to) }) ||
		config.Ledger.Mixing != epoch.MayMerge && !slices.ContainsFunc(a.Sends, ours) {
		return nil
	}
	apart := config.Distinct && !slices.ContainsFunc(a.Sends, func(send staged) bool { return ours(send) && send.From == nil })
	before, written := len(p.work.Writes), make(map[*Delivery]bool, len(items))
	for _, send := range a.Sends {
		if ours(send) && (!apart || !send.From.mutedFor(p.to)) {
			p.work.Writes, p.from, written[send.From] = append(p.work.Writes, send.write), append(p.from, send.From), true
		}
	}
	for i := range items {
		d := items[i].Delivery
		if apart && !written[d] {
			continue
		}
		if ids, err := s.idsOf(p.to, d); err == nil {
			p.claimed, p.work.IDs = append(p.claimed, claimed{d, ids, a, i, apart}), append(p.work.IDs, ids...)
		} else if len(p.work.Writes) > before {
			missing = err
		}
	}
	return missing
}

// formerIDs is a sink.Work.Former.
func (p *part) formerIDs() []sink.ID {
	var ids []sink.ID
	for _, c := range p.claimed {
		if id, ok := p.to.namespace.FormerID(c.identity); ok {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, sink.ID.Compare)
	return slices.Compact(ids)
}

// mute records that the sink has a claim on a delivery.
func (p *part) mute(c claimed) {
	if !c.mutedFor(p.to) {
		c.claims = append(c.claims, claim{p.to, c.ids})
	}
}

// yield mutes the deliveries whose ids are taken, and returns them. It also says what stands in the way of each attempt
// that cannot simply be written without those.
func (p *part) yield(takenIDs map[sink.ID]bool) (taken []*Delivery, claims map[*ledgerAttempt][]epoch.Claim) {
	claims, seen := map[*ledgerAttempt][]epoch.Claim{}, map[sink.ID]bool{}
	note := func(c claimed, claim epoch.Claim) {
		if claims[c.attempt] == nil {
			claims[c.attempt] = make([]epoch.Claim, len(c.attempt.Epoch.Items))
		}
		claims[c.attempt][c.index] = claim
	}
	for _, c := range p.claimed {
		former, hasFormer := p.to.namespace.FormerID(c.identity)
		switch {
		case slices.ContainsFunc(c.ids, func(id sink.ID) bool { return takenIDs[id] }) || hasFormer && takenIDs[former] || c.mutedFor(p.to):
			p.mute(c)
			if taken = append(taken, c.Delivery); !c.apart {
				note(c, epoch.Taken)
			}
		case seen[c.ids[0]]:
			note(c, epoch.Repeated)
		default:
			seen[c.ids[0]] = true
		}
	}
	return taken, claims
}

// placed gives the parts as a sink.Sharer takes them.
func placed(parts []*part, attempts []*ledgerAttempt) []sink.Part {
	places := map[*Delivery]int{}
	for _, a := range attempts {
		for _, item := range a.Epoch.Items {
			places[item.Delivery] = len(places)
		}
	}
	shared := make([]sink.Part, len(parts))
	for i, p := range parts {
		shared[i] = sink.Part{Sink: p.to.Sink, Work: p.work, Places: make([]int, len(p.from))}
		for n, d := range p.from {
			shared[i].Places[n] = places[d]
		}
	}
	return shared
}
