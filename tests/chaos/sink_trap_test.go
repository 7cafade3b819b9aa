package chaos

import (
	"bytes"
	"strconv"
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
	acking     moment = "acking"     // The commit is on its way to the broker.
	acked      moment = "acked"      // The broker has committed, and its reply is on the way.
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

const replicaPrefix = "replica-"

// replicaName is what a replica calls itself to the store, in the first bytes of each connection.
func replicaName(replica int) string { return replicaPrefix + strconv.Itoa(replica) }

// watch starts the proxies to the broker, and has them and the store's tell the trap what they see.
func (r *sinkRun) watch() {
	for replica := range sinkReplicas {
		proxy, moments := r.target.Proxy(r.t), brokerMoments(r.target)
		proxy.Hook(func(c harness.Chunk) harness.Verdict { return r.trap.pass(replica, moments(c)...) })
		r.toBroker = append(r.toBroker, proxy)
	}
	for _, proxy := range r.store.proxies() {
		r.watchStore(proxy)
	}
}

func (r *sinkRun) watchStore(proxy *harness.Proxy) {
	owners, moments := map[int]int{}, r.store.watcher()
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if _, known := owners[c.Conn]; !known {
			_, name, _ := bytes.Cut(c.Data, []byte(replicaPrefix))
			if len(name) == 0 {
				return harness.Pass
			}
			owners[c.Conn] = int(name[0] - '0')
		}
		return r.trap.pass(owners[c.Conn], moments(c)...)
	})
}

func brokerMoments(tg harness.Target) func(harness.Chunk) []moment {
	marks, awaited := (&network{target: tg}).marks(), map[int]bool{}
	return func(c harness.Chunk) []moment {
		switch {
		case c.Direction == harness.ToBroker && holds(c, marks.commit):
			awaited[c.Conn] = true
			return []moment{acking}
		case c.Direction == harness.ToClient && awaited[c.Conn] && holds(c, marks.reply):
			delete(awaited, c.Conn)
			return []moment{acked}
		}
		return nil
	}
}

func holds(c harness.Chunk, text string) bool { return bytes.Contains(c.Data, []byte(text)) }
