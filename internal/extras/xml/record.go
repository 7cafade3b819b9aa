package xml

import (
	"slices"
	"strings"
)

// An exact parse records the parts of each element as they come, and makes a layout of them when it ends. Until
// then all white space is text, and a child's length is that of all the text in it.

var lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (p *parser) recordText(length int, isCDATA bool) error {
	if !p.exact || length == 0 {
		return nil
	}
	e := p.current()
	// Only an empty CDATA section, which is dropped, can have come between two texts.
	if last := len(e.parts) - 1; last >= 0 && !isCDATA && e.parts[last].kind == textPart {
		e.parts[last].length += length
		return nil
	}
	e.parts = append(e.parts, newTextPart(length, isCDATA))
	if isCDATA {
		return p.count(1)
	}
	return nil
}

func (p *parser) recordMarkup(source []byte) error {
	if !p.exact {
		return nil
	}
	p.current().parts = append(p.current().parts, part{kind: markupPart, text: lineFeeds.Replace(string(source))})
	return p.count(1)
}

func (p *parser) recordChild(child *element, value any) {
	if !p.exact {
		return
	}
	recorded := part{kind: childPart, text: keyOf(child.Name, true), length: len(p.text) - child.start}
	fields, isObject := value.(map[string]any)
	isPlain := len(child.parts) == 0 ||
		len(child.parts) == 1 && child.parts[0].kind == textPart && child.own == span{child.start, len(p.text)}
	switch {
	case isPlain && value != nil && len(child.Attr) <= 1:
	case isObject:
		for i := range child.Attr {
			child.Attr[i].Value = ""
		}
		fields[layoutKey] = p.layoutOf(child).String()
	default:
		recorded.leaf = p.layoutOf(child)
	}
	p.current().parts = append(p.current().parts, recorded)
}

// layoutOf tells the text that is in an element's value from the white space around that.
func (p *parser) layoutOf(e *element) *layout {
	l := &layout{attributes: e.Attr, parts: make([]part, 0, len(e.parts))}
	at := e.start
	for _, recorded := range e.parts {
		whole := span{at, at + recorded.length}
		at = whole.to
		switch inValue := whole.within(e.own); {
		case !recorded.holdsText():
			l.parts = append(l.parts, recorded)
		case inValue.empty():
			l.addSpace(p.textOf(whole))
		default:
			l.addSpace(p.textOf(span{whole.from, inValue.from}))
			l.parts = append(l.parts, part{kind: recorded.kind, length: inValue.to - inValue.from})
			l.addSpace(p.textOf(span{inValue.to, whole.to}))
		}
	}
	return l
}

func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

// pieces gives the text between an element's children, as an array if there are several stretches of it.
func (p *parser) pieces(e *element) any {
	var pieces []any
	var last string
	from, at := e.start, e.start
	for _, recorded := range append(e.parts, part{kind: childPart}) {
		if recorded.isChild() {
			if piece := (span{from, at}).within(e.own); !piece.empty() {
				last = p.textOf(piece)
				pieces = append(pieces, last)
			}
			from = at + recorded.length
		}
		at += recorded.length
	}
	if len(pieces) == 1 {
		return p.value(last)
	}
	return pieces
}

// document gives the result. It has a layout only if the root element has more than white space around it.
func (p *parser) document() map[string]any {
	document := &p.open[0]
	root := slices.IndexFunc(document.parts, part.isChild)
	if root >= 0 && (document.parts[root].leaf != nil || slices.ContainsFunc(document.parts, part.isMarkup)) {
		document.fields[layoutKey] = p.layoutOf(document).String()
	}
	return document.fields
}
