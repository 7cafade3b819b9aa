package mask

import (
	"regexp"
	"slices"
)

// quoted runs from the first quotation mark to the last, since few errors escape the marks within a value.
// Backticks are not among them, since Bloblang puts the names of fields in those.
const quoted = `["'](.*)["']`

// afterSource has the errors of Bloblang's methods. Whatever a method has called, its error follows the name of the part
// of the mapping that gave the value.
var afterSource = slices.Concat(
	around("", "[^`]*`"+errorOfMethod, "field `", "path `"),
	around("", `[\w.-]+`+errorOfMethod, "method ", "function ", "variable ", "map ", "meta field ", "metadata field "),
	around("", errorOfMethod, " literal", "if expression", "match expression", "meta object", "metadata object", ": this"),
)

const errorOfMethod = `(?: from \d+)?: [^"']*` + quoted

// around gives a form for each cue, with the same patterns before and after it. One pattern with the cues as its choices
// would have to be tried on every text.
func around(before, after string, cues ...string) (all forms) {
	for _, cue := range cues {
		all = append(all, newForm(cue, before+regexp.QuoteMeta(cue)+after))
	}
	return all
}

// quotations are the ways in which Benthos, and the libraries that it calls, put a value into an error or a log line.
// Most errors reach the log as text alone, so their types are of no use. A test runs every Bloblang method and many
// processors on a marked value, to show that the list is whole.
var quotations = slices.Concat(afterSource, ofDurations, ofJQ, forms{
	// Bloblang's own errors.
	newForm(", got ", `value, got (?:string|number|bool)(?: from [^(]*)? \((.*)\)`),
	newForm("non-boolean value ", `resolved to a non-boolean value (.*) \(`),
	newForm("failed to parse value '", `failed to parse value '(.*)' as number`),
	newForm("was out of bounds", `index '(.*)' was out of bounds`),
	newForm("slice bound ", `lower slice bound (.*)`),
	// The same words about a constant come when the config is read, and have no line.
	newForm("unknown time zone ", `\(line \d+\): .*?unknown time zone (.*)`),
	newForm("parsing regexp: ", `\(line \d+\): .*?error parsing regexp: `+"[^`]*`(.*)`"),

	// Go's parsers, which processors call too.
	newForm("strconv.", `strconv\.\w+: parsing `+quoted),
	newForm("parsing time ", `parsing time `+quoted),
	newForm("duration ", `time: [a-z ]+`+quoted),
	newForm("invalid character ", `invalid character '(\\?.[^']*)'`),
	newForm("cannot unmarshal ", "cannot unmarshal (?:!!\\w+ `|number )(.*)`? into "),
	newForm(`parse "`, `\bparse "(.*)"`),
	newForm("XML syntax error", `XML syntax error on line \d+: invalid (?:character entity|XML name:) (.*)`),

	// An HTTP request, whose URL may be interpolated, and its response.
	newForm(", Error: ", `unexpected response code \(\d+\): .*?, Error: (.*)`),
	newForm("HTTP request to '", `HTTP request to '(?:\w+://[^\s/?']*[/?]?)?(.*?)' (?:failed: |was empty)`),
	newForm("://", `\b(?:http|ws)s?://[^\s/?"']+[/?](\S*?)(?:": |' failed: |' was empty|: )`),

	// Other processors.
	newForm(" cannot be applied to ", ` cannot be applied to (.*)`),           // jq
	newForm("Invalid type for: ", `Invalid type for: (.*), expected`),         // jmespath
	newForm("additional property ", `\(root\) ([^\n]*?)additional property `), // json_schema says the name twice.
	newForm("additional property ", `(\S*)additional property `),
	newForm("additional property ", `additional property (?:[a-z_-]+|(.*?)) is not allowed`), // A plain word is the name of a field.
	newForm("key", `(?:operator failed for|passively set|pretend to \w+) key `+quoted),       // cache
	newForm("key already exists: ", `key already exists: (.*)`),                              // cache
	newForm("payload: ", `No matches found for payload: (.*)`),                               // grok
	newForm("New group formed: ", `New group formed: (.*)`),                                  // group_by_value
	newForm("execution error: ", `execution error: [^:]*: (.*)`),                             // command
	newForm("Process exited with", `Process exited with(?: error)?: (.*)`),                   // subprocess
	newForm(Relayed, Relayed+`(.*)`),
	newForm("expected ", `expected (?:opening|closing) '.' but got (.*)`), // json_array
})

// The parser of ISO 8601 durations puts the value first.
var ofDurations = around(`\(line \d+\): (.*): (?:'.' (?:& '.' )?)?`, "",
	"expected 'P'", "expected 'Y'", "expected a number but", "designator cannot", "only the last field", "missing designator", "number invalid or")

var ofJQ = around(`(?:got|over|to|by|against|including|cannot \w+):? `, `(.*)\)`, "string (", "number (", "array (", "object (")
