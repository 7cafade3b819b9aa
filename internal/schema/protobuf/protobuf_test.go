package protobuf

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

const everything = `syntax = "proto3";
package t;
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum Kind { NONE = 0; RUSH = 1; }
message All {
  int32 small = 1; sint64 large = 2; fixed32 count = 3; uint64 huge = 4; float ratio = 5; double real = 6;
  bool flag = 7; string first_name = 8; bytes data = 9; Kind kind = 10; optional int32 maybe = 11;
  repeated All parts = 12; map<int32, All> by_number = 13;
  oneof payment { string card = 14; int32 cash = 15; }
  google.protobuf.Timestamp at = 16; google.protobuf.Duration took = 17; google.protobuf.FieldMask mask = 18;
  google.protobuf.Int64Value wrapped = 19; google.protobuf.Value json = 20; google.protobuf.Any any = 21;
  confluent.type.Decimal amount = 22;
  confluent.type.Decimal price = 23 [(confluent.field_meta) = { params: [ { key: "precision", value: "5" }, { key: "scale", value: "2" } ] }];
}`

const older = `syntax = "proto2";
package t;
enum Closed { ONE = 1; }
message Old {
  required int32 id = 1; optional string note = 2 [default = "x"]; optional Closed closed = 3;
  optional group Part = 4 { optional int32 n = 5; }
  extensions 100 to 200;
}
extend Old { repeated int32 more = 100; }`

func newCodec(t testing.TB, text string, options schema.Options, references ...schema.Reference) *codec {
	t.Helper()
	c, err := Compile(schema.Source{Text: text, References: references}, options)
	require.NoError(t, err)
	return c.(*codec)
}

func encode(t testing.TB, c *codec, document string) ([]byte, error) {
	t.Helper()
	value, ok := text.ParseJSON([]byte(document))
	require.True(t, ok, document)
	return c.Encode(nil, value)
}

func decoded(t testing.TB, c *codec, payload []byte) string {
	t.Helper()
	value, err := c.Decode(payload)
	require.NoError(t, err)
	document, err := text.WriteJSON(value)
	require.NoError(t, err)
	return string(document)
}

// payloadOf has the library's own text format make a payload.
func payloadOf(t testing.TB, c *codec, message string) []byte {
	t.Helper()
	m := dynamicpb.NewMessage(c.written)
	require.NoError(t, prototext.UnmarshalOptions{Resolver: c.types, AllowPartial: true}.Unmarshal([]byte(message), m))
	raw, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(m)
	require.NoError(t, err)
	// The library writes extensions first and oneofs last.
	byNumber := map[protowire.Number][]byte{}
	for len(raw) > 0 {
		number, _, size := protowire.ConsumeField(raw)
		byNumber[number], raw = append(byNumber[number], raw[:size]...), raw[size:]
	}
	payload := bytes.Clone(c.indexes)
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		payload = append(payload, byNumber[number]...)
	}
	return payload
}

func requireBothWays(t *testing.T, c *codec, document, message string) {
	t.Helper()
	payload, err := encode(t, c, document)
	require.NoError(t, err, document)
	require.Equal(t, payloadOf(t, c, message), payload, document)
	require.Equal(t, document, decoded(t, c, payload))
}

func asDescriptor(t testing.TB, c *codec) string {
	t.Helper()
	raw, err := proto.Marshal(protodesc.ToFileDescriptorProto(c.file))
	require.NoError(t, err)
	return base64.StdEncoding.EncodeToString(raw)
}

