package host

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// Benthos has no public way to see the config of a stream that comes from a reload or from the REST API.
// So this file puts itself before the constructor of every component, where it sees exactly what is
// built, in every mode. It relies on how Benthos assembles a stream:
//
//   - One stream is built at a time: its input, buffer, processors and output, in that order.
//   - The input is not used until the output has been built.
//   - A resource is built when it is first used, and again when it is replaced.
//
// The types involved are internal to Benthos, so they appear here as type parameters that the compiler
// infers. A version of Benthos that changes them fails to compile, or fails in watchAssembly.
// One that changes the path of a part fails TestTheJudgeSeesEveryPartOfAStreamThatBenthosBuilds.

// assembly collects the parts of the stream that Benthos is building, and has the judge rule on them.
type assembly struct {
	judge  *judge
	posted *posted
	// building holds the places at which a constructor is running. See place.
	building sync.Map
	// failures holds an *atomic.Pointer[shape.Failures] for each stream, by its id. It is set once the stream is judged.
	failures sync.Map
	// inputResources holds the label of each input resource whose constructor is running, by its scope.
	inputResources sync.Map

	// These belong to the stream being built.
	sections   map[string]*yaml.Node
	processors []*yaml.Node
	closers    []func(context.Context) error
	buildInput func(stopped func()) (abandon func(), err error)
}

// Options say what the config of a service does not.
type Options struct {
	Templates shape.Templates
	// ResourcesChange is set under --watcher, and when the REST API is on.
	ResourcesChange bool
	// Lenient is set where error_handling.strict is false.
	Lenient bool
	// LeftOut is told of each message from a file that is not written, since it has failed a processor or cannot be read.
	LeftOut func()
	// Blame is what the taps report to. With its zero value, nothing is tapped.
	Blame Blame
}

// Blame is how a tap tells the inputs which deliveries have failed. A message is named by its context.
type Blame struct {
	// Alone says that a message has failed by itself, so that its delivery is retried whatever its batch's answer.
	// If it returns false, the failure must travel on as usual.
	Alone func(message context.Context, cause error) bool
	// Together says the same of messages that have failed in one write.
	Together func(cause error, messages ...context.Context) bool
	// Recorded reports whether either has been said of a message's delivery.
	Recorded func(message context.Context) bool
	// Awaited reports whether one of our inputs is waiting to hear what has become of a message.
	Awaited func(message context.Context) bool
}

// Watch has every stream of a service judged as Benthos builds it. It must be called before the service builds
// any component.
func Watch(res *service.Resources, options Options) error {
	return watchAssembly(res, newJudge(res.Logger(), options))
}

func watchAssembly(res *service.Resources, j *judge) error {
	mgr, ok := managerOf(service.NewInternalResources, res)
	if !ok {
		return errUnknownBenthos
	}
	if _, watched := res.GetOrSetGeneric(outputsKey{}, j.outputs); watched {
		return errors.New("the stream has already been run")
	}
	// The service gets an environment of its own, since other services of the program may share the plain one.
	plain := mgr.Environment()
	a, env := &assembly{judge: j, posted: postedTo(res)}, plain.Clone()
	if _, ok := streamOf(mgr); !ok || !poke(mgr, environment, env) {
		return errUnknownBenthos
	}
	processors := watchProcessors(a, plain.ProcessorInit)
	err := errors.Join(
		replaceAll(env.InputDocs(), env.InputAdd, watchInputs(a, plain.InputInit)),
		replaceAll(env.ScannerDocs(), env.ScannerAdd, watchScanners(plain.ScannerInit)),
		replaceAll(env.BufferDocs(), env.BufferAdd, watchBuffers(a, plain.BufferInit)),
		replaceAll(env.ProcessorDocs(), env.ProcessorAdd, processors),
		addTypes(hiddenSteps, env.ProcessorAdd, processors),
		replaceAll(env.OutputDocs(), env.OutputAdd, watchOutputs(a, plain.OutputInit, plain.ProcessorInit)))

	j.touch = map[shape.Kind]func(label string){
		shape.Input:     touch(mgr.AccessInput),
		shape.Processor: touch(mgr.AccessProcessor),
		shape.Output:    touch(mgr.AccessOutput),
	}
	shape.ProvideDownstream(res, func(input *service.Resources) shape.Downstream {
		mgr, ok := unwrap[manager](input)
		if !ok {
			return shape.Downstream{Mixing: epoch.MayMerge}
		}
		id, _ := streamOf(mgr)
		downstream := j.downstream(id, mgr.Path())
		input.Logger().Debugf("Epochs in this pipeline: %s", downstream.Mixing)
		return downstream
	})
	return err
}

// replaceAll gives each of the components the same constructor.
func replaceAll[Spec, Constructor any](specs []Spec, add func(Constructor, Spec) error, constructor Constructor) error {
	for _, spec := range specs {
		if err := add(constructor, spec); err != nil {
			return err
		}
	}
	return nil
}

