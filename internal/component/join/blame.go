package join

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// Benthos's own account of which messages of a batch have failed cannot be relied on. So whoever sees a failure at
// first hand tells the input directly, and lets the rest of the batch succeed. The input then retries exactly the
// deliveries that were blamed, and drops their joined writes. That is right only where no message holds the data of
// several deliveries, which the caller must know. If a function here reports false, the failure must travel on as usual.

// Blame records that the deliveries of some messages have failed together, as in one write. If it reports false, some
// may have been blamed all the same, which costs no more than their retry.
func Blame(cause error, messages ...context.Context) bool {
	shares := map[*engine.Attempt][]*engine.Delivery{}
	for _, message := range messages {
		attempt, d := Of(message)
		if attempt == nil {
			return false
		}
		shares[attempt] = append(shares[attempt], d)
	}
	for attempt, deliveries := range shares {
		if !attempt.Blame(cause, false, deliveries...) {
			return false
		}
	}
	return len(shares) > 0
}

// BlameAlone records that a message has failed by itself, as in a processor.
func BlameAlone(message context.Context, cause error) bool {
	attempt, d := Of(message)
	return attempt != nil && attempt.Blame(cause, true, d)
}

// Awaited reports whether a message belongs to an attempt that has yet to be answered.
func Awaited(message context.Context) bool {
	attempt, _ := Of(message)
	return attempt != nil && !attempt.Answered()
}

// Blamed reports whether a message's delivery has been blamed in this attempt.
func Blamed(message context.Context) bool {
	attempt, d := Of(message)
	return attempt != nil && attempt.Blamed(d)
}
