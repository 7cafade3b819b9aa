package xml

import (
	"bytes"
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

// readsAsTheLibraryDoes compares each token, and the first error, with those of one decoder that reads the whole document.
func readsAsTheLibraryDoes(t require.TestingT, document []byte) {
	ours, theirs := newTokens(document), xml.NewDecoder(bytes.NewReader(document))
	theirs.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		start := theirs.InputOffset()
		want, wantErr := theirs.RawToken()
		err := ours.next()
		// After it has looked at a line feed and put that back, the decoder's column is wrong.
		if wantLine, wantColumn := theirs.InputPos(); wantColumn > 0 {
			line, column := ours.position()
			require.Equal(t, [2]int{wantLine, wantColumn}, [2]int{line, column}, "%q", document)
		}
		source := document[start:theirs.InputOffset()]
		if wantErr != nil {
			require.Equal(t, withoutPayload(wantErr), err, "%q", document)
			return
		}
		if hasReferences(source) && surrogateReference.Match(source) {
			require.Equal(t, errHalfCharacter, err)
			return
		}
		require.NoError(t, err, "%q", document)
		require.Equal(t, string(source), string(ours.source))
		switch want := want.(type) {
		case xml.StartElement:
			if hasBreak(want.Attr) {
				spaced, _ := xml.NewDecoder(strings.NewReader(breaksToSpaces.Replace(string(source)))).RawToken()
				want = spaced.(xml.StartElement)
			}
			require.Equal(t, []any{startToken, want.Name, want.Attr}, []any{ours.kind, ours.tag.Name, append([]xml.Attr{}, ours.tag.Attr...)}, "%q", document)
		case xml.EndElement:
			require.Equal(t, []any{endToken, want.Name}, []any{ours.kind, ours.tag.Name}, "%q", document)
		case xml.CharData:
			require.Equal(t, []any{charactersToken, string(want)}, []any{ours.kind, string(ours.characters)}, "%q", document)
		default:
			require.Equal(t, markupToken, ours.kind)
		}
	}
}

var pieces = []string{
	"<", ">", "/", "</", "/>", "=", `"`, "'", ":", " ", "\n", "\t", "\r", "\x00", "\x7f", "\xff", "a", "_", "7", "-", ".", "é", "×", "\uFFFE", "\uFFFD",
	"&", "&amp;", "&#xD83D;", "]", "]]>", ` b="1"`, ` b='"'`, "<![CDATA[", "<!--", "-->", "<?", "?>", `<?xml version="1.1"?>`, `<?xml version="1.0" encoding="GBK"?>`,
}

func TestAnyDocumentIsReadAsTheLibraryDoes(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		document := drawElement(t, 1)
		readsAsTheLibraryDoes(t, []byte(document))
		from := rapid.IntRange(0, len(document)).Draw(t, "from")
		to := min(from+rapid.IntRange(0, 2).Draw(t, "cut"), len(document))
		damage := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(t, "damage"), "")
		readsAsTheLibraryDoes(t, []byte(document[:from]+damage+document[to:]))
		readsAsTheLibraryDoes(t, []byte(document[:from]))
	})
}

func TestEveryShortTextIsReadAsTheLibraryDoes(t *testing.T) {
	for _, a := range pieces {
		for _, b := range pieces {
			for _, around := range []string{"%", "<%>", "<a%>", "<a:b%/>", "</a%>", `<a b="%"/>`, `<a b%"1">`} {
				readsAsTheLibraryDoes(t, []byte(strings.Replace(around, "%", a+b, 1)))
			}
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add([]byte(envelope))
	f.Add([]byte("<?xml version='1.0'?><a b='é'>\r\n<c/>x&amp;<![CDATA[y]]></a >"))
	f.Fuzz(func(t *testing.T, document []byte) { readsAsTheLibraryDoes(t, document) })
}