// addTypes makes the names of components known to an environment.
func addTypes[Spec, Constructor any](names []string, add func(Constructor, Spec) error, constructor Constructor) error {
	specs := make([]Spec, len(names))
	for i, name := range names {
		reflect.ValueOf(&specs[i]).Elem().FieldByName("Name").SetString(name)
	}
	return replaceAll(specs, add, constructor)
}

// touch returns a function that has Benthos call the constructor of a resource, unless it already has.
func touch[Resource any](access func(context.Context, string, func(Resource)) error) func(label string) {
	return func(label string) {
		_ = access(context.Background(), label, func(Resource) {}) // the judge stops the constructor with an error
	}
}

// place returns the path of the component that a constructor is to build, and a function to call when it
// has. The path is empty for what a template has made, which Benthos builds within the template's own
// constructor and under the very same path slice.
func (a *assembly) place(mgr manager) (path []string, built func()) {
	path = mgr.Path()
	if len(path) == 0 {
		return nil, func() {}
	}
	key := &path[0]
	if _, within := a.building.LoadOrStore(key, true); within {
		return nil, func() {}
	}
	return path, func() { a.building.Delete(key) }
}

// resource shows the judge the config of a component if that is a resource, and returns the judge's error.
func (a *assembly) resource(kind shape.Kind, path []string, config any) error {
	if !slices.Equal(path, []string{kind.Section()}) {
		return nil
	}
	return a.judge.resource(kind, a.posted.label(reflect.ValueOf(config).FieldByName("Label").String()), yamlOf(config))
}

// watchInputs puts off building a stream's input until the whole stream has been judged. The input of a
// refused stream therefore never connects, and a jms_input can learn what lies behind it.
func watchInputs[C any, M manager, I streamedInput[T, S], T any, PT transaction[T], S any](
	a *assembly, plain func(C, M) (I, error),
) func(C, M) (I, error) {
	build := func(config C, mgr M) (I, error) {
		fields := shape.Amended(shape.Input, yamlOf(config))
		readsFiles := fields != nil && a.judge.LeftOut != nil
		if readsFiles {
			config = withFields(config, fields)
		}
		makeInputDiscreet(config, mgr)
		prepareReading(yamlOf(config), mgr, a.judge.LeftOut)
		switch input, err := plain(config, mgr); {
		case err == nil && readsFiles:
			return as[I](readingFiles[T, PT](input, a.judge.LeftOut))
		case err == nil && typeOf(config) == "http_server":
			return as[I](maskingAnswers[T, PT](input))
		default:
			return input, err
		}
	}
	return func(config C, mgr M) (none I, err error) {
		path, built := a.place(mgr)
		defer built()
		if err := a.resource(shape.Input, path, config); err != nil {
			return none, err
		}
		if slices.Equal(path, []string{shape.Input.Section()}) {
			defer a.withinInput(mgr)()
		}
		if !slices.Equal(path, []string{"input"}) {
			return build(config, mgr)
		}

		id, _ := streamOf(mgr)
		a.failures.Store(id, new(atomic.Pointer[shape.Failures]))
		late := &lateInput[T, S]{}
		a.sections, a.processors, a.closers = map[string]*yaml.Node{"input": yamlOf(config)}, nil, nil
		a.buildInput = func(stopped func()) (func(), error) {
			_, built := a.place(mgr)
			defer built()
			input, err := build(config, mgr)
			late.streamedInput, late.stopped = input, stopped
			return late.TriggerCloseNow, err
		}
		return as[I](late)
	}
}

func watchBuffers[C any, M manager, B any](a *assembly, build func(C, M) (B, error)) func(C, M) (B, error) {
	return func(config C, mgr M) (B, error) {
		if slices.Equal(mgr.Path(), []string{"buffer"}) {
			a.sections["buffer"] = yamlOf(config)
		}
		return build(config, mgr)
	}
}

func watchProcessors[C any, M manager, P processor[Batch], Batch ~[]Part, Part part[Part]](
	a *assembly, build func(C, M) (P, error),
) func(C, M) (P, error) {
	return func(config C, mgr M) (none P, err error) {
		if name := typeOf(config); slices.Contains(hiddenSteps, name) {
			return as[P](hiddenStep[Batch, Part]{name})
		}
		path, built := a.place(mgr)
		defer built()
		if err := a.resource(shape.Processor, path, config); err != nil {
			return none, err
		}
		text := yamlOf(config)
		config = withGuardedNames(config)
		if fields := shape.Amended(shape.Processor, yamlOf(config)); fields != nil && !a.judge.Lenient {
			config = withFields(config, fields)
		}
		processor, err := buildDiscreet(build, config, mgr)
		if format := shape.Unarchives(text); format != "" && err == nil {
			processor, err = as[P](unarchiving[Batch, Part]{processor, format, resourcesOf(mgr).Logger()})
		}
		if err == nil {
			processor, err = as[P](numbering[P, Batch, Part]{processor})
		}
		if err == nil && len(path) == 3 && path[0] == "pipeline" {
			a.processors, a.closers = append(a.processors, text), append(a.closers, processor.Close)
		}
		if err != nil || a.judge.Lenient {
			return processor, err
		}
		at, failures := a.failuresAt(mgr)
		reader := readerOf[Batch](mgr, shape.ReadingOf(shape.Processor, text))
		return as[P](&step[P, Batch, Part]{inner: processor, Treatment: shape.TreatmentOf(text), path: at, reader: reader, failures: failures})
	}
}

