package shape

import "strings"

// UnnamedSubscriptions finds the topic inputs of a file, resources included, that have nothing to name
// their subscription by. The input's own lint rule cannot, since Benthos does not show it the label.
// A run needs no such search, because the input's constructor is told the label.
func UnnamedSubscriptions(config Config) (unnamed []Site) {
	config.Resources = nil // each resource is searched in its own file
	w, root := newWalker(config), rootOf(config.Stream)
	for _, input := range append(root.field(Input.Section()).items(), root.field("input")) {
		w.input(input)
	}
	for _, c := range w.jmsInputs {
		subscription := c.fields.field("subscription")
		topic := strings.HasPrefix(c.fields.field("destination").text(), "topic://")
		needsName := scalar(subscription.field("durable"), true) || scalar(subscription.field("shared"), true)
		if topic && needsName && c.Label == "" && subscription.field("name").text() == "" {
			unnamed = append(unnamed, c.Site)
		}
	}
	return unnamed
}
