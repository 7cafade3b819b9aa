package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// tokens reads XML in UTF-8 as encoding/xml does, and does what XML 1.0 asks for and that package leaves out.
// A DTD is one token. No entity is ever defined, so none can be fetched or expanded.
type tokens struct {
	text []byte
	// at is how much of the text has been read.
	at        int
	isValid   bool
	wideNames map[string]bool
	// selfClosed is set after a tag such as <a/>, whose end is the next token.
	selfClosed bool

	// The rest is the latest token. Its source is the bytes that spell it, and only a start tag has attributes.
	kind       tokenKind
	source     []byte
	tag        xml.StartElement
	characters []byte
}

type tokenKind uint8

const (
	startToken tokenKind = iota
	endToken
	charactersToken
	// markupToken is a comment, a processing instruction, the XML declaration or a DOCTYPE.
	markupToken
)

func newTokens(text []byte) *tokens { return &tokens{text: text, isValid: utf8.Valid(text)} }

var (
	surrogateReference = regexp.MustCompile(`&#(?i:x0*d[89a-f][\da-f]{2}|0*(5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]));`)
	breaksToSpaces     = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")

	errHalfCharacter = errors.New("the XML refers to half of a surrogate pair, where its sender must refer to the whole character")
)

// next reads a token, or gives io.EOF. Prefixes stay as they were written, and it is for the caller to match end tags.
func (t *tokens) next() error {
	if t.source = nil; t.selfClosed {
		t.kind, t.selfClosed = endToken, false
		return nil
	}
	if t.at == len(t.text) {
		return io.EOF
	}
	if t.isValid {
		if end, ok := t.readPlain(); ok {
			t.source, t.at = t.text[t.at:end], end
			return nil
		}
	}
	return t.decode()
}

// decode has encoding/xml read one token.
func (t *tokens) decode() error {
	rest := t.text[t.at:]
	if len(rest) > maxNodes && attributesAhead(rest) > maxNodes {
		return errTooMany
	}
	decoder := xml.NewDecoder(bytes.NewReader(rest))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	token, err := decoder.RawToken()
	if t.at += int(decoder.InputOffset()); err != nil {
		return withoutPayload(err)
	}
	t.source = rest[:decoder.InputOffset()]

	// The decoder would turn each half into U+FFFD, and say nothing.
	if hasReferences(t.source) && bytes.Contains(t.source, []byte("&#")) && surrogateReference.Match(t.source) {
		return errHalfCharacter
	}
	// In an attribute's value a line break or a tab is a space, unless it is written as a reference.
	if tag, ok := token.(xml.StartElement); ok && hasBreak(tag.Attr) {
		token, err = xml.NewDecoder(strings.NewReader(breaksToSpaces.Replace(string(t.source)))).RawToken()
	}
	switch token := token.(type) {
	case xml.StartElement:
		t.kind, t.tag, t.selfClosed = startToken, token, bytes.HasSuffix(t.source, []byte("/>"))
	case xml.EndElement:
		t.kind, t.tag.Name = endToken, token.Name
	case xml.CharData:
		t.kind, t.characters = charactersToken, token
	default:
		t.kind = markupToken
	}
	return err
}

// position says how far the reading has come, counting from one.
func (t *tokens) position() (line, column int) {
	read := t.text[:t.at]
	return 1 + bytes.Count(read, []byte("\n")), t.at - bytes.LastIndexByte(read, '\n')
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
