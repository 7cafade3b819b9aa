package shape

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

var (
	// readsDocument matches Bloblang that may look inside a body.
	readsDocument = regexp.MustCompile(`\bthis\b|json\(`)
	// readsPayload matches Bloblang that may have Benthos parse the payload itself.
	readsPayload = regexp.MustCompile(`\bthis\b|\bjson\(`)
	// namesField matches Bloblang that takes a body for an object, and testsKind Bloblang that is ready for another kind.
	namesField = regexp.MustCompile(`\bthis\.[A-Za-z_"]\w*(?:[^\w(]|$)|\bjson\("[^"\d]`)
	testsKind  = regexp.MustCompile(`\bthis\.(?:\d|(?:type|array|index|length|map_each|filter|fold|flatten|parse_json)\()|\bmatch\s+this\s`)
	decodes    = regexp.MustCompile(`\bdecode_charset\(`)
)

var mappingProcessors = []string{"mapping", "mutation", "bloblang"}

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

// Reading is how a component itself looks into payloads, leaving aside the components that it holds.
type Reading struct {
	// JSON is set if it may parse any payload as JSON, other than in Mappings.
	JSON bool
	// ParsesItself is set if it has no use for a payload that has been parsed ahead.
	ParsesItself bool
	// Mappings make its result. Only a trial shows whether one parses a payload.
	Mappings []Mapping
	// Builds is set if Bloblang builds the payloads that it passes on.
	Builds bool
	// SortsFailures is set if it only picks a case for each message, and asks about failures to do so. It must get a
	// payload that cannot be read, or the case for failures never would.
	SortsFailures bool
}

// Looks reports whether the component may look into payloads at all.
func (r Reading) Looks() bool { return r.JSON || len(r.Mappings) > 0 }

// Mapping is Bloblang that a component runs on each message.
type Mapping struct {
	Text string
	// When, unless empty, is the condition under which it runs.
	When string
	// NeedsObject is set if it reads named fields of the payload, and is not ready for an array or a scalar.
	NeedsObject bool
}

// ReadingOf reads the config of one processor or output.
func ReadingOf(kind Kind, config *yaml.Node) (r Reading) {
	c := componentAt(kind, rootOf(config))
	others := slices.Concat(nested, []string{"args_mapping", "queries", "request_map", "result_map", "batching", "output", "outputs"})
	mapping := c.fields.field("args_mapping")
	switch {
	case kind == Output:
		// The fields of a reject are only its reason, and those of an output that processes batches see the results.
		if c.Name == "reject" || c.processesBatches() || c.Name != "switch" && slices.Contains(holdingOutputs, c.Name) {
			return r
		}
	case slices.Contains([]string{"processors", "try", "catch", "for_each", "log", "metric", "crash"}, c.Name):
		return r
	case slices.Contains(mappingProcessors, c.Name):
		// A mutation parses every payload that it can, and writes it anew.
		return Reading{JSON: c.Name == "mutation", Builds: true}.by(c.fields, node{})
	case c.Name == "branch":
		mapping, r.Builds = c.fields.field("request_map"), true
		r.JSON = c.fields.field("result_map").text() != "" // That is a mutation too.
	case c.Name == "sql_lookup":
		r.JSON, r.Builds = c.fields.field("result_map").text() != "", true
	case c.Name == "schema_registry_encode":
		r.JSON, r.ParsesItself = true, true
	default:
		parsers := []string{"jq", "jmespath", "json_schema", "workflow"}
		r.JSON = slices.Contains(parsers, c.Name) || strings.HasPrefix(c.fields.field("format").text(), "json_")
	}
	r.JSON = r.JSON || c.fields.readsJSON(others...)
	r.SortsFailures = r.JSON && (c.Name == "switch" || c.Name == "group_by") && c.fields.asks(others...)
	for _, item := range c.fields.field("queries").items() { // In a unit test, a sql_output is a processor.
		when := item.field("when")
		r = r.by(when, node{}).by(item.field("args_mapping"), when).by(item.field("rows_mapping"), when)
	}
	return r.by(mapping, node{})
}

// by adds a mapping, unless that is absent.
func (r Reading) by(mapping, when node) Reading {
	if text := mapping.text(); text != "" {
		r.Mappings = append(r.Mappings, Mapping{text, when.text(), mapping.mentions(namesField) && !mapping.mentions(testsKind)})
	}
	return r
}

// readsJSON reports whether Bloblang within the node may parse a payload, and does not itself see to its charset.
func (n node) readsJSON(except ...string) bool {
	return n.mentions(readsPayload, except...) && !n.mentions(decodes, except...)
}

// ReadsJSON reports the same of one field's Bloblang.
func ReadsJSON(bloblang string) bool { return rootOf(Text(bloblang)).readsJSON() }

// Unarchives gives the format of a processor that is an unarchive, without the delimiter that CSV may have.
func Unarchives(processor *yaml.Node) (format string) {
	if c := componentAt(Processor, rootOf(processor)); c.Name == "unarchive" {
		format, _, _ = strings.Cut(c.fields.field("format").text(), ":")
	}
	return format
}

// CSVDialect is how an input csv is set to read.
type CSVDialect struct {
	Comma      rune
	LazyQuotes bool
}

// ReadsFiles reports whether an input is one of Benthos's that end with their files, and gives the dialect of one that is csv.
func ReadsFiles(input *yaml.Node) (ends bool, dialect *CSVDialect) {
	c := componentAt(Input, rootOf(input))
	if c.Name == "csv" {
		comma, _ := utf8.DecodeRuneInString(cmp.Or(c.fields.field("delimiter").text(), ","))
		dialect = &CSVDialect{comma, c.fields.field("lazy_quotes").flag()}
	}
	return slices.Contains([]string{"file", "csv", "stdin"}, c.Name), dialect
}
