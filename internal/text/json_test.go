package text

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

// parsesAsTheLibraryDoes also requires that no ordinary document is declined.
func parsesAsTheLibraryDoes(t require.TestingT, raw []byte) {
	require.Equal(t, json.Valid(raw), ValidJSON(raw), "%q", raw)
	got, ok := ParseJSON(raw)
	if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= maxDepth || ok {
		require.Equal(t, json.Valid(raw) && utf8.Valid(raw), ok, "%q", raw)
	}
	if !ok {
		return
	}
	var want any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&want))
	require.Equal(t, want, got, "%q", raw)
	writesAsTheLibraryDoes(t, got)

	var used Recycler
	_, _ = used.ParseJSON([]byte(`[{"stale":{"stale":1}},{"stale":2}]`))
	got, _ = used.ParseJSON(raw)
	require.Equal(t, want, got, "%q", raw)
}

func writesAsTheLibraryDoes(t require.TestingT, value any) {
	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	wantErr := encoder.Encode(value)
	got, err := WriteJSON(value)
	require.Equal(t, wantErr != nil, err != nil)
	require.Equal(t, strings.TrimSuffix(want.String(), "\n"), string(got))
}

var pieces = []string{
	"{", "}", "[", "]", ",", ":", `"`, `\`, " ", "\n", "\t", "\r", "\f", "\x00", "\x7f", "\xff", "é", "😀", "\u2028", "\u2029", "<&>", `\n`, `\"`, `\u00e9`, `\ud83d`, `\ude00`, `\x`, `\/`, `\b`, `\u+0e9`, `\u00`, "\x1f", "eight by",
	"0", "7", "42", "-", "+", ".", "e", "E", "1.50", "12345678901234567890123", "true", "false", "null", "nul", `"a"`, `"a":`, `"a":1,`,
}

func drawText(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "text"), "")
}

func drawValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(min(depth/3*2, 2), 7).Draw(t, "kind") {
	case 0:
		object := map[string]any{}
		for range rapid.IntRange(0, 10).Draw(t, "members") {
			object[drawText(t)] = drawValue(t, depth+1)
		}
		return object
	case 1:
		items := []any{}
		for range rapid.IntRange(0, 4).Draw(t, "items") {
			items = append(items, drawValue(t, depth+1))
		}
		return items
	case 2, 3:
		return drawText(t)
	case 4:
		return rapid.Float64().Draw(t, "float")
	case 5:
		return rapid.Int64().Draw(t, "integer")
	}
	return rapid.SampledFrom([]any{nil, true, false, 0, 99, -1, json.Number("1.50"), json.Number("-0e+7")}).Draw(t, "other")
}

func TestJSONIsParsedAndWrittenAsTheLibraryDoes(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		value := drawValue(t, 0)
		writesAsTheLibraryDoes(t, value)
		raw, err := json.MarshalIndent(value, "", rapid.SampledFrom([]string{"", "\t", " \r"}).Draw(t, "indent"))
		require.NoError(t, err)
		parsesAsTheLibraryDoes(t, raw)
		for range 10 {
			from := rapid.IntRange(0, len(raw)).Draw(t, "from")
			to := min(from+rapid.IntRange(0, 2).Draw(t, "cut"), len(raw))
			parsesAsTheLibraryDoes(t, []byte(string(raw[:from])+drawText(t)+string(raw[to:])))
		}
	})
}

func TestEveryShortTextIsParsedAsTheLibraryDoes(t *testing.T) {
	for _, a := range pieces {
		for _, b := range pieces {
			for _, around := range []string{"_", `"_"`, "[_]", "[1_]", "{_}", `{"a":1_}`, `{"a":2,_3}`} {
				parsesAsTheLibraryDoes(t, []byte(strings.Replace(around, "_", a+b, 1)))
			}
			writesAsTheLibraryDoes(t, json.Number(a+b))
		}
	}
}

func TestRareValuesAreWrittenAsTheLibraryDoes(t *testing.T) {
	loop := []any{nil, nil}
	loop[0], loop[1] = loop, loop
	for _, value := range []any{
		[]any(nil), map[string]any(nil), []byte("é"), time.Unix(1, 5).UTC(), uint64(math.MaxUint64), float32(0.1), json.Number(""), loop,
		0.0, math.Copysign(0, -1), 1e-6, 1e-7, 1e20, 1e21, float64(1 << 53), float64(1<<62 + 1<<20), math.NaN(), math.Inf(-1), strings.Repeat("x", 2*largestKept),
	} {
		writesAsTheLibraryDoes(t, []any{1, value, 2})
	}
}

func TestAnEscapeIsFoundAtEveryOffset(t *testing.T) {
	for _, filler := range []string{" ", "!", "#", "]", "\x7f", "\x80", "\xa2", "\xff"} {
		for offset := range 17 {
			for b := range 256 {
				text, want := strings.Repeat(filler, offset)+string([]byte{byte(b)})+strings.Repeat(filler, 8), offset+9
				if b < ' ' || b == '"' || b == '\\' {
					want = offset
				}
				require.Equal(t, want, Unescaped(text), "%q", text)
			}
		}
	}
}

func TestADeepDocumentIsDeclined(t *testing.T) {
	for _, opening := range []string{"[", `{"a":`} {
		_, ok := ParseJSON(bytes.Repeat([]byte(opening), 10_000_000))
		require.False(t, ok)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,-2.5e3,"x\n",true,null,{}],"é":false}`))
	f.Fuzz(func(t *testing.T, raw []byte) { parsesAsTheLibraryDoes(t, raw) })
}
