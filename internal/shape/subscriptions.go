package shape

import "strings"

// UnnamedSubscriptions finds the topic inputs of a file, resources included, that have nothing to name
// their subscription by. The input's own lint rule cannot, since Benthos does not show it the label.
// A run needs no such search, because the input's constructor is told the label.
func UnnamedSubscriptions(config Config) (unnamed []Site) {
	for _, c := range componentsOf(config) {
		subscription := c.fields.field("subscription")
		topic := strings.HasPrefix(c.fields.field("destination").text(), "topic://")
		needsName := scalar(subscription.field("durable"), true) || scalar(subscription.field("shared"), true)
		if c.Name == "jms_input" && topic && needsName && c.Label == "" && subscription.field("name").text() == "" {
			unnamed = append(unnamed, c.Site)
		}
	}
	return unnamed
}
