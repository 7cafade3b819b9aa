package xml

import (
	"encoding/xml"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Nearly all of a document is plain: simple tags, and text that stands for itself. This file reads such
// tokens, several times as fast as encoding/xml does. It judges nothing, and leaves any other token to that package.

// The classes of a byte.
const (
	startsName = 1 << iota
	inName
	inText
	inValue
	isSpace
)

var classes = func() (table [256]uint8) {
	for b := range table {
		switch {
		case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', b == '_':
			table[b] = startsName | inName | inText | inValue
		case '0' <= b && b <= '9', b == '-', b == '.':
			table[b] = inName | inText | inValue
		case b == ' ':
			table[b] = isSpace | inText | inValue
		case b == '\n', b == '\t':
			table[b] = isSpace | inText
		case b == '\r':
			table[b] = isSpace
		case b == '"', b == '\'':
			table[b] = inText
		case b < ' ', b == '<', b == '&', b == ']', b == 0xEF: // The last starts U+FFFE and U+FFFF, which XML forbids.
		default:
			table[b] = inText | inValue
		}
	}
	return table
}()

// skip gives the end of the bytes of a class that begin at an offset.
func (t *tokens) skip(at int, class uint8) int {
	for text := t.text; at < len(text) && classes[text[at]]&class != 0; {
		at++
	}
	return at
}

// byteAt gives zero past the end.
func (t *tokens) byteAt(at int) byte {
	if at < len(t.text) {
		return t.text[at]
	}
	return 0
}

// readPlain reads the next token if it is plain, and gives its end.
func (t *tokens) readPlain() (end int, ok bool) {
	switch {
	case t.text[t.at] != '<':
		end = t.skip(t.at, inText)
		t.kind, t.characters = charactersToken, t.text[t.at:end]
		return end, end == len(t.text) || t.text[end] == '<'
	case t.byteAt(t.at+1) == '/':
		end, ok = t.readName(t.at+2, &t.tag.Name)
		t.kind, end = endToken, t.skip(end, isSpace)
		return end + 1, ok && t.byteAt(end) == '>'
	}
	t.kind, t.tag.Attr = startToken, nil
	for end, ok = t.readName(t.at+1, &t.tag.Name); ok && len(t.tag.Attr) <= mostPlainAttributes; end, ok = t.readAttribute(end) {
		switch end = t.skip(end, isSpace); t.byteAt(end) {
		case '>':
			return end + 1, true
		case '/':
			t.selfClosed = t.byteAt(end+1) == '>'
			return end + 2, t.selfClosed
		}
	}
	return 0, false
}

// mostPlainAttributes sends a tag that may be over the limit to the reading that checks for that.
const mostPlainAttributes = 100

func (t *tokens) readName(at int, name *xml.Name) (end int, ok bool) {
	latest := name.Local // An end tag most often has the name of the tag before it.
	*name = xml.Name{}
	for first := t.byteAt(at); classes[first]&startsName != 0 || first >= utf8.RuneSelf; first = t.byteAt(at) {
		if end = t.skip(at, inName); t.byteAt(end) >= utf8.RuneSelf {
			for t.byteAt(end) >= utf8.RuneSelf {
				end = t.skip(end+1, inName)
			}
			if !t.isWideName(t.text[at:end]) {
				return 0, false
			}
		}
		if name.Local = latest; latest != string(t.text[at:end]) {
			name.Local = text.Name(t.text[at:end])
		}
		if after := t.byteAt(end); after != ':' || name.Space != "" {
			return end, after != ':'
		}
		name.Space, at = name.Local, end+1
	}
	return 0, false
}

// mostWideNames bounds the names that one document has remembered.
const mostWideNames = 1000

// isWideName has encoding/xml judge a name that is not ASCII, once for each document.
func (t *tokens) isWideName(name []byte) bool {
	if t.wideNames[string(name)] {
		return true
	}
	if _, err := xml.NewDecoder(strings.NewReader("<" + string(name) + ">")).RawToken(); err != nil {
		return false
	}
	if t.wideNames == nil {
		t.wideNames = map[string]bool{}
	}
	if len(t.wideNames) < mostWideNames {
		t.wideNames[text.Name(name)] = true
	}
	return true
}

func (t *tokens) readAttribute(at int) (end int, ok bool) {
	var a xml.Attr
	at, ok = t.readName(at, &a.Name)
	quote := t.byteAt(at + 1)
	if !ok || t.byteAt(at) != '=' || quote != '"' && quote != '\'' {
		return 0, false
	}
	if end = t.skip(at+2, inValue); t.byteAt(end) != quote {
		return 0, false
	}
	a.Value = string(t.text[at+2 : end])
	t.tag.Attr = append(t.tag.Attr, a)
	return end + 1, true
}
