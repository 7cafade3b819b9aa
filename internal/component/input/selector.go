package input

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/selector"
)

const fieldSelector = "selector"

func selectorField() *service.ConfigField {
	return service.NewStringField(fieldSelector).
		Description("A JMS selector: receive only the messages whose headers and properties meet it. On a queue the others stay where they are.").
		Example("region IN ('EU', 'UK') AND JMSPriority > 4").Default("")
}

// readSelector gives nil for a selector that is blank.
func readSelector(r *fields.Reader) *selector.Selector {
	text := r.Text(fieldSelector)
	if strings.TrimSpace(text) == "" {
		return nil
	}
	s, err := selector.Parse(text)
	r.Check(fieldSelector, err)
	return s
}
