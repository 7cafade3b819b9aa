package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"
)

// A layout is all that an element's value does not say: the order of its attributes and children, its white space,
// comments and CDATA. Objects are copied, and may pass through JSON, so each carries its layout as a string under
// layoutKey. That string is the element as XML, less its values, so that a field that is deleted is gone:
//
//	<item id="7" unit="kg"> <sku><![CDATA[pen]]></sku><!-- new --><quantity>2</quantity></item>
//	<_ id="" unit=""> <sku><![CDATA[3]]></sku><!-- new --><quantity/></_>
//
// A number stands for that many bytes of text. A child that is not an object has no place for a layout, so its
// parent's holds it. That of a null keeps the values of its attributes, which are only xsi's and xmlns.
type layout struct {
	attributes []xml.Attr
	parts      []part
}

type partKind uint8

const (
	// spacePart is white space that belongs to no value.
	spacePart partKind = iota
	textPart
	cdataPart
	// markupPart is a comment, a processing instruction, the XML declaration or a DOCTYPE.
	markupPart
	childPart
)

type part struct {
	kind partKind
	// text is the white space, the markup or the child's name. For text and CDATA the writer fills it in.
	text   string
	length int
	// leaf is the layout of a child that is not an object. It is nil for plain text.
	leaf *layout
	// value is a child's, which the writer fills in.
	value any
}

func (p part) holdsText() bool { return p.kind == textPart || p.kind == cdataPart }
func (p part) isChild() bool   { return p.kind == childPart }
func (p part) isSpace() bool   { return p.kind == spacePart }
func (p part) isMarkup() bool  { return p.kind == markupPart }

const (
	cdataStart, cdataEnd = "<![CDATA[", "]]>"
	// ownName stands for the name of the element that a layout belongs to, since its key may change.
	ownName = "_"
)

func (l *layout) isPlain() bool { return l == nil || len(l.attributes)+len(l.parts) == 0 }

func (l *layout) String() string {
	var out strings.Builder
	l.writeTo(&out, ownName)
	return out.String()
}

func (l *layout) writeTo(out *strings.Builder, name string) {
	out.WriteString("<" + name)
	if l.isPlain() {
		out.WriteString("/>")
		return
	}
	for _, a := range l.attributes {
		out.WriteString(" " + keyOf(a.Name, true) + `="` + attributeEscapes.Replace(a.Value) + `"`)
	}
	out.WriteString(">")
	for _, p := range l.parts {
		switch p.kind {
		case spacePart:
			out.WriteString(p.text)
		case markupPart:
			out.WriteString(p.text + sealOf(p.text))
		case textPart:
			out.WriteString(strconv.Itoa(p.length))
		case cdataPart:
			out.WriteString(cdataStart + strconv.Itoa(p.length) + cdataEnd)
		case childPart:
			p.leaf.writeTo(out, p.text)
		}
	}
	out.WriteString("</" + name + ">")
}

var errBadLayout = errors.New(`"` + layoutKey + `" is not as parse_xml made it: leave it alone, or delete it`)

// readLayout reads what String wrote. It may have come in a message, so only what a parse could have made passes.
func readLayout(value any) (*layout, error) {
	// merge makes an array of the layouts of two objects.
	if merged, ok := value.([]any); ok && len(merged) > 0 {
		value = merged[0]
	}
	text, ok := value.(string)
	if !ok || !isWritable(text) {
		return nil, errBadLayout
	}
	tokens := newTokens([]byte(text))
	if tokens.next() != nil || tokens.kind != startToken {
		return nil, errBadLayout
	}
	read, err := readContent(tokens, false)
	if errors.Is(err, errForeignMarkup) {
		return nil, err
	}
	if err != nil || !errors.Is(tokens.next(), io.EOF) {
		return nil, errBadLayout
	}
	return read, nil
}

// readContent reads the element whose start tag is the latest token.
func readContent(tokens *tokens, isLeaf bool) (*layout, error) {
	read := &layout{attributes: tokens.tag.Attr}
	for len(read.parts) <= 3*maxNodes {
		err := tokens.next()
		switch tag, source := tokens.tag, tokens.source; {
		case err != nil:
		case tokens.kind == endToken:
			return read, nil
		case tokens.kind == startToken:
			if _, isNull := nilPrefix(tag.Attr); isLeaf || len(tag.Attr) > 0 && !isNull {
				return nil, errBadLayout
			}
			child := part{kind: childPart, text: keyOf(tag.Name, true)}
			child.leaf, err = readContent(tokens, true)
			read.parts = append(read.parts, child)
		case tokens.kind == charactersToken:
			err = read.addCharacters(string(tokens.characters), bytes.HasPrefix(source, []byte(cdataStart)))
		default:
			read.parts = append(read.parts, part{kind: markupPart, text: string(source)})
			err = tokens.checkSeal(string(source))
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errBadLayout
}

func (l *layout) addCharacters(text string, isCDATA bool) error {
	number := strings.TrimFunc(text, isWhiteSpace)
	if number == "" {
		l.addSpace(text)
		return nil
	}
	length, err := strconv.ParseUint(number, 10, 31)
	before, after, _ := strings.Cut(text, number)
	l.addSpace(before)
	l.parts = append(l.parts, newTextPart(int(length), isCDATA))
	l.addSpace(after)
	return err
}

func (l *layout) addSpace(space string) {
	if space != "" {
		l.parts = append(l.parts, part{kind: spacePart, text: space})
	}
}

func newTextPart(length int, isCDATA bool) part {
	if isCDATA {
		return part{kind: cdataPart, length: length}
	}
	return part{kind: textPart, length: length}
}
