package shape

import "fmt"

// harm is what a finding can do, from the least grave to the gravest.
type harm uint8

const (
	// hinders means that messages can wait for ever or be dead-lettered unfairly, or that a field does nothing. The guarantee stands.
	hinders harm = iota
	// loses means that a message can be acknowledged without having been processed and written. Only what the
	// config asks for in so many words may do that.
	loses
	// neverWrites means that an output fails every write.
	neverWrites
	// refused means that messages would be lost, or that a joined output would repeat them or could never write.
	refused
)

// Site is a component's place in a config.
type Site struct {
	Name, Label, Path string
	// Line is in the stream's own file. For a part of a resource or a template, it is where that is used.
	Line int
}

func (s Site) String() string {
	if s.Label != "" {
		return fmt.Sprintf("%s '%s'", s.Name, s.Label)
	}
	return fmt.Sprintf("%s at %s", s.Name, s.Path)
}

func (s Site) exists() bool { return s.Path != "" }

// Finding is one way in which a config weakens a guarantee. It quotes no field's value.
type Finding struct {
	// At is the component to change.
	At   Site
	rule *rule
	// with is the second component that the rule's text names, if it names one.
	with Site
	// affects holds the paths of our components whose guarantee is weakened.
	affects []string
}

// Refused reports whether the finding stops the stream from starting. Any other is a warning.
func (f Finding) Refused() bool { return f.rule.harm == refused }

// String names the cause and the fix.
func (f Finding) String() string {
	if f.with.exists() {
		return fmt.Sprintf(f.rule.text, f.At, f.with)
	}
	return fmt.Sprintf(f.rule.text, f.At)
}

type rule struct {
	harm harm
	// guarantee takes the place of an affected component's own in `jms check`.
	guarantee string
	// text is a format, which is given the finding's sites.
	text string
}

const (
	noGuarantee = "none: the config is refused"
	unfedText   = "%s has transactions: join, but no jms_input that consumes messages feeds it, nor a kafka_input or a sql_input, " +
		"so it can never write. Set transactions to auto"
)

