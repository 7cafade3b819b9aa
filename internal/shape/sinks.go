package shape

import (
	"regexp"
	"slices"
	"strings"
)

// A sink is a joined output that commits before the source does, and keeps claims so as to write each message once.
// This file has the rules for an input that reaches several, and for what stands between an input and its sinks.

var (
	sinkCopied = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s makes copies of %s, which has transactions: join. Each copy would take the other's claims for its own, " +
			"and so could lose or repeat messages. Remove copies",
	}
	labelMissing = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s and %s both have transactions: join behind one input, and no label tells their claims apart, " +
			"so one could skip the messages that the other has written. Give the new output a label of its own. " +
			"Leave one that has already run as it is, since a new label starts new claims",
	}
	inboxSpeltTwice = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s and %s have inbox.table names that may be two spellings of one table. Each would then take the other's claim " +
			"for a repeat, and nothing could be written. Spell the names alike, or give the new output a label",
	}
	stateQueueShared = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s has the same state_queue on the same broker as %s, but a state queue serves one output. " +
			"Give the new output another, and run jms init",
	}
	sinkByChance = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s picks an output by chance, so a message that comes again after %s has written it could be written by another too, " +
			"despite transactions: join. Use a switch whose checks read the message, or keep one output",
	}
	switchByChance = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "a check of %s reads the clock, a counter or a random value, so a message that comes again after %s has written it " +
			"could be written by another output too, despite transactions: join. Make the check of the message's own values",
	}
	sinksRetried = &rule{harm: refused, guarantee: noGuarantee, text: retriedForEver}
	// Nothing is lost or repeated, and configs with one sink have always been allowed this.
	sinkRetried = &rule{harm: hinders, text: retriedForEver}
)

const retriedForEver = "%s retries each of its outputs for ever, so a message that %s cannot convert would hold up the input, " +
	"and never reach dead_letter. Set its pattern to fan_out_fail_fast, which repeats nothing for outputs with transactions: join"

// isToken reports whether a component is a jms_output that has a state_queue. One that is null is taken for
// an environment variable which is unset where lint runs.
func (c component) isToken() bool {
	queue := c.fields.field("state_queue")
	return c.Name == "jms_output" && (queue.text() != "" || queue.yaml != nil && queue.yaml.ShortTag() == "!!null")
}

// isSink reports whether a joined output commits by itself, and not in the transaction of a jms_input.
func (c component) isSink() bool { return c.Name != "jms_output" || c.isToken() }

// keepsKeys reports whether a joined output remembers a message after its source has settled it, and can thus drop
// a sender's repeats. A token does not.
func (c component) keepsKeys() bool { return c.Name != "jms_output" }

// severalSinks reports what keeps the sinks behind one input from each writing every message once.
func (w *walker) severalSinks() {
	sinks := slices.DeleteFunc(slices.Clone(w.arrivals), func(a arrival) bool { return !a.output.isSink() || !a.origin.acked() })
	for i, a := range sinks {
		beside := func(b arrival) bool { return b.input.Path == a.input.Path && b.output.Path != a.output.Path }
		w.report(sinkCopied, a.copier, a.output.Site, a.input, a.output.Site)
		switch {
		case a.caught: // Its failure goes to a fallback or a drop_on.
		case slices.ContainsFunc(sinks, beside):
			w.report(sinksRetried, a.retrier, a.output.Site, a.input, a.output.Site)
		case a.deadLetters:
			w.report(sinkRetried, a.retrier, a.output.Site)
		}
		for _, b := range sinks[:i] {
			switch {
			case !beside(b):
			case a.mayMute(b.output):
				w.report(labelMissing, a.output.Site, b.output.Site, a.input, a.output.Site, b.output.Site)
			case a.output.respellsInbox(b.output):
				w.report(inboxSpeltTwice, a.output.Site, b.output.Site, a.input, a.output.Site, b.output.Site)
			}
		}
	}
}

