package xml

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

// edit parses a document, sends it through JSON as a pipeline may, runs some statements on it, and writes it.
func edit(t require.TestingT, document, statements, params string) string {
	executor, err := bloblang.Parse("root = this.parse_xml(preserve_namespaces: true).format_json().parse_json(use_number: true)\n" +
		statements + "\nroot = root.format_xml(" + params + ")")
	require.NoError(t, err)
	result, err := executor.Query(document)
	require.NoError(t, err)
	return bloblang.ValueToString(result)
}

const soap = `<?xml version="1.0" encoding="utf-8" standalone="no"?>
<!DOCTYPE s:Envelope SYSTEM "envelope.dtd">
<?xml-stylesheet href="order.xsl"?>
<s:Envelope xmlns:s="urn:s" xmlns="urn:orders" xmlns:i=` + xsi + `>
  <s:Header/>
  <s:Body>
    <!-- It's urgent. -->
    <order z="1" a="2">
      <sku>pen</sku>
      <quantity> 2 </quantity>
      <sku><![CDATA[ <ink> ]]></sku>
      <name i:nil="true" i:type="text"/>
      <net i:nil="true" unit="kg"/>
      <p>Take <b>2</b> <i>or</i> <b>3</b> a day</p>
    </order>
  </s:Body>
</s:Envelope>
`

func TestAChangeTouchesNothingElse(t *testing.T) {
	const line, null = "\n      ", ` xsi:nil="true" xmlns:xsi=` + xsi + "/>"
	for statement, changes := range map[string][]string{
		`let none = 0`:                     nil,
		`ORDER."-z" = "a&b"`:               {`z="1"`, `z="a&amp;b"`},
		`ORDER."-b" = 3`:                   {`a="2"`, `a="2" b="3"`},
		`ORDER.quantity = 25`:              {"> 2 <", ">25<"},
		`ORDER.sku.1 = "]]>"`:              {" <ink> ", "]]]]><![CDATA[>"},
		`ORDER.name = "Roe"`:               {`i:nil="true" i:type="text"/>`, `i:type="text">Roe</name>`},
		`ORDER.p.b.1 = 4`:                  {"<b>3", "<b>4"},
		`ORDER.p."#text".0 = "Chew "`:      {"Take", "Chew"},
		`ORDER.p.i = deleted()`:            {"<i>or</i>", ""},
		`ORDER.quantity = deleted()`:       {line + "<quantity> 2 </quantity>", ""},
		`ORDER.sku = "pen"`:                {line + "<sku><![CDATA[ <ink> ]]></sku>", ""},
		`ORDER.sku = ORDER.sku.append(7)`:  {"]]></sku>", "]]></sku>" + line + "<sku>7</sku>"},
		`ORDER.name = [ "Roe", null ]`:     {`i:nil="true" i:type="text"/>`, `i:type="text">Roe</name>` + line + "<name" + null},
		`ORDER.quantity = null`:            {"> 2 </quantity>", null},
		`ORDER.copy = ORDER.name`:          {"</p>", "</p>" + line + "<copy" + null},
		`ORDER.net."#text" = 5`:            {`i:nil="true" unit="kg"/>`, `unit="kg">5</net>`},
		`ORDER = ORDER.assign({"due": 1})`: {"</p>", "</p>" + line + "<due>1</due>"},
		`ORDER.due.day = 1`:                {"</p>", "</p>" + line + "<due>" + line + "    <day>1</day>" + line + "</due>"},
	} {
		got := edit(t, soap, strings.ReplaceAll(statement, "ORDER", `root."s:Envelope"."s:Body".order`), "")
		assert.Equal(t, strings.NewReplacer(changes...).Replace(soap), got, statement)
	}
}

func TestParametersOverrideALayout(t *testing.T) {
	const document = "<?xml version='1.0' encoding='latin1'?>\n<r>\n <z/><y/>\n <p>a <b> <c/></b></p></r>"
	const declaration, mixed = "<?xml version='1.0' encoding='UTF-8'?>", "<p>a <b> <c/></b></p>"
	for params, want := range map[string]string{
		`no_indent: true`:                 declaration + "<r><z/><y/>" + mixed + "</r>",
		`indent: "\t"`:                    declaration + "\n<r>\n\t<z/>\n\t<y/>\n\t" + mixed + "\n</r>",
		`no_indent: true, order: [ "p" ]`: declaration + "<r>" + mixed + "<z/><y/></r>",
		`no_indent: true, root_tag: "o"`:  "<o><r><z/><y/>" + mixed + "</r></o>",
	} {
		assert.Equal(t, want, edit(t, document, "", params), params)
	}
}

