package shape

import (
	"regexp"
	"strings"
)

var xmlReordered = &rule{
	harm: refused, guarantee: noGuarantee,
	text: "%s writes a parsed XML document with its elements in alphabetical order, and without its namespaces. " +
		"To keep them, use parse_xml(preserve_namespaces: true). To choose the order, give format_xml an order, which may be []",
}

var xmlDeclaredTwice = &rule{
	harm: refused, guarantee: noGuarantee,
	text: "%s puts an XML declaration in front of a parsed document, which format_xml writes with its own. " +
		`Remove yours, or first drop the document's with root."~layout" = deleted()`,
}

// xmlRewrite is one way to spoil a document between parse_xml and format_xml.
type xmlRewrite struct {
	rule *rule
	// parse and format match the two calls. A group in format is the value that it is called on.
	parse, format *regexp.Regexp
	// passesOn matches an expression that gives the document, perhaps edited and perhaps then written. Its brackets have each become a ^.
	passesOn *regexp.Regexp
}

var xmlRewrites = []xmlRewrite{
	{
		rule:     xmlReordered,
		parse:    regexp.MustCompile(`parse_xml\(\s*((cast:\s*)?(true|false))?\s*\)`),
		format:   regexp.MustCompile(`format_xml\((?:[\s,]|true|false|TEXT|(?:indent|no_indent|root_tag):)*\)`),
		passesOn: passingOn(`\.[a-zA-Z0-9_]*|` + edited), // A part of a document has an order too.
	},
	{
		rule:     xmlDeclaredTwice,
		parse:    regexp.MustCompile(`parse_xml\([^()]*(preserve_namespaces:\s*true[^()]*|,\s*true\s*)\)`),
		format:   regexp.MustCompile(`DECLARATION\s*\+\s*(\S+\.)format_xml\((?:[\s,]|true|false|TEXT|(?:indent|no_indent):|order:\s*\[[^\]]*\])*\)`),
		passesOn: passingOn(edited),
	},
}

const edited = `\.(?:assign|merge|without)\^`

func passingOn(steps string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:\S*\.(PARSE)|(this|root|\$\w+))(?:` + steps + `)*?(?:$|\.(FORMAT))`)
}

var (
	quoted     = regexp.MustCompile(`(?s:""".*?""")|"(\\.|[^"\\\n])*"`)
	bracketed  = regexp.MustCompile(`[(\[{][^(\[{}\])]*[)\]}]`)
	continued  = regexp.MustCompile(`\.\s+`)
	assignment = regexp.MustCompile(`(?m)^\s*(let\s+)?([^=\n]*?)\s*=\s*(\S+)\s*$`)
)

// rewrittenXML reports a mapping that spoils what parse_xml has read. format_xml can neither tell a plain parse from an
// object that a mapping has built, nor see what is put in front of its result. This follows only plain assignments in
// one list of processors, so that it refuses nothing else.
func (w *walker) rewrittenXML(list node) {
	for _, rewrite := range xmlRewrites {
		w.findRewrite(list, rewrite)
	}
}

func (w *walker) findRewrite(list node, rewrite xmlRewrite) {
	inMessage := false
	for _, n := range list.items() {
		switch c := componentAt(Processor, n); c.Name {
		case "mapping", "mutation", "bloblang":
			var written bool
			texts, _ := c.fields.bloblang()
			if inMessage, written = rewrite.follow(strings.Join(texts, "\n"), inMessage, c.Name == "mutation"); written {
				w.report(rewrite.rule, c.Site, Site{})
			}
		default:
			traits, plain := c.traits()
			inMessage = inMessage && plain && traits&fails == 0
		}
	}
}

// follow reports whether a mapping leaves a parsed document in its message, and whether it writes one.
func (r xmlRewrite) follow(mapping string, inMessage, mutates bool) (stays, written bool) {
	if !inMessage && !r.parse.MatchString(mapping) || strings.Contains(mapping, `"~layout"`) {
		return false, false
	}
	mapping = quoted.ReplaceAllStringFunc(mapping, func(text string) string {
		if strings.HasPrefix(strings.TrimLeft(text, `"`), "<?xml ") {
			return "DECLARATION"
		}
		return "TEXT"
	})
	mapping = r.format.ReplaceAllString(r.parse.ReplaceAllString(mapping, "PARSE"), "${1}FORMAT")
	for bracketed.MatchString(mapping) {
		mapping = bracketed.ReplaceAllString(mapping, "^")
	}
	holds := map[string]bool{"this": inMessage, "root": inMessage && mutates}
	for _, statement := range assignment.FindAllStringSubmatch(continued.ReplaceAllString(mapping, "."), -1) {
		target, source := statement[2], r.passesOn.FindStringSubmatch(statement[3])
		if statement[1] != "" {
			target = "$" + target
		}
		parsed := source != nil && (source[1] != "" || holds[source[2]])
		written = written || parsed && source[3] != ""
		holds[target] = parsed && source[3] == ""
	}
	return holds["root"], written
}
