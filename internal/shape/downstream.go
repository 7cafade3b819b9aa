package shape

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// Downstream is what an input can know of the pipeline behind it.
type Downstream struct {
	Mixing epoch.Mixing
	// Parses is set if a step is known that may parse the bodies.
	Parses bool
	// Distinct is set if each message that reaches a joined output is known to hold the data of its own delivery alone.
	Distinct bool
	// JoinsSends is set if the input's messages are known to reach a joined jms_output that has no state_queue.
	JoinsSends bool
	// Connected returns nil while the stream's outputs can be written to, and otherwise an error that names one of
	// them and is safe to log. It is cheap and never blocks. It is nil where nothing is known.
	Connected func() error
}

type downstreamKey struct{}

// ProvideDownstream has DownstreamOf ask the given function, for every component of the service that res
// belongs to. Only a program that sees the whole config can call it.
func ProvideDownstream(res *service.Resources, answer func(input *service.Resources) Downstream) {
	res.SetGeneric(downstreamKey{}, answer)
}

// DownstreamOf describes the pipeline behind an input. The input's constructor calls it with its own Resources,
// and the answer holds for as long as that input lives. If nothing provides one, the answer is the most cautious.
func DownstreamOf(res *service.Resources) Downstream {
	provided, _ := res.GetGeneric(downstreamKey{})
	if answer, ok := provided.(func(*service.Resources) Downstream); ok {
		return answer(res)
	}
	return Downstream{Mixing: epoch.MayMerge}
}
