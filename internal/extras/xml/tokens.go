package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
)

// tokens reads XML in UTF-8 with encoding/xml, and does what XML 1.0 asks for and that package leaves out.
// A DTD is one token. No entity is ever defined, so none can be fetched or expanded.
type tokens struct {
	*xml.Decoder
	text []byte
	// mayHaveHalves is set if anything in the text looks like a reference to a surrogate.
	mayHaveHalves bool
}

func newTokens(text []byte) *tokens {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return &tokens{decoder, text, surrogateReference.Match(text)}
}

var (
	surrogateReference = regexp.MustCompile(`&#(?i:x0*d[89a-f][\da-f]{2}|0*(5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]));`)
	breaksToSpaces     = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")
)

// next gives a token and the bytes that spell it, or io.EOF. Prefixes stay as they were written, and it is
// for the caller to match end tags.
func (t *tokens) next() (token xml.Token, source []byte, err error) {
	start := t.InputOffset()
	if rest := t.text[start:]; len(rest) > maxNodes && attributesAhead(rest) > maxNodes {
		return nil, nil, errTooMany
	}
	if token, err = t.RawToken(); err != nil {
		return nil, nil, withoutPayload(err)
	}
	source = t.text[start:t.InputOffset()]

	// The decoder would turn each half into U+FFFD, and say nothing.
	if t.mayHaveHalves && hasReferences(source) && surrogateReference.Match(source) {
		return nil, nil, errors.New("the XML refers to half of a surrogate pair, where its sender must refer to the whole character")
	}
	// In an attribute's value a line break or a tab is a space, unless it is written as a reference.
	if tag, ok := token.(xml.StartElement); ok && hasBreak(tag.Attr) {
		token, err = xml.NewDecoder(strings.NewReader(breaksToSpaces.Replace(string(source)))).RawToken()
	}
	return token, source, err
}

func hasBreak(attributes []xml.Attr) bool {
	for _, a := range attributes {
		if strings.ContainsAny(a.Value, "\n\t") {
			return true
		}
	}
	return false
}

// hasReferences tells text and tags from CDATA, comments and the like, in which "&" is only a character.
func hasReferences(source []byte) bool {
	return !bytes.HasPrefix(source, []byte("<!")) && !bytes.HasPrefix(source, []byte("<?"))
}

// attributesAhead counts the quoted values in the start tag that text begins with, if it does. The decoder
// reads a tag whole, and one with millions of attributes would take a gigabyte before we could refuse it.
func attributesAhead(text []byte) (count int) {
	if text[0] != '<' || !hasReferences(text) {
		return 0
	}
	for {
		at := bytes.IndexAny(text, `"'>`)
		if at < 0 || text[at] == '>' {
			return count
		}
		_, text, _ = bytes.Cut(text[at+1:], text[at:at+1])
		count++
	}
}

var errCutShort = errors.New("the XML is cut short")

// withoutPayload says in our own words what encoding/xml found, because its errors quote the document.
func withoutPayload(err error) error {
	problem := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		problem = syntax.Msg
	}
	switch {
	case errors.Is(err, io.EOF):
		return err
	case strings.HasPrefix(problem, "unexpected EOF"):
		return errCutShort
	case strings.HasPrefix(problem, "invalid character entity"):
		return errors.New("the XML has a bare & or an entity other than XML's own five (a DTD's entities are never expanded)")
	case strings.HasPrefix(problem, "illegal character code"):
		return errors.New("the XML has a control character")
	case strings.HasPrefix(problem, "unquoted or missing attribute value"):
		return errors.New("the XML has an attribute without quotes")
	case strings.HasPrefix(problem, "xml: unsupported version"):
		return errors.New("the XML is not version 1.0")
	}
	return errors.New("the XML is not well formed")
}
