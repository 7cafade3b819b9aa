// Package shape reads a whole Benthos config and says what it guarantees. A plugin sees only its own
// fields, but whether a message can be lost or sent twice also depends on the processors, the buffer
// and the outputs around it.
//
// The package follows the messages of each input to every output that they can reach. What it knows of
// Benthos's components comes from their source, and is kept by kind: inputs.go, processors.go, outputs.go.
package shape

import (
	"errors"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// Kind is a kind of component, in Benthos's word for it.
type Kind string

// These are the kinds of component that a message passes through.
const (
	Input     Kind = "input"
	Buffer    Kind = "buffer"
	Processor Kind = "processor"
	Output    Kind = "output"
)

// Section is the name of the list that holds a config's resources of this kind.
func (k Kind) Section() string { return string(k) + "_resources" }

// Config is one stream, with what its components can refer to.
type Config struct {
	// Stream holds the sections input, buffer, pipeline and output, with environment variables filled in.
	Stream *yaml.Node
	// Resources finds the resources. It may be nil.
	Resources Resources
	// ResourcesChange is set where a resource can be replaced while the stream runs.
	ResourcesChange bool
	Templates       Templates
	// Lenient is set where error_handling.strict is false, so that a failed message is written like any other.
	Lenient bool
}

// Resources returns the resource with a label, and the path to call it by. The node is nil if the
// resource is unknown.
type Resources func(kind Kind, label string) (config *yaml.Node, path string)

// Shape is what a stream guarantees.
type Shape struct {
	// Mixing is the most cautious of the answers for the stream's inputs.
	Mixing epoch.Mixing
	// Parses is set if a step may parse the bodies.
	Parses bool
	// Distinct is set if each message that reaches a joined output is known to hold the data of its own delivery alone.
	Distinct bool
	// JoinedBySends has the path of each input whose messages reach a joined jms_output that has no state_queue.
	JoinedBySends []string
	// Routes are in the order of the config.
	Routes []Route
	// Findings are in the order of the config.
	Findings []Finding
	// Unseen lists the components that the messages of our inputs may reach and whose workings are unknown.
	Unseen []Site
	// Taps says where a failure can be blamed on exactly the deliveries that caused it.
	Taps Taps
	// Failures says where a failed message goes no further.
	Failures Failures
}

// Of walks a stream. It accepts any YAML, since Benthos's own lint reports what is malformed.
func Of(config Config) Shape {
	w := newWalker(config)
	stream := rootOf(config.Stream)
	for _, f := range w.input(stream.field("input")) {
		f = w.buffer(f, stream.field("buffer"))
		f = w.processors(f, stream.field("pipeline").field("processors"))
		w.output(f, stream.field("output"))
	}
	// A file that lacks either end is a part of a config, such as a file of resources.
	if stream.field("input").yaml != nil && stream.field("output").yaml != nil {
		w.unfedJoins()
		w.idleIdentities()
		w.impossibleLookups()
	}
	w.severalSinks()
	w.sharedStateQueues()
	w.forgottenKeys()
	w.mergedConnections()
	w.shape.Distinct = !w.taps.doubted && w.shape.Mixing != epoch.MayMerge
	w.usedUpKeys()
	for _, a := range w.arrivals {
		if !a.output.isSink() {
			w.shape.JoinedBySends = append(w.shape.JoinedBySends, a.input.Path)
		}
	}
	w.shape.Failures, w.shape.Parses = w.failures(), slices.ContainsFunc(w.met, component.parses)
	w.shape.Taps = w.taps.result()
	return w.shape
}

// Refusal returns the findings that must stop the stream from starting, or nil if there are none.
func (s Shape) Refusal() error {
	var refusals []error
	for _, f := range s.Findings {
		if f.Refused() {
			refusals = append(refusals, errors.New(f.String()))
		}
	}
	return errors.Join(refusals...)
}

// Guarantee says in a few words what holds for one of our components at a path, by the gravest finding that
// bears on it. It is empty if the config leaves the component's own guarantee whole.
func (s Shape) Guarantee(path string) string {
	return s.gravest(func(f Finding) bool { return slices.Contains(f.affects, path) })
}

func (s Shape) gravest(bears func(Finding) bool) string {
	worst := &rule{}
	for _, f := range s.Findings {
		if bears(f) && f.rule.harm > worst.harm {
			worst = f.rule
		}
	}
	return worst.guarantee
}
