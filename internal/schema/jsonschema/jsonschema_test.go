package jsonschema

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

const of2020 = `"$schema": "https://json-schema.org/draft/2020-12/schema", `

func compile(t testing.TB, text string, references ...schema.Reference) schema.Codec {
	t.Helper()
	c, err := Compile(schema.Source{Text: text, References: references}, schema.Options{})
	require.NoError(t, err)
	return c
}

// requireVerdict checks a document in both directions. One that fits must come back as it was.
func requireVerdict(t *testing.T, c schema.Codec, document, refusal string) {
	t.Helper()
	value, err := parse([]byte(document))
	require.NoError(t, err)
	decoded, decodeErr := c.Decode([]byte(document))
	encoded, encodeErr := c.Encode([]byte("head"), value)
	if refusal != "" {
		require.EqualError(t, decodeErr, refusal, document)
		require.EqualError(t, encodeErr, refusal, document)
		return
	}
	require.NoError(t, decodeErr, document)
	require.NoError(t, encodeErr, document)
	assert.Equal(t, value, decoded)
	assert.Equal(t, "head"+document, string(encoded))
}

func TestKeywords(t *testing.T) {
	const none = "the message is none of the values or alternatives that the schema allows"
	for _, c := range []struct{ schema, fits, breaks, refusal string }{
		{`{"properties": {"a": {"items": {"properties": {"b": {"type": "integer"}}}}}}`, `{"a":[{"b":9007199254740993}],"z":0.10}`,
			`{"a":[{},{"b":"SECRET"}]}`, "field a[1].b is of the type string, and the schema wants integer"},
		{`{"properties": {"a": {}}, "additionalProperties": false}`, `{"a":1}`, `{"b":"SECRET"}`, "field b is not in the schema"},
		{`{"additionalProperties": {"maxLength": 2}}`, `{"k":"éé"}`, `{"SECRET":"SECRET"}`, "field [*] is longer than the schema's most of 2"},
		{`{"patternProperties": {"^S": {"pattern": "^a"}}}`, `{"S":"a"}`, `{"SECRET":"SECRET"}`, "field [*] breaks the schema's pattern"},
		{`{"propertyNames": {"maxLength": 1}}`, `{"a":1}`, `{"SECRET":1}`, "the message breaks the schema's propertyNames"},
		{`{"oneOf": [{"type": "null"}, {"items": {"minLength": 2}}]}`, `["ab"]`, `["a"]`, "field [0] is shorter than the schema's least of 2"},
		{`{"anyOf": [{"type": "null"}, {"maxProperties": 0}], "allOf": [{"not": {"const": null}}]}`, `{}`, `{"a":1}`, none},
		{`{"contains": {"type": "integer"}}`, `["a",1.0]`, `[1.5]`, "the message breaks the schema's contains"},
		{`{"items": [{}], "additionalItems": {"exclusiveMaximum": 1}}`, `[1,0.99999999999999999999]`, `[1,1]`, "field [1] is larger than the schema allows"},
		{`{"required": ["id"]}`, `{"id":null}`, `{}`, "field id is missing"},
		{`{"maximum": 9007199254740992}`, `9007199254740992`, `9007199254740993`, "the message is larger than the schema allows"},
		{`{"multipleOf": 0.01}`, `19.99`, `19.991`, "the message breaks the schema's multipleOf"},
		{`{"const": 9007199254740992}`, `9007199254740992.0`, `9007199254740993`, none},
		{`{"const": {"a": [1, null]}}`, `{"a":[1.0,null]}`, `{"a":[1]}`, none},
		{`{"enum": ["a", 9007199254740992]}`, `"a"`, `9007199254740993`, none},
		{`{"enum": ["a", null]}`, `null`, `"SECRET"`, none},
		{`{"uniqueItems": true}`, `[9007199254740992,9007199254740993]`, `[{"a":1},{"a":1.0}]`, "the message breaks the schema's uniqueItems"},
		{`{"oneOf": [{"type": "integer"}, {"minimum": 2}]}`, `1`, `3`, "the message fits none of the schema's alternatives, or more than one"},
		{`{"if": {"type": "string"}, "then": false, "else": {"not": {"type": "null"}}}`, `1`, `null`, "the message breaks the schema's else"},
		{`{"format": "uuid", "type": ["string", "number"]}`, `1`, `[]`, "the message is of the type array, and the schema wants string or number"},
		{`{"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": true}`, `2`, `1`, "the message is smaller than the schema allows"},
		{`{"definitions": {"a/b": {"type": "string"}}, "$ref": "#/definitions/a~1b", "maxLength": 1}`, `"ab"`, `1.5`,
			"the message is of the type number, and the schema wants string"},
		{`{"definitions": {"a": {"type": "null"}}, "items": {"$id": "ignored", "$ref": "#/definitions/a"}}`, `[null]`, `[1]`,
			"field [0] is of the type number, and the schema wants null"},
		{`{` + of2020 + `"$defs": {"a": {"$anchor": "x", "type": "string"}}, "$ref": "#x", "maxLength": 1}`, `"a"`, `"ab"`,
			"the message is longer than the schema's most of 1"},
		{`{` + of2020 + `"prefixItems": [{"type": "string"}], "items": false}`, `["a"]`, `["a",1]`, "the message has more items than the schema lists"},
		{`{` + of2020 + `"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"b": {"required": ["c"]}}}`, `{"b":1,"c":1}`, `{"a":1}`,
			"field b is missing, and another field needs it"},
		{`{"properties": {"next": {"$ref": "#"}, "$ref": {"type": "null"}}}`, `{"next":{"next":{}}}`, `{"next":{"$ref":1}}`,
			"field next.$ref is of the type number, and the schema wants null"},
	} {
		t.Run(c.schema, func(t *testing.T) {
			codec := compile(t, c.schema)
			requireVerdict(t, codec, c.fits, "")
			requireVerdict(t, codec, c.breaks, c.refusal)
		})
	}
}

