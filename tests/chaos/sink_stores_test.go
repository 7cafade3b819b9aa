package chaos

import (
	"testing"
	"time"
)

// storeTimeout is the output's timeout. It is short, since a dead replica's transaction holds the others up.
const storeTimeout = 3 * time.Second

// A store is a table, a topic or a queue that one run writes to.
type store interface {
	// output is the config of a replica's output, which goes through the proxies.
	output(replica int) string
	taps() taps
	// faults gives all the faults of a run, those that strike the store's own servers too.
	faults() []sinkFault
	// numbers asks the store's own client what was written.
	numbers() []int
}

// A forgetful store keeps its claims for a retention, which a run can make short.
type forgetful interface {
	memory() memory
	// claims asks the store's own client how many ids are still claimed.
	claims() int
}

// memory describes a short retention. It is zero in a run that leaves the retention at its default.
type memory struct {
	// span is long enough for a frozen replica's deliveries to be written by another, and then forgotten.
	span time.Duration
	// times is how often a full run freezes a replica for that long.
	times int
}

// An opener starts the servers of a store, and returns a function that makes a store on them for each run.
type opener func(*testing.T) func(*testing.T, variant) store

// A storeKind is one way to set up the servers of a store.
type storeKind struct {
	name  string
	start opener
	// variants are its runs, and short those of them that a short run has time for.
	variants, short []variant
	// messages is how many go through each full run.
	messages int
}
