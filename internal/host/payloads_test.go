package host

import (
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	clean  = `{"name":"Müller"}`
	latin1 = "{\"name\":\"M\xfcller\"}"
	marked = "\ufeff" + clean
)

// readersOfJSON each parse a payload in another of Benthos's places.
var readersOfJSON = []string{
	piped("{ mapping: root = this.name }"),
	piped("{ mapping: root.name = name }"),
	piped(`{ bloblang: 'root = json("name")' }`),
	piped("{ mapping: 'root = [ this.name, content().has_prefix(\"x\") ]' }"),
	piped("{ mapping: root = content().parse_json() }"),
	piped("{ mutation: meta seen = true }"),
	piped("{ jq: { query: .name } }"),
	piped("{ jmespath: { query: name } }"),
	piped("{ unarchive: { format: json_map } }"),
	piped("{ archive: { format: json_array } }, { unarchive: { format: json_array } }"),
	piped(`{ switch: [ { check: 'this.name == "Müller"', processors: [ { mapping: root = "known" } ] } ] }`),
	piped("{ branch: { request_map: root = this.name, processors: [ CALL ] } }"),
	piped("{ mapping: 'meta body = content()\n\n root = {}' }, { branch: { processors: [ { mapping: root = @body } ], result_map: root = this.name } }"),
	piped("{ mapping: 'meta body = content()\n\n root = {}' }, " +
		"{ workflow: { branches: { '1': { processors: [ { mapping: root = @body } ], result_map: root.name = this.name } } } }"),
	`output: { switch: { cases: [ { check: 'this.name == "Müller"', output: STORE }, { check: 'false', output: STORE } ] } }`,
	`output: { cache: { target: results, key: '${! this.name }' } }` + cache,
}

func TestJSONBehindAByteOrderMarkGivesWhatCleanJSONDoes(t *testing.T) {
	for _, config := range readersOfJSON {
		want, got := try(t, config, clean), try(t, config, marked)
		require.Empty(t, want.causes, config)
		assert.Empty(t, got.causes, config)
		assert.NoError(t, got.answered, config)
		assert.Equal(t, want.written, got.written, config)
	}
}

func TestJSONThatIsNotUTF8FailsWhereverItIsParsed(t *testing.T) {
	for _, config := range readersOfJSON {
		for body, cause := range map[string]string{
			latin1: "decode_charset", "\xff\xfe{\x00}\x00": "decode_charset", `{"name":"cut \ud83d"}`: "half of a character",
		} {
			a := try(t, config, body)
			assert.Empty(t, a.written, config)
			assert.Empty(t, a.called, config)
			if a.answered != nil {
				a.causes = append(a.causes, a.answered.Error())
			}
			if assert.Len(t, a.causes, 1, config) {
				assert.Contains(t, a.causes[0], cause, config)
			}
		}
	}
	a := try(t, piped("{ mapping: root = this.name }"), clean, latin1, `{"name":"\ud83d\ude00 \\ud83d"}`)
	assert.Equal(t, []string{"Müller", `😀 \ud83d`}, a.written)
	assert.Equal(t, [][]string{{latin1}}, a.blamed)
}

func TestAPayloadThatNothingParsesPassesAsItIs(t *testing.T) {
	bodies := []string{latin1, marked, "\"\x01\xff\"\x02", "[1]"}
	for _, processors := range []string{
		"", "CALL", "{ mapping: root = content() }", "{ mapping: root = content().string() }", "{ log: { message: 'this is ${! this.name }' } }",
		"{ mapping: 'root = if @parse == true { this.name }' }", "{ try: [ { switch: [ { check: '@parse == true', processors: [ { jq: { query: . } } ] } ] } ] }",
	} {
		assert.Equal(t, bodies, try(t, piped(processors), bodies...).written, processors)
	}
}

func TestAHandlerGetsThePayloadThatCouldNotBeRead(t *testing.T) {
	config := piped("{ mapping: root = this.name }, { catch: [ { mapping: 'root = content().slice(9, 11)' } ] }")
	assert.Equal(t, []string{"M\xfc"}, try(t, config, latin1).written)
}

