package engine

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// blame is one failure that some deliveries of an attempt share.
type blame struct {
	cause failure.Error
	own   bool
}

// Blame records that some deliveries have failed together, while the pipeline goes on with the others (rule 5). With
// own, there is one, and no other message can have caused its failure. The attempt's answer then stands for the others
// alone, and whatever is staged from these is dropped. Blame reports false if the attempt has been answered already.
//
// The caller must know that no message in the pipeline holds the data of several deliveries.
func (a *Attempt) Blame(cause error, own bool, deliveries ...*Delivery) bool {
	e := a.session.engine
	b := &blame{cause: e.classify(cause, deliveries), own: own}
	e.mu.Lock()
	defer e.mu.Unlock()
	if a.answered {
		return false
	}
	if a.blamed == nil {
		a.blamed = map[*Delivery]*blame{}
	}
	for _, d := range deliveries {
		if a.blamed[d] == nil {
			a.blamed[d] = b
		}
	}
	e.lastFailure = b.cause.Summary
	a.anyBlamed.Store(true)
	return true
}

// Answered reports whether the pipeline has given its answer.
func (a *Attempt) Answered() bool {
	a.session.engine.mu.Lock()
	defer a.session.engine.mu.Unlock()
	return a.answered
}

// Blamed reports whether a delivery has been blamed in this attempt.
func (a *Attempt) Blamed(d *Delivery) bool {
	if !a.anyBlamed.Load() {
		return false
	}
	a.session.engine.mu.Lock()
	defer a.session.engine.mu.Unlock()
	return a.blamed[d] != nil
}

// excludeBlamed passes the blames on to the ledger. The caller holds the lock.
func (a *Attempt) excludeBlamed() {
	if len(a.blamed) == 0 {
		return
	}
	var blames []epoch.Blame
	places := map[*blame]int{}
	// The messages that wait for the same kind of outage stay together, so that it does not shatter their epoch.
	waiting := map[failure.Kind]*blame{}
	for i, item := range a.epoch.Items {
		b := a.blamed[item.Delivery]
		if b == nil {
			continue
		}
		if kind := b.cause.Kind; kind.Waits() {
			if waiting[kind] == nil {
				waiting[kind] = &blame{cause: b.cause}
			}
			b = waiting[kind]
		}
		if _, known := places[b]; !known {
			places[b], blames = len(blames), append(blames, epoch.Blame{Cause: b.cause, Own: b.own})
		}
		blames[places[b]].Items = append(blames[places[b]].Items, i)
	}
	e := a.session.engine
	for _, failed := range e.ledger.Exclude(a.inLedger, blames, func(s staged) bool { return a.blamed[s.From] != nil }, time.Now()) {
		e.reportFate(failed.Epoch, failed.Fate)
	}
}
