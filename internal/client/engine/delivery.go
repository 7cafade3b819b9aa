// Package engine runs an epoch ledger for one source: it feeds the ledger deliveries and the pipeline's answers,
// and performs the writes and the commits that the ledger allows. docs/design.md follows a message through it.
package engine

import "github.com/oklog/ulid/v2"

// Delivery is one message as it was received on one session.
type Delivery struct {
	Message Message
	Key     ulid.ULID // Keys sort in order of arrival.
}
