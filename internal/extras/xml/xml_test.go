package xml

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

func call(t require.TestingT, value any, method string) (any, error) {
	executor, err := bloblang.Parse("root = this." + method)
	require.NoError(t, err)
	return executor.Query(value)
}

// written gives a method's result as Benthos would write it.
func written(t require.TestingT, value any, method string) string {
	result, err := call(t, value, method)
	require.NoError(t, err)
	return bloblang.ValueToString(result)
}

const envelope = `<s:Envelope xmlns="urn:a" xmlns:s="urn:s" xmlns:xsi="urn:x"><s:Body xsi:nil="false"><id xmlns="">7</id></s:Body></s:Envelope>`

func TestTheShapeOfADocument(t *testing.T) {
	for document, want := range map[string]string{
		`<a/>`:                                    `{"a":""}`,
		`<a id="7"/>`:                             `{"a":{"-id":"7"}}`,
		"<a id='7'>\r\n  x y\u00a0\r\n</a>":       `{"a":{"-id":"7","#text":"x y\u00a0"}}`,
		`<a><b>1</b><c/><b id="2">2</b><b/></a>`:  `{"a":{"b":["1",{"-id":"2","#text":"2"},""],"c":""}}`,
		`<a>x<!-- c --><![CDATA[<&>]]>&#233;</a>`: `{"a":"x<&>é"}`,
		`<a>&lt;&amp;&gt;&quot;&apos;</a>`:        `{"a":"<&>\"'"}`,
		`<a type="x" xsi:type="y"/>`:              `{"a":{"-type":"x","-xsi:type":"y"}}`,
		`<a xmlns:id="urn:i" id="7"/>`:            `{"a":{"-id":"7"}}`,
		envelope:                                  `{"Envelope":{"Body":{"-nil":"false","id":"7"}}}`,
		"\n<?xml version='1.0'?><?pi x?><!DOCTYPE a [ <!ELEMENT a ANY> ]><a/>\n<!-- end -->": `{"a":""}`,
	} {
		assert.JSONEq(t, want, written(t, document, "parse_xml()"), document)
	}
}

func TestTextIsReadAsXMLDefinesIt(t *testing.T) {
	for document, want := range map[string]string{
		`<a><![CDATA[  AB  ]]></a>`:                     `"  AB  "`,
		"<a>\r\n <![CDATA[ &#xD83D;]]>\r\n</a>":         `" &#xD83D;"`,
		"<a>\r\n &#32;A\r\nB&#13;\r\n</a>":              `" A\nB\r"`,
		`<a xml:space="preserve"> <b> x </b> </a>`:      `{"-space":"preserve","b":" x "}`,
		"<a b='x\r\n\ty&#10;z'/>":                       `{"-b":"x  y\nz"}`,
		`<a>&#x1F600;&#xFFFD;</a>`:                      `"😀\ufffd"`,
		`<a> Take <b>2</b> every <b>8</b> hours </a>`:   `{"#text":"Take 2 every 8 hours","#mixed":true,"b":["2","8"]}`,
		`<a><b>Do <i>not</i></b> <b>ever</b> chew</a>`:  `{"#text":"Do not ever chew","#mixed":true,"b":[{"#text":"Do not","#mixed":true,"i":"not"},"ever"]}`,
		"<a>\n Asthma\n <reference value='#p1'/>\n</a>": `{"#text":"Asthma","reference":{"-value":"#p1"}}`,
	} {
		assert.JSONEq(t, `{"a":`+want+`}`, written(t, document, "parse_xml()"), document)
	}
}

const xsi = `"http://www.w3.org/2001/XMLSchema-instance"`

func TestNilIsNull(t *testing.T) {
	for content, want := range map[string]string{
		`<b xsi:nil="true"/>`:                     `null`,
		`<b i:nil="1"> </b>`:                      `null`,
		`<b p2:nil="true" xmlns:p2=` + xsi + `/>`: `null`,
		`<b i:type="xsd:string" i:nil="true"/>`:   `null`,
		`<b i:nil="true"/><b>x</b><b i:nil="1"/>`: `[null,"x",null]`,
		`<b i:nil="true" currency="EUR"/>`:        `{"-nil":"true","-currency":"EUR"}`,
		`<b i:nil="true">x</b>`:                   `{"-nil":"true","#text":"x"}`,
		`<b i:nil="true" xmlns:i="urn:other"/>`:   `{"-nil":"true"}`,
		`<b nil="true"/>`:                         `{"-nil":"true"}`,
	} {
		assert.JSONEq(t, `{"a":{"b":`+want+`}}`, written(t, `<a xmlns:i=`+xsi+`>`+content+`</a>`, "parse_xml()"), content)
	}
}