var exactValues = map[string]string{
	`{"count":4294967295,"small":-2147483648}`:                   `small: -2147483648 count: 4294967295`,
	`{"huge":18446744073709551615,"large":-9223372036854775807}`: `large: -9223372036854775807 huge: 18446744073709551615`,
	`{"ratio":0.1,"real":1e+300}`:                                `ratio: 0.1 real: 1e300`,
	`{"ratio":"-Infinity"}`:                                      `ratio: -inf`,
	`{"data":"AP8=","first_name":"Müller 😀","flag":true}`:        `flag: true first_name: "Müller 😀" data: "\x00\xff"`,
	`{"kind":"RUSH","maybe":0}`:                                  `kind: RUSH maybe: 0`,
	`{"cash":0,"kind":7}`:                                        `kind: 7 cash: 0`,
	`{"by_number":{"-1":{},"2":{"small":1}},"parts":[{},{}]}`:    `parts: [{}, {}] by_number: [{key: -1 value {}}, {key: 2 value {small: 1}}]`,
	`{"at":"1969-12-31T23:59:59.000000001Z","took":"-1.500s"}`:   `at {seconds: -1 nanos: 1} took {seconds: -1 nanos: -500000000}`,
	`{"mask":"firstName,kind","wrapped":9007199254740993}`:       `mask {paths: ["first_name", "kind"]} wrapped {value: 9007199254740993}`,
	`{"json":null}`:                                               `json {null_value: NULL_VALUE}`,
	`{"json":{"a":[1.5,"b",true]}}`:                               `json {struct_value {fields {key: "a" value {list_value {values: [{number_value: 1.5}, {string_value: "b"}, {bool_value: true}]}}}}}`,
	`{"any":{"@type":"x/t.All","small":1}}`:                       `any {type_url: "x/t.All" value: "\x08\x01"}`,
	`{"any":{"@type":"x/google.protobuf.Duration","value":"1s"}}`: `any {type_url: "x/google.protobuf.Duration" value: "\x08\x01"}`,
	`{"any":{"type_url":"x/t.Elsewhere","value":"CAE="}}`:         `any {type_url: "x/t.Elsewhere" value: "\x08\x01"}`,
	`{"amount":1.50,"price":-1.28}`:                               `amount {value: "\x00\x96" precision: 3 scale: 2} price {value: "\x80" precision: 3 scale: 2}`,
	`{"amount":-18446744073709551617}`:                            `amount {value: "\xfe\xff\xff\xff\xff\xff\xff\xff\xff" precision: 20}`,
}

func TestValuesAreExactBothWays(t *testing.T) {
	options := schema.Options{UseProtoNames: true}
	fromText := newCodec(t, "\ufeff"+strings.ReplaceAll(everything, "\n", "\r\n"), options)
	for _, c := range []*codec{fromText, newCodec(t, asDescriptor(t, fromText), options)} {
		for document, message := range exactValues {
			requireBothWays(t, c, document, message)
		}
		// XML has only text, and a field's scale is filled up.
		payload, err := encode(t, c, `{"small":"7","flag":"true","firstName":"a","kind":1,"price":"3","at":"1970-01-01T01:00:00+01:00","card":null,"cash":1,"parts":null}`)
		require.NoError(t, err)
		assert.Equal(t, `{"at":"1970-01-01T00:00:00Z","cash":1,"first_name":"a","flag":true,"kind":"RUSH","price":3.00,"small":7}`, decoded(t, c, payload))
	}
	requireBothWays(t, newCodec(t, older, options), `{"Part":{"n":2},"[t.more]":[3],"closed":"ONE","id":0}`, `id: 0 closed: ONE Part {n: 2} [t.more]: 3`)
}

