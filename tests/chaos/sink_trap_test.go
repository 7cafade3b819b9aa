package chaos

import (
	"sync"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A moment is a point in a replica's commit, which the proxies can see on the wire.
type moment string

// These are the moments, in order. A plain output makes no claim, so its first is when it begins to write.
const (
	claiming   moment = "claiming"   // The claim is on its way to the store, in an open transaction.
	committing moment = "committing" // The commit is on its way to the store.
	committed  moment = "committed"  // The store has committed, and its reply is on the way.
	acking     moment = "acking"     // The commit is on its way to the source.
	acked      moment = "acked"      // The source has committed, and its reply is on the way.
)

// A trap is sprung once each time that it is set.
type trap struct {
	mu     sync.Mutex
	at     moment // This is empty unless the trap is set.
	strike func(victim int) harness.Verdict
	sprung chan int
	spared [sinkReplicas]bool
}

// set returns a channel that gives the victim, once it has been struck.
func (tr *trap) set(at moment, strike func(victim int) harness.Verdict) <-chan int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.at, tr.strike, tr.sprung = at, strike, make(chan int, 1)
	return tr.sprung
}

// spare keeps other faults off a replica until its present one is over.
func (tr *trap) spare(replica int, spared bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.spared[replica] = spared
}

// pass is told of every moment that a replica comes to. One chunk may show several.
func (tr *trap) pass(replica int, moments ...moment) harness.Verdict {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, m := range moments {
		if m == tr.at && !tr.spared[replica] {
			tr.at = ""
			verdict := tr.strike(replica)
			tr.sprung <- replica
			return verdict
		}
	}
	return harness.Pass
}