func TestCastLosesNoDigit(t *testing.T) {
	for spelled, want := range map[string]any{
		"True": true, "false": false, "-7": int64(-7), "0": int64(0), "9007199254740993": int64(9007199254740993),
		"19.90": 19.9, "1E3": 1000.0, ".5": 0.5, "0.0": 0.0, "0.30000000000000004": 0.30000000000000004,
		"12345678901234567890123": nil, "1234567890123456.78": nil, "1e999": nil, "1e-999": nil,
		"007": nil, "+4930123": nil, "100000000000000000000": nil, "F": nil, "NaN": nil, "Inf": nil, "0x10": nil, "1_000": nil, "1,5": nil,
	} {
		if want == nil {
			want = spelled
		}
		got, err := call(t, fmt.Sprintf(`<a b="%s">%[1]s</a>`, spelled), "parse_xml(true).a")
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"-b": want, "#text": want}, got, spelled)
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		declared string
		actual   encoding.Encoding
		text     string
	}{
		{"UTF-8", unicode.UTF8BOM, "é€😀"},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "é€😀"},
		{"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "é€😀"},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "é€😀"},
		{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "é€😀"},
		{"UTF-8", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "saved again by Notepad: é"},
		{"UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "é€😀"},
		{"ISO-8859-1", charmap.ISO8859_1, "é"},
		{"windows-1252", charmap.Windows1252, "é€"},
		{"Shift_JIS", japanese.ShiftJIS, "日本"},
		{"ISO-2022-JP", japanese.ISO2022JP, "日本"},
		{"IBM-1047", charmap.CodePage1047, "[é]"},
		{"IBM01140", charmap.CodePage1140, "[é€]"},
		// A TextMessage arrives as UTF-8, whatever it declares.
		{"ISO-8859-1", unicode.UTF8, "é"},
		{"UTF-16", unicode.UTF8, "é"},
		{"IBM-930", unicode.UTF8, "日本"},
	} {
		data, err := c.actual.NewEncoder().Bytes(fmt.Appendf(nil, `<?xml version="1.0" encoding="%s"?><a>%s</a>`, c.declared, c.text))
		require.NoError(t, err)
		assert.Equal(t, c.text, written(t, data, "parse_xml().a"), "%s in %s", c.declared, c.actual)
	}
}

func TestBytesThatReadTwoWaysAreNotGuessedAt(t *testing.T) {
	parse := func(bodyType, declared, steps string) (string, error) {
		// These two bytes are 茅 in GBK, and é in UTF-8.
		message := service.NewMessage([]byte(`<?xml version="1.0" encoding="` + declared + `"?><a>` + "\xC3\xA9</a>"))
		message.MetaSetMut("jms_body_type", bodyType)
		executor, err := bloblang.Parse("root = content()" + steps + ".parse_xml().a")
		require.NoError(t, err)
		if message, err = message.BloblangQuery(executor); err != nil {
			return "", err
		}
		name, err := message.AsBytes()
		return string(name), err
	}
	_, err := parse("bytes", "GBK", "")
	require.ErrorContains(t, err, "call decode_charset first")
	for _, c := range [][3]string{
		{"text", "GBK"}, {"bytes", "utf-8"}, {"bytes", "utf-16"}, {"bytes", "IBM037"}, {"bytes", "US-ASCII"},
		{"bytes", "GBK", ".string()"}, // A string, such as decode_charset gives, has been converted.
	} {
		name, err := parse(c[0], c[1], c[2])
		require.NoError(t, err, c)
		assert.Equal(t, "é", name, c)
	}
}

func TestAMainframesLineEndingsAreWhiteSpace(t *testing.T) {
	data, err := charmap.CodePage037.NewEncoder().String("<?xml version='1.0' encoding='IBM037'?>\u0085<a\u0085b='1'>\u0085<c/>\u0085</a>\u0085")
	require.NoError(t, err)
	assert.JSONEq(t, `{"a":{"-b":"1","c":""}}`, written(t, data, "parse_xml()"))
}