func TestALayoutFromAMessageAddsNothingThatAReaderActsOn(t *testing.T) {
	for content, want := range map[string]error{
		`<!DOCTYPE o [<!ENTITY % x SYSTEM "a.dtd">%x;]><o/>`:                  errForeignMarkup,
		`<!DOCTYPE o SYSTEM "b.dtd">` + sealOf(`<!DOCTYPE o SYSTEM "a.dtd">`): errForeignMarkup,
		`<?xml version="1.0" encoding="UTF-7" a="utf-8"?>`:                    errForeignMarkup,
		`<o><?xml-stylesheet href="a.xsl"?>1</o>`:                             errForeignMarkup,
		`<!x "><paid/>">`:                 errForeignMarkup,
		`<o paid="true"/>`:                errBadLayout,
		`<o p:nil="true" p:paid="true"/>`: errBadLayout,
	} {
		_, err := call(t, map[string]any{"o": "v", layoutKey: "<_>" + content + "</_>"}, "format_xml()")
		assert.ErrorContains(t, err, want.Error(), content)
	}
	_, err := call(t, "<o><z/><a/></o>", "parse_xml(preserve_namespaces: true).o.map_each_key(key -> key.uppercase()).format_xml()")
	assert.ErrorContains(t, err, errBadLayout.Error())
}

func TestALayoutHoldsNoValue(t *testing.T) {
	const document = `<r a="4711" b="4711"><c> 4711 </c><d><![CDATA[4711]]></d>4711</r>`
	got := written(t, document, `parse_xml(preserve_namespaces: true).r.without("-a", "-b", "c", "d", "#text")`)
	assert.JSONEq(t, `{"~layout":"<_ a=\"\" b=\"\"><c> 4 </c><d><![CDATA[4]]></d>4</_>"}`, got)
}

func TestCastIsWrittenBackAsItWasSpelt(t *testing.T) {
	const document = `<r><a>19.90</a><a>007</a><a>True</a><a>.5</a><a>1E3</a><a>true</a><a>-1</a></r>`
	const parse = "parse_xml(cast: true, preserve_namespaces: true)"
	assert.Equal(t, `[19.90,"007","True",".5",1E3,true,-1]`, written(t, document, parse+".r.a"))
	assert.Equal(t, document, written(t, document, parse+".format_xml()"))
}

// drawElement spells each thing as format_xml does, so that a round trip gives the very same bytes.
func drawElement(t *rapid.T, depth int) string {
	draw := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	name := draw("z", "a", "n:a", "größe")
	tag := "<" + name
	attributes := []string{` z="1"`, ` a=" &#xA;&lt;"`, ` n:a=""`, ` xmlns="urn:a"`, ` xml:space="preserve"`, ` xsi:nil="true"`}
	tag += strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(attributes), 0, 2, rapid.ID).Draw(t, "attributes"), "")
	var content strings.Builder
	for range rapid.IntRange(0, 6).Draw(t, "parts") {
		if depth < 3 && rapid.Bool().Draw(t, "child") {
			content.WriteString(drawElement(t, depth+1))
		} else {
			content.WriteString(draw(" ", "\n  ", "\t", "7", "é😀", " a b ", "&amp;&lt;", "&#xD;", "<![CDATA[ <&é ]]>", "<![CDATA[ ]]>", "<!-- 1 -->", "<?pi a?>"))
		}
	}
	if content.Len() == 0 {
		return tag + "/>"
	}
	return tag + ">" + content.String() + "</" + name + ">"
}

func TestAnyDocumentSurvivesARoundTrip(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		field := func(value string) string { return "<field>" + value + "</field>" }
		document := "<r>" + drawElement(t, 1) + field("old") + drawElement(t, 1) + "</r>"
		value := strconv.Itoa(rapid.Int().Draw(t, "value"))
		require.Equal(t, strings.Replace(document, field("old"), field(value), 1), edit(t, document, `root.r.field = "`+value+`"`, ""))

		document = rapid.SampledFrom([]string{"", "<!-- a -->\n"}).Draw(t, "prolog") + drawElement(t, 0)
		require.Equal(t, document, edit(t, document, "", ""))
	})
}

func BenchmarkOrder(b *testing.B) {
	order := []byte(`<order id="7"><customer>Doe</customer>` + strings.Repeat("<item><sku>pen</sku><quantity>2</quantity></item>\n", 20) + "</order>")
	for _, method := range []string{"parse_xml()", "parse_xml().format_xml()", "parse_xml(false, true)", "parse_xml(false, true).format_xml()"} {
		executor, err := bloblang.Parse("root = this." + method + ".type()")
		require.NoError(b, err)
		b.Run(method, func(b *testing.B) {
			for b.Loop() {
				_, err = executor.Query(order)
			}
			require.NoError(b, err)
		})
	}
}
