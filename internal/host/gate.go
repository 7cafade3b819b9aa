package host

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// gate stands before an output, after that output's own processors, and lets no failed message through. It has no
// metrics, and logs no refusal, since the processor that failed has reported the cause and the input reports each retry.
type gate[Batch ~[]Part, Part part[Part]] struct {
	blame Blame
	log   *service.Logger
	// exact is set where a message holds the data of no delivery but its own.
	exact bool
	// refuses says which messages may not pass.
	refuses func(Part) bool
}

// rejection has the words of reject_errored, so that a dead letter gives the same reason with and without that.
func rejection(flag error) error { return fmt.Errorf("rejecting due to failed processing: %w", flag) }

// only returns a gate that refuses just the given messages, which must have failed.
func (g gate[Batch, Part]) only(refused some[Part]) gate[Batch, Part] {
	g.refuses = refused.has
	return g
}

// sift is a filter.
func (g gate[Batch, Part]) sift(batch Batch) (Batch, verdict) {
	g.failGarbled(batch)
	batch = g.leftOut(batch)
	if g.exact {
		batch = g.blamed(batch)
	}
	first := slices.IndexFunc(batch, g.refuses)
	if first < 0 {
		return batch, nil
	}
	cause := rejection(batch[first].ErrorGet())
	// One of our inputs runs a failed batch again from its start, so whatever passed now would be written twice.
	if g.blame.Awaited != nil && slices.ContainsFunc(batch, func(message Part) bool { return g.blame.Awaited(message.GetContext()) }) {
		return nil, func(error) error { return cause }
	}
	return g.partly(batch, cause)
}

// failGarbled fails each row of CSV whose text is still not UTF-8.
func (g gate[Batch, _]) failGarbled(batch Batch) {
	for _, message := range batch {
		if !message.HasBytes() && mayBeRow(message.GetContext()) {
			if err := writableAsJSON(message); err != nil {
				fail(message, g.log, fmt.Errorf("cannot make JSON of a row: %w", err))
			}
		}
	}
}

// leftOut takes out the failed messages that have come from a file, and tells its input.
func (g gate[Batch, Part]) leftOut(batch Batch) Batch {
	if !slices.ContainsFunc(batch, g.refuses) {
		return batch
	}
	return slices.DeleteFunc(slices.Clone(batch), func(message Part) bool {
		return g.refuses(message) && leaveOut(message.GetContext(), rejection(message.ErrorGet()))
	})
}

// blamed has the inputs retry the deliveries of the failed messages alone, and returns the other messages. It leaves in
// a failed message that cannot be blamed.
func (g gate[Batch, Part]) blamed(batch Batch) Batch {
	for _, message := range batch {
		if g.refuses(message) {
			g.blame.Alone(message.GetContext(), rejection(message.ErrorGet()))
		}
	}
	// A delivery that was split has other parts, which may come before the one that failed, or in another batch.
	recorded := func(message Part) bool { return g.blame.Recorded(message.GetContext()) }
	if !slices.ContainsFunc(batch, recorded) {
		return batch
	}
	return slices.DeleteFunc(slices.Clone(batch), recorded)
}

// partly passes the good messages of one of Benthos's own inputs, and tells it which others to send again.
func (g gate[Batch, Part]) partly(batch Batch, cause error) (Batch, verdict) {
	partial := service.NewBatchError(g.publicBatch(batch), cause)
	for i, message := range batch {
		if g.refuses(message) {
			partial = partial.Failed(i, rejection(message.ErrorGet()))
		}
	}
	return slices.DeleteFunc(slices.Clone(batch), g.refuses), func(written error) error {
		if written != nil {
			return errors.New(written.Error()) // Its own list of failed messages would leave out ours.
		}
		return partial.Unwrap()
	}
}

func (g gate[Batch, _]) publicBatch(batch Batch) service.MessageBatch {
	messages := make(service.MessageBatch, len(batch))
	for i, message := range batch {
		messages[i] = publicMessage(message)
	}
	return messages
}
