package shape

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestXMLIsNotSpoiltWhenItIsWrittenBack(t *testing.T) {
	pipeline := func(processors ...string) string {
		var list []map[string]string
		for i := 0; i < len(processors); i += 2 {
			list = append(list, map[string]string{processors[i]: processors[i+1]})
		}
		text, err := json.Marshal(list)
		require.NoError(t, err)
		return "pipeline: { processors: " + string(text) + " }"
	}
	const parse, write = "root = content().parse_xml()", "root = this.format_xml()"
	refused := func(at string) []found { return []found{{xmlReordered, "pipeline.processors." + at}} }
	const exact, declared = "root = content().parse_xml(preserve_namespaces: true)", `root = "<?xml version=\"1.0\"?>\n" + `
	checkFindings(t, map[string][]found{
		pipeline("mapping", exact+"\nroot.a.b = 1\n"+declared+`root.format_xml(indent: " ").string()`):                         {{xmlDeclaredTwice, "pipeline.processors.0"}},
		pipeline("mapping", exact, "mapping", declared+`this.format_xml(order: [ "a" ]).string()`):                             {{xmlDeclaredTwice, "pipeline.processors.1"}},
		pipeline("mapping", exact, "mapping", declared+`this."s:Body".format_xml().string()`):                                  nil,
		pipeline("mapping", exact, "mapping", declared+`this.format_xml(root_tag: "a").string()`):                              nil,
		pipeline("mapping", exact, "mutation", `root."~layout" = deleted()`, "mapping", declared+"this.format_xml().string()"): nil,
	})
	checkFindings(t, map[string][]found{
		pipeline("mapping", parse+`.assign({"a": {"b": ")"}}).format_xml(no_indent: true).string()`):    refused("0"),
		pipeline("mapping", parse+"\nroot.a.b = 1\nroot = root.format_xml()"):                           refused("0"),
		pipeline("mapping", "let a = this.x.parse_xml(cast: true).a\nroot.x = $a.\n  format_xml(\"\")"): refused("0"),
		pipeline("mapping", parse, "mutation", "root.a.b = 1", "log", "", "mapping", write):             refused("3"),
		pipeline("mapping", parse, "mapping", "root = this\nroot.a.b = 1", "mapping", write):            refused("2"),
		pipeline("mapping", "root = content().parse_xml(preserve_namespaces: true)", "mapping", write):  nil,
		pipeline("mapping", "root = content().parse_xml(false, true)", "mapping", write):                nil,
		pipeline("mapping", parse, "mapping", "root = this.format_xml(order: [])"):                      nil,
		pipeline("mapping", parse, "mapping", "root.ack.id = this.a.id", "mapping", write):              nil,
		pipeline("mapping", parse, "mapping", `root = {"ack": this.a.id}.format_xml()`):                 nil,
		pipeline("mapping", parse, "mapping", `root = this.a.(a -> {"ack": a.id}).format_xml()`):        nil,
		pipeline("mapping", parse, "mapping", `root = this.a.json.parse_json().format_xml()`):           nil,
		pipeline("mapping", parse, "http", "", "mapping", write):                                        nil,
	})
}
