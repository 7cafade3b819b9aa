package xml

import (
	"encoding/xml"
	"slices"
	"strings"
)

const schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"

// isNil reports whether the current element is empty and has xsi:nil="true". One that has an attribute of
// its own, such as a currency, stays an object, so that the attribute is not lost.
func (p *parser) isNil(e *element) bool {
	at := slices.IndexFunc(e.Attr, saysNil)
	if at < 0 || e.hasChildren || !e.own.empty() {
		return false
	}
	prefix := e.Attr[at].Name.Space
	isItsOwn := func(a xml.Attr) bool { return a.Name.Space != prefix && !declaresNamespace(a.Name) }
	return !slices.ContainsFunc(e.Attr, isItsOwn) && p.meansSchemaInstance(prefix)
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
