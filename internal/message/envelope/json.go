package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// A node is a JSON value: nil, bool, string, number, array or object. encoding/json's own tree
// will not do, since it loses the order of keys and replaces what it cannot decode.
type (
	node   = any
	number string
	array  []node
	object []member
	member struct {
		name  string
		value node
	}
)

// These two nodes are strings that only Marshal makes. They spare a body, which may be large, its copies.
type (
	textBody   []byte // It is valid UTF-8.
	binaryBody []byte // It is written in base64.
)

// growFor makes room at once for a body of that size, and for the types that follow it.
func growFor(b []byte, size int) []byte { return slices.Grow(b, size+size/64+128) }

// maxJSONDepth allows for the types of a map's keys, which take three levels for each of the value's.
const maxJSONDepth = 3*maxDepth + 3

var errTooDeep = fmt.Errorf("nests deeper than %d levels", message.MaxDepth)

func (o object) get(name string) (node, bool) {
	for _, m := range o {
		if m.name == name {
			return m.value, true
		}
	}
	return nil, false
}

// index maps an object's members by name, for an object that may be too large to search each time.
func (o object) index() map[string]node {
	if len(o) == 0 {
		return nil
	}
	byName := make(map[string]node, len(o))
	for _, m := range o {
		byName[m.name] = m.value
	}
	return byName
}

// with adds a member unless its value is nil.
func (o object) with(name string, value node) object {
	if value == nil {
		return o
	}
	return append(o, member{name, value})
}

func (o object) orNil() node {
	if len(o) == 0 {
		return nil
	}
	return o
}

func appendJSON(b []byte, n node) []byte {
	switch n := n.(type) {
	case bool:
		return strconv.AppendBool(b, n)
	case number:
		return append(b, n...)
	case string:
		return appendString(b, n)
	case textBody:
		escapes := bytes.Count(n, []byte(`"`)) + bytes.Count(n, []byte(`\`)) + bytes.Count(n, []byte("\n"))
		return appendText(growFor(b, len(n)+escapes), n)
	case binaryBody:
		b = append(growFor(b, base64.StdEncoding.EncodedLen(len(n))), '"')
		return append(base64.StdEncoding.AppendEncode(b, n), '"')
	case array:
		b = append(b, '[')
		for i, item := range n {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(b, item)
		}
		return append(b, ']')
	case object:
		b = append(b, '{')
		for i, m := range n {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(append(appendString(b, m.name), ':'), m.value)
		}
		return append(b, '}')
	}
	return append(b, "null"...)
}

func appendString(b []byte, s string) []byte { return appendText(b, []byte(s)) }

// appendText takes valid UTF-8, and escapes whatever some reader takes for the end of a line.
func appendText(b, rest []byte) []byte {
	b = append(b, '"')
	hasLineEnds := slices.ContainsFunc(wideLineEnds, func(end []byte) bool { return bytes.Contains(rest, end) })
	for len(rest) > 0 {
		if !hasLineEnds { // Most text can be copied in long stretches.
			n := text.Unescaped(rest)
			if b, rest = append(b, rest[:n]...), rest[n:]; len(rest) == 0 {
				break
			}
		}
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}

var wideLineEnds = [][]byte{[]byte("\u0085"), []byte("\u2028"), []byte("\u2029")}

func parseJSON(data []byte) (node, error) {
	charset := ""
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		charset = "charset=utf-16"
	}
	data, err := message.DecodeText(data, charset)
	if err != nil {
		return nil, errors.New("is not valid UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("is empty")
	}
	if !text.ValidJSON(data) {
		// Only the offset is passed on, as the error's text quotes the payload.
		var syntax *json.SyntaxError
		if errors.As(json.Unmarshal(data, new(json.RawMessage)), &syntax) {
			return nil, fmt.Errorf("is not one JSON document: see byte %d", syntax.Offset)
		}
		return nil, errors.New("is not one JSON document")
	}
	p := parser{data: data, rest: string(data)}
	return p.value(0)
}

// parser walks text that is valid JSON.
type parser struct {
	data []byte
	// rest is the end of a copy of data, of which strings with no escape are parts.
	rest string
}

// peek skips to the next token that is not a separator.
func (p *parser) peek() byte {
	p.rest = strings.TrimLeft(p.rest, " \t\r\n,:")
	return p.rest[0]
}

// more consumes the end of an array or object, or reports that it goes on.
func (p *parser) more() bool {
	if c := p.peek(); c != ']' && c != '}' {
		return true
	}
	p.rest = p.rest[1:]
	return false
}

func (p *parser) value(depth int) (node, error) {
	if depth > maxJSONDepth {
		return nil, errTooDeep
	}
	switch p.peek() {
	case '"':
		return p.string()
	case '[':
		return p.array(depth)
	case '{':
		return p.object(depth)
	}
	end := strings.IndexAny(p.rest, " \t\r\n,]}")
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	switch word {
	case "null":
		return nil, nil
	case "true", "false":
		return word == "true", nil
	}
	return number(word), nil
}

func (p *parser) array(depth int) (node, error) {
	items := array{}
	for p.rest = p.rest[1:]; p.more(); {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, under(strconv.Itoa(len(items)), err)
		}
		items = append(items, item)
	}
	return items, nil
}

func (p *parser) object(depth int) (node, error) {
	members, seen := object{}, map[string]bool{}
	for p.rest = p.rest[1:]; p.more(); {
		name, err := p.string()
		if err != nil {
			return nil, err
		}
		if seen[name] {
			return nil, under(name, errors.New("appears twice"))
		}
		seen[name] = true
		value, err := p.value(depth + 1)
		if err != nil {
			return nil, under(name, err)
		}
		members = append(members, member{name, value})
	}
	return members, nil
}

func (p *parser) string() (string, error) {
	raw := p.data[len(p.data)-len(p.rest):]
	content, length := text.Unquote(raw)
	quoted := p.rest[:length]
	if p.rest = p.rest[length:]; len(content) == length-len(`""`) { // Any escape would have made it shorter.
		return quoted[1 : length-1], nil
	}
	if text.HasHalfCharacter(raw[:length]) {
		return "", errors.New("holds half of a surrogate pair")
	}
	return string(content), nil
}

// keyError says where in a document a fault lies. It never holds a value.
type keyError struct {
	path string
	err  error
}

func (e *keyError) Error() string { return fmt.Sprintf("key %.100q %v", e.path, e.err) }

// under puts a key in front of an error's path.
func under(key string, err error) error {
	if err == nil {
		return nil
	}
	var inner *keyError
	if errors.As(err, &inner) {
		return &keyError{key + "." + inner.path, inner.err}
	}
	return &keyError{key, err}
}