func TestReferencesResolveByNameAndByID(t *testing.T) {
	c := compile(t, "\ufeff"+`{"$id": "https://example.invalid/shop/order.json", "properties": {`+"\r\n"+`
		"customer": {"$ref": "customer.json"}, "total": {"$ref": "../types.json#/definitions/money"}}}`,
		schema.Reference{Name: "types", Text: `{"$id": "https://example.invalid/types.json",
			"definitions": {"money": {"$ref": "#/definitions/cents"}, "cents": {"multipleOf": 0.01}}}`},
		schema.Reference{Name: "customer.json", Text: `{"properties": {"credit": {"$ref": "types#/definitions/money"}}}`})
	requireVerdict(t, c, `{"customer":{"credit":1.10},"total":2}`, "")
	requireVerdict(t, c, `{"customer":{"credit":1.101}}`, "field customer.credit breaks the schema's multipleOf")
	requireVerdict(t, c, `{"total":1.101}`, "field total breaks the schema's multipleOf")
}

func TestNoReferenceIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	for _, address := range []string{server.URL + "/other.json", "file://" + filepath.ToSlash(file)} {
		ref := `{"$ref": "` + address + `"}`
		for _, text := range []string{ref, `{"dependencies": {"a": ` + ref + `}}`, `{"$id": "` + address + `", "items": {"$ref": "third.json"}}`} {
			_, err := Compile(schema.Source{Text: text}, schema.Options{})
			assert.ErrorContains(t, err, "is not among the schema's references in the registry", text)
		}
		// In these it is data, or is never used.
		compile(t, `{"const": `+ref+`, "enum": [`+ref+`], "definitions": {"unused": `+ref+`}}`)
	}
}