func TestTheCaseForFailuresGetsThePayloadThatASwitchCouldNotRead(t *testing.T) {
	const named, handler = `check: 'this.name != ""'`, "{ check: errored(), processors: [ CALL ] }"
	for _, before := range []string{"", "{ mapping: root = this }, "} {
		for _, config := range []string{
			piped(before + "{ switch: [ " + handler + ", { " + named + ", processors: [ { noop: {} } ] } ] }"),
			piped(before + "{ group_by: [ " + handler + ", { " + named + " } ] }"),
			"pipeline: { processors: [ " + before + "] }\n" +
				"output: { switch: { cases: [ { check: errored(), output: STORE }, { " + named + ", output: { drop: {} } } ] } }",
		} {
			assert.Equal(t, []string{latin1}, try(t, config, latin1).written, config)
		}
	}
	a := try(t, "output: { switch: { cases: [ { "+named+", output: STORE }, { check: errored(), output: { drop: {} } } ] } }", latin1)
	assert.Empty(t, a.written, "a case that has picked it by its garbled text")
}

func TestAnOutputOfOursReadsWhatItsBatchProcessorsGive(t *testing.T) {
	const config = "output: { sql_output: { args_mapping: 'root = [ this.name ]', batching: { count: 1, processors: [ { noop: {} } ] } } }"
	assert.Equal(t, []string{clean}, try(t, config, marked).written)
}

func TestAFallbackGetsThePayloadThatItsFirstOutputCouldNotRead(t *testing.T) {
	config := "output: { fallback: [ { cache: { target: results, key: '${! this.name }' } }, STORE ] }" + cache
	assert.Equal(t, []string{latin1}, try(t, config, latin1).written)
}

func TestTextThatIsNotUTF8IsNeverPutIntoJSON(t *testing.T) {
	for processor, cause := range map[string]string{
		"{ mapping: root.name = content().string() }":                                              "decode_charset",
		"{ mutation: 'root = [ { content().string(): 1 } ]' }":                                     "decode_charset",
		"{ branch: { processors: [ CALL ], result_map: 'root = { \"a\": content().string() }' } }": "decode_charset",
		"{ mapping: 'root = [ content().string() ].format_json()' }":                               "decode_charset",
		"{ mapping: 'root = [ content().string() ].string()' }":                                    "decode_charset",
		"{ mapping: root = content().uppercase() }":                                                "decode_charset",
		"{ mapping: root = content().string().lowercase() }":                                       "decode_charset",
		`{ mapping: 'root.n = "NaN".number()' }`:                                                   "NaN",
	} {
		a := try(t, piped(processor), "M\xfcller")
		assert.Empty(t, a.written, processor)
		if assert.Len(t, a.causes, 1, processor) {
			assert.Contains(t, a.causes[0], cause, processor)
		}
	}
	assert.Equal(t, []string{`{"name":"TfxsbGVy"}`}, try(t, piped("{ mapping: root.name = content() }"), "M\xfcller").written)
}

