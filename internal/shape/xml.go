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

var (
	// plainParse and plainFormat match the calls that have no preserve_namespaces, and no order.
	plainParse  = regexp.MustCompile(`parse_xml\(\s*((cast:\s*)?(true|false))?\s*\)`)
	plainFormat = regexp.MustCompile(`format_xml\(([\s,]|true|false|(indent|no_indent|root_tag):)*\)`)

	quoted     = regexp.MustCompile(`(?s:""".*?""")|"(\\.|[^"\\\n])*"`)
	bracketed  = regexp.MustCompile(`[(\[{][^(\[{}\])]*[)\]}]`)
	continued  = regexp.MustCompile(`\.\s+`)
	assignment = regexp.MustCompile(`(?m)^\s*(let\s+)?([^=\n]*?)\s*=\s*(\S+)\s*$`)
	// passesOn matches an expression that gives a document, or a part of it, perhaps edited and perhaps then written.
	// Its brackets have each become a ^.
	passesOn = regexp.MustCompile(`^(?:\S*\.(PARSE)|(this|root|\$\w+))(?:\.[a-zA-Z0-9_]*|\.(?:assign|merge|without)\^)*?(?:$|\.(FORMAT))`)
)

// rewrittenXML reports a mapping that writes what a plain parse_xml has read. format_xml cannot tell that from an
// object that a mapping has built, which has no order to lose. It follows only plain assignments in one list of
// processors, so that it refuses nothing else.
func (w *walker) rewrittenXML(list node) {
	inMessage := false
	for _, n := range list.items() {
		switch c := componentAt(Processor, n); c.Name {
		case "mapping", "mutation", "bloblang":
			var written bool
			texts, _ := c.fields.bloblang()
			if inMessage, written = followXML(strings.Join(texts, "\n"), inMessage, c.Name == "mutation"); written {
				w.report(xmlReordered, c.Site, Site{})
			}
		default:
			traits, plain := c.traits()
			inMessage = inMessage && plain && traits&fails == 0
		}
	}
}

// followXML reports whether a mapping leaves a plainly parsed document in its message, and whether it writes one.
func followXML(mapping string, inMessage, mutates bool) (stays, written bool) {
	if !inMessage && !plainParse.MatchString(mapping) {
		return false, false
	}
	mapping = plainFormat.ReplaceAllString(plainParse.ReplaceAllString(quoted.ReplaceAllString(mapping, ""), "PARSE"), "FORMAT")
	for bracketed.MatchString(mapping) {
		mapping = bracketed.ReplaceAllString(mapping, "^")
	}
	holds := map[string]bool{"this": inMessage, "root": inMessage && mutates}
	for _, statement := range assignment.FindAllStringSubmatch(continued.ReplaceAllString(mapping, "."), -1) {
		target, source := statement[2], passesOn.FindStringSubmatch(statement[3])
		if statement[1] != "" {
			target = "$" + target
		}
		parsed := source != nil && (source[1] != "" || holds[source[2]])
		written = written || parsed && source[3] != ""
		holds[target] = parsed && source[3] == ""
	}
	return holds["root"], written
}