func TestOptionsOfDecoding(t *testing.T) {
	c := newCodec(t, everything, schema.Options{UseEnumNumbers: true})
	assert.Equal(t, `{"firstName":"a","kind":1}`, decoded(t, c, payloadOf(t, c, `first_name: "a" kind: RUSH`)))
	requireBothWays(t, newCodec(t, everything, schema.Options{UseProtoNames: true, EmitUnpopulated: true}),
		`{"amount":null,"any":null,"at":null,"by_number":{},"count":0,"data":"","first_name":"","flag":false,"huge":0,"kind":"NONE","large":0,`+
			`"mask":null,"maybe":null,"parts":[],"price":null,"ratio":0,"real":0,"small":0,"took":null,"wrapped":null}`, ``)
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	for text, refusals := range map[string]map[string]string{
		everything: {
			`[]`:                                       "the message is not an object",
			`{"parts":[{},{"colour":"SECRET"}]}`:       "field parts[1].colour is not in the schema",
			`{"by_number":{"4711":{"small":1.5}}}`:     "field by_number[*].small is not a whole number",
			`{"by_number":{"SECRET":{}}}`:              "field by_number has a key that is not a number",
			`{"by_number":{"4711":{},"04711":{}}}`:     "field by_number has two keys that spell the same value",
			`{"small":4711000000}`:                     "field small is not a whole number",
			`{"small":null}`:                           "field small is null",
			`{"large":9223372036854775808}`:            "field large is not a whole number",
			`{"count":-4711}`:                          "field count is not a whole number",
			`{"huge":18446744073709551616}`:            "field huge is not a whole number",
			`{"ratio":16777217}`:                       "field ratio has more digits than a float of 32 bits keeps",
			`{"ratio":1e39}`:                           "field ratio has more digits",
			`{"real":9007199254740993}`:                "field real has more digits",
			`{"json":[9007199254740993]}`:              "field json[0] has more digits",
			`{"first_name":4711}`:                      "field first_name is not text",
			`{"first_name":"a","firstName":"b"}`:       "field firstName is also given as first_name",
			`{"kind":"SECRET"}`:                        "field kind is not a value of the enum t.Kind",
			`{"card":"SECRET","cash":4711}`:            "field cash is given together with card, and the oneof payment holds only one",
			`{"parts":{}}`:                             "field parts is not an array",
			`{"parts":[null]}`:                         "field parts[0] is not an object",
			`{"at":"2026-01-01T00:00:00.0000000001Z"}`: "field at is finer than",
			`{"at":"0000-01-01T00:00:00Z"}`:            "field at is not a time in the years",
			`{"took":"0.0000000001s"}`:                 "field took is not a duration",
			`{"took":"SECRET"}`:                        "field took is not a duration",
			`{"any":{"@type":"x/SECRET"}}`:             "field any has a @type that the schema neither declares nor imports",
			`{"price":4.711}`:                          "field price has more than 2 decimal places",
			`{"price":4711}`:                           "field price has more than 5 digits",
			`{"amount":1e999999999}`:                   "field amount is not a number",
		},
		older: {`{}`: "field id is missing", `{"id":1,"closed":4711}`: "field closed is not a value of the enum"},
	} {
		c := newCodec(t, text, schema.Options{})
		for document, refusal := range refusals {
			_, err := encode(t, c, document)
			require.ErrorContains(t, err, refusal, document)
			assert.NotRegexp(t, "SECRET|711", err.Error())
		}
	}
}

func TestWhatIsTooDeepToReadIsNotWritten(t *testing.T) {
	c := newCodec(t, everything, schema.Options{UseProtoNames: true})
	for name, wrap := range map[string]func(any) any{
		"list": func(v any) any { return map[string]any{"parts": []any{v}} },
		"map":  func(v any) any { return map[string]any{"by_number": map[string]any{"1": v}} },
		"any":  func(v any) any { v.(map[string]any)["@type"] = "x/t.All"; return map[string]any{"any": v} },
	} {
		var err error
		var deepest []byte
		var value any = map[string]any{}
		for depth := 0; depth <= schema.MaxDepth+1 && err == nil; depth, value = depth+1, wrap(value) {
			var payload []byte
			if payload, err = c.Encode(nil, value); err == nil {
				deepest = payload
			}
		}
		require.ErrorIs(t, err, errDeep, name)
		_, err = c.Decode(deepest)
		require.NoError(t, err, name)
	}
}

func nested(field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), content)
}

