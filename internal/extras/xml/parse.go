package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// whiteSpace is trimmed from the ends of an element's text.
const whiteSpace = " \t\r\n" + nextLine

// parser builds the structured form of one document. encoding/xml hands it a DTD as one token, which it
// drops. No entity is ever defined, so none can be fetched or expanded.
type parser struct {
	cast, namespaces bool

	// open holds the document, and then the elements that have yet to end.
	open  []element
	nodes int
}

type element struct {
	name   xml.Name
	fields map[string]any
	text   []byte
}

func (p *parser) parse(data []byte) (map[string]any, error) {
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	p.open = []element{{}}
	for {
		if attributesAhead(text[decoder.InputOffset():]) > maxNodes {
			return nil, errTooMany
		}
		// RawToken leaves prefixes as they were written, and leaves it to us to match end tags.
		token, err := decoder.RawToken()
		switch {
		case errors.Is(err, io.EOF) && len(p.open) > 1:
			err = errCutShort
		case errors.Is(err, io.EOF) && p.nodes == 0:
			return nil, errors.New("the XML has no element")
		case errors.Is(err, io.EOF):
			return p.open[0].fields, nil
		case err != nil:
			err = withoutPayload(err)
		default:
			err = p.take(token)
		}
		if err != nil {
			line, column := decoder.InputPos()
			return nil, fmt.Errorf("%w, at line %d, column %d", err, line, column)
		}
	}
}

// attributesAhead counts the quoted values in the start tag that text begins with, if it does. The decoder
// reads a tag whole, and one with millions of attributes would take a gigabyte before we could refuse it.
func attributesAhead(text []byte) (count int) {
	if len(text) < 2 || text[0] != '<' || text[1] == '!' || text[1] == '?' {
		return 0
	}
	for {
		at := bytes.IndexAny(text, `"'>`)
		if at < 0 || text[at] == '>' {
			return count
		}
		_, text, _ = bytes.Cut(text[at+1:], text[at:at+1])
		count++
	}
}

func (p *parser) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return p.start(token)
	case xml.EndElement:
		return p.end(token.Name)
	case xml.CharData:
		if len(p.open) == 1 && len(bytes.Trim(token, whiteSpace)) > 0 {
			return errors.New("the XML has text outside its root element")
		}
		current := &p.open[len(p.open)-1]
		current.text = append(current.text, token...)
	}
	return nil
}

func (p *parser) start(tag xml.StartElement) error {
	p.nodes += 1 + len(tag.Attr)
	switch {
	case p.nodes > maxNodes:
		return errTooMany
	case len(p.open) > maxDepth:
		return errTooDeep
	case len(p.open) == 1 && p.open[0].fields != nil:
		return errors.New("the XML has a second root element")
	}
	attributes, err := p.attributes(tag.Attr)
	p.open = append(p.open, element{name: tag.Name, fields: attributes})
	return err
}

func (p *parser) attributes(attributes []xml.Attr) (map[string]any, error) {
	if len(attributes) == 0 {
		return nil, nil
	}
	uses := make(map[string]int, len(attributes))
	for _, a := range attributes {
		if !declaresNamespace(a.Name) {
			uses[a.Name.Local]++
		}
	}
	fields := make(map[string]any, len(attributes))
	for _, a := range attributes {
		if declaresNamespace(a.Name) && !p.namespaces {
			continue
		}
		// Where only a prefix tells two attributes apart, as with type and xsi:type, it stays.
		key := attributePrefix + keyOf(a.Name, p.namespaces || uses[a.Name.Local] > 1)
		if _, repeated := fields[key]; repeated {
			return nil, errors.New("the XML repeats an attribute")
		}
		fields[key] = p.value(a.Value)
	}
	return fields, nil
}

func (p *parser) end(name xml.Name) error {
	last := len(p.open) - 1
	if p.open[last].name != name {
		return errors.New("the XML has an end tag that does not match its start tag")
	}
	ended, parent := p.open[last], &p.open[last-1]
	p.open = p.open[:last]

	value := p.value(string(bytes.Trim(ended.text, whiteSpace)))
	if len(ended.fields) > 0 {
		if value != "" {
			ended.fields[textKey] = value
		}
		value = ended.fields
	}
	parent.add(keyOf(name, p.namespaces), value)
	return nil
}

func (e *element) add(key string, value any) {
	if e.fields == nil {
		e.fields = map[string]any{}
	}
	switch earlier := e.fields[key].(type) {
	case nil:
		e.fields[key] = value
	case []any:
		e.fields[key] = append(earlier, value)
	default:
		e.fields[key] = []any{earlier, value}
	}
}

func (p *parser) value(text string) any {
	if p.cast {
		return cast(text)
	}
	return text
}

func declaresNamespace(name xml.Name) bool {
	return name.Space == "xmlns" || name == xml.Name{Local: "xmlns"}
}

func keyOf(name xml.Name, prefixed bool) string {
	if prefixed && name.Space != "" {
		return name.Space + ":" + name.Local
	}
	return name.Local
}

var errCutShort = errors.New("the XML is cut short")

// withoutPayload says in our own words what encoding/xml found, because its errors quote the document.
func withoutPayload(err error) error {
	problem := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		problem = syntax.Msg
	}
	switch {
	case strings.HasPrefix(problem, "unexpected EOF"):
		return errCutShort
	case strings.HasPrefix(problem, "invalid character entity"):
		return errors.New("the XML has a bare & or an entity other than XML's own five (a DTD's entities are never expanded)")
	case strings.HasPrefix(problem, "illegal character code"):
		return errors.New("the XML has a control character")
	case strings.HasPrefix(problem, "unquoted or missing attribute value"):
		return errors.New("the XML has an attribute without quotes")
	case strings.HasPrefix(problem, "xml: unsupported version"):
		return errors.New("the XML is not version 1.0")
	}
	return errors.New("the XML is not well formed")
}
