package inspect

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Store is a component that talks to a database, to Kafka or to an object store. The jms command cannot
// import those, since each is a bundle that a build may leave out. So they register themselves.
type Store struct {
	Spec *service.ConfigSpec
	// Check connects as the component would, changes nothing, and says what it found. The report names
	// the target even if there is an error. Neither holds a password.
	Check func(context.Context, *service.ParsedConfig) (StoreReport, error)
	// CheckJoined, if set, takes the place of Check for an input that an output joins.
	CheckJoined func(context.Context, *service.ParsedConfig) (StoreReport, error)
	// StandIn, if set, takes the place of an output in a unit test. It gives what the output would write, and connects to nothing.
	StandIn service.BatchProcessorConstructor
}

// StoreReport is what jms check prints of a store.
type StoreReport struct {
	Server    string // This is the product and its version, as far as the server tells them.
	Target    string // This is the table, the topic or the bucket.
	Guarantee string
	Notes     []string
}

// Stores has each registered store under its component's name. Only init functions may change it.
var Stores = map[string]Store{}