func TestCorruptPayloadsAreRefused(t *testing.T) {
	c := newCodec(t, everything, schema.Options{UseProtoNames: true, EmitUnpopulated: true})
	first := func(body []byte) string { return "\x00" + string(body) }
	var deep, deepAny []byte
	for range 1000 {
		deep, deepAny = nested(12, deep), nested(21, append(nested(1, []byte("x/t.All")), nested(2, deepAny)...))
	}
	for payload, refusal := range map[string]string{
		"":                   "the message does not begin with the indexes",
		"\x01":               "does not begin with the indexes",
		"\x02\x02":           "does not begin with the indexes",
		"\x02\x01":           "does not begin with the indexes",
		"\xfe\xff\xff\x7f":   "does not begin with the indexes",
		"\x00\x42\x7fSECRET": "the message is corrupt",
		"\x00\x42\x01\xff":   "field first_name is not UTF-8",
		first(deep):          "is nested more than 200 deep",
		first(deepAny):       "is nested more than 200 deep",
		first(nested(12, nested(99, []byte("SECRET")))):                  "field parts[0] has a field numbered 99, which the schema lacks",
		first(nested(16, nested(3, nil))):                                "field at has a field numbered 3",
		first(nested(1, []byte("SECRET"))):                               "the message has a field numbered 1",
		string(payloadOf(t, c, `at {nanos: -1}`)):                        "field at is not a time",
		string(payloadOf(t, c, `took {seconds: 1 nanos: -1}`)):           "field took is not a duration",
		string(payloadOf(t, c, `amount {value: "1" scale: 2000000000}`)): "field amount is a decimal with too many digits",
	} {
		_, err := c.Decode([]byte(payload))
		require.ErrorContains(t, err, refusal)
		assert.NotContains(t, err.Error(), "SECRET")
	}
	bounded := decoding{codec: c, fieldsLeft: 1000}
	_, err := bounded.message(c.messages["t.All"], records{{raw: bytes.Repeat(nested(12, nil), 100)}}, 0)
	assert.ErrorContains(t, err, "far larger than its payload")

	old := newCodec(t, older, schema.Options{})
	_, err = old.Decode([]byte{0})
	assert.EqualError(t, err, "field id is missing")
	_, err = old.Decode([]byte("\x00\x08\x01\x12\x01\xff"))
	assert.EqualError(t, err, "field note is not UTF-8")
}

func TestChoiceOfMessage(t *testing.T) {
	const several = `syntax = "proto3"; package t; message A { int32 a = 1; } message B { message C { message D {} message E { int32 e = 1; } } }`
	for name, indexes := range map[string]string{"t.A": "\x00", ".t.B": "\x02\x02", "t.B.C.E": "\x06\x02\x00\x02"} {
		payload, err := encode(t, newCodec(t, several, schema.Options{Message: name}), `{}`)
		require.NoError(t, err)
		assert.Equal(t, indexes, string(payload))
	}
	c := newCodec(t, several, schema.Options{})
	assert.Equal(t, `{"e":1}`, decoded(t, c, []byte("\x06\x02\x00\x02\x08\x01")))
	assert.Equal(t, `{"a":1}`, decoded(t, c, []byte("\x02\x00\x08\x01")))
	_, err := encode(t, c, `{}`)
	assert.EqualError(t, err, "the schema has several messages: set protobuf.message to one of t.A, t.B, t.B.C, t.B.C.D, t.B.C.E")
	_, err = Compile(schema.Source{Text: several}, schema.Options{Message: "A"})
	assert.ErrorContains(t, err, "the schema has no message A: set protobuf.message to one of t.A")

	whole := newCodec(t, `syntax = "proto3"; message Line {} message Order { map<string, Line> lines = 1; Order earlier = 2; }`, schema.Options{})
	assert.EqualValues(t, "Order", whole.written.FullName())
}

func TestIndexesBehindAMap(t *testing.T) {
	const inner = `message A { int32 a = 1; } message B { int32 b = 1; string more = 2; } }`
	const hidden = `syntax = "proto3"; message Outer { map<string, int32> m = 1; ` + inner
	const shown = `syntax = "proto3"; message Outer { repeated .Outer.MEntry m = 1;
		message MEntry { option map_entry = true; string key = 1; int32 value = 2; } ` + inner
	c := newCodec(t, hidden, schema.Options{Message: "Outer.A"})
	assert.Equal(t, "\x04\x00\x00", string(c.indexes))
	for _, text := range []string{shown, asDescriptor(t, c)} {
		showing := newCodec(t, text, schema.Options{Message: "Outer.A"})
		assert.Equal(t, "\x04\x00\x02", string(showing.indexes))
		assert.Equal(t, `{"a":1}`, decoded(t, showing, []byte("\x04\x00\x02\x08\x01")))
		requireBothWays(t, newCodec(t, text, schema.Options{}), `{"m":{"k":1}}`, `m {key: "k" value: 1}`)
	}

	assert.Equal(t, `{"a":1}`, decoded(t, c, []byte("\x04\x00\x00\x08\x01")), "as Java counts")
	assert.Equal(t, `{"b":1}`, decoded(t, c, []byte("\x04\x00\x04\x08\x01")), "as Python counts")
	assert.Equal(t, `{"more":"x"}`, decoded(t, c, []byte("\x04\x00\x02\x12\x01x")), "only one of the two has the field")
	_, err := c.Decode([]byte("\x04\x00\x02\x08\x01"))
	assert.ErrorContains(t, err, "the message may be a Outer.B or a Outer.A")
}

