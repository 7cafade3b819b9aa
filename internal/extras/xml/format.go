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
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// defaultRoot is the element around an object that is not one element, as in Redpanda Connect.
const defaultRoot = "doc"

// The characters that may start a name, from section 2.3 of XML 1.0, and then a name with or without a prefix.
const (
	nameStart = `A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{3001}-\x{D7FF}`
	localName = `[` + nameStart + `][-.0-9\xB7\x{300}-\x{36F}` + nameStart + `]*`
)

var validName = regexp.MustCompile(`^` + localName + `(:` + localName + `)?$`)

// layout holds the parameters of format_xml.
type layout struct {
	indent  string
	oneLine bool
	root    string
	// rank is negative for the names in order, so that they sort ahead of all others.
	rank map[string]int
}

func newLayout(indent string, oneLine bool, root string, order any) (*layout, error) {
	names, ok := order.([]any)
	switch {
	case !ok:
		return nil, errors.New("order must be an array of names")
	case strings.Trim(indent, " \t") != "":
		return nil, errors.New("indent must be spaces or tabs")
	case root != "" && !validName.MatchString(root):
		return nil, errors.New("root_tag is not a valid name in XML")
	}
	rank := map[string]int{}
	for i, name := range names {
		rank[bloblang.ValueToString(name)] = i - len(names)
	}
	return &layout{indent: indent, oneLine: oneLine, root: root, rank: rank}, nil
}

func (l *layout) format(object map[string]any) ([]byte, error) {
	name, value := cmp.Or(l.root, defaultRoot), any(object)
	if l.root == "" && len(object) == 1 {
		for key, only := range object {
			if _, repeats := only.([]any); !repeats && isElement(key) {
				name, value = key, only
			}
		}
	}
	w := writer{layout: l}
	if err := w.element(name, value, 0); err != nil {
		return nil, err
	}
	return w.out.Bytes(), nil
}

func isElement(key string) bool { return key != textKey && !strings.HasPrefix(key, attributePrefix) }

// writer writes one document. It spells its tags itself, because xml.Encoder checks no names, has no
// empty tags, and takes an indent of "" to mean one line.
type writer struct {
	*layout
	out bytes.Buffer
}

func (w *writer) element(name string, value any, depth int) error {
	if depth >= maxDepth {
		return errTooDeep
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		fields = map[string]any{textKey: value}
	}
	keys := slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(w.rank[a], w.rank[b]), cmp.Compare(a, b))
	})
	if err := w.startTag(name, keys, fields); err != nil {
		return err
	}

	empty := w.out.Len()
	if err := w.text(name, fields[textKey]); err != nil {
		return err
	}
	afterText := w.out.Len()
	for _, key := range keys {
		if isElement(key) {
			if err := w.children(key, fields[key], depth+1); err != nil {
				return err
			}
		}
	}
	if w.out.Len() > afterText {
		w.newLine(depth)
	}
	if w.out.Len() == empty {
		w.out.Truncate(empty - len(">"))
		w.out.WriteString("/>")
	} else {
		w.out.WriteString("</" + name + ">")
	}
	if w.out.Len() > maxBytes {
		return errTooLarge
	}
	return nil
}

func (w *writer) startTag(name string, keys []string, fields map[string]any) error {
	if err := checkName(name); err != nil {
		return err
	}
	w.out.WriteString("<" + name)
	for _, key := range keys {
		attribute, isAttribute := strings.CutPrefix(key, attributePrefix)
		if !isAttribute {
			continue
		}
		if err := checkName(attribute); err != nil {
			return err
		}
		w.out.WriteString(" " + attribute + `="`)
		if err := w.text(key, fields[key]); err != nil {
			return err
		}
		w.out.WriteString(`"`)
	}
	w.out.WriteString(">")
	return nil
}

// children writes one element, or for an array one for each item.
func (w *writer) children(name string, value any, depth int) error {
	items, repeats := value.([]any)
	if !repeats {
		items = []any{value}
	}
	for _, item := range items {
		w.newLine(depth)
		if err := w.element(name, item, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) text(key string, value any) error {
	var text string
	switch value := value.(type) {
	case nil:
	case map[string]any, []any:
		return fmt.Errorf("%.60q holds an object or an array where XML has room only for text", key)
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64) // xs:decimal and xs:integer allow no exponent.
	default:
		text = bloblang.ValueToString(value)
	}
	// EscapeText would replace such characters, and say nothing.
	if !utf8.ValidString(text) || strings.ContainsFunc(text, forbidden) {
		return fmt.Errorf(`%.60q holds a control character or bytes that XML cannot carry: use encode("base64")`, key)
	}
	return xml.EscapeText(&w.out, []byte(text))
}

func (w *writer) newLine(depth int) {
	if !w.oneLine {
		w.out.WriteString("\n" + strings.Repeat(w.indent, depth))
	}
}

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the key %.60q is not a valid name in XML", name)
	}
	return nil
}

func forbidden(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}