// mayMute reports whether the claims of this arrival's output could pass for those of another behind the same input.
// One of a delivery's ids is made of only the input and the output's label. Two databases are not taken to keep their
// claims apart, since two DSNs can name one.
func (a arrival) mayMute(other component) bool {
	if a.output.Name != other.Name || a.output.Label != other.Label || other.isToken() {
		return false
	}
	// Outputs that commit together write a message all or none. But a key would be used up for them all by any one.
	return other.Name != "sql_output" || a.identity != "" || differ(a.output, other, "driver") || differ(a.output, other, "dsn")
}

// respellsInbox reports whether two outputs have ids in common, and may claim them in one table under two names.
func (c component) respellsInbox(other component) bool {
	inbox := func(c component) string { return scalar(c.fields.field("inbox").field("table"), "jms_inbox") }
	return c.Name == "sql_output" && other.Name == c.Name && other.Label == c.Label && mayBeOneTable(inbox(c), inbox(other))
}

// mayBeOneTable reports whether two names differ, but only in case, or in that one leaves out the schema.
func mayBeOneTable(a, b string) bool {
	x, y := "."+strings.ToLower(a), "."+strings.ToLower(b)
	return a != b && (strings.HasSuffix(x, y) || strings.HasSuffix(y, x))
}

// differ reports whether a field is known to differ. An empty one may be a variable that is unset where lint runs.
func differ(a, b component, field string) bool {
	x, y := a.fields.field(field).text(), b.fields.field(field).text()
	return x != "" && y != "" && x != y
}

// sharedStateQueues reports each output that has the state queue of an earlier one.
func (w *walker) sharedStateQueues() {
	for i, a := range w.arrivals {
		queue := a.output.fields.field("state_queue").text()
		for _, b := range w.arrivals[:i] {
			if queue != "" && b.output.Path != a.output.Path && b.output.fields.field("state_queue").text() == queue && sameBroker(a.output, b.output) {
				w.report(stateQueueShared, a.output.Site, b.output.Site, a.output.Site, b.output.Site)
			}
		}
	}
}

// lacksHost matches a URL whose host is a variable that is unset where lint runs.
var lacksHost = regexp.MustCompile(`(://|@)([:/?]|$)`)

// sameBroker reports whether two outputs are known to connect to the same place.
func sameBroker(a, b component) bool {
	same := func(field string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a.fields.field(field).texts())), slices.Sorted(slices.Values(b.fields.field(field).texts())))
	}
	ours, theirs := a.fields.field("urls").texts(), b.fields.field("urls").texts()
	if len(ours) == 0 && len(theirs) == 0 {
		return len(a.fields.field("java").texts())+len(a.fields.field("jndi").texts()) > 0 && same("java") && same("jndi")
	}
	return slices.ContainsFunc(ours, func(url string) bool { return !lacksHost.MatchString(url) && slices.Contains(theirs, url) })
}

// changingCall leaves out batch_index(), which tells the parts of a message apart once that has a batch of its own.
var changingCall = regexp.MustCompile(`(^|[^.\w])(count|counter|now|timestamp_unix\w*|random_int|uuid_v[47]|nanoid|ksuid|ulid)\(`)

// switchedByChance reports a switch of which a case may take a message one time, and leave it to a later case the next.
// Each part is one case's arrivals.
func (w *walker) switchedByChance(c component, cases []node, parts [][]arrival) {
	for i, each := range cases {
		if changingCall.MatchString(each.field("check").text()) && !each.field("continue").flag() {
			for _, later := range parts[i+1:] {
				w.pickedByChance(switchByChance, c, [][]arrival{parts[i], later})
			}
		}
	}
}

// pickedByChance reports a component that gives a message to any one of some outputs, if a sink is under one of those, and
// another joined output under another. The second knows nothing of the sink's claims. Each part is one output's arrivals.
func (w *walker) pickedByChance(broken *rule, picker component, parts [][]arrival) {
	for _, part := range parts {
		for _, a := range part {
			lacksIt := func(other []arrival) bool {
				return len(other) > 0 && !slices.ContainsFunc(other, func(b arrival) bool { return b.output.Path == a.output.Path })
			}
			if a.origin.joinable() && a.output.isSink() && slices.ContainsFunc(parts, lacksIt) {
				w.report(broken, picker.Site, a.output.Site, a.input, a.output.Site)
			}
		}
	}
}
