package epoch

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Terms is what the ledger must know of a session.
type Terms struct {
	// Window bounds what is received and not yet committed.
	Window message.Amount
	// Rotates is set for a source that puts the messages which it gets back behind those that it got back before.
	Rotates bool
	// Together is set if a commit must cover every delivery that is held. Transaction then limits its size.
	Together    bool
	Transaction provider.TransactionLimit
}

// Status is how far the ledger has got with what it holds.
type Status struct {
	// Held is what has been received and not committed. Its bytes include those of staged sends.
	Held message.Amount
	// InPipeline counts the messages for which the pipeline has yet to answer.
	InPipeline int
	// Stuck counts the messages that will not move until a failure stops: those that wait for a retry, or
	// for their move to the dead-letter queue, and those that the ordering holds behind them.
	Stuck int64
	// Progressed is the time of the last commit, or of the first delivery into an empty window.
	Progressed time.Time

	// Full is set while receiving has paused until the pipeline moves.
	Full bool
	// Idle is set if all that is held, if anything, is Stuck, and no commit is due.
	Idle bool
	// Failing is set if any message that is held has failed and is to be retried or moved.
	Failing bool
	// Outage is set once a probe has failed, until something succeeds.
	Outage bool
}