func TestErrorsNameTheCauseAndQuoteNothing(t *testing.T) {
	for document, want := range map[any]string{
		"":                                "no element",
		4711:                              "needs a string or bytes",
		`{"4711":1}`:                      "text outside its root",
		"<a/>4711":                        "text outside its root",
		"<a/><b4711/>":                    "second root",
		"<a4711>":                         "cut short",
		"<a><![CDATA[4711":                "cut short",
		"<a>\n<b4711></a>":                "does not match its start tag, at line 2, column 12",
		"</a4711>":                        "does not match",
		"<a b=4711/>":                     "without quotes",
		"<a b4711='1' b4711='2'/>":        "repeats an attribute",
		"<a>R&D4711</a>":                  "bare &",
		"<a>4711\x1b</a>":                 "control character",
		"<a>4711&#xd83d;&#xde00;</a>":     "half of a surrogate pair",
		"<a b='4711&#55357;&#56832;'/>":   "half of a surrogate pair",
		"<4711/>":                         "not well formed",
		"<?xml version='4711'?><a/>":      "not version 1.0",
		"<a>4711\xe9</a>":                 "declares no other encoding",
		"<?xml encoding='x4711'?><a>\xe9": "not supported",
		"<?xml encoding='UTF-8'?><a>\xe9": "not valid in its encoding, UTF-8",
		"\xff\xfe<\x00a":                  "not valid in its encoding, UTF-16LE",
	} {
		_, err := call(t, document, "parse_xml()")
		if assert.ErrorContains(t, err, want, "%q", document) {
			assert.NotContains(t, err.Error(), "4711")
		}
	}
}

func TestEntitiesAreNeitherFetchedNorExpanded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the parser fetched something") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "entity")
	require.NoError(t, os.WriteFile(file, []byte("fetched"), 0o600))

	laughs := `<!ENTITY e0 "ha">`
	for i := range 30 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, dtd := range []string{
		`SYSTEM "` + server.URL + `"`,
		`[ <!ENTITY e30 SYSTEM "` + server.URL + `"> ]`,
		`[ <!ENTITY e30 SYSTEM "file://` + file + `"> ]`,
		`[ <!ENTITY % p SYSTEM "` + server.URL + `"> %p; ]`,
		`[ ` + laughs + ` ]`,
	} {
		assert.Equal(t, "x", written(t, "<!DOCTYPE a "+dtd+"><a>x</a>", "parse_xml().a"))
		_, err := call(t, "<!DOCTYPE a "+dtd+"><a>&e30;</a>", "parse_xml()")
		assert.ErrorContains(t, err, "never expanded")
	}
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("<a>", levels) + "x" + strings.Repeat("</a>", levels) }
	assert.Equal(t, nested(maxDepth), written(t, nested(maxDepth), "parse_xml().format_xml(no_indent: true)"))

	_, err := call(t, nested(maxDepth+1), "parse_xml()")
	assert.ErrorContains(t, err, "limit of 200 levels")
	_, err = call(t, nested(maxDepth), `parse_xml().format_xml(root_tag: "b")`)
	assert.ErrorContains(t, err, "limit of 200 levels")
	_, err = call(t, make([]byte, maxBytes+1), "parse_xml()")
	assert.ErrorContains(t, err, "limit of 32 MiB")
	_, err = call(t, nested(maxDepth), fmt.Sprintf("parse_xml().format_xml(%q)", strings.Repeat(" ", 2000)))
	assert.ErrorContains(t, err, "limit of 32 MiB")

	_, err = (&parser{nodes: maxNodes - 3}).parse([]byte(`<a b="1"><c/></a>`))
	assert.NoError(t, err)
	_, err = (&parser{nodes: maxNodes - 2}).parse([]byte(`<a b="1"><c/></a>`))
	assert.ErrorContains(t, err, "limit of 1000000 elements and attributes")

	_, err = (&parser{exact: true, nodes: maxNodes - 2}).parse([]byte(`<a><!----><![CDATA[x]]></a>`))
	assert.ErrorIs(t, err, errTooMany)
	_, err = (&parser{mixedBytes: maxMixedBytes - 2}).parse([]byte(`<a>1<b>2<c/></b></a>`))
	assert.ErrorIs(t, err, errTooMixed)

	// This tag never ends, so the decoder would call it cut short if it got to read it.
	_, err = call(t, "<?xml version='1.0' encoding='latin1'?><a>x<b"+strings.Repeat(` c="'>"`, maxNodes+1), "parse_xml()")
	assert.ErrorIs(t, err, errTooMany)
}

