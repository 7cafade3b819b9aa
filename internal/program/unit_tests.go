package program

import (
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// prepareUnitTests does nothing for any command but test. That one takes whatever a test targets for a processor, so an
// output that has a stand-in becomes a processor of the same name.
func prepareUnitTests(command *cli.Context) error {
	if command.Command.Name != "test" {
		return nil
	}
	for name, store := range inspect.Stores {
		if store.StandIn == nil {
			continue
		}
		if err := service.RegisterBatchProcessor(name, store.Spec, store.StandIn); err != nil {
			return err
		}
	}
	return host.WatchUnitTests()
}
