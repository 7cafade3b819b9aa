package host

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// judge rules on the shape of each stream of a service as it starts, and again when a resource is replaced.
type judge struct {
	Options
	log     *service.Logger
	outputs *outputs
	// touch has Benthos try to build a resource, which shows its config to the judge.
	touch map[shape.Kind]func(label string)

	// Nobody walks a stream or touches a resource while holding mu.
	mu      sync.Mutex
	streams map[string]*judged
	// resources holds nil for one whose config is unknown.
	resources map[resourceKey]*yaml.Node
	// touching holds the resources that are only being looked at, and are not to be built yet.
	touching map[resourceKey]bool
}

type resourceKey struct {
	kind  shape.Kind
	label string
}

// judged is a stream that is running.
type judged struct {
	id     string
	config shape.Config
	shape  shape.Shape // It is as the stream started.
	logged sync.Map    // the set of what has been logged about it
	// output is nil until it has been built, which is after the input.
	output atomic.Pointer[output]
	// readsResource is set if its input is or holds a resource.
	readsResource atomic.Bool
}

func newJudge(log *service.Logger, options Options) *judge {
	return &judge{
		Options: options, log: log, outputs: new(outputs),
		streams: map[string]*judged{}, resources: map[resourceKey]*yaml.Node{}, touching: map[resourceKey]bool{},
	}
}

// stream refuses a stream, or else logs its warnings and remembers it until it has stopped.
func (j *judge) stream(id string, sections *yaml.Node) (*judged, error) {
	s := &judged{id: id}
	find := func(kind shape.Kind, label string) (*yaml.Node, string) {
		if kind == shape.Input {
			s.readsResource.Store(true)
		}
		return j.find(kind, label)
	}
	s.config = shape.Config{Stream: sections, Resources: find, ResourcesChange: j.ResourcesChange, Templates: j.Templates, Lenient: j.Lenient}
	found, err := j.rule(s)
	if err != nil {
		return nil, err
	}
	s.shape = found
	j.mu.Lock()
	defer j.mu.Unlock()
	j.streams[id] = s
	return s, nil
}

// failuresOf walks an output that belongs to no stream's own config.
func (j *judge) failuresOf(output *yaml.Node, path []string) *shape.Failures {
	found := shape.FailuresOf(output, strings.Join(path, "."), shape.Config{Resources: j.find, Templates: j.Templates, Lenient: j.Lenient})
	return &found
}

func (j *judge) stopped(s *judged) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.streams[s.id] == s {
		delete(j.streams, s.id)
	}
}

func (j *judge) rule(s *judged) (shape.Shape, error) {
	found := shape.Of(s.config)
	if err := found.Refusal(); err != nil {
		return found, err
	}
	log := j.log
	if s.id != "" {
		log = log.With("stream", s.id)
	}
	once := func(log func(string), line string) {
		if _, logged := s.logged.LoadOrStore(line, true); !logged {
			log(line)
		}
	}
	for _, finding := range found.Findings {
		once(log.Warn, "Check the config: "+finding.String())
	}
	for _, site := range found.Unseen {
		once(log.Debug, fmt.Sprintf("What %s does to the guarantee of JMS messages is unknown", site))
	}
	return found, nil
}

// downstream answers for one of our inputs. One that is a resource outlives the stream that uses it, where streams
// can be replaced. In streams mode it belongs to no stream, and so is not found.
func (j *judge) downstream(stream string, path []string) shape.Downstream {
	isResource := slices.Contains(path, shape.Input.Section())
	j.mu.Lock()
	defer j.mu.Unlock()
	s, running := j.streams[stream]
	switch {
	case isResource && (!running || j.ResourcesChange):
		return shape.Downstream{Mixing: epoch.MayMerge, Connected: j.anyReaderConnected}
	case !running:
		return shape.Downstream{Mixing: epoch.MayMerge}
	}
	return shape.Downstream{
		Mixing: s.shape.Mixing, Parses: s.shape.Parses, Distinct: s.shape.Distinct, Connected: func() error { return j.connected(s) },
		JoinsSends: slices.Contains(s.shape.JoinedBySends, strings.Join(path, ".")),
	}
}

var errNoOutputYet = errors.New("the output has not been built yet")

func (j *judge) connected(s *judged) error {
	if root := s.output.Load(); root != nil {
		return j.outputs.connected(root)
	}
	return errNoOutputYet
}

// anyReaderConnected answers for an input resource, which any stream that reads one may be reading.
func (j *judge) anyReaderConnected() (err error) {
	j.mu.Lock()
	streams := slices.Collect(maps.Values(j.streams))
	j.mu.Unlock()
	for _, s := range streams {
		if s.readsResource.Load() {
			if err = j.connected(s); err == nil {
				break
			}
		}
	}
	return err
}

// find returns the config of a resource, from whichever file or request it came.
func (j *judge) find(kind shape.Kind, label string) (config *yaml.Node, path string) {
	key := resourceKey{kind, label}
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, seen := j.resources[key]; !seen {
		j.touching[key] = true
		j.mu.Unlock()
		j.touch[kind](label)
		j.mu.Lock()
		delete(j.touching, key)
		if _, seen := j.resources[key]; !seen {
			j.resources[key] = nil // touching it again would show no more
		}
	}
	return j.resources[key], kind.Section() + "." + label
}

var errOnlyLooking = errors.New("the resource is being checked")

// resource is told of each resource that Benthos is about to build. An error stops that.
func (j *judge) resource(kind shape.Kind, label string, config *yaml.Node) error {
	key := resourceKey{kind, label}
	j.mu.Lock()
	replaced := j.resources[key]
	j.resources[key] = config
	onlyLooking, streams := j.touching[key], slices.Collect(maps.Values(j.streams))
	j.mu.Unlock()
	if onlyLooking {
		return errOnlyLooking
	}

	for _, s := range streams {
		if _, err := j.rule(s); err != nil {
			// Benthos keeps the resource that was to be replaced, if there was one.
			j.mu.Lock()
			j.resources[key] = replaced
			j.mu.Unlock()
			return err
		}
	}
	return nil
}