func TestFormat(t *testing.T) {
	const oneLine = "no_indent: true"
	for _, c := range []struct{ object, params, want string }{
		{`{"a":{"b":{"c":1},"d":""}}`, "", "<a>\n    <b>\n        <c>1</c>\n    </b>\n    <d/>\n</a>"},
		{`{"a":{"b":1}}`, `"\t"`, "<a>\n\t<b>1</b>\n</a>"},
		{`{"a":{"b":1}}`, `""`, "<a>\n<b>1</b>\n</a>"},
		{`{"a":{"-id":7,"#text":"x"}}`, "", `<a id="7">x</a>`},
		{`{"a":{"b":[1,null,{"c":true}],"none":[]}}`, oneLine, `<a><b>1</b><b/><b><c>true</c></b></a>`},
		{`{"a":25000000}`, oneLine, `<a>25000000</a>`},
		{`{"a":{"-b":"\"/><x","#text":"</a>&"}}`, oneLine, `<a b="&#34;/&gt;&lt;x">&lt;/a&gt;&amp;</a>`},
		{`{"b":1,"a":2}`, oneLine, `<doc><a>2</a><b>1</b></doc>`},
		{`{"a":[1,2]}`, oneLine, `<doc><a>1</a><a>2</a></doc>`},
		{`{"-a":1}`, oneLine, `<doc a="1"/>`},
		{`{}`, oneLine, `<doc/>`},
		{`{"größe":1}`, oneLine + `, root_tag: "r"`, `<r><größe>1</größe></r>`},
		{`{"r":{"a":1,"b":2,"y":3,"z":{"a":4,"y":5}}}`, oneLine + `, order: [ "z", "y" ]`, `<r><z><y>5</y><a>4</a></z><y>3</y><a>1</a><b>2</b></r>`},
	} {
		var object any
		require.NoError(t, json.Unmarshal([]byte(c.object), &object))
		assert.Equal(t, c.want, written(t, object, "format_xml("+c.params+")"), c.object)
	}
	others := map[string]any{"a": []byte("x"), "b": json.Number("12345678901234567890"), "c": time.Unix(0, 0).UTC()}
	assert.Equal(t, "<doc><a>x</a><b>12345678901234567890</b><c>1970-01-01T00:00:00Z</c></doc>", written(t, others, "format_xml("+oneLine+")"))
}

func TestFormatRefusesWhatXMLCannotSay(t *testing.T) {
	type object = map[string]any
	for _, c := range []struct {
		value any
		want  string
	}{
		{"4711", "needs an object"},
		{object{"a><b": "4711"}, `"a><b" is not a valid name`},
		{object{"1st": "4711"}, "not a valid name"},
		{object{"a": object{`-b="" c`: "4711"}}, "not a valid name"},
		{object{"a": "4711\x00"}, `"a" holds a control character`},
		{object{"a": []byte("4711\xff")}, "cannot carry"},
		{object{"a": object{"-b": []any{"4711"}}}, `"-b" holds an object or an array`},
		{object{"a": []any{[]any{"4711"}}}, "holds an object or an array"},
		{object{"a": object{textKey: "4711 2", mixedKey: true, "b": "2"}}, "parse with preserve_namespaces: true"},
		{object{"a": object{layoutKey: 4711}}, "not as parse_xml made it"},
		{object{"a": object{layoutKey: "<_>x4711</_>"}}, "not as parse_xml made it"},
		{object{"a": object{layoutKey: "<_><!-- 4711</_>"}}, "not as parse_xml made it"},
		{object{"a": object{layoutKey: "<_><b><c4711/></b></_>"}}, "not as parse_xml made it"},
	} {
		_, err := call(t, c.value, "format_xml()")
		if assert.ErrorContains(t, err, c.want) {
			assert.NotContains(t, err.Error(), "4711")
		}
	}
	for _, params := range []string{`indent: "x"`, `root_tag: "a b"`, `order: "a"`} {
		_, err := bloblang.Parse("root = this.format_xml(" + params + ")")
		assert.Error(t, err, params)
	}
}

func TestWhatIsFormattedParsesToTheSame(t *testing.T) {
	anyText := rapid.Map(rapid.String(), func(s string) any {
		return "<" + strings.Join(strings.FieldsFunc(s, forbidden), "]]>\r\n") + "&"
	})
	var element *rapid.Generator[any]
	element = rapid.OneOf(anyText, anyText, anyText, rapid.Custom(func(t *rapid.T) any {
		return map[string]any{
			"-a": anyText.Draw(t, "attribute"),
			"a":  element.Draw(t, "child"), "b": rapid.SliceOfN(element, 2, 2).Draw(t, "children"),
		}
	}))
	messagetest.Check(t, func(t *rapid.T) {
		want := map[string]any{"root": element.Draw(t, "root")}
		got, err := call(t, want, "format_xml().parse_xml()")
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
