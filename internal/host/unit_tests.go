package host

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// WatchUnitTests puts the steps around the processors that Benthos's command test builds, so that they read a payload
// as they do in a run. That command builds from the global environment, whatever the program's own.
func WatchUnitTests() error {
	// These resources are empty, so there is nothing to close. They only lead to that environment.
	res, _, err := service.NewResourceBuilder().Build()
	if err != nil {
		return err
	}
	mgr, ok := managerOf(service.NewInternalResources, res)
	if !ok {
		return errUnknownBenthos
	}
	global := mgr.Environment()
	processors := watchProcessors(&assembly{judge: newJudge(res.Logger(), Options{}), posted: new(posted)}, global.Clone().ProcessorInit)
	return errors.Join(replaceAll(global.ProcessorDocs(), global.ProcessorAdd, processors), addTypes(hiddenSteps, global.ProcessorAdd, processors))
}