func TestTheFieldsOfAnArrayOrAScalarAreNotNull(t *testing.T) {
	others := []string{`[{"id":1}]`, `42`, `"{\"id\":1}"`, `null`, "\ufeff [1]"}
	for _, mapping := range []string{
		"root = [ this.id, this.name ]", "root.id = this.id.string()", `root.a.b = json("id")`, `root = [ this.id, this.name | "", content().string() ]`,
	} {
		a := try(t, piped("{ mapping: '"+mapping+"' }"), append(others, `{"id":1}`)...)
		assert.Len(t, a.written, 1, mapping)
		if assert.Len(t, a.blamed, len(others), mapping) {
			assert.Contains(t, a.causes[0], "no object", mapping)
		}
	}
	for mapping, want := range map[string][]string{
		"root = this.map_each(x -> [ x.id, x.name ])":                        {`[[1,null]]`},
		"root = this.map_each([ this.id, this.name ])":                       {`[[1,null]]`},
		"root = [ this.0.id, this.0.name ]":                                  {`[1,null]`},
		`root = if this.type() == "array" { [ null ] } else { [ this.id ] }`: {`[null]`},
		`root.id = this.id | "none"`:                                         {`{"id":"none"}`},
		"root = (this.items | this).map_each(x -> [ x.id, x.name ])":         {`[[1,null]]`},
		"root = this.sort_by(x -> x.id).map_each([ this.id, this.name ])":    {`[[1,null]]`},
		"meta id = this.id":                                                  {`[{"id":1}]`},
		"root = if @kind == null { deleted() } else { this.id }":             nil,
	} {
		a := try(t, piped("{ mapping: '"+mapping+"' }"), `[{"id":1}]`)
		assert.Empty(t, a.causes, mapping)
		assert.Equal(t, want, a.written, mapping)
	}
	assert.Equal(t, []string{"[null]"}, try(t, piped("{ mapping: 'root = if this.id != 1 { this }' }"), "[ null ]").written)
}

func TestUnarchiveKeepsEveryValueAndHasOneOrder(t *testing.T) {
	for format, c := range map[string]struct {
		body string
		want []string
	}{
		"json_documents": {"{\"id\": 9007199254740993}\r\nnull [2.50] 1", []string{`{"id":9007199254740993}`, "null", "[2.50]", "1"}},
		"json_map":       {`{"i":9,"h":8,"g":7,"f":6,"e":5,"d":4,"c":3,"b":2,"a":1}`, strings.Fields("1 2 3 4 5 6 7 8 9")},
		"csv":            {"\ufeff\"name\"\r\nMüller\r\n", []string{clean}},
		"'csv:;'":        {"\xff\xfea\x00;\x00b\x00\n\x001\x00;\x00\xfc\x00", []string{`{"a":"1","b":"ü"}`}},
	} {
		a := try(t, piped("{ unarchive: { format: "+format+" } }"), c.body, c.body)
		assert.Equal(t, slices.Concat(c.want, c.want), a.written, format)
	}
	assert.Equal(t, [][]string{{"1 oops"}}, try(t, piped("{ unarchive: { format: json_documents } }"), "1 oops", "2").blamed)

	const rows, split = "name\nM\xfcller", "{ unarchive: { format: csv } }"
	assert.Equal(t, [][]string{{"id\r7\r"}}, try(t, piped(split), "id\r7\r", "id\n7").blamed)
	assert.Equal(t, [][]string{{"id\r7\r"}}, try(t, piped("{ mapping: 'root = content().parse_csv()' }"), "id\r7\r", "id\n7").blamed)
	a := try(t, piped(split), rows)
	assert.Empty(t, a.written)
	if assert.Len(t, a.causes, 1) {
		assert.Contains(t, a.causes[0], "decode_charset")
	}
	a = try(t, piped(split+`, { mutation: 'root.name = this.name.encode("hex")' }`), rows)
	assert.Equal(t, []string{`{"name":"4dfc6c6c6572"}`}, a.written)
}

func TestMethodsThatParseKeepEveryValue(t *testing.T) {
	for mapping, want := range map[string]string{
		`"[9007199254740993, 0.12345678901234567890, 2.50, 1e3]".parse_json().string()`: "[9007199254740993,0.12345678901234567890,2.5,1000]",
		`"[2.50]".parse_json(use_number: true).string()`:                                "[2.50]",
		`"%.2f".format("1700000000000000".parse_json())`:                                "1700000000000000.00",
		`"%.2f".format("12.500000000000000000".parse_json())`:                           "12.50",
		`"[1e-400]".parse_json().string()`:                                              "[1e-400]",
		`"\ufeffid\n7".parse_csv().0.id`:                                                "7",
	} {
		executor, err := bloblang.Parse("root = " + mapping)
		require.NoError(t, err, mapping)
		got, err := executor.Query(nil)
		require.NoError(t, err, mapping)
		assert.Equal(t, want, got, mapping)
	}
}
