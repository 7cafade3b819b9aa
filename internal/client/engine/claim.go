package engine

import (
	"errors"
	"slices"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errNoIdentity = errors.New("the input's identity is empty for a message, so a joined output could not tell its repeat")

// RepeatAdvice says how to have a message written that a sink takes for a repeat.
const RepeatAdvice = "To write a backup again, send it with jms restore --as-new"

// claiming is the part of a delivery that a sink's claims concern.
type claiming struct {
	// The identity and its ids are worked out when first needed, or else noID says why there are none.
	identify sync.Once
	identity sink.Identity
	ids      []sink.ID
	noID     error

	// The rest belongs to the write that has the delivery. claimed is set if that claims it, or has found it claimed.
	claimed bool
	// inDoubt is set once a commit that claimed it may have taken effect unconfirmed.
	inDoubt bool
}

// namespaceOf gives the namespace of the session's sink. A session ends with its sink, so there is only one.
func (s *session) namespaceOf(joined sink.Sink) sink.Namespace {
	s.naming.Do(func() { s.namespace = sink.NewNamespace(s.engine.config.Origin, joined.Scope()) })
	return s.namespace
}

// idsOf gives the ids under which a sink claims a delivery. It may run the user's code, so the caller holds no lock.
func (s *session) idsOf(joined sink.Sink, d *Delivery) ([]sink.ID, error) {
	d.identify.Do(func() {
		var key string
		if keyOf := s.engine.config.Identity; keyOf != nil {
			if key, d.noID = keyOf(d); d.noID == nil && key == "" {
				d.noID = errNoIdentity
			}
		}
		if d.noID == nil {
			d.identity, d.noID = s.Session.(Claimable).Identify(d.Message, key)
		}
		if d.noID == nil {
			d.ids = s.namespaceOf(joined).IDs(d.identity)
		}
	})
	return d.ids, d.noID
}

// markClaimed marks the deliveries that an attempt's write is to claim. One that is not written must use up no key.
// But where messages may be merged, any of them may have been written as a part of another.
func (s *session) markClaimed(a *ledgerAttempt) {
	all := !s.engine.config.Distinct || slices.ContainsFunc(a.Sends, func(send staged) bool { return send.write != nil && send.From == nil })
	for i := range a.Epoch.Items {
		a.Epoch.Items[i].Delivery.claimed = all
	}
	for _, send := range a.Sends {
		if !all && send.write != nil {
			send.From.claimed = true
		}
	}
}

// formerIDs is a sink.Work.Former.
func (w *write) formerIDs() []sink.ID {
	ids := make([]sink.ID, len(w.claimed))
	for i, d := range w.claimed {
		ids[i] = w.namespace.FormerID(d.identity)
	}
	slices.SortFunc(ids, sink.ID.Compare)
	return slices.Compact(ids)
}

// claimsOf says what stands in the way of each delivery. It also gives those that are taken.
func (w *write) claimsOf(takenIDs map[sink.ID]bool) (claims map[*ledgerAttempt][]epoch.Claim, taken []epoch.Item[*Delivery]) {
	claims, seen := map[*ledgerAttempt][]epoch.Claim{}, map[sink.ID]bool{}
	for _, a := range w.writers {
		for _, item := range a.Epoch.Items {
			d, claim := item.Delivery, epoch.Free
			switch {
			case !d.claimed:
			case slices.ContainsFunc(d.ids, func(id sink.ID) bool { return takenIDs[id] }) || takenIDs[w.namespace.FormerID(d.identity)]:
				claim, taken = epoch.Taken, append(taken, item)
			case seen[d.ids[0]]:
				claim = epoch.Repeated
			default:
				seen[d.ids[0]] = true
			}
			claims[a] = append(claims[a], claim)
		}
	}
	return claims, taken
}

// reportTaken counts the deliveries that a sink has written before. That is only to be expected of one that has come
// again, or whose own commit was in doubt. Any other was sent twice, or looks as if it was. The caller holds the lock.
func (e *Engine) reportTaken(taken []epoch.Item[*Delivery]) {
	dropped := slices.DeleteFunc(slices.Clone(taken), func(item epoch.Item[*Delivery]) bool { return item.Delivery.redelivered || item.Delivery.inDoubt })
	e.config.Metrics.AlreadyWritten(len(taken), len(dropped))
	if len(dropped) == 0 {
		return
	}
	e.droppedRepeats += len(dropped)
	e.repeatWarning.Do(func() {
		sameness, advice := "id and content", RepeatAdvice
		if e.config.Identity != nil {
			sameness, advice = "identity", "If they are different messages, put what tells them apart into the identity, or give the output of each pipeline its own label"
		}
		e.config.Log.Warnf("Dropped %s as a repeat, %d so far: the broker has not marked it as redelivered, but the joined output has written one with the same %s. %s",
			e.describe(&epoch.Epoch[*Delivery]{Items: dropped[:1]}), e.droppedRepeats, sameness, advice)
	})
}
