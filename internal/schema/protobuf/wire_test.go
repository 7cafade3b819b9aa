package protobuf

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Java does so, and a record's key decides its partition by its bytes.
func TestFieldsAreWrittenInTheOrderOfTheirNumbers(t *testing.T) {
	c := newCodec(t, `syntax = "proto2";
		message Key { optional int32 d = 4; oneof id { int32 a = 1; } optional Key inner = 5; optional int32 b = 2; extensions 3; }
		extend Key { optional int32 c = 3; }`, schema.Options{})
	payload, err := encode(t, c, `{"inner":{"b":2,"a":1},"d":4,"[c]":3,"b":2,"a":1}`)
	require.NoError(t, err)
	assert.Equal(t, "\x00\x08\x01\x10\x02\x18\x03\x20\x04\x2a\x04\x08\x01\x10\x02", string(payload))
}

func TestWhatWouldBeCutOrDroppedIsRefused(t *testing.T) {
	c := newCodec(t, everything, schema.Options{UseProtoNames: true})
	for body, refusal := range map[string]string{
		"\x08\x80\x80\x80\x80\x10": "field small is beyond the range of its type",
		"\x42\x01\xff\x42\x01a":    "field first_name is not UTF-8",
		"\x38\x02":                 "field flag is beyond the range of its type",
		"\x72\x01x\x78\x01":        "field cash is given together with card",
		string(nested(13, []byte("\x08\x01\x0a\x00"))):          "field by_number[*] has a field numbered 1",
		string(nested(13, []byte("\x08\x01\x10\x07"))):          "field by_number[*] has a field numbered 2",
		string(payloadOf(t, c, `json {number_value: nan}`))[1:]: "field json is a number that JSON cannot hold",
	} {
		t.Run(refusal, func(t *testing.T) {
			require.NotPanics(t, func() {
				_, err := c.Decode([]byte("\x00" + body))
				assert.ErrorContains(t, err, refusal)
			})
		})
	}
}

func TestWhatAParserMustAcceptIsRead(t *testing.T) {
	c := newCodec(t, `syntax = "proto3"; message M { int32 n = 1; repeated sint32 list = 2; M part = 3; map<string, M> by = 4; }`, schema.Options{})
	for body, document := range map[string]string{
		"\x08\x01\x08\x02":                         `{"n":2}`,
		"\x08\x00\x12\x00":                         `{}`,
		"\x08\xff\xff\xff\xff\x0f":                 `{"n":-1}`,
		"\x10\x01\x08\x01\x12\x02\x02\x03\x10\x04": `{"list":[-1,1,-2,2],"n":1}`,
		"\x1a\x02\x08\x01\x1a\x02\x10\x02":         `{"part":{"list":[1],"n":1}}`,
		"\x22\x00":                                 `{"by":{"":{}}}`,
	} {
		assert.Equal(t, document, decoded(t, c, []byte("\x00"+body)))
	}
}

func TestEveryScalarIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	for kinds, values := range map[string]string{
		"int32 sint32 sfixed32": "-2147483648,-1,0,2147483647", "int64 sint64 sfixed64": "-9223372036854775808,-1,0,9223372036854775807",
		"uint32 fixed32": "0,128,4294967295", "uint64 fixed64": "0,128,18446744073709551615", "float double": "-0,0,0.1", "bool": "false,true",
		"string": `"","` + strings.Repeat("a", 20000) + `"`,
	} {
		for kind := range strings.FieldsSeq(kinds) {
			c := newCodec(t, fmt.Sprintf(`syntax = "proto3"; message M { repeated %s all = 1; %[1]s one = 2000; M part = 3; }`, kind), schema.Options{EmitUnpopulated: true})
			for one := range strings.SplitSeq(values, ",") {
				requireBothWays(t, c, fmt.Sprintf(`{"all":[],"one":%s,"part":{"all":[%s],"one":%[1]s,"part":null}}`, one, values),
					fmt.Sprintf(`one: %s part {all: [%s] one: %[1]s}`, one, values))
			}
		}
	}
}

func TestEditions(t *testing.T) {
	c := newCodec(t, `edition = "2023"; option features.message_encoding = DELIMITED;
		message M {
			int32 n = 1; int32 plain = 2 [features.field_presence = IMPLICIT]; M part = 3; map<string, M> by = 4; repeated M parts = 7;
			repeated double packed = 5; repeated sfixed32 loose = 6 [features.repeated_field_encoding = EXPANDED];
		}`, schema.Options{})
	requireBothWays(t, c, `{"by":{"":{"n":1}},"loose":[-1,0],"n":0,"packed":[-0,0],"part":{"part":{}},"parts":[{},{"plain":1}]}`,
		`n: 0 part {part {}} by {key: "" value {n: 1}} packed: [-0, 0] loose: [-1, 0] parts: [{}, {plain: 1}]`)
}

func TestFieldsThatShareANameInJSONStayApart(t *testing.T) {
	c := newCodec(t, `syntax = "proto2"; message M { optional int32 a_b = 1; optional int32 aB = 2; }`, schema.Options{})
	requireBothWays(t, c, `{"aB":2,"a_b":1}`, `a_b: 1 aB: 2`)
}

func TestAFieldMaskThatTextCannotSpellIsAnObject(t *testing.T) {
	requireBothWays(t, newCodec(t, everything, schema.Options{}), `{"mask":{"paths":["address_line_1"]}}`, `mask {paths: "address_line_1"}`)
}

// Kafka Connect registers such schemas, and Confluent's registry does not look an option up.
func TestOptionsNeedNoImport(t *testing.T) {
	c := newCodec(t, `syntax = "proto3"; package io.confluent.shop; import "confluent/type/decimal.proto"; option (shop.owner) = "sales";
		message M {
			.confluent.type.Decimal price = 1 [(confluent.field_meta) = { params: [ { value: "2", key: "scale" } ] }, (validate.rules).message.required = true];
		}`, schema.Options{})
	payload, err := encode(t, c, `{"price":3}`)
	require.NoError(t, err)
	assert.Equal(t, `{"price":3.00}`, decoded(t, c, payload))
}

func TestACodecMayBeShared(t *testing.T) {
	c := newCodec(t, everything, schema.Options{UseProtoNames: true})
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for document := range exactValues {
				payload, err := encode(t, c, document)
				assert.NoError(t, err)
				assert.Equal(t, document, decoded(t, c, payload))
			}
		})
	}
	users.Wait()
}

func BenchmarkOrder(b *testing.B) {
	c := newCodec(b, `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "confluent/type/decimal.proto";
		message Order { int64 id = 1; string customer = 2; google.protobuf.Timestamp at = 3; repeated Line lines = 4; }
		message Line { string sku = 1; int32 quantity = 2; confluent.type.Decimal price = 3; double weight = 4; }`,
		schema.Options{UseProtoNames: true, EmitUnpopulated: true})
	for _, lines := range []int{2, 1000} {
		const line = `{"sku":"A-100","quantity":3,"price":19.90,"weight":0.25}`
		value, _ := text.ParseJSON([]byte(`{"id":4711,"customer":"Ada","at":"2026-03-05T09:00:00.5Z","lines":[` + strings.Repeat(line+",", lines-1) + line + `]}`))
		payload, err := c.Encode(nil, value)
		require.NoError(b, err)
		b.Run(fmt.Sprint("encode/", lines), func(b *testing.B) {
			for b.Loop() {
				_, _ = c.Encode(nil, value)
			}
		})
		b.Run(fmt.Sprint("decode/", lines), func(b *testing.B) {
			for b.Loop() {
				_, _ = c.Decode(payload)
			}
		})
	}
}
