package avro

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

func compile(t testing.TB, source string, references ...schema.Reference) schema.Codec {
	t.Helper()
	c, err := Compile(schema.Source{Text: source, References: references}, schema.Options{})
	require.NoError(t, err, source)
	return c
}

// doc is JSON text, where any other value of a case is given as it is.
type doc string

func valueOf(t testing.TB, given any) any {
	t.Helper()
	source, isJSON := given.(doc)
	if !isJSON {
		return given
	}
	decoder := json.NewDecoder(strings.NewReader(string(source)))
	decoder.UseNumber()
	var value any
	require.NoError(t, decoder.Decode(&value), source)
	return value
}

func decodeToJSON(t testing.TB, c schema.Codec, payload []byte) doc {
	t.Helper()
	value, err := c.Decode(payload)
	require.NoError(t, err)
	require.NoError(t, text.Writable(value))
	written, err := text.WriteJSON(value)
	require.NoError(t, err)
	return doc(written)
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

// recordOf takes each field's name and then its type, which its default may follow.
func recordOf(name string, fields ...string) string {
	var list []string
	for f := range slices.Chunk(fields, 2) {
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%s}`, f[0], f[1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))
}

func unionOf(branches ...string) string { return "[" + strings.Join(branches, ",") + "]" }
func arrayOf(items string) string       { return `{"type":"array","items":` + items + "}" }
func mapOf(values string) string        { return `{"type":"map","values":` + values + "}" }

const (
	money     = `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`
	wide      = `{"type":"bytes","logicalType":"decimal","precision":38,"scale":10}`
	fixedWide = `{"type":"fixed","name":"Wide","size":10,"logicalType":"decimal","precision":20,"scale":2}`
	fixedCoin = `{"type":"fixed","name":"Coin","size":3,"logicalType":"decimal","precision":4,"scale":0}`
	colour    = `{"type":"enum","name":"Colour","symbols":["RED","GREEN"],"default":"RED"}`
	light     = `{"type":"enum","name":"Light","symbols":["RED","AMBER"]}`
	pair      = `{"type":"fixed","name":"Pair","size":2}`
	fixedID   = `{"type":"fixed","name":"Id","size":16,"logicalType":"uuid"}`
	span      = `{"type":"fixed","name":"Span","size":12,"logicalType":"duration"}`
	anID      = "123e4567-e89b-12d3-a456-426614174000"
)

var (
	millis  = logical("long", "timestamp-millis")
	local   = logical("long", "local-timestamp-micros")
	day     = logical("int", "date")
	created = recordOf("shop.Created", "id", `"int"`)
	deleted = recordOf("shop.Deleted", "id", `"int"`)
	noted   = recordOf("shop.Noted", "id", `"int"`, "note", `"string"`)
	list    = recordOf("List", "next", `["null","List"]`)
)

// The bytes are worked out from Avro's specification. The library must read them too.
func TestValuesBecomeTheBytesOfTheSpecification(t *testing.T) {
	oneAM := time.Date(1970, 1, 1, 1, 0, 0, 1e6, time.FixedZone("", 3600))
	for _, c := range []struct {
		schema string
		given  []any
		hex    string
		back   doc
	}{
		{`"null"`, []any{nil}, "", "null"},
		{`"boolean"`, []any{true, "true", "1", int64(1)}, "01", "true"},
		{`"int"`, []any{-64, "-64", "-064.00", -64.0, doc("-6.4e1")}, "7f", "-64"},
		{`"long"`, []any{int64(math.MaxInt64), uint64(math.MaxInt64), "9223372036854775807"}, "feffffffffffffffff01", "9223372036854775807"},
		{`"long"`, []any{int64(math.MinInt64)}, "ffffffffffffffffff01", "-9223372036854775808"},
		{`"float"`, []any{0.1, float32(0.1), "0.1", doc("0.10000000149011612")}, "cdcccc3d", "0.1"},
		{`"float"`, []any{math.Inf(-1), "-INF"}, "000080ff", `"-Infinity"`},
		{`"double"`, []any{"NaN"}, "000000000000f87f", `"NaN"`},
		{`"double"`, []any{math.Copysign(0, -1)}, "0000000000000080", "-0"},
		{`"double"`, []any{0.1, doc("0.10000000000000001")}, "9a9999999999b93f", "0.1"},
		{`"string"`, []any{"é", []byte("é")}, "04c3a9", `"é"`},
		{`"bytes"`, []any{[]byte{0xff, 0}}, "04ff00", `"/wA="`},
		{`"bytes"`, []any{[]byte{}}, "00", `""`},
		{pair, []any{[]byte{0xff, 0}}, "ff00", `"/wA="`},
		{colour, []any{"GREEN"}, "02", `"GREEN"`},
		{money, []any{19.9, "19.900", doc("1.99e1")}, "0407c6", "19.90"},
		{money, []any{"1.28"}, "040080", "1.28"},
		{money, []any{"-1.28"}, "0280", "-1.28"},
		{money, []any{"-.01"}, "02ff", "-0.01"},
		{money, []any{0, "-0.0"}, "0200", "0.00"},
		{wide, []any{"-236118324143.4822606848"}, "12800000000000000000", "-236118324143.4822606848"},
		{wide, []any{"922337203.6854775808"}, "12008000000000000000", "922337203.6854775808"},
		{fixedWide, []any{"-0.02"}, "fffffffffffffffffffe", "-0.02"},
		{fixedCoin, []any{-2}, "fffffe", "-2"},
		{logical("bytes", "big-decimal"), []any{"1.50"}, "0804009604", "1.50"},
		{logical("string", "uuid"), []any{anID}, "48" + hex.EncodeToString([]byte(anID)), `"` + anID + `"`},
		{fixedID, []any{anID}, strings.ReplaceAll(anID, "-", ""), `"` + anID + `"`},
		{span, []any{doc(`{"months":1,"milliseconds":3}`)}, "010000000000000003000000", `{"days":0,"milliseconds":3,"months":1}`},
		{day, []any{-1, "1969-12-31T00:00:00+09:00", time.Unix(-86400, 0).UTC()}, "01", `"1969-12-31"`},
		{logical("int", "time-millis"), []any{1500, "00:00:01.500"}, "b817", `"00:00:01.5"`},
		{logical("long", "time-micros"), []any{1}, "02", `"00:00:00.000001"`},
		{millis, []any{1, oneAM, "1970-01-01T01:00:00.001000+01:00", "1970-01-01 00:00:00.001Z"}, "02", `"1970-01-01T00:00:00.001Z"`},
		{millis, []any{int64(math.MaxInt64)}, "feffffffffffffffff01", "9223372036854775807"},
		{logical("long", "timestamp-micros"), []any{-1}, "01", `"1969-12-31T23:59:59.999999Z"`},
		{logical("long", "timestamp-nanos"), []any{1}, "02", `"1970-01-01T00:00:00.000000001Z"`},
		{logical("long", "local-timestamp-millis"), []any{oneAM.UTC()}, "02", `"1970-01-01T00:00:00.001"`},
		{local, []any{"1970-01-01 00:00:00.000001"}, "02", `"1970-01-01T00:00:00.000001"`},
		{logical("long", "local-timestamp-nanos"), []any{1}, "02", `"1970-01-01T00:00:00.000000001"`},
		{logical("long", "date"), []any{"1"}, "02", "1"},
		{arrayOf(`"int"`), []any{doc(`["3",27]`)}, "04063600", "[3,27]"},
		{arrayOf(`"int"`), []any{[]any{}}, "00", "[]"},
		{mapOf(`"int"`), []any{doc(`{"b":2,"a":1}`)}, "0402610202620400", `{"a":1,"b":2}`},
		{list, []any{doc(`{"next":{}}`), doc(`{"next":{"List":{"next":{"null":null}}}}`)}, "0200", `{"next":{"next":null}}`},

		{`["null","long"]`, []any{"5", doc(`{"long":5}`)}, "020a", "5"},
		{`["float","long"]`, []any{16777217, 16777217.0, doc("16777217")}, "0282808010", "16777217"},
		{`["int","long"]`, []any{1 << 31}, "028080808010", "2147483648"},
		{`["float","double"]`, []any{0.1}, "029a9999999999b93f", "0.1"},
		{`["long","string"]`, []any{"5"}, "020235", `"5"`},
		{`["string","bytes"]`, []any{"abcd"}, "000861626364", `"abcd"`},
		{`["string","bytes"]`, []any{[]byte("a")}, "020261", `{"bytes":"YQ=="}`},
		{`["string","float"]`, []any{math.Inf(1)}, "020000807f", `{"float":"Infinity"}`},
		{unionOf(`"string"`, millis), []any{oneAM}, "0202", `{"long":"1970-01-01T00:00:00.001Z"}`},
		{unionOf(`"string"`, colour), []any{"RED"}, "0200", `"RED"`},
		{unionOf(`"string"`, colour), []any{doc(`{"string":"RED"}`)}, "0006524544", `{"string":"RED"}`},
		{unionOf(colour, light), []any{"AMBER"}, "0202", `"AMBER"`},
		{unionOf(created, noted), []any{doc(`{"id":1,"note":""}`)}, "020200", `{"id":1,"note":""}`},
		{unionOf(created, deleted), []any{doc(`{"Deleted":{"id":1}}`)}, "0202", `{"shop.Deleted":{"id":1}}`},
		{unionOf(`"null"`, mapOf(`"int"`)), []any{doc(`{"map":1}`)}, "0202066d61700200", `{"map":{"map":1}}`},
		{`["null","boolean"]`, []any{1}, "0201", "true"},
	} {
		codec := compile(t, recordOf("Outer", "f", c.schema))
		for _, given := range append(c.given, c.back) {
			encoded, err := codec.Encode([]byte{0xaa}, map[string]any{"f": valueOf(t, given)})
			require.NoError(t, err, "%s of %v", c.schema, given)
			assert.Equal(t, "aa"+c.hex, hex.EncodeToString(encoded), "%s of %v", c.schema, given)
		}
		payload, _ := hex.DecodeString(c.hex)
		assert.Equal(t, `{"f":`+c.back+"}", decodeToJSON(t, codec, payload), c.schema)
		rest, err := avro.MustParse(c.schema).Decode(payload, new(any))
		assert.NoError(t, err, c.schema)
		assert.Empty(t, rest, c.schema)
	}
}

func TestAValueThatWouldChangeIsRefusedByItsPath(t *testing.T) {
	for _, c := range []struct {
		schema, want string
		given        []any
	}{
		{`"int"`, "f is not a whole number", []any{1 << 31, "7.5", 7.5, "7e100"}},
		{`"long"`, "f is not a whole number", []any{uint64(1 << 63), doc("-9223372036854775809")}},
		{`"long"`, "f is a float too large", []any{float64(1 << 53)}},
		{`"long"`, "f is not a number", []any{"", "zqx", "0x7", "7_7", "--7", ".", "7e", "7e99999999", true, math.NaN()}},
		{`"long"`, "f is null", []any{nil}},
		{`"float"`, "f has more digits", []any{16777217, 16777217.0, 1.0 / 7, "7e39", "7e-46"}},
		{`"double"`, "f has more digits", []any{int64(1<<53 + 1), "0.7777777777777777777", "7e309", "7e-400"}},
		{`"boolean"`, "f is neither true", []any{"zqx", 7}},
		{`"string"`, "f is not text", []any{7, doc(`{"zqx":7}`)}},
		{`"string"`, "not UTF-8", []any{"zqx\xff", []byte("zqx\xff")}},
		{`"bytes"`, "f is neither bytes nor base64", []any{"zqx", "zqx=", "zqxa\n", 7}},
		{pair, "f does not have 2 bytes", []any{[]byte("zqx")}},
		{colour, "f is not one of", []any{"zqx", "red", 0}},
		{money, "f has more than 2 digits after", []any{"7.775", 7.775, doc("7e-3")}},
		{money, "f has more than 4 digits before", []any{"77777", -10000}},
		{logical("string", "uuid"), "f is not a UUID", []any{"zqx", strings.ReplaceAll(anID, "-", "")}},
		{span, "f.days is not a whole", []any{doc(`{"days":-7}`)}},
		{millis, "f is finer", []any{time.Unix(7, 7), "2027-01-01T00:00:00.0007Z", "2027-01-01T00:00:00.0000000007Z"}},
		{logical("long", "timestamp-nanos"), "beyond its range", []any{"2777-01-01T00:00:00Z"}},
		{millis, "f is not a timestamp with a zone", []any{"2027-01-01T00:00:00", "2027-01-01", "77777"}},
		{local, "f is not a time without a zone", []any{"2027-01-01T00:00:00+07:00", "zqx"}},
		{local, "f is finer", []any{"2027-01-01T00:00:00.0000007", "2027-01-01T00:00:00.0000000007"}},
		{day, "f is not a date", []any{"2027-02-30", "20270107", 20270107, "2027-01-01T07:00:00Z"}},
		{logical("int", "time-millis"), "f is finer", []any{"07:00:00.0007"}},
		{logical("int", "time-millis"), "f is not a", []any{"07:00:00Z", "24:00:00", 86400000}},
		{arrayOf(created), "f[1].id is not a number", []any{doc(`[{"id":1},{"id":"zqx"}]`)}},
		{arrayOf(created), "f is not an array", []any{doc(`{"id":7}`)}},
		{mapOf(`"int"`), "f[*] is not a number", []any{doc(`{"zqx":"zqx"}`)}},
		{created, "f.more is not in the schema", []any{doc(`{"id":7,"more":null,"yet":7}`), doc(`{"more":7}`)}},
		{created, "f.id is missing", []any{doc(`{}`)}},
		{created, "f.(an odd name) is not in", []any{doc(`{"id":7,"zqx@example.com":7}`)}},
		{unionOf(`"null"`, noted), "f.note is missing", []any{doc(`{"id":7}`)}},
		{unionOf(`"null"`, money), "f has more than 2", []any{"7.777", doc(`{"bytes":7.777}`)}},
		{unionOf(created, deleted), "f fits several branches of its union, shop.Created and shop.Deleted", []any{doc(`{"id":7}`)}},
		{unionOf(created, mapOf(`"int"`)), "f fits several", []any{doc(`{"id":7}`)}},
		{unionOf(colour, light), "f fits several", []any{"RED"}},
		{unionOf(created, noted), "f.note is not text", []any{doc(`{"id":7,"note":7}`)}},
		{unionOf(created, noted), "f fits no branch", []any{doc(`{"id":7,"zqx":7}`), "zqx"}},
		{`["string","boolean"]`, "f fits no branch", []any{1, 0.0}},
		{`["int","float"]`, "f fits no branch", []any{"7.77777777777"}},
	} {
		codec := compile(t, recordOf("Outer", "f", c.schema))
		for _, given := range c.given {
			_, err := codec.Encode(nil, map[string]any{"f": valueOf(t, given)})
			require.ErrorContains(t, err, c.want, "%s of %v", c.schema, given)
			assert.NotRegexp(t, `zqx|\b77|\.77|2027`, err.Error())
		}
	}
}

func TestAMissingFieldGetsItsDefault(t *testing.T) {
	codec := compile(t, recordOf("a.Node",
		"price", money+`,"default":"\u0007\u00c6"`, "at", millis+`,"default":1`, "tint", colour+`,"default":"GREEN"`,
		"again", `"Colour","default":"RED"`, "note", `["string","null"],"default":"none"`, "unset", `["int","null"]`,
		"big", `"long","default":9007199254740993`, "children", arrayOf(`"Node"`)+`,"default":[]`,
		"part", recordOf("Part", "n", `"int","default":4`)+`,"default":{}`))
	encoded, err := codec.Encode(nil, map[string]any{})
	require.NoError(t, err)
	assert.Equal(t, doc(`{"again":"RED","at":"1970-01-01T00:00:00.001Z","big":9007199254740993,"children":[],"note":"none",`+
		`"part":{"n":4},"price":19.90,"tint":"GREEN","unset":null}`), decodeToJSON(t, codec, encoded))
}

func TestAnInvalidDefaultFailsOnlyAMessageThatNeedsIt(t *testing.T) {
	for _, invalid := range []string{
		`"int","default":null`, `"int","default":"x"`, money + `,"default":0`, money + `,"default":""`, money + `,"default":"0.00"`,
	} {
		codec := compile(t, recordOf("Old", "f", invalid, "note", `["string","null"],"default":"none"`, "unset", `["null","int"],"default":null`,
			"big", `"long","default":9007199254740993`, "seal", `"bytes","default":"\u00ff"`,
			"tint", `{"type":"enum","name":"Tint","symbols":["A"],"default":"B"},"default":"A"`))
		encoded, err := codec.Encode(nil, map[string]any{"f": 0})
		require.NoError(t, err, invalid)
		assert.Contains(t, decodeToJSON(t, codec, encoded), `,"note":"none","seal":"/w==","tint":"A","unset":null}`)
		assert.Contains(t, decodeToJSON(t, codec, encoded), `{"big":9007199254740993,`)
		_, err = codec.Encode(nil, map[string]any{})
		assert.ErrorContains(t, err, "field f is missing, and its default is not valid", invalid)
	}
}

// Confluent's serializers write such a value with no length before it.
func TestASchemaOfOnlyBytesHasTheWholePayload(t *testing.T) {
	for _, c := range []struct {
		schema, payload string
		value           doc
	}{
		{`"bytes"`, "\x02a", `"AmE="`},
		{`{"type":"bytes"}`, "", `""`},
		{money, "\x07\xc6", "19.90"},
	} {
		codec := compile(t, c.schema)
		assert.Equal(t, c.value, decodeToJSON(t, codec, []byte(c.payload)))
		encoded, err := codec.Encode([]byte("id"), valueOf(t, c.value))
		require.NoError(t, err)
		assert.Equal(t, "id"+c.payload, string(encoded))
	}
}

func TestSchemasThatJavaTakesAreTaken(t *testing.T) {
	for _, c := range []struct {
		field string
		back  doc
	}{
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":4}`, "0.0100"},
		{`{"type":"bytes","logicalType":"decimal","scale":4}`, "0.0100"},
		{`{"type":"bytes","logicalType":"decimal","precision":131089,"scale":2}`, "1.00"},
		{`"bytes","order":"ASCENDING"`, `"ZA=="`},
	} {
		codec, want := compile(t, recordOf("R", "f", c.field)), `{"f":`+c.back+"}"
		assert.Equal(t, want, decodeToJSON(t, codec, []byte{2, 100}))
		encoded, err := codec.Encode(nil, valueOf(t, want))
		require.NoError(t, err)
		assert.Equal(t, []byte{2, 100}, encoded)
	}
}

func TestATimeBeyondItsDayIsDecodedToItsCount(t *testing.T) {
	codec := compile(t, logical("int", "time-millis"))
	assert.Equal(t, doc("86400000"), decodeToJSON(t, codec, binary.AppendVarint(nil, 86400000)))
	assert.Equal(t, doc("-1"), decodeToJSON(t, codec, []byte{1}))
}

func TestReferencesMayEachDefineTheSameType(t *testing.T) {
	for _, name := range []string{"Part", "geo.Part", ".Part"} {
		part := recordOf(name, "n", `"int"`)
		source := schema.Source{Text: `["a.A","a.B"]`, References: []schema.Reference{
			{Name: "a.A", Text: recordOf("a.A", "a", part)}, {Name: "a.B", Text: recordOf("a.B", "b", arrayOf(unionOf(`"null"`, part)))},
		}}
		assert.Equal(t, doc(`{"b":[{"n":3}]}`), decodeToJSON(t, compile(t, source.Text, source.References...), []byte{2, 2, 2, 6, 0}))

		source.References[1].Text = recordOf("a.B", "b", recordOf(name, "n", `"string"`))
		_, err := Compile(source, schema.Options{})
		assert.ErrorContains(t, err, "duplicate named type")
	}
}

func TestReferencesAndNamespaces(t *testing.T) {
	codec := compile(t, recordOf("my-shop.Order", "to", `"geo.Address"`, "from", `["null","geo.Address"]`, "in", `"geo.Country","default":{"code":9}`,
		"own", recordOf("Country", "name", `"string"`), "same", `"Country"`),
		schema.Reference{Name: "geo.Country", Text: recordOf("geo.Country", "code", `"int"`)},
		schema.Reference{Name: "geo.Address", Text: recordOf("geo.Address", "country", `"Country"`)})
	encoded, err := codec.Encode(nil, valueOf(t, doc(`{"to":{"country":{"code":1}},"own":{"name":"a"},"same":{"name":"b"}}`)))
	require.NoError(t, err)
	assert.Equal(t, "02001202610262", hex.EncodeToString(encoded))

	_, err = Compile(schema.Source{Text: recordOf("Order", "to", `"geo.Address"`)}, schema.Options{})
	assert.ErrorContains(t, err, "geo.Address")
}

func TestBlocksWithSizesAreRead(t *testing.T) {
	assert.Equal(t, doc("[1,2,3]"), decodeToJSON(t, compile(t, arrayOf(`"int"`)), []byte{3, 4, 2, 4, 2, 6, 0}))
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestACorruptPayloadIsRefusedInLittleMemory(t *testing.T) {
	long := func(n int64) string { return string(binary.AppendVarint(nil, n)) }
	doubling := recordOf("R0")
	for i := 1; i < 60; i++ {
		doubling = recordOf(fmt.Sprint("R", i), "a", doubling, "b", fmt.Sprintf(`"R%d"`, i-1))
	}
	for _, c := range []struct{ schema, payload, want string }{
		{`"int"`, "\x02\x00", "has bytes after its end"},
		{`"int"`, long(1 << 31), "is not valid"},
		{`"long"`, strings.Repeat("\xff", 11), "is not valid"},
		{`"boolean"`, "\x02", "is not valid"},
		{`"string"`, long(1 << 40), "is cut short"},
		{recordOf("R", "f", `"bytes"`), long(-1), "is cut short"},
		{noted, "\x02\x02\xff", "field note is a string that is not UTF-8"},
		{colour, "\x04", "is not valid"},
		{`["null","int"]`, "\x01", "is not valid"},
		{money, "", "is not valid"},
		{money, long(1<<20) + strings.Repeat("\x7f", 1<<20), "is not valid"},
		{logical("bytes", "big-decimal"), "\x02\x01" + long(1<<30), "is not valid"},
		{arrayOf(`"null"`), long(1<<22) + "\x00", "has more values"},
		{arrayOf(`"null"`), long(math.MinInt64) + "\x00\x00", "is not valid"},
		{arrayOf(arrayOf(recordOf("Empty"))), long(50) + strings.Repeat(long(3000)+"\x00", 50) + "\x00", "has more values"},
		{arrayOf(`"int"`), long(60000), "field [0] is cut short"},
		{mapOf(`"null"`), "\x04\x02a\x02a\x00", "has the key of an earlier entry"},
		{list, strings.Repeat("\x02", 1<<16) + "\x00", "is nested more than 200"},
		{recordOf("Endless", "self", `"Endless"`), "", "is nested more than 200"},
		{doubling, "", "has more values"},
	} {
		codec, payload := compile(t, c.schema), []byte(c.payload)
		var err error
		assert.Less(t, allocatedBy(func() { _, err = codec.Decode(payload) }), uint64(4<<20), c.schema)
		require.ErrorContains(t, err, c.want, c.schema)
		assert.Less(t, len(err.Error()), 300)
	}
}

func TestNestedValuesCannotMakeEncodingEndless(t *testing.T) {
	nest := func(depth int, name string) (value any) {
		for range depth {
			value = map[string]any{"next": value, name: "x"}
		}
		return value
	}
	_, err := compile(t, recordOf("A", "next", `["null","A"]`, "s", `"string"`)).Encode(nil, nest(201, "s"))
	assert.ErrorContains(t, err, "is nested more than 200")

	// The two records differ only after their recursive field, so each level tries all beneath it twice.
	b := recordOf("B", "next", `["null","A","B"]`, "s", `"int"`)
	twins := compile(t, recordOf("A", "next", unionOf(`"null"`, `"A"`, b), "s", `"string"`))
	_, err = twins.Encode(nil, nest(10, "s"))
	assert.NoError(t, err)
	_, err = twins.Encode(nil, nest(100, "s"))
	assert.ErrorContains(t, err, "has too many unions")
}
