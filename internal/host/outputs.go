package host

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// Benthos can list the connections of a stream, but that list does not say which are alternatives. Asking for it also
// builds every resource, and waits for one that is being replaced. So this file keeps its own tree of the outputs.

// output is one that Benthos has built. It does not change once its constructor has returned.
type output struct {
	path     []string
	label    string
	need     shape.Need
	resource string
	children []*output
	// taps are those of the stream. Within a resource there are none.
	taps shape.Taps
	// failures are those of the stream, or of the resource.
	failures *shape.Failures
	// built is the output that the next of this one's children is to be. See outlet.around.
	built any
	// active is Benthos's own view, which learns of a lost connection only from a write that fails.
	active func() bool
	// lost is the output's own view, and is nil unless it offers one.
	lost func() error
}

// outputs follows the outputs of a service.
type outputs struct {
	// building holds each output whose constructor is running, by its scope. See openScope.
	building sync.Map
	// resources holds each output resource that has been built, by its label.
	resources sync.Map

	mu sync.Mutex
	// roots has the output of each stream, the oldest first. See addRoot.
	roots []weak.Pointer[output]
}

type outputsKey struct{}

// WatchConnection has an output count as not connected while lost returns an error. Its constructor calls it with its
// own Resources. Lost must not block.
func WatchConnection(res *service.Resources, lost func() error) {
	all, watched := res.GetGeneric(outputsKey{})
	if mgr, ok := unwrap[manager](res); ok && watched {
		if o := all.(*outputs).within(mgr); o != nil {
			o.lost = lost
		}
	}
}

// within returns the output whose constructor has a manager, or has passed it down. It is nil if there is none.
func (all *outputs) within(mgr manager) *output {
	found, _ := all.building.Load(scopeOf(mgr))
	o, _ := found.(*output)
	return o
}

// begin adds an output to the tree. The caller calls end when the constructor has returned.
func (all *outputs) begin(mgr manager, config *yaml.Node) (o *output, end func()) {
	o = &output{path: mgr.Path(), label: mgr.Label()}
	o.need, o.resource = shape.NeedOf(config)
	switch parent := all.within(mgr); {
	case parent == nil:
	case sameSlice(parent.path, o.path):
		parent.need, parent.children = shape.NeedsAll, []*output{o} // The parent is a template, and has made this output.
		o.failures = parent.failures
	case !slices.Contains(o.path[len(parent.path):], "processors"):
		parent.children, o.taps, o.failures = append(parent.children, o), parent.taps, parent.failures
	}
	scope := openScope(mgr)
	all.building.Store(scope, o)
	return o, func() { all.building.Delete(scope) }
}

func sameSlice(a, b []string) bool { return len(a) > 0 && len(b) > 0 && &a[0] == &b[0] }

// connected is shape.Downstream.Connected. Its error leaves out the cause, which may quote a login, and which
// Benthos has logged already.
func (all *outputs) connected(root *output) error {
	switch o := all.waitingFor(root, nil); {
	case o == nil:
		return nil
	case o.label != "":
		return fmt.Errorf("the output %s is not connected", o.label)
	default:
		return fmt.Errorf("the output at %s is not connected", strings.Join(o.path, "."))
	}
}

// waitingFor returns an output, at or beneath o, for want of which o cannot be written to. It is nil if there is none.
// The resources that led here are in via, so that a cycle ends.
func (all *outputs) waitingFor(o *output, via []string) (missing *output) {
	switch o.need {
	case shape.NeedsItself:
		if !o.active() || o.lost != nil && o.lost() != nil {
			return o
		}
	case shape.NeedsResource:
		// Benthos builds a resource for its first write, so it would never connect if the input waited for it.
		if resource, built := all.resources.Load(o.resource); built && !slices.Contains(via, o.resource) {
			return all.waitingFor(resource.(*output), append(via, o.resource))
		}
	case shape.NeedsAll:
		for _, child := range o.children {
			if missing = all.waitingFor(child, via); missing != nil {
				break
			}
		}
	case shape.NeedsOne:
		for _, child := range slices.Backward(o.children) {
			if child.need == shape.NeverWrites {
				continue
			}
			if missing = all.waitingFor(child, via); missing == nil {
				break
			}
		}
	}
	return missing
}
