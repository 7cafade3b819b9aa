package engine

import (
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// These bound the errors that are remembered.
const maxKnownErrors, maxKnownErrorBytes = 8192, 512

// knownErrors has errors whose kind follows from their text alone. Matching the patterns takes longer than the rest of an
// attempt, and a bad message fails in the same words each time.
type knownErrors struct {
	mu     sync.Mutex
	byText map[string]failure.Error
}

func (k *knownErrors) find(text string) (failure.Error, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	known, found := k.byText[text]
	return known, found
}

func (k *knownErrors) add(text string, known failure.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byText == nil || len(k.byText) >= maxKnownErrors {
		k.byText = map[string]failure.Error{}
	}
	known.Err = nil // It may refer to a whole batch.
	k.byText[text] = known
}

// classify gives the error with which some deliveries have failed its kind.
func (e *Engine) classify(err error, deliveries []*Delivery) failure.Error {
	text, typed := err.Error(), failure.Typed(err)
	cause, found := e.knownErrors.find(text)
	if found && !typed {
		cause.Err = err
		return cause
	}
	// A payload can only take the look of an outage away from an error.
	if cause = e.config.Failures.Classify(err); !cause.Kind.Waits() {
		if !typed && len(text) <= maxKnownErrorBytes {
			e.knownErrors.add(text, cause)
		}
		return cause
	}
	payloads := make([]failure.Payload, len(deliveries))
	for i, d := range deliveries {
		payloads[i] = d.Message
	}
	return e.config.Failures.Classify(err, payloads...)
}
