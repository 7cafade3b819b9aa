// Package sink is the contract between the engine and an output that joins its epochs from outside the source: a database,
// Kafka or another broker. A sink cannot share the source's transaction, so it commits first, and in the same transaction
// claims the ids of its deliveries. If the source's commit is then lost, the deliveries come again, to
// this replica or to another, and their claims keep them from being written twice.
//
// The ids are those of the deliveries, and never of the rows or records that were made from them.
// The parts of a split message share one id, so dropping repeats among the output would lose all but one.
package sink

import (
	"context"
	"time"
)

// Sink is one joined output, which commits before the source. Several engines may use one at the same time.
//
// Its errors are logged, so they must never quote a value, a key or a password.
type Sink interface {
	// Scope never changes the ids that it makes.
	Scope() Scope

	// Commit claims every id and performs every write, all or nothing. Of two calls that share an id,
	// in any processes, at most one may ever take effect. The claims are judged before the writes, so
	// that a repeat is a Conflict and never Refused.
	Commit(ctx context.Context, work Work) Result

	// Claimed says which of the ids have a committed claim. It may miss a claim that is still open. Their
	// deliveries are then acked, so it must report only claims that are as safe as those of a confirmed commit.
	Claimed(ctx context.Context, ids []ID) (map[ID]bool, error)

	// Release says that the source has settled these deliveries for good, whoever claimed them.
	// From then on, only a replica that has yet to notice the loss of its connection can still hold
	// one of them. Release must not block.
	Release(ids []ID)

	// Closed reports whether the sink's output has been closed, so that it will never commit again.
	Closed() bool
}

// Sharer is a Sink that can commit in one transaction with others, as the outputs to one database do.
type Sharer interface {
	// SharesWith is symmetric and transitive, and never changes.
	SharesWith(other Sink) bool
	// CommitShared is Commit for the work of several sinks that share with this one, all or nothing. Two parts may have
	// an id in common, which is no conflict.
	CommitShared(ctx context.Context, parts []Part) Result
}

// Part is one sink's share of a commit.
type Part struct {
	Sink Sink
	Work
	// Places says for each write when its message arrived, as a rank among all those of the commit. Writes of different
	// parts must take effect as if in that order. The places of one part need not rise, since a pipeline may sort a batch.
	Places []int
}

// Write is one row, record or message, of a type that only its own sink knows.
type Write interface {
	// Footprint estimates the bytes of memory that the write holds, which count against the window.
	Footprint() int64
}

// Work is what one commit does. The sink must not change it, since it may be tried again.
type Work struct {
	// IDs are sorted, and none is repeated. Claiming them in this order avoids deadlocks.
	IDs []ID
	// Former gives the deliveries' ids of version 1, in order. A committed claim on one of them is a Conflict too. It
	// hashes every body again, so a sink calls it only while it holds an id below Lowest.
	Former func() []ID
	// Pipeline is Namespace.Names.
	Pipeline []ID
	// Writes are in the order of their epochs. There may be none, if the pipeline filtered everything.
	Writes []Write

	// Keyed says that the ids come from business keys, so that a new message may have an old id.
	Keyed bool

	// Confirmed is when the latest round trip began that the source has answered, on the session that
	// holds the deliveries. No other replica had had them by then. A sink that may have forgotten a claim
	// which was released later calls Confirm before it commits. The time at which a delivery arrived would
	// not do, since a frozen replica wakes to old deliveries in its socket's buffer.
	Confirmed time.Time
	// Confirm makes such a round trip now.
	Confirm func(context.Context) error
}

// Outcome is how a commit ended.
type Outcome string

// The outcomes.
const (
	// Committed says that the store has confirmed the claims and the writes.
	Committed Outcome = "committed"
	// Conflict says that nothing was written, because some id was claimed already.
	Conflict Outcome = "conflict"
	// Refused says that nothing was written, because the store will not take one of the writes. The
	// consumer finds out which by committing less at a time, and treats its message as poison.
	Refused Outcome = "refused"
	// Unavailable covers every failure that is no message's fault: a store that is down, a missing table
	// or right, a deadlock, and a commit in doubt. The consumer tries the same work again, for as long
	// as it takes. If a commit in doubt had taken effect, its own claims make that try a Conflict.
	Unavailable Outcome = "unavailable"
	// TooSlow says that the commit ran out of time while the store was answering, so it is in doubt. The same
	// work would only run out of time again, so the engine commits less at a time. It is no message's fault.
	TooSlow Outcome = "too_slow"
	// TooLarge says that nothing was written, because one commit cannot hold so many writes. The engine commits less at a
	// time, and treats a single message that is too large as refused.
	TooLarge Outcome = "too_large"
)

// Result is what a commit reports.
type Result struct {
	Outcome Outcome
	// Err gives the cause of any outcome but Committed and Conflict.
	Err error
	// Fits, unless 0, is how many writes one commit can hold. TooLarge needs it, and Committed may have it.
	Fits int
	// MayBeOutage says of a refusal that the store might refuse every other write too, as with a missing topic
	// that a message names. It then counts against a message only while others succeed.
	MayBeOutage bool
}
