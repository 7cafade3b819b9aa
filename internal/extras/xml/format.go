package xml

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

const (
	// defaultRoot is the element around an object that is not one element, as in Redpanda Connect.
	defaultRoot   = "doc"
	defaultIndent = "    "
)

// style holds the parameters of format_xml.
type style struct {
	indent  string
	oneLine bool
	// reindent is set if the user has asked for an indent or for none, which then replaces that of a layout.
	reindent bool
	root     string
	// rank is negative for the names in order, so that they sort ahead of all others.
	rank map[string]int
}

func newStyle(indent *string, oneLine bool, root string, order any) (*style, error) {
	s := &style{indent: defaultIndent, oneLine: oneLine, reindent: oneLine || indent != nil, root: root, rank: map[string]int{}}
	if indent != nil {
		s.indent = *indent
	}
	names, ok := order.([]any)
	switch {
	case !ok:
		return nil, errors.New("order must be an array of names")
	case strings.Trim(s.indent, " \t") != "":
		return nil, errors.New("indent must be spaces or tabs")
	case root != "" && !validName.MatchString(root):
		return nil, errors.New("root_tag is not a valid name in XML")
	}
	for i, name := range names {
		s.rank[bloblang.ValueToString(name)] = i - len(names)
	}
	return s, nil
}

// writer writes one document. It spells its tags itself, because xml.Encoder checks no names, has no
// empty tags, and takes an indent of "" to mean one line.
type writer struct {
	*style
	out bytes.Buffer
}

// position says where an element is written.
type position struct {
	depth int
	// margin is the line break and the indent before the element, or "" where none are to be added.
	margin string
	// keepsSpace is set in mixed content and under xml:space="preserve", where white space is text.
	keepsSpace bool
	// parsed is set within an element that has a layout. There null stands for xsi:nil, and "" for an empty element.
	parsed bool
}

func (s *style) format(object map[string]any) ([]byte, error) {
	w, at := writer{style: s}, position{margin: "\n"}
	if s.oneLine {
		at.margin = ""
	}
	var err error
	if name, ok := onlyElement(object); ok && s.root == "" {
		err = w.document(name, object, at)
	} else {
		err = w.element(part{text: cmp.Or(s.root, defaultRoot), value: object}, at)
	}
	if err != nil {
		return nil, err
	}
	return w.out.Bytes(), nil
}

func onlyElement(object map[string]any) (name string, ok bool) {
	for key, value := range object {
		if key == layoutKey {
			continue
		}
		if _, repeats := value.([]any); repeats || ok || !isElement(key) {
			return "", false
		}
		name, ok = key, true
	}
	return name, ok
}

func isElement(key string) bool {
	return key != textKey && key != layoutKey && !strings.HasPrefix(key, attributePrefix)
}

var (
	declaration   = regexp.MustCompile(`^<\?xml\s`)
	encodingValue = regexp.MustCompile(`(encoding\s*=\s*["'])[^"']*`)
)

// document writes the root element, and what its layout has around that.
func (w *writer) document(name string, object map[string]any, at position) error {
	parts := []part{{kind: childPart, text: name, value: object[name]}}
	if recorded, present := object[layoutKey]; present {
		around, err := readLayout(recorded)
		if err != nil {
			return err
		}
		parts, at.parsed = w.placeChildren(around.parts, []string{name}, object, true), true
	}
	for _, p := range parts {
		switch {
		case p.isChild():
			if err := w.element(p, at); err != nil {
				return err
			}
		case p.isSpace() && w.out.Len() > 0 && !w.oneLine:
			w.out.WriteString(strings.ReplaceAll(p.text, string(nextLine), "\n"))
		case p.isMarkup() && !declaration.MatchString(p.text):
			w.out.WriteString(p.text)
		case p.isMarkup() && w.out.Len() == 0:
			// The declaration must name the encoding that the document now has.
			if !strings.Contains(p.text, "utf-8") {
				p.text = encodingValue.ReplaceAllString(p.text, "${1}UTF-8")
			}
			w.out.WriteString(p.text)
		}
	}
	return nil
}

func (w *writer) element(e part, at position) error {
	if at.depth >= maxDepth {
		return errTooDeep
	}
	if e.value == nil && at.parsed && (e.leaf == nil || len(e.leaf.attributes) == 0) {
		e.leaf = newNull
	}
	var err error
	if _, isObject := e.value.(map[string]any); isObject || !e.leaf.isPlain() {
		err = w.laidOut(e, at)
	} else {
		err = w.plain(e.text, e.value)
	}
	if err == nil && w.out.Len() > maxBytes {
		return errTooLarge
	}
	return err
}

// plain writes an element that has nothing but text, as most have.
func (w *writer) plain(name string, value any) error {
	text, err := textOf(name, value)
	if err := cmp.Or(w.startTag(name, nil, nil, nil), err); err != nil {
		return err
	}
	start := w.out.Len()
	w.text(text)
	w.endTag(name, start)
	return nil
}

