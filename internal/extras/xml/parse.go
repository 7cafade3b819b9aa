package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// isWhiteSpace tells what is trimmed from the ends of an element's text.
func isWhiteSpace(r rune) bool {
	return r == ' ' || r == '\n' || r == '\t' || r == '\r' || r == nextLine
}

// isVisible is a quick test of a byte that is no part of any white space.
func isVisible(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

// parser builds the structured form of one document.
type parser struct {
	cast bool
	// exact keeps all that format_xml needs to write the same document: prefixes, xmlns and layouts.
	exact bool

	// open holds the document, and then the elements that have yet to end.
	open []element
	// text is all the character data so far, so what an element and its children hold is one span of it.
	text []byte

	nodes, mixedBytes int
}

type element struct {
	xml.StartElement
	fields map[string]any
	// namespaces holds the prefixes that the element declares, once they have been asked for.
	namespaces map[string]string
	// keepsSpace is set under xml:space="preserve".
	keepsSpace bool

	// start and firstChild are where in parser.text the element and its first child began.
	start, firstChild int
	hasChildren       bool
	// own runs from the first to the last significant byte of the element's own text. all includes its children's.
	own, all span
	// parts is recorded only for an exact parse.
	parts []part
}

type span struct{ from, to int }

func (s span) empty() bool { return s.from >= s.to }

func (s *span) extend(by span) {
	switch {
	case by.empty():
	case s.empty():
		*s = by
	default:
		s.to = by.to
	}
}

// parse reads a document in UTF-8.
func (p *parser) parse(text []byte) (map[string]any, error) {
	tokens := newTokens(bytes.TrimPrefix(text, []byte("\uFEFF")))
	p.open, p.text = make([]element, 1, 4), make([]byte, 0, len(text)/4)
	for {
		err := tokens.next()
		switch {
		case err == nil:
			err = p.take(tokens)
		case !errors.Is(err, io.EOF):
		case len(p.open) > 1:
			err = errCutShort
		case !p.open[0].hasChildren:
			return nil, errors.New("the XML has no element")
		default:
			return p.document(), nil
		}
		if err != nil {
			line, column := tokens.position()
			return nil, fmt.Errorf("%w, at line %d, column %d", err, line, column)
		}
	}
}

func (p *parser) current() *element { return &p.open[len(p.open)-1] }

func (p *parser) take(t *tokens) error {
	switch t.kind {
	case startToken:
		return p.start(t.tag)
	case endToken:
		return p.end(t.tag.Name)
	case charactersToken:
		return p.characters(t.characters, t.source)
	}
	return p.recordMarkup(t.source)
}

func (p *parser) count(nodes int) error {
	if p.nodes += nodes; p.nodes > maxNodes {
		return errTooMany
	}
	return nil
}

// characters takes text. White space at its ends is significant only in CDATA, or as a reference such as &#32;.
func (p *parser) characters(text, source []byte) error {
	whole := span{len(p.text), len(p.text) + len(text)}
	significant, isCDATA := whole, bytes.HasPrefix(source, []byte(cdataStart))
	if !isCDATA && (!isVisible(source[0]) || !isVisible(source[len(source)-1])) {
		rest := bytes.TrimLeftFunc(source, isWhiteSpace)
		significant.from += lengthAsRead(source[:len(source)-len(rest)])
		significant.to -= lengthAsRead(rest[len(bytes.TrimRightFunc(rest, isWhiteSpace)):])
	}
	if len(p.open) == 1 && (isCDATA || !significant.empty()) {
		return errors.New("the XML has text outside its root element")
	}
	p.text = append(p.text, text...)
	p.current().own.extend(significant)
	p.current().all.extend(significant)
	return p.recordText(len(text), isCDATA)
}

// lengthAsRead allows for XML's reading CRLF as one line feed.
func lengthAsRead(space []byte) int {
	if len(space) < 2 {
		return len(space)
	}
	return len(space) - bytes.Count(space, []byte("\r\n"))
}

func (p *parser) start(tag xml.StartElement) error {
	parent := p.current()
	switch err := p.count(1 + len(tag.Attr)); {
	case err != nil:
		return err
	case len(p.open) > maxDepth:
		return errTooDeep
	case len(p.open) == 1 && parent.hasChildren:
		return errors.New("the XML has a second root element")
	}
	if !parent.hasChildren {
		parent.hasChildren, parent.firstChild = true, len(p.text)
	}
	p.open = append(p.open, element{StartElement: tag, start: len(p.text), keepsSpace: parent.keepsSpace})
	return p.attributes(p.current())
}

func (p *parser) attributes(e *element) error {
	if len(e.Attr) == 0 {
		return nil
	}
	uses := make(map[string]int, len(e.Attr))
	for _, a := range e.Attr {
		if !declaresNamespace(a.Name) {
			uses[a.Name.Local]++
		}
	}
	e.fields = make(map[string]any, len(e.Attr))
	for _, a := range e.Attr {
		if declaresNamespace(a.Name) && !p.exact {
			continue
		}
		// Where only a prefix tells two attributes apart, as with type and xsi:type, it stays.
		key := attributePrefix + keyOf(a.Name, p.exact || uses[a.Name.Local] > 1)
		if _, repeated := e.fields[key]; repeated {
			return errors.New("the XML repeats an attribute")
		}
		e.fields[key] = p.value(a.Value)
		if a.Name == (xml.Name{Space: "xml", Local: "space"}) {
			e.keepsSpace = a.Value == "preserve"
		}
	}
	return nil
}

func (p *parser) end(name xml.Name) error {
	ended := p.current()
	if ended.Name != name {
		return errors.New("the XML has an end tag that does not match its start tag")
	}
	isNil := p.isNil(ended)
	if ended.keepsSpace && !isNil && (!ended.hasChildren || !ended.own.empty()) {
		ended.own = span{ended.start, len(p.text)}
		ended.all = ended.own
	}
	var value any
	if !isNil {
		value = p.valueOf(ended)
	}
	if p.mixedBytes > maxMixedBytes {
		return errTooMixed
	}

	p.open = p.open[:len(p.open)-1]
	parent := p.current()
	parent.all.extend(ended.all)
	parent.add(keyOf(name, p.exact), value)
	p.recordChild(ended, value)
	return nil
}

func (p *parser) valueOf(e *element) any {
	switch {
	case len(e.fields) == 0:
		return p.value(p.textOf(e.own))
	case e.own.empty():
	case !e.hasChildren:
		e.fields[textKey] = p.value(p.textOf(e.own))
	case p.exact:
		e.fields[textKey] = p.pieces(e)
	default:
		// Text among elements makes sense only together with theirs, as in "Take <b>2</b> a day".
		e.fields[textKey] = p.value(p.textOf(e.all))
		p.mixedBytes += e.all.to - e.all.from
		if e.all.to > e.firstChild {
			e.fields[mixedKey] = true
		}
	}
	return e.fields
}

func (p *parser) textOf(s span) string { return string(p.text[s.from:s.to]) }

func (p *parser) value(text string) any {
	if p.cast {
		return cast(text, p.exact)
	}
	return text
}

func (e *element) add(key string, value any) {
	if e.fields == nil {
		e.fields = map[string]any{key: value}
		return
	}
	earlier, repeats := e.fields[key]
	switch items, isArray := earlier.([]any); {
	case isArray:
		e.fields[key] = append(items, value)
	case repeats:
		e.fields[key] = []any{earlier, value}
	default:
		e.fields[key] = value
	}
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