func TestSchemasThatCannotBeCheckedAreRefused(t *testing.T) {
	for text, refusal := range map[string]string{
		`{` + of2020 + `"items": {"unevaluatedProperties": false}}`: "the keyword unevaluatedProperties, which cannot be checked",
		`{"contains": {}, "minContains": 2}`:                        "the keyword minContains",
		`{` + of2020 + `"$dynamicRef": "#a"}`:                       "the keyword $dynamicRef",
		`{"$schema": "http://json-schema.org/draft-03/schema#"}`:    "is not supported: use draft 4",
		`{"$ref": "#"}`: "leads back to itself",
		`{"items": {"$ref": "#/a"}, "a": {"anyOf": [{"not": {"$ref": "#/a"}}]}}`: "leads back to itself",
		`{"$ref": "#/definitions/gone"}`:                                         "names a part that its schema does not have",
		`{"pattern": "(?=a)"}`:                                                   "no look-ahead",
		`{"type": "text"}`:                                                       "is invalid",
		`{"minimum": 1e999999999}`:                                               "too large",
		`{"properties": {"a": 1}}`:                                               "is invalid",
		`{`:                                                                      "is not JSON",
	} {
		_, err := Compile(schema.Source{Text: text}, schema.Options{})
		assert.ErrorContains(t, err, refusal, text)
	}
}

func TestBloblangsValuesAreCheckedAsTheyAreWritten(t *testing.T) {
	c := compile(t, `{"properties": {"n": {"maximum": 5}, "at": {"type": "string"}, "data": {"type": "string"}}}`)
	encoded, err := c.Encode(nil, map[string]any{
		"n": float32(0.1), "at": time.Unix(1, 5).UTC(), "data": []byte{0xff}, "big": uint64(math.MaxUint64),
	})
	require.NoError(t, err)
	assert.Equal(t, `{"at":"1970-01-01T00:00:01.000000005Z","big":18446744073709551615,"data":"/w==","n":0.1}`, string(encoded))

	for value, refusal := range map[any]string{
		int64(6): "is larger than the schema allows", 5.5: "is larger than the schema allows",
		math.Inf(1): "is not a finite number", "\xff": "is not UTF-8", json.Number("1e999"): "is a number that is too large or too long",
	} {
		_, err := c.Encode(nil, map[string]any{"n": value})
		assert.EqualError(t, err, "field n "+refusal)
	}
}

func TestCorruptAndDeepPayloadsAreRefused(t *testing.T) {
	c := compile(t, `{"enum": ["a"]}`)
	for payload, refusal := range map[string]string{
		``: "is not JSON", `{"SECRET`: "is not JSON", `"a" "a"`: "is not JSON", "\"\xff\"": "is not UTF-8",
		`1e999`: "too large", `1e-999999999`: "too large", strings.Repeat("1", 1<<20): "too long",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than 200 deep",
		strings.Repeat("[", 1<<20):                          "is not JSON",
	} {
		_, err := c.Decode([]byte(payload))
		assert.ErrorContains(t, err, refusal)
	}

	nested := func(depth int) string {
		return strings.Repeat(`{"a":`, depth) + `{"x":1}` + strings.Repeat(`,"x":1}`, depth)
	}
	requireVerdict(t, compile(t, `{"properties": {"a": {"$ref": "#"}}}`), nested(150), "")
	doubling := compile(t, `{"oneOf": [{"properties": {"a": {"$ref": "#"}}}, {"properties": {"a": {"$ref": "#"}}, "not": {}}]}`)
	requireVerdict(t, doubling, nested(6), "")
	requireVerdict(t, doubling, nested(100), "the message takes too long to check against the alternatives of its schema")
}

func FuzzSchemaAndPayload(f *testing.F) {
	f.Add(`{"properties": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"enum": [1, "x"], "items": [{"$ref": "#"}]}}}`, `{"a":1}`)
	f.Add(`{"$id": "a", "oneOf": [{"uniqueItems": true}, {"const": [2]}], "dependencies": {"a": ["b"]}, "multipleOf": 2}`, `[1,1e2]`)
	f.Fuzz(func(t *testing.T, text, payload string) {
		c, err := Compile(schema.Source{Text: text}, schema.Options{})
		if err != nil {
			return
		}
		if value, err := c.Decode([]byte(payload)); err == nil {
			_, err = c.Encode(nil, value)
			require.NoError(t, err)
		}
	})
}
