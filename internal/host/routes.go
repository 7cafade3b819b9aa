package host

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// parseChecks parses the checks of a switch as Benthos has just done.
func parseChecks(mgr manager, texts []string) (checks []*bloblang.Executor, err error) {
	for _, text := range texts {
		check, err := bloblangOf(mgr).Parse(text)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// routing is the filter before a switch that drops what none of its cases picks. It refuses such a message if that has
// failed, or if one of the checks has. Any other is dropped, as the config asks.
func (g gate[Batch, Part]) routing(checks []*bloblang.Executor) filter[Batch] {
	return func(batch Batch) (Batch, verdict) {
		messages := g.publicBatch(batch)
		bound := make([]*service.MessageBatchBloblangExecutor, len(checks))
		for i, check := range checks {
			bound[i] = messages.BloblangExecutor(check)
		}
		refused := some[Part]{}
		for i, message := range batch {
			picked, err := pick(bound, i)
			if !picked && err != nil && !failed(message) {
				message.ErrorSet(err)
				picked, _ = pick(bound, i) // A case may ask for failed messages.
			}
			if !picked && failed(message) {
				refused[message] = true
			}
		}
		return g.only(refused).sift(batch)
	}
}

// pick reports whether a check picks a message, and otherwise gives the error of the first that failed.
func pick(checks []*service.MessageBatchBloblangExecutor, index int) (picked bool, first error) {
	for i, check := range checks {
		var value any
		result, err := check.Query(index)
		if result != nil {
			value, _ = result.AsStructured() // What is not structured is no boolean either.
		}
		picked, isBoolean := value.(bool)
		if picked {
			return true, nil
		}
		if first == nil && !isBoolean {
			first = fmt.Errorf("failed to test case %d: %w", i, cmp.Or(err, errNoBoolean))
		}
	}
	return false, first
}

var errNoBoolean = errors.New("its check gives no boolean")
