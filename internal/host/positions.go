package host

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"weak"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Position is where an output stands in its config. Benthos builds the outputs of a stream in their order, but a
// resource only when it is first used, and again when it is replaced. So the order is read from the tree of outputs.
type Position struct {
	// all and output are nil in a service that is not watched, where only built is known.
	all    *outputs
	output *output
	built  int64
}

var positions atomic.Int64

// PositionOf is called by an output's constructor, with its own Resources.
func PositionOf(res *service.Resources) Position {
	p := Position{built: positions.Add(1)}
	all, watched := res.GetGeneric(outputsKey{})
	if mgr, ok := unwrap[manager](res); ok && watched {
		p.all = all.(*outputs)
		p.output = p.all.within(mgr)
	}
	return p
}

// Path is empty if it is unknown.
func (p Position) Path() string {
	if p.output == nil {
		return ""
	}
	return strings.Join(p.output.path, ".")
}

// Compare orders two outputs as the latest stream that uses both does. A resource stands where it is first referred to.
func (p Position) Compare(other Position) int {
	if p.output != nil {
		for _, root := range slices.Backward(p.all.liveRoots()) {
			order := p.all.listed(nil, root)
			if i, j := slices.Index(order, p.output), slices.Index(order, other.output); i >= 0 && j >= 0 {
				return cmp.Compare(i, j)
			}
		}
	}
	return cmp.Compare(p.built, other.built)
}

// listed appends an output and all that it holds or refers to, each once.
func (all *outputs) listed(order []*output, o *output) []*output {
	if slices.Contains(order, o) {
		return order
	}
	order = append(order, o)
	if resource, built := all.resources.Load(o.resource); built && o.resource != "" {
		return all.listed(order, resource.(*output))
	}
	for _, child := range o.children {
		order = all.listed(order, child)
	}
	return order
}

// addRoot notes the output of a stream. A stream still commits after it has been told to stop, so its root is kept for as
// long as its input refers to it.
func (all *outputs) addRoot(root *output) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.roots = append(slices.DeleteFunc(all.roots, func(r weak.Pointer[output]) bool { return r.Value() == nil }), weak.Make(root))
}

func (all *outputs) liveRoots() (live []*output) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, r := range all.roots {
		if root := r.Value(); root != nil {
			live = append(live, root)
		}
	}
	return live
}
