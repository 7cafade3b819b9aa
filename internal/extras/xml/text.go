package xml

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// The characters that may start a name, from section 2.3 of XML 1.0, and then a name with or without a prefix.
const (
	nameStart = `A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{3001}-\x{D7FF}`
	localName = `[` + nameStart + `][-.0-9\xB7\x{300}-\x{36F}` + nameStart + `]*`
)

var validName = regexp.MustCompile(`^` + localName + `(:` + localName + `)?$`)

func checkName(name string) error {
	switch {
	case validName.MatchString(name):
		return nil
	case strings.Contains(strings.ToLower(name), layoutKey):
		return errBadLayout // A mapping has renamed it along with the other keys.
	}
	return fmt.Errorf("the key %.60q is not a valid name in XML", name)
}

// textOf spells the value of a key, not yet escaped.
func textOf(key string, value any) (text string, err error) {
	switch value := value.(type) {
	case nil:
	case map[string]any, []any:
		return "", fmt.Errorf("%.60q holds an object or an array where XML has room only for text", key)
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64) // xs:decimal and xs:integer allow no exponent.
	default:
		text = bloblang.ValueToString(value)
	}
	if !isWritable(text) {
		return "", fmt.Errorf(`%.60q holds a control character or bytes that XML cannot carry: use encode("base64")`, key)
	}
	return text, nil
}

func isWritable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, forbidden)
}

func forbidden(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

var (
	attributeEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
	// textEscapes leaves line breaks and quotes as people write them, which xml.EscapeText does not.
	textEscapes  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	cdataEscapes = strings.NewReplacer(cdataEnd, "]]"+cdataEnd+cdataStart+">", "\r", cdataEnd+"&#xD;"+cdataStart)
)

func (w *writer) text(text string) {
	if w.oneLine {
		_ = xml.EscapeText(&w.out, []byte(text)) // A buffer takes every write.
	} else {
		w.out.WriteString(textEscapes.Replace(text))
	}
}

func (w *writer) cdata(text string) {
	if text != "" {
		w.out.WriteString(cdataStart + cdataEscapes.Replace(text) + cdataEnd)
	}
}