var (
	dedupeBeforeJoin = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s would lose messages on their way to %s, which has transactions: join. " +
			"When an epoch runs again, its first sends are discarded, and dedupe then drops its messages as repeats. " +
			"Remove dedupe, since join already sends each message once. " +
			"To drop what producers sent twice, use jms_input.identity with a joined sql_output or kafka_output, " +
			"or the broker's duplicate detection, such as _AMQ_DUPL_ID on Artemis",
	}
	bufferBeforeJoin = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s can acknowledge messages that have not reached %s, whose transactions: join could then lose them. " +
			"Remove the buffer: the queue is one, and the input's batching makes batches",
	}
	joinUnfed         = &rule{harm: refused, guarantee: noGuarantee, text: unfedText}
	stateQueueMissing = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s has transactions: join, but %s has no JMS transaction for it to send in. " +
			"Give the output its own urls and a state_queue, and run jms init",
	}
	scanJoined = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s has transactions: join, and would keep a claim for each row until %s deletes it, which with delete: false is never. " +
			"Set transactions to auto, or read an outbox with delete: true",
	}
	connectionsUnseen = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s is not known to keep apart the messages from the several connections of %s, which transactions: join needs. " +
			"Set connections to 1",
	}
	connectionsUnproven = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s has several connections, whose messages must not be merged before %s, which has transactions: join. " +
			"A template, a resource that can be replaced, or a merge elsewhere in the stream leaves that open. " +
			"Write those components out in place, or set connections to 1",
	}

	epochsMerged = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s can merge messages that commit at different times on their way to %s, which has transactions: join. " +
			"A crash could then repeat or lose some. Merge in the input's batching.processors",
	}
	retriedAboveJoin = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s writes a whole batch again when a part of it fails, so %s would send messages twice despite transactions: join. " +
			"Leave retries to the input: use the pattern fan_out_fail_fast or fan_out_sequential_fail_fast, " +
			"with no retry output and no retry_until_success",
	}
	dedupeDropsRetries = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s would lose each message that comes again because its write has failed. Remove dedupe. " +
			"To drop what producers sent twice, use jms_input.identity with a joined sql_output or kafka_output, " +
			"jms_output.duplicate_id on Artemis, or a key by which the target ignores repeats",
	}
	failureBuffered = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s acknowledges each message at once, so one on which %s fails could be neither written nor dead-lettered. " +
			"Remove the buffer, or follow the processors with catch",
	}
	fileDeletedEarly = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s deletes a file once it has read it, and so would lose each row that is not then written. " +
			"Use the file input with delete_on_finish and a csv scanner, which waits for the output",
	}
	keyUsedUp = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s can keep a message from %s, and another step may merge messages, so nobody can tell which were written. " +
			"One that was not would use up its identity, and a later one with that key would be lost. Put into the identity whatever " +
			"the filter or the route looks at, or leave such messages out with a selector, or use no merge, template or resource that can be replaced",
	}
	partFailureLost = &rule{
		harm: refused, guarantee: noGuarantee,
		text: "%s makes several messages of one after the batching of %s, which would overlook a failure of any but the first, " +
			"and so lose it. Unarchive before that batching, or remove the batching",
	}

	failureAcked = &rule{
		harm: loses, guarantee: "acknowledges messages whose processor failed",
		text: "if %s fails, the message is still written and acknowledged, since error_handling.strict is false",
	}
	bufferAcks = &rule{
		harm: loses, guarantee: "can lose messages: the buffer acknowledges first",
		text: "%s acknowledges messages before they are written, so a crash loses all that it holds. " +
			"Remove the buffer: the input's source is one",
	}
	windowDrops = &rule{
		harm: loses, guarantee: "can lose messages: the window drops late ones",
		text: "%s drops messages that are late for their window, as after a retry or behind a slow output. " +
			"To keep them all, remove the buffer and set a period in the input's batching",
	}
	failureDropped = &rule{
		harm: loses, guarantee: "can lose messages: failures are dropped",
		text: "%s acknowledges messages that failed, which loses them. " +
			"Let the failure reach the input, and on a jms_input set redelivery.dead_letter",
	}

	// A config in which this output is only one of the choices may run well without it.
	optionalJoinUnfed = &rule{harm: neverWrites, guarantee: "none: it can never write", text: unfedText}

	identityIdle = &rule{
		harm: hinders,
		text: "the identity of %s does nothing, so repeats of a key are not dropped. " +
			"It needs a sql_output or kafka_output with transactions: join. Add one, or remove identity",
	}
	identityOnlyNames = &rule{
		harm: hinders,
		text: "the identity of %s only names messages that have no id, and repeats of a key are not dropped, since a state_queue " +
			"forgets a message once it is acknowledged. To drop them, set the output's duplicate_id on Artemis. " +
			"If every message has an id, remove identity",
	}
	batchNeverFills = &rule{
		harm: hinders,
		text: "the batching of %s has no period, so a batch that does not fill waits for ever, and holds up a drain or a stop. " +
			"Set a period, or batch in the input",
	}
	poisonFoundSlowly = &rule{
		harm: hinders,
		text: "the batching of %s fails good messages along with a poison one. It can wait over 10s for a batch to fill, " +
			"so the input is slow to tell which belongs in dead_letter. Batch in the input instead",
	}
	poisonShared = &rule{
		harm: hinders,
		text: "the batching of %s fails one input's good messages along with another's poison one, " +
			"so good messages can move to dead_letter. Batch in each input instead",
	}
	poisonSpread = &rule{
		harm: hinders,
		text: "the batching of %s fails one connection's good messages along with another's poison one, " +
			"so good messages can move to dead_letter. Batch in the input instead, or set connections to 1",
	}
	batchFiltered = &rule{
		harm: hinders,
		text: "%s can empty a batch in the batching of %s, whose messages then stay unacknowledged until another batch is written. " +
			"Filter in the pipeline",
	}
)