func (w *writer) laidOut(e part, at position) error {
	fields, l, err := fieldsOf(e)
	if err != nil {
		return err
	}
	fields = withoutStaleNil(fields, l)
	pieces, err := piecesOf(e.text, fields)
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(fields))
	if err := w.startTag(e.text, l.attributes, keys, fields); err != nil {
		return err
	}

	at.parsed = at.parsed || !l.isPlain()
	isMixed := len(pieces) > 0 || slices.ContainsFunc(l.parts, part.holdsText)
	at.keepsSpace = at.keepsSpace || isMixed || fields["-xml:space"] == "preserve"
	parts := w.placeChildren(placeText(slices.Clone(l.parts), pieces), keys, fields, at.keepsSpace)
	isNew := !slices.ContainsFunc(l.parts, part.isChild)
	if (w.reindent || isNew) && !at.keepsSpace && slices.ContainsFunc(parts, part.isChild) {
		parts = w.indented(parts, at.margin)
	}

	start := w.out.Len()
	err = w.content(parts, at)
	w.endTag(e.text, start)
	return err
}

// endTag ends the element whose content began at start.
func (w *writer) endTag(name string, start int) {
	if w.out.Len() == start {
		w.out.Truncate(start - len(">"))
		w.out.WriteString("/>")
	} else {
		w.out.WriteString("</" + name + ">")
	}
}

// fieldsOf gives any element as an object, and its layout, which may be empty.
func fieldsOf(e part) (map[string]any, *layout, error) {
	fields, isObject := e.value.(map[string]any)
	if _, present := fields[mixedKey]; present {
		return nil, nil, fmt.Errorf("%.60q has text among its elements: to write it, parse with preserve_namespaces: true", e.text)
	}
	if recorded, present := fields[layoutKey]; present {
		l, err := readLayout(recorded)
		return fields, l, err
	}
	if !isObject {
		fields = map[string]any{textKey: e.value}
	}
	if e.leaf == nil {
		return fields, &layout{}, nil
	}
	if len(e.leaf.attributes) == 0 {
		return fields, e.leaf, nil
	}
	// The element was parsed as null, so its attributes are in no object.
	all := map[string]any{}
	for _, a := range e.leaf.attributes {
		if e.value == nil || !saysNil(a) {
			all[attributePrefix+keyOf(a.Name, true)] = a.Value
		}
	}
	maps.Copy(all, fields)
	return all, e.leaf, nil
}

// piecesOf gives an element's text. Only a layout can say where each of several pieces goes.
func piecesOf(name string, fields map[string]any) (pieces []string, err error) {
	values := []any{fields[textKey]}
	if _, hasLayout := fields[layoutKey]; hasLayout {
		values = itemsOf(fields, textKey)
	}
	for _, value := range values {
		text, err := textOf(name, value)
		if err != nil {
			return nil, err
		}
		if text != "" || len(values) > 1 {
			pieces = append(pieces, text)
		}
	}
	return pieces, nil
}

// startTag writes the attributes in their recorded order, and then any others.
func (w *writer) startTag(name string, recorded []xml.Attr, keys []string, fields map[string]any) error {
	if err := checkName(name); err != nil {
		return err
	}
	rank := w.rank
	if len(recorded) > 0 {
		rank = make(map[string]int, len(recorded))
		for i, a := range recorded {
			rank[attributePrefix+keyOf(a.Name, true)] = i - len(recorded)
		}
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	w.out.WriteString("<" + name)
	for _, key := range keys {
		attribute, isAttribute := strings.CutPrefix(key, attributePrefix)
		if !isAttribute {
			continue
		}
		value, err := textOf(key, fields[key])
		if err := cmp.Or(checkName(attribute), err); err != nil {
			return err
		}
		w.out.WriteString(" " + attribute + `="` + attributeEscapes.Replace(value) + `"`)
	}
	w.out.WriteString(">")
	return nil
}

// indented replaces the white space between children, so that each has a line of its own unless margin is "".
func (w *writer) indented(parts []part, margin string) []part {
	parts = slices.DeleteFunc(parts, part.isSpace)
	if margin == "" {
		return parts
	}
	spaced, gap := make([]part, 0, 2*len(parts)+1), part{kind: spacePart, text: margin + w.indent}
	for _, p := range parts {
		spaced = append(spaced, gap, p)
	}
	return append(spaced, part{kind: spacePart, text: margin})
}

func (w *writer) content(parts []part, at position) error {
	at.depth++
	for i, p := range parts {
		switch p.kind {
		case spacePart:
			w.out.WriteString(p.text)
		case textPart:
			w.text(p.text)
		case cdataPart:
			w.cdata(p.text)
		case markupPart:
			// A document may have been put inside an element, where these two are not allowed.
			if !declaration.MatchString(p.text) && !isDoctype(p.text) {
				w.out.WriteString(p.text)
			}
		case childPart:
			at.margin = ""
			if i > 0 && parts[i-1].isSpace() {
				at.margin = lastLine(parts[i-1].text)
			}
			if err := w.element(p, at); err != nil {
				return err
			}
		}
	}
	return nil
}

func isDoctype(markup string) bool {
	return strings.HasPrefix(markup, "<!") && !strings.HasPrefix(markup, "<!--")
}

// lastLine gives the last line break in white space and what follows it, or "" if there is none.
func lastLine(space string) string {
	if at := strings.LastIndexByte(space, '\n'); at >= 0 {
		return space[at:]
	}
	return ""
}
