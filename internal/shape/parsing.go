package shape

import "regexp"

// readsDocument matches Bloblang that may look inside a body.
var readsDocument = regexp.MustCompile(`\bthis\b|json\(`)

// parses reports whether a component may parse the bodies that pass it. The answer only sets how much a pipeline is
// given at a time, so it need not be exact.
func (c component) parses() bool {
	switch c.Name {
	case "sql_output", "s3_output":
		return true
	case "log", "metric", "noop", "rate_limit", "sleep", "split":
	default:
		if c.kind == Processor {
			return true
		}
	}
	return c.fields.mentions(readsDocument)
}
