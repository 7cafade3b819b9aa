package shape

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// origin says where the messages of a flow come from.
type origin uint8

const (
	// foreign messages come from one of Benthos's own inputs, of which we promise nothing.
	foreign origin = iota
	// opaque messages come from an input that cannot be seen into, and which may hide a jms_input.
	opaque
	// browsed messages come from a jms_input that acknowledges nothing.
	browsed
	// consumed messages come from a jms_input that takes them from the broker.
	consumed
	// stored messages come from a kafka_input or an outbox, which has no transaction for a jms_output to send in.
	stored
	// scanned messages come from a sql_input that reads its table once, and deletes nothing.
	scanned
)

// acked reports whether one of our inputs gives the messages up once the output has acknowledged them.
func (o origin) acked() bool { return o == consumed || o == stored || o == scanned }

// awaited reports whether one of our inputs waits for the output to acknowledge the messages.
func (o origin) awaited() bool { return o == browsed || o.acked() }

// joinable reports whether the messages may belong to an epoch that an output can join.
func (o origin) joinable() bool { return o.acked() || o == opaque }

// flow is what may have happened to the messages of one input by the time that they reach a component.
// Each Site is the first component that did the thing, and is zero if none has.
type flow struct {
	origin origin
	input  Site
	// These come from the fields of the input.
	identity        string
	deadLetters     bool
	answersFailures bool // it is an http_server whose answer depends on whether the message has failed
	spread          bool // it has several connections

	divider Site // it is the latest to have made a batch into several
	batcher Site // it put messages of several epochs in one batch
	merger  Site // it then read across that batch

	apart       bool // each batch holds the messages of one delivery
	blended     bool // a message may hold the data of a delivery other than its own
	detached    bool // the input may have had its answer by now, or does more with it than settle the messages
	intercepted bool // an output between here and the input acts on the failure of a write
	caught      bool // that output does not simply try again: it sends the messages elsewhere, or drops them

	trail      *trail // the steps whose failures can be seen from here
	failure    Site   // it may have flagged a message, and no reject_errored has followed
	failedOnly bool   // the messages are here because they failed

	tracker  Site // a batcher that maps the failures of messages back to the batches that they came in
	unpacker Site // it then made several messages of one

	memoryBuffer, window, dedupe, dropper, earlyDelete Site // each can acknowledge a message that was not written

	filter   Site // it may have removed every message of a batch
	diverter Site // it may have removed a message, or sent it elsewhere, by something other than its identity

	optional bool // a write may never get here, or may fail here and still succeed as a whole
	copier   Site // a broker that builds its outputs more than once
	retrier  Site // a broker that retries each of its outputs for ever
}

// first keeps the earliest of the components that did one thing to a flow.
func first(site *Site, c component) {
	if !site.exists() {
		*site = c.Site
	}
}

// walker gathers the shape of one stream.
type walker struct {
	config Config
	shape  Shape
	// within holds the components that the walk is inside of, so that a cycle ends.
	within []*yaml.Node
	// met holds each component that the walk has entered, once for every flow that reached it.
	met []component
	// arrivals holds each flow that reached a joined output.
	arrivals []arrival
	// batched holds the flows from our inputs that have reached each batcher, by its path.
	batched map[string][]flow
	taps    tapping
	// steps, gates and handlers become the Failures of the stream.
	steps, gates map[string]*Step
	handlers     []string
	// open holds the processors that the walk is inside of.
	open []*Step
	// rejections counts the reject_errored outputs whose error another output catches.
	rejections int
}

// deepest ends the walk of a template that uses itself, which makes new nodes at each step.
const deepest = 100

func newWalker(config Config) *walker {
	return &walker{
		config: config, shape: Shape{Mixing: epoch.Separate}, batched: map[string][]flow{},
		steps: map[string]*Step{}, gates: map[string]*Step{},
	}
}

// enter reads the component at a node. The caller calls leave when it has walked the children.
func (w *walker) enter(kind Kind, n node) component {
	c := componentAt(kind, n)
	if len(w.within) > deepest || slices.Contains(w.within, n.yaml) {
		c = component{Site: c.Site, kind: kind}
		c.Name = ""
	}
	w.within, w.met = append(w.within, n.yaml), append(w.met, c)
	return c
}

func (w *walker) leave() { w.within = w.within[:len(w.within)-1] }

// standIn returns what a template makes, or the resource that a component refers to. It reports false
// for any other component, and for one whose stand-in is unknown.
func (w *walker) standIn(kind Kind, c component) (node, bool) {
	if template, ok := w.config.Templates[templateKey{kind, c.Name}]; ok {
		// Benthos expands the template for itself, and a mapping need not give the same result twice.
		w.doubt()
		made := template.expand(c)
		return c.whole.borrow(made, c.Path), made != nil
	}
	if c.Name == "resource" {
		return w.resource(kind, c.fields)
	}
	return node{}, false
}

func (w *walker) resource(kind Kind, label node) (node, bool) {
	if w.config.ResourcesChange {
		w.doubt()
	}
	if w.config.Resources == nil {
		return node{}, false
	}
	config, path := w.config.Resources(kind, label.text())
	return label.borrow(config, path), config != nil
}

// unseen notes a component whose workings are unknown. It could hold messages back and merge them.
func (w *walker) unseen(f flow, c component) {
	if f.origin == foreign {
		return
	}
	w.doubt()
	if c.Name == "" {
		c.Name = "the component"
	}
	if !slices.Contains(w.shape.Unseen, c.Site) {
		w.shape.Unseen = append(w.shape.Unseen, c.Site)
	}
}

// doubt notes that a part of the stream could do anything.
func (w *walker) doubt() {
	w.mix(epoch.MayMerge)
	w.taps.doubted = true
}

func (w *walker) mix(mixing epoch.Mixing) { w.shape.Mixing = min(w.shape.Mixing, mixing) }

// report records a finding once, however many flows meet it, and adds the components that it affects.
// It does nothing if the flow has no such site.
func (w *walker) report(rule *rule, at, with Site, affects ...Site) {
	if !at.exists() {
		return
	}
	i := slices.IndexFunc(w.shape.Findings, func(f Finding) bool { return f.rule == rule && f.At.Path == at.Path })
	if i < 0 {
		i = len(w.shape.Findings)
		w.shape.Findings = append(w.shape.Findings, Finding{At: at, rule: rule, with: with})
	}
	for _, site := range affects {
		w.shape.Findings[i].affects = append(w.shape.Findings[i].affects, site.Path)
	}
}
