package xml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// wideStarts tells UTF-32 and UTF-16 by a byte-order mark or a first "<", as appendix F of XML 1.0 does.
var wideStarts = [...]struct{ start, charset string }{
	{"\x00\x00\xFE\xFF", "UTF-32BE"}, {"\xFF\xFE\x00\x00", "UTF-32LE"}, {"\x00\x00\x00<", "UTF-32BE"}, {"<\x00\x00\x00", "UTF-32LE"},
	{"\xFE\xFF", "UTF-16BE"}, {"\xFF\xFE", "UTF-16LE"}, {"\x00<", "UTF-16BE"}, {"<\x00", "UTF-16LE"},
}

const (
	// ebcdicStart is "<?xm" in every EBCDIC code page.
	ebcdicStart = "\x4C\x6F\xA7\x94"
	// nextLine is what EBCDIC's line ending decodes to. Java reads it as a line feed.
	nextLine = '\u0085'
	// escape is never valid in XML, so it betrays ISO 2022, whose bytes would pass for UTF-8.
	escape = 0x1B
	// declarationBytes is more than an XML declaration needs.
	declarationBytes = 256
)

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]{1,40})["']`)

// toUTF8 decodes a document. Text that has been converted to UTF-8, as a TextMessage has, still has the declaration
// that its sender wrote, so valid UTF-8 is taken as that. Where unconverted reports that nothing has converted it,
// it may as well be what it declares: many a short name in GBK is valid UTF-8.
func toUTF8(data []byte, unconverted func() bool) ([]byte, error) {
	for _, wide := range wideStarts {
		if bytes.HasPrefix(data, []byte(wide.start)) {
			return decode(data, wide.charset)
		}
	}
	head := data[:min(len(data), declarationBytes)]
	if bytes.HasPrefix(data, []byte(ebcdicStart)) {
		head, _ = message.DecodeCharset(head, "IBM037") // Every byte is valid in it.
		text, err := decodeAsDeclared(data, head)
		return bytes.ReplaceAll(text, []byte(string(nextLine)), []byte("\n")), err
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, escape) >= 0 {
		return decodeAsDeclared(data, head)
	}
	if !isASCII(data) && unconverted() {
		// A declaration of UTF-16 or EBCDIC does not read as itself in that encoding, and so is plainly wrong.
		if text, err := decodeAsDeclared(data, head); err == nil && declaredEncoding.Match(text) && !bytes.Equal(text, data) {
			return nil, errTwoReadings
		}
	}
	return data, nil
}

var errTwoReadings = errors.New("the XML reads one way in the encoding that it declares, and another in UTF-8: " +
	"call decode_charset first, with the one that its sender uses")

func isASCII(data []byte) bool { return utf8.RuneCount(data) == len(data) }

func decodeAsDeclared(data, head []byte) ([]byte, error) {
	declared := declaredEncoding.FindSubmatch(head)
	switch {
	case declared == nil && utf8.Valid(data):
		return data, nil // The parser says where the escape is.
	case declared == nil:
		return nil, errors.New("the XML is not valid UTF-8, and declares no other encoding: call decode_charset first")
	case !message.KnownCharset(string(declared[1])):
		return nil, errors.New("the encoding that the XML declares is not supported")
	}
	return decode(data, string(declared[1]))
}

func decode(data []byte, charset string) ([]byte, error) {
	text, ok := message.DecodeCharset(data, charset)
	if !ok {
		return nil, fmt.Errorf("the XML is not valid in its encoding, %s: if it is in another, call decode_charset first", charset)
	}
	return text, nil
}
