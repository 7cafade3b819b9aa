package message

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	errNotText        = errors.New("the body is not text")
	errNotUTF8        = errors.New("the text is not valid UTF-8, and its content type states no other charset")
	errUnknownCharset = errors.New("the charset of the content type is not supported")
	errNotInCharset   = errors.New("the text is not valid in the charset of its content type")
)

// Text gives the body as UTF-8, and nil for null text. The result may share the message's memory.
func (m *Message) Text() ([]byte, error) {
	switch m.Body.Section {
	case NoSection:
		return nil, nil
	case StringSection:
		return DecodeText(m.Body.Data, "")
	case DataSection:
		return DecodeText(m.Body.Data, m.ContentType)
	}
	switch v := m.Body.Value.(type) {
	case nil:
		return nil, nil
	case string:
		return DecodeText([]byte(v), "")
	case Symbol:
		return DecodeText([]byte(v), "")
	case []byte:
		return DecodeText(v, m.ContentType)
	}
	return nil, errNotText
}

// DecodeText converts data from the charset of a content type, UTF-8 if it states none, to UTF-8.
// It fails rather than write a replacement character. The result may be data itself.
func DecodeText(data []byte, contentType string) ([]byte, error) {
	name := Charset(contentType)
	if name == "" {
		if !utf8.Valid(data) {
			return nil, errNotUTF8
		}
		return data, nil
	}
	if !KnownCharset(name) {
		return nil, errUnknownCharset
	}
	text, ok := DecodeCharset(data, name)
	if !ok {
		return nil, errNotInCharset
	}
	return text, nil
}

// KnownCharset reports whether DecodeCharset knows a name.
func KnownCharset(name string) bool {
	enc, _ := findEncoding(name, nil)
	return enc != nil
}

// DecodeCharset converts data to UTF-8 from a charset, given by its IANA name, Java's name or its CCSID.
// It reports false if it does not know the charset, or if data is not valid in it.
func DecodeCharset(data []byte, name string) ([]byte, bool) {
	enc, data := findEncoding(name, data)
	if enc == nil {
		return nil, false
	}
	text, err := enc.NewDecoder().Bytes(data)
	if err != nil {
		return nil, false
	}
	// A decoder marks bad input with U+FFFD, which is the sender's own only if it encodes back.
	if bytes.Contains(text, []byte(string(utf8.RuneError))) {
		if again, err := enc.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, data) {
			return nil, false
		}
	}
	return text, true
}

// Charset gives the charset that a content type states, in lower case, or "" for none or UTF-8.
// It is more lenient than mime.ParseMediaType, so that a flaw elsewhere cannot hide the charset.
func Charset(contentType string) string {
	for param := range strings.SplitSeq(contentType, ";") {
		if name, ok := charsetParam(param); ok && name != "utf-8" && name != "utf8" {
			return name
		}
	}
	return ""
}

// WithoutCharset gives the content type less its charset.
func WithoutCharset(contentType string) string {
	var kept []string
	for param := range strings.SplitSeq(contentType, ";") {
		if _, ok := charsetParam(param); !ok {
			kept = append(kept, param)
		}
	}
	return strings.Join(kept, ";")
}

func charsetParam(param string) (string, bool) {
	key, name, _ := strings.Cut(param, "=")
	if !strings.EqualFold(strings.TrimSpace(key), "charset") {
		return "", false
	}
	return strings.ToLower(strings.Trim(name, " \t\"'")), true
}

// findEncoding returns nil for an unknown charset, and otherwise the bytes to give its decoder.
func findEncoding(name string, data []byte) (encoding.Encoding, []byte) {
	name = strings.ToLower(name)
	id := ccsid(name)
	if enc, recoded := findEBCDIC(id, data); enc != nil {
		return enc, recoded
	}
	switch name = cmp.Or(ccsidNames[id], name); name {
	case "utf-16", "utf16":
		if rest, ok := bytes.CutPrefix(data, []byte{0xFF, 0xFE}); ok {
			return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), rest
		}
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), bytes.TrimPrefix(data, []byte{0xFE, 0xFF})
	case "utf-32", "utf32":
		if rest, ok := bytes.CutPrefix(data, []byte{0xFF, 0xFE, 0, 0}); ok {
			return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), rest
		}
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), bytes.TrimPrefix(data, []byte{0, 0, 0xFE, 0xFF})
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), data
	case "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), data
	case "ascii":
		name = "us-ascii" // the web's index would read it as windows-1252
	}
	if enc, err := ianaindex.IANA.Encoding(name); err == nil {
		return enc, data
	}
	enc, _ := htmlindex.Get(name) // knows Java's aliases, such as cp1252; nil if unknown
	return enc, data
}