// watchOutputs has its third argument only for the type of a batch.
func watchOutputs[
	C any, M manager, P any, O streamedOutput[T, S], T any, PT transaction[T], S statuses, PC any, Proc processor[Batch], Batch ~[]Part, Part part[Part],
](a *assembly, build func(C, M, ...P) (O, error), _ func(PC, M) (Proc, error),
) func(C, M, ...P) (O, error) {
	return func(config C, mgr M, pipelines ...P) (streamed O, err error) {
		if parent := a.judge.outputs.within(mgr); parent != nil && parent.built != nil {
			streamed, parent.built = parent.built.(O), nil
			return streamed, nil
		}
		path, built := a.place(mgr)
		defer built()
		if err := a.resource(shape.Output, path, config); err != nil {
			return streamed, err
		}
		text := yamlOf(config)
		o, end := a.judge.outputs.begin(mgr, text)
		defer end()
		buildOutput := func() error {
			if o.failures == nil {
				o.failures = a.judge.failuresOf(text, o.path)
			}
			running, err := outlet[C, M, P, O, T, PT, S, Batch, Part]{o, a.judge.Options, mgr, build}.assemble(withGuardedNames(config), pipelines)
			streamed, o.active = running, func() bool { return running.ConnectionStatus().AllActive() }
			return err
		}
		if slices.Equal(path, []string{"output"}) {
			err = a.finish(mgr, text, o, buildOutput)
		} else if err = buildOutput(); err == nil && slices.Equal(path, []string{shape.Output.Section()}) {
			a.judge.outputs.resources.Store(a.posted.label(o.label), o)
		}
		return streamed, err
	}
}

// finish has the judge rule on the stream, now that its output is known, and builds the rest of it.
// Benthos closes no part of a stream that fails to start, and under --watcher it tries again every second.
func (a *assembly) finish(mgr manager, config *yaml.Node, root *output, buildOutput func() error) (err error) {
	if a.buildInput == nil {
		return errUnknownBenthos
	}
	buildInput := a.buildInput
	a.buildInput, a.sections["output"] = nil, config
	a.sections["pipeline"] = shape.Object(shape.Entries{"processors": shape.List(a.processors...)})
	defer func() {
		for i := 0; err != nil && i < len(a.closers); i++ {
			_ = a.closers[i](context.Background()) // the first error is the one to report
		}
	}()

	id, _ := streamOf(mgr)
	s, err := a.judge.stream(id, shape.Object(a.sections))
	if err != nil {
		return err
	}
	failures, _ := a.failures.Load(id)
	root.failures = &s.shape.Failures
	failures.(*atomic.Pointer[shape.Failures]).Store(root.failures)
	stopped := func() {
		a.judge.stopped(s)
		a.failures.CompareAndDelete(id, failures)
	}
	abandonInput, err := buildInput(stopped)
	if err != nil {
		stopped()
		return err
	}
	if a.judge.Blame.Recorded != nil {
		root.taps = s.shape.Taps
	}
	if err := buildOutput(); err != nil {
		abandonInput()
		return err
	}
	a.judge.outputs.addRoot(root)
	s.output.Store(root)
	return nil
}

// streamedOutput is Benthos's interface of a running output.
type streamedOutput[Transaction any, Statuses statuses] interface {
	Consume(<-chan Transaction) error
	ConnectionStatus() Statuses
	TriggerCloseNow()
	WaitForClose(context.Context) error
}

type statuses interface{ AllActive() bool }

// streamedInput is Benthos's interface of a running input, whose Transaction and Statuses are internal.
type streamedInput[Transaction, Statuses any] interface {
	TransactionChan() <-chan Transaction
	ConnectionStatus() Statuses
	TriggerStopConsuming()
	TriggerCloseNow()
	WaitForClose(context.Context) error
}

// lateInput stands in for an input that is built later. Messages do not pass through it.
type lateInput[Transaction, Statuses any] struct {
	streamedInput[Transaction, Statuses]
	stopped func()
}

func (l *lateInput[_, _]) TriggerStopConsuming() {
	l.stopped()
	l.streamedInput.TriggerStopConsuming()
}

func (l *lateInput[_, _]) TriggerCloseNow() {
	l.stopped()
	l.streamedInput.TriggerCloseNow()
}
