package shape

import "github.com/redpanda-data/benthos/v4/public/service"

// Mixing says how far a pipeline can mix messages of different epochs. The values run from the most
// cautious to the least, so min combines two of them.
type Mixing uint8

const (
	// MayMerge means that the pipeline is unknown, or that a step can put the data of several epochs into
	// one message: archive, or any processor that reads across a batch, after a batcher or a window.
	MayMerge Mixing = iota
	// MayBatch means that something batches messages of several epochs, and so fails them together, but
	// cannot merge them.
	MayBatch
	// Separate means that every epoch passes on its own.
	Separate
)

func (m Mixing) String() string {
	return [...]string{MayMerge: "may merge", MayBatch: "may batch", Separate: "separate"}[m]
}

type mixingKey struct{}

// ProvideMixing has MixingOf ask the given function, for every component of the service that res
// belongs to. Only a program that sees the whole config can call it.
func ProvideMixing(res *service.Resources, answer func(input *service.Resources) Mixing) {
	res.SetGeneric(mixingKey{}, answer)
}

// MixingOf says how far the pipeline behind an input can mix its epochs. The constructor of jms_input
// calls it with its own Resources, and the answer holds for as long as that input lives. In a program
// that embeds the plugins, the answer is MayMerge.
func MixingOf(res *service.Resources) Mixing {
	provided, _ := res.GetGeneric(mixingKey{})
	if answer, ok := provided.(func(*service.Resources) Mixing); ok {
		return answer(res)
	}
	return MayMerge
}
