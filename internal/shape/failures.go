package shape

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Benthos marks a message whose processor has failed with a flag, passes it on, and in the end writes it. Here a flag
// fails its message, unless the config handles it. Package host sees to that as the stream runs. This file tells it
// what each component does about flags, and where nothing further on can handle one.

// selectsSuccess matches a check that picks the messages which have not failed.
var selectsSuccess = regexp.MustCompile(`!\s*\(?\s*errored\(\)|errored\(\)\s*(==\s*false|!=\s*true|\.not\(\))|\berror\(\)\s*==\s*null`)

// Failures says what becomes of the failed messages of a stream. Its keys are the paths of components.
type Failures struct {
	// Steps has the processors. One that is missing is given failed messages.
	Steps map[string]Step
	// Gates has the outputs in which nothing handles a failure, so that a failed message need go no further.
	Gates []string
	// Handlers has the outputs to which the config sends failed messages.
	Handlers []string
	// BranchesRead is set if the config may read a workflow's list of failed branches, and so deals with them.
	BranchesRead bool
}

// Step says what follows a processor.
type Step struct {
	// Final is set if nothing from here on handles a failure that arrives here.
	Final bool
	// FinalWithin is set if that also holds at each of the processors that this one holds.
	FinalWithin bool
}

// Manner is what a processor does with a message that has already failed.
type Manner uint8

const (
	// Works is for one that works on it like any other, and so could send on what an earlier step was to remove.
	Works Manner = iota
	// Carries is for one that only observes it, or passes it to other processors, or whose workings are unknown.
	Carries
	// Handles is for one that asks whether it has failed, and acts on the answer.
	Handles
	// Forgets is for one that removes the flag without looking at it.
	Forgets
)

// Treatment is what one processor does about failures, wherever it stands.
type Treatment struct {
	Manner Manner
	// Collapses is set if it can make a batch into fewer messages, which keep only their own flags.
	Collapses bool
	// Notes is the place in a message at which a workflow lists its failed branches, in place of setting a flag.
	Notes string
}

// TreatmentOf reads the config of one processor.
func TreatmentOf(processor *yaml.Node) Treatment {
	return componentAt(Processor, rootOf(processor)).treatment()
}

func (c component) treatment() (t Treatment) {
	traits, plain := c.traits()
	asks := c.fields.asks(slices.Concat(nested, []string{"skip_on", "result_map"})...) // Those two see only results.
	switch {
	case c.Name == "retry":
		t.Manner = Forgets
	case c.Name == "while" && asks, (c.Name == "log" || c.Name == "metric" || c.Name == "crash") && asks:
		t.Manner = Carries
	case !plain && !slices.Contains([]string{"branch", "workflow", "cached", "while"}, c.Name), traits&idle != 0:
		t.Manner = Carries
	case asks:
		t.Manner = Handles
	}
	t.Collapses = traits&collapses != 0 && t.Manner != Handles
	if c.Name == "workflow" {
		t.Notes = scalar(c.fields.field("meta_path"), "meta.workflow")
	}
	return t
}

// trail lists the steps and the gates that a flow has passed, the latest first.
type trail struct {
	*Step
	earlier *trail
}

// passing adds a step to the trail of a flow. It is final until something after it looks at failures.
func passing(f flow, steps map[string]*Step, path string) flow {
	if steps[path] == nil {
		steps[path] = &Step{Final: true, FinalWithin: true}
	}
	f.trail = &trail{steps[path], f.trail}
	return f
}

// heed notes that a component looks at failures, so the steps before it must let failed messages through.
func (w *walker) heed(f flow) {
	for t := f.trail; t != nil; t = t.earlier {
		t.Final, t.FinalWithin = false, false
	}
	for _, step := range w.open {
		step.FinalWithin = false
	}
}

// afresh gives the flow as it enters processors that do not see the flags which it has gathered so far.
func (f flow) afresh() flow {
	f.trail = nil
	return f
}

// resuming gives the flow as it leaves such processors, if their own flags stay on the messages.
func (f flow) resuming(before flow) flow {
	within := f.trail
	f.trail = before.trail
	for t := within; t != nil; t = t.earlier {
		f.trail = &trail{t.Step, f.trail}
	}
	return f
}

// picks reports whether the check of a case picks failed messages, and whether it leaves them to the cases after it.
func picks(check node) (itself, others bool) {
	others = check.mentions(selectsSuccess)
	return check.asks() && !others, others
}

// handlingCases lists the cases of a switch or a group_by that pick failed messages, and do more than observe them.
func handlingCases(c component) (handling []int) {
	left := false
	for i, each := range c.fields.items() {
		itself, others := picks(each.field("check"))
		acts := slices.ContainsFunc(each.field("processors").items(), func(n node) bool {
			return !slices.Contains([]string{"log", "metric", "noop", "sleep"}, componentAt(Processor, n).Name)
		})
		if (itself || left) && acts {
			handling = append(handling, i)
		}
		left = left || others
	}
	return handling
}

// sortsFailures reports whether the first case of a switch output parts all failed messages from all others.
func sortsFailures(cases []node) bool {
	return len(cases) > 0 && strings.TrimLeft(strings.TrimSpace(cases[0].field("check").text()), "!") == "errored()" &&
		!cases[0].field("continue").flag()
}

// readsBranches reports whether a component is a workflow whose list of failed branches some Bloblang reads.
func (w *walker) readsBranches(workflow component) bool {
	if workflow.Name != "workflow" {
		return false
	}
	notes := workflow.treatment().Notes
	reads := func(text string) bool {
		return notes != "" && strings.Contains(text, notes) && strings.Contains(text, "failed")
	}
	return slices.ContainsFunc(w.met, func(c component) bool {
		texts, _ := c.fields.bloblang()
		return slices.ContainsFunc(texts, reads)
	})
}

// inPolicy matches the part of a path that Benthos shortens when its own batcher builds a processor.
var inPolicy = regexp.MustCompile(`\.\w+\.(batching|policy|batch_policy)\.processors\.`)

// failures gathers what the walk has found.
func (w *walker) failures() Failures {
	found := Failures{Steps: map[string]Step{}, Handlers: w.handlers}
	found.BranchesRead = slices.ContainsFunc(w.met, w.readsBranches)
	for path, step := range w.steps {
		found.Steps[path], found.Steps[inPolicy.ReplaceAllString(path, ".batching.processors.")] = *step, *step
	}
	for path, gate := range w.gates {
		if gate.Final {
			found.Gates = append(found.Gates, path)
		}
	}
	slices.Sort(found.Gates)
	return found
}

// FailuresOf walks an output that is no part of a stream's own config, such as a resource, by the path that it has.
func FailuresOf(output *yaml.Node, path string, config Config) Failures {
	w := newWalker(config)
	w.output(flow{}, node{borrowed: true}.child(path, output))
	return w.failures()
}
