package jsonschema

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItemsAreComparedExactlyWhereverTheyStand(t *testing.T) {
	const ids = `[9007199254740992,9007199254740993]`
	t.Run("in a field that may be null", func(t *testing.T) {
		requireVerdict(t, compile(t, `{"oneOf": [{"type": "null"}, {"type": "array", "uniqueItems": true}]}`), ids, "")
	})
	t.Run("in a negation", func(t *testing.T) {
		requireVerdict(t, compile(t, `{"not": {"uniqueItems": true}}`), ids, "the message breaks the schema's not")
	})
	t.Run("at zero", func(t *testing.T) {
		requireVerdict(t, compile(t, `{"uniqueItems": true}`), `[0,-0]`, "the message breaks the schema's uniqueItems")
	})
}

func TestAKeyThatStandsTwiceIsRefused(t *testing.T) {
	c := compile(t, `{}`)
	_, err := c.Decode([]byte(`[{"a":"SECRET","\u0061":2}]`))
	assert.EqualError(t, err, "the message has an object in which a key stands twice")
	requireVerdict(t, c, `{"a:\":":"\\","b":{"a":":"}}`, "")
}

func TestValidSchemasOfUnusualSpelling(t *testing.T) {
	for text, fits := range map[string]string{
		`{"enum": ["a", "b", "a"]}`:                                                                        `"a"`,
		`{"maxLength": 1e3, "minLength": 1.0}`:                                                             `"a"`,
		`{"maxItems": 18446744073709551615}`:                                                               `[]`,
		`{"pattern": "^[\\u0020-\\u00FF]+\\\\u0041$"}`:                                                     `"é\\u0041"`,
		`{"properties": {"default": {"$id": "#d"}}, "$ref": "#d"}`:                                         `1`,
		`{"$schema": "http://json-schema.org/draft-07/schema#", "prefixItems": [false], "minContains": 2}`: `[1]`,
	} {
		t.Run(text, func(t *testing.T) { requireVerdict(t, compile(t, text), fits, "") })
	}
}

func TestALargeTreeOfManyKindsIsChecked(t *testing.T) {
	kinds := make([]string, 100)
	for i := range kinds {
		kinds[i] = fmt.Sprintf(`{"properties": {"kind": {"const": %d}, "parts": {"items": {"$ref": "#"}}}}`, i)
	}
	c := compile(t, `{"oneOf": [`+strings.Join(kinds, ",")+`]}`)
	requireVerdict(t, c, `{"kind":1,"parts":[{"kind":2,"parts":[`+strings.Repeat(`{"kind":3},`, 500)+`{"kind":99}]}]}`, "")
}

func TestASchemaThatDoublesItsWorkIsGivenUp(t *testing.T) {
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, `"%d": {"allOf": [{"$ref": "#/%d"}, {"$ref": "#/%[2]d"}]}, `, i, i+1)
	}
	requireVerdict(t, compile(t, `{`+text.String()+`"60": {}, "not": {"not": {"$ref": "#/0"}}}`), `1`, "the message takes too long to check against the alternatives of its schema")
}

func TestACodecMayBeShared(t *testing.T) {
	c := compile(t, `{"items": {"anyOf": [{"required": ["a"]}, {"type": "null"}]}}`)
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			_, err := c.Decode([]byte(`[null,{}]`))
			assert.EqualError(t, err, "field [1].a is missing")
		})
	}
	users.Wait()
}

func BenchmarkOrder(b *testing.B) {
	// Confluent's Java serializer writes such a schema for a class.
	c := compile(b, `{"type": "object", "additionalProperties": false, "required": ["id"], "properties": {
		"id": {"type": "integer"}, "customer": {"oneOf": [{"type": "null"}, {"type": "string"}]}, "state": {"enum": ["NEW", "PAID"]},
		"lines": {"oneOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#/definitions/Line"}}]}},
		"definitions": {"Line": {"type": "object", "additionalProperties": false, "properties": {
			"sku": {"oneOf": [{"type": "null"}, {"type": "string"}]}, "quantity": {"type": "integer", "minimum": 1},
			"price": {"oneOf": [{"type": "null"}, {"type": "number"}]}, "weight": {"type": "number"}}}}}`)
	for _, lines := range []int{2, 1000} {
		const line = `{"sku":"A-100","quantity":3,"price":19.90,"weight":0.25}`
		payload := []byte(`{"id":4711,"customer":"Ada","state":"NEW","lines":[` + strings.Repeat(line+",", lines-1) + line + `]}`)
		value, err := c.Decode(payload)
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
