package chaos

import (
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// storeTimeout is the output's timeout. It is short, since a dead replica's transaction holds the others up.
const storeTimeout = 3 * time.Second

// A store is the table or the topic of one run.
type store interface {
	// output is the config of a replica's output, which goes through the proxies.
	output(replica string) string
	proxies() []*harness.Proxy
	// watcher returns a function that is given every chunk of one proxy, in order, and says what it shows.
	watcher() func(harness.Chunk) []moment
	// faults gives all the faults of a run, those that strike the store's own servers too.
	faults() []sinkFault
	memory() memory

	// numbers and claims ask the store's own client what was written, and how many ids are still claimed.
	numbers() []int
	claims() int
}

// memory describes a short retention. It is zero in a run that leaves the retention at its default.
type memory struct {
	// span is long enough for a frozen replica's deliveries to be written by another, and then forgotten.
	span time.Duration
	// times is how often a full run freezes a replica for that long.
	times int
}

// A storeKind is one way to set up the servers of a store.
type storeKind struct {
	name string
	// start starts the servers, and returns a function that makes a table or a topic on them for each run.
	start func(*testing.T) func(*testing.T, variant) store
	// variants are its runs, and short those of them that a short run has time for.
	variants, short []variant
	// messages is how many go through each full run.
	messages int
}

func (v variant) transactions() string {
	if v.mode == joined {
		return "join"
	}
	return "auto"
}