func TestImportsComeOnlyFromReferences(t *testing.T) {
	const (
		order    = `syntax = "proto3"; import "customer.proto"; message Order { Customer customer = 1; }`
		customer = `syntax = "proto3"; import "shop/address.proto"; message Customer { Address address = 1; }`
		address  = `syntax = "proto3"; message Address { string city = 1; }`
	)
	described := schema.Reference{Name: "shop/address.proto", Text: asDescriptor(t, newCodec(t, address, schema.Options{}))}
	c := newCodec(t, order, schema.Options{}, described, schema.Reference{Name: "customer.proto", Text: customer})
	requireBothWays(t, c, `{"customer":{"address":{"city":"Oslo"}}}`, `customer {address {city: "Oslo"}}`)

	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("customer.proto", []byte(`syntax = "proto3"; message Customer {}`), 0o600))
	_, err := Compile(schema.Source{Text: order}, schema.Options{})
	assert.ErrorContains(t, err, `the import "customer.proto" is not among its references in the registry`)
}

func TestEveryBuiltInFileCompiles(t *testing.T) {
	imports := `syntax = "proto3"; `
	require.NoError(t, fs.WalkDir(builtInFiles, "builtin", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			imports += `import "` + strings.TrimPrefix(path, "builtin/") + `"; `
		}
		return err
	}))
	c := newCodec(t, imports+`message M { google.type.Money m = 1; }`, schema.Options{})
	requireBothWays(t, c, `{"m":{"currencyCode":"EUR","units":1}}`, `m {currency_code: "EUR" units: 1}`)
}

func TestInvalidSchemasAreRefused(t *testing.T) {
	for _, text := range []string{`message {`, `syntax = "proto3"; message M { int32 a = 1; int32 b = 1; }`, `message M { optional N n = 1; }`, `////`} {
		_, err := Compile(schema.Source{Text: text}, schema.Options{})
		assert.ErrorContains(t, err, "the Protobuf schema is invalid", text)
	}
}

func TestNaNIsText(t *testing.T) {
	c := newCodec(t, everything, schema.Options{})
	payload, err := c.Encode(nil, map[string]any{"real": math.NaN()})
	require.NoError(t, err)
	assert.Equal(t, `{"real":"NaN"}`, decoded(t, c, payload))
}

func FuzzWhatIsDecodedEncodesToTheSame(f *testing.F) {
	// A field with a scale or a precision would change or refuse some of the decimals that it reads.
	unbounded := strings.NewReplacer(`"precision"`, `"a"`, `"scale"`, `"b"`).Replace(everything)
	c := newCodec(f, unbounded, schema.Options{UseProtoNames: true, EmitUnpopulated: true})
	for _, message := range exactValues {
		f.Add(payloadOf(f, c, message))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		value, err := c.Decode(payload)
		if err != nil {
			return
		}
		// The library must see the same in it.
		_, body, _ := c.readIndexes(payload)
		m := dynamicpb.NewMessage(c.written)
		require.NoError(t, proto.UnmarshalOptions{}.Unmarshal(body, m))
		rewritten, err := proto.MarshalOptions{}.MarshalAppend([]byte{0}, m)
		require.NoError(t, err)
		require.Equal(t, decoded(t, c, rewritten), decoded(t, c, payload))

		again, err := c.Encode(nil, value)
		if err != nil && strings.HasSuffix(err.Error(), "is not a number") {
			return // A decimal may be read with more digits than it may be written with.
		}
		require.NoError(t, err)
		require.Equal(t, decoded(t, c, payload), decoded(t, c, again))
	})
}
