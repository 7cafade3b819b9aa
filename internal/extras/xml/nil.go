package xml

import (
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

const schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"

var schemaInstanceNames = []string{"nil", "type", "schemaLocation", "noNamespaceSchemaLocation"}

// newNull is the layout of a null that has been put into a parsed document, or moved within it.
var newNull = &layout{attributes: []xml.Attr{
	{Name: xml.Name{Space: "xsi", Local: "nil"}, Value: "true"},
	{Name: xml.Name{Space: "xmlns", Local: "xsi"}, Value: schemaInstance},
}}

// isNil reports whether the current element is empty and has xsi:nil="true".
func (p *parser) isNil(e *element) bool {
	prefix, ok := nilPrefix(e.Attr)
	return ok && !e.hasChildren && e.own.empty() && p.meansSchemaInstance(prefix)
}

// nilPrefix reports whether attributes are those of a null, and gives the prefix that they have for xsi. An element that has
// an attribute of its own, such as a currency, stays an object, so that the attribute is not lost.
func nilPrefix(attributes []xml.Attr) (prefix string, ok bool) {
	at := slices.IndexFunc(attributes, saysNil)
	if at < 0 {
		return "", false
	}
	prefix = attributes[at].Name.Space
	return prefix, !slices.ContainsFunc(attributes, func(a xml.Attr) bool {
		return !declaresNamespace(a.Name) && (a.Name.Space != prefix || !slices.Contains(schemaInstanceNames, a.Name.Local))
	})
}

// withoutStaleNil leaves out the xsi:nil of an element that was parsed as empty and has since been given content,
// which a reader would otherwise ignore.
func withoutStaleNil(fields map[string]any, l *layout) map[string]any {
	at := slices.IndexFunc(l.attributes, func(a xml.Attr) bool {
		if a.Name.Local != "nil" {
			return false
		}
		a.Value = bloblang.ValueToString(fields[attributePrefix+keyOf(a.Name, true)])
		return saysNil(a)
	})
	if at < 0 || slices.ContainsFunc(l.parts, part.holdsText) || slices.ContainsFunc(l.parts, part.isChild) || !hasContent(fields) {
		return fields
	}
	fields = maps.Clone(fields)
	delete(fields, attributePrefix+keyOf(l.attributes[at].Name, true))
	return fields
}

func hasContent(fields map[string]any) bool {
	return fields[textKey] != nil || slices.ContainsFunc(slices.Collect(maps.Keys(fields)), isElement)
}

func saysNil(a xml.Attr) bool {
	value := strings.TrimSpace(a.Value)
	return a.Name.Local == "nil" && a.Name.Space != "" && (value == "true" || value == "1")
}

func (p *parser) meansSchemaInstance(prefix string) bool {
	for i := range slices.Backward(p.open) {
		if namespace, declared := p.open[i].declared()[prefix]; declared {
			return namespace == schemaInstance
		}
	}
	return prefix == "xsi" // A part that was cut out of a document has lost its declarations.
}

func (e *element) declared() map[string]string {
	if e.namespaces == nil && len(e.Attr) > 0 {
		e.namespaces = map[string]string{}
		for _, a := range e.Attr {
			if a.Name.Space == "xmlns" {
				e.namespaces[a.Name.Local] = a.Value
			}
		}
	}
	return e.namespaces
}
