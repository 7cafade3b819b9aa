package shape

import "slices"

// foreignInputs hold no other input.
var foreignInputs = []string{
	"csv", "file", "generate", "http_client", "http_server", "jms_restore", "socket", "socket_server", "stdin", "subprocess", "websocket",
}

// input returns a flow for each input at or within the node, as the messages leave the node.
func (w *walker) input(n node) (flows []flow) {
	if n.yaml == nil {
		return []flow{{origin: foreign}} // the default is stdin
	}
	c := w.enter(Input, n)
	defer w.leave()

	standIn, ok := w.standIn(Input, c)
	if ok {
		flows = w.input(standIn)
	} else {
		flows = w.plainInput(c)
	}
	for i, f := range flows {
		flows[i] = w.processors(f, c.whole.field("processors"))
	}
	return flows
}

func (w *walker) plainInput(c component) []flow {
	deadLetters := c.fields.field("redelivery").field("dead_letter").text() != ""
	switch {
	case c.Name == "jms_input":
		f := flow{origin: consumed, input: c.Site, deadLetters: deadLetters, identity: c.fields.field("identity").text()}
		f.spread = c.fields.field("connections").number() > 1
		if c.fields.field("mode").text() == "browse" {
			f.origin = browsed
		}
		// This batching makes the epochs, so its processors see one epoch at a time.
		return []flow{w.processors(f, c.fields.field("batching").field("processors"))}
	case c.Name == "kafka_input" || c.Name == "sql_input":
		f := flow{origin: stored, input: c.Site, deadLetters: deadLetters}
		if !scalar(c.fields.field("delete"), true) {
			f.origin = scanned
		}
		return []flow{w.processors(f, c.fields.field("batching").field("processors"))}
	case c.Name == "broker":
		return w.batchedInputs(c, c.fields.field("batching"), c.fields.field("inputs").items()...)
	case c.Name == "batched":
		return w.batchedInputs(c, c.fields.field("policy"), c.fields.field("child"))
	case c.Name == "read_until":
		flows := w.input(c.fields.field("input"))
		for i := range flows {
			flows[i].detached = true // It ends once its last message has been written, and not if that fails.
		}
		return flows
	case c.Name == "sequence":
		flows := w.batchedInputs(c, node{}, c.fields.field("inputs").items()...)
		if scalar(c.fields.field("sharded_join").field("type"), "none") != "none" {
			for _, f := range flows {
				w.unseen(f, c)
			}
		}
		return flows
	case c.Name == "csv" && c.fields.field("delete_on_finish").flag():
		return []flow{{origin: foreign, input: c.Site, earlyDelete: c.Site}}
	case slices.Contains(foreignInputs, c.Name):
		return []flow{{origin: foreign, input: c.Site, answersFailures: c.fields.field("sync_response").asks()}}
	}
	f := flow{origin: opaque, input: c.Site}
	w.unseen(f, c)
	return []flow{f}
}

func (w *walker) batchedInputs(c component, policy node, inputs ...node) (flows []flow) {
	for _, input := range inputs {
		for _, f := range w.input(input) {
			flows = append(flows, w.batching(f, c, policy))
		}
	}
	return flows
}
