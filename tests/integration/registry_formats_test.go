package integration

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// throughProcessors has the binary pass each line through processors, and gives the lines that come out.
func throughProcessors(t *testing.T, processors string, lines []string) []string {
	t.Helper()
	p := harness.Run(t, fmt.Sprintf(`
input: { file: { paths: [ %q ], auto_replay_nacks: false } }
pipeline: { threads: 1, processors: [ %s ] }
output: { stdout: {} }
http: { enabled: false }`, harness.WriteFile(t, "lines", strings.Join(lines, "\n")), processors))
	require.Zero(t, p.Wait())
	results := strings.Split(strings.TrimSuffix(p.Printed(), "\n"), "\n")
	require.Len(t, results, len(lines), p.Logs())
	return results
}

func encodedByUs(t *testing.T, fields string, documents ...string) (payloads [][]byte) {
	t.Helper()
	for _, line := range throughProcessors(t, `{ schema_registry_encode: { `+fields+` } }, { mapping: 'root = content().encode("base64")' }`, documents) {
		payload, err := base64.StdEncoding.DecodeString(line)
		require.NoError(t, err, line)
		payloads = append(payloads, payload)
	}
	return payloads
}

func decodedByUs(t *testing.T, url string, payloads ...[]byte) (documents []string) {
	t.Helper()
	var lines []string
	for _, payload := range payloads {
		lines = append(lines, base64.StdEncoding.EncodeToString(payload))
	}
	return throughProcessors(t, `{ mapping: 'root = content().decode("base64")' }, { schema_registry_decode: { url: "`+url+`" } }`, lines)
}

// A spelling is one value as our JSON has it, and as Confluent's client does.
type spelling struct{ ours, theirs string }

// exchange sends values from Confluent's client to us, and from us to it. It gives the payloads of both.
func exchange(t *testing.T, client harness.Confluent, fields string, values ...spelling) (ours, theirs [][]byte) {
	t.Helper()
	var documents, expressions []string
	for _, v := range values {
		documents, expressions = append(documents, v.ours), append(expressions, v.theirs)
	}
	theirs = client.Write(t, expressions...)
	assert.Equal(t, documents, decodedByUs(t, client.URL, theirs...))
	ours = encodedByUs(t, fmt.Sprintf("url: %q, subject: %s-value %s", client.URL, client.Topic, fields), documents...)
	assert.Equal(t, expressions, client.Read(t, ours...))
	return ours, theirs
}

// registerChain registers schemas of which each refers to the one before, by its name. The last is the topic's.
func registerChain(t *testing.T, r harness.Registry, kind sr.SchemaType, topic string, namesAndTexts ...string) {
	var references []sr.SchemaReference
	for i := 0; i < len(namesAndTexts); i += 2 {
		subject := fmt.Sprint(topic, "-part", i)
		if i == len(namesAndTexts)-2 {
			subject = topic + "-value"
		}
		registered := r.Register(t, subject, sr.Schema{Type: kind, Schema: namesAndTexts[i+1], References: references})
		references = []sr.SchemaReference{{Name: namesAndTexts[i], Subject: subject, Version: registered.Version}}
	}
}

func TestRegistryAvroGoesToAndFromConfluentsClient(t *testing.T) {
	t.Parallel()
	registry, topic := harness.SharedRegistry(t), harness.Name(t)
	registerChain(t, registry, sr.TypeAvro, topic,
		"shop.Address", `{ "type": "record", "name": "shop.Address", "fields": [ { "name": "city", "type": "string" } ] }`,
		"shop.Customer", `{ "type": "record", "name": "shop.Customer", "fields": [ { "name": "address", "type": "shop.Address" } ] }`,
		"", `{ "type": "record", "name": "shop.Order", "fields": [
  { "name": "id", "type": "long" },
  { "name": "customer", "type": [ "null", "shop.Customer" ] },
  { "name": "total", "type": { "type": "bytes", "logicalType": "decimal", "precision": 24, "scale": 2 } },
  { "name": "placed", "type": { "type": "long", "logicalType": "timestamp-micros" } },
  { "name": "due", "type": { "type": "int", "logicalType": "date" } },
  { "name": "state", "type": { "type": "enum", "name": "State", "symbols": [ "NEW", "PAID" ] } },
  { "name": "seal", "type": "bytes" },
  { "name": "weights", "type": { "type": "map", "values": { "type": "array", "items": "double" } } } ] }`)

	ours, theirs := exchange(t, harness.Confluent{URL: registry.URL(), Type: sr.TypeAvro, Topic: topic}, "", spelling{
		`{"customer":{"address":{"city":"Zürich 😀"}},"due":"2027-02-28","id":9007199254740993,"placed":"2026-12-31T23:59:59.000001Z",` +
			`"seal":"AP8=","state":"PAID","total":1234567890123456789012.10,"weights":{"kg":[0.1,-1e+300]}}`,
		`{'id': 9007199254740993, 'customer': {'address': {'city': 'Zürich 😀'}}, 'total': Decimal('1234567890123456789012.10'), ` +
			`'placed': datetime.datetime(2026, 12, 31, 23, 59, 59, 1, tzinfo=datetime.timezone.utc), 'due': datetime.date(2027, 2, 28), ` +
			`'state': 'PAID', 'seal': b'\x00\xff', 'weights': {'kg': [0.1, -1e+300]}}`,
	}, spelling{
		`{"customer":null,"due":"1969-12-31","id":-9223372036854775808,"placed":"1969-12-31T23:59:59.999999Z","seal":"","state":"NEW","total":-0.01,"weights":{}}`,
		`{'id': -9223372036854775808, 'customer': None, 'total': Decimal('-0.01'), ` +
			`'placed': datetime.datetime(1969, 12, 31, 23, 59, 59, 999999, tzinfo=datetime.timezone.utc), 'due': datetime.date(1969, 12, 31), ` +
			`'state': 'NEW', 'seal': b'', 'weights': {}}`,
	})
	assert.Equal(t, theirs, ours)
}

func TestRegistryJSONSchemaGoesToAndFromConfluentsClient(t *testing.T) {
	t.Parallel()
	registry, topic := harness.SharedRegistry(t), harness.Name(t)
	registerChain(t, registry, sr.TypeJSON, topic,
		"address.json", `{ "type": "object", "properties": { "city": { "type": "string" } }, "additionalProperties": false }`,
		"customer.json", `{ "type": "object", "properties": { "address": { "$ref": "address.json" } } }`,
		"", `{ "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Order", "type": "object", "required": [ "id" ],
  "properties": { "id": { "type": "integer" }, "customer": { "$ref": "customer.json" }, "sizes": { "prefixItems": [ { "type": "number" } ] } } }`)

	exchange(t, harness.Confluent{URL: registry.URL(), Type: sr.TypeJSON, Topic: topic}, "", spelling{
		`{"customer":{"address":{"city":"Zürich 😀"}},"id":123456789012345678901234567890,"sizes":[0.1,null,true]}`,
		`{'customer': {'address': {'city': 'Zürich 😀'}}, 'id': 123456789012345678901234567890, 'sizes': [0.1, None, True]}`,
	})
	refusals := throughProcessors(t,
		fmt.Sprintf(`{ schema_registry_encode: { url: %q, subject: %s-value } }, { catch: [ { mapping: 'root = error()' } ] }`, registry.URL(), topic),
		[]string{`{"id":1,"customer":{"address":{"town":"SECRET"}}}`})
	assert.Contains(t, refusals[0], "field customer.address.town is not in the schema")
	assert.NotContains(t, refusals[0], "SECRET")
}

var shopProtos = map[string]string{
	"address.proto":  `syntax = "proto3"; package shop; message Address { string city = 1; }`,
	"customer.proto": `syntax = "proto3"; package shop; import "address.proto"; message Customer { Address home_address = 1; }`,
	"order.proto": `syntax = "proto3";
package shop;
import "customer.proto";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/timestamp.proto";
import "google/type/money.proto";
message Unrelated {}
message Events {
  message Cancelled {}
  message Placed {
    enum State { NEW = 0; PAID = 1; }
    uint64 id = 1;
    Customer customer = 2;
    confluent.type.Decimal total = 3 [(confluent.field_meta) = { params: [ { key: "scale", value: "2" } ] }];
    google.protobuf.Timestamp placed_at = 4;
    google.type.Money fee = 5;
    State state = 6;
    map<string, sint64> stock = 7;
    repeated float weights = 8;
    oneof payment { string card = 9; bytes voucher = 10; }
  }
}`,
}

func TestRegistryProtobufGoesToAndFromConfluentsClient(t *testing.T) {
	t.Parallel()
	const message, named = "shop.Events.Placed", ", protobuf: { message: shop.Events.Placed }"
	registry, topic := harness.SharedRegistry(t), harness.Name(t)
	full := spelling{
		`{"customer":{"home_address":{"city":"Zürich 😀"}},"fee":{"currency_code":"EUR","nanos":5,"units":9007199254740993},"id":18446744073709551615,` +
			`"placed_at":"1969-12-31T23:59:59.000000001Z","state":"PAID","stock":{"a":-9223372036854775808},"total":123.40,"voucher":"AP8=","weights":[0.1]}`,
		`id: 18446744073709551615 customer { home_address { city: "Zürich 😀" } } total { value: "04" precision: 5 scale: 2 } ` +
			`placed_at { seconds: -1 nanos: 1 } fee { currency_code: "EUR" units: 9007199254740993 nanos: 5 } state: PAID ` +
			`stock { key: "a" value: -9223372036854775808 } weights: 0.1 voucher: "\000\377"`,
	}
	empty := spelling{`{"customer":null,"fee":null,"id":0,"placed_at":null,"state":"NEW","stock":{},"total":null,"weights":[]}`, ``}

	// The client registers descriptors.
	client := harness.Confluent{URL: registry.URL(), Type: sr.TypeProtobuf, Topic: topic, Files: shopProtos, Message: message}
	ours, theirs := exchange(t, client, named, full, empty)
	assert.Equal(t, theirs, ours)

	// It cannot read a schema as text, which is how Java registers one. So there its bytes behind the schema's id are the judge.
	const header = 5
	registerChain(t, registry, sr.TypeProtobuf, topic+"-text",
		"address.proto", shopProtos["address.proto"], "customer.proto", shopProtos["customer.proto"], "", shopProtos["order.proto"])
	fromText := encodedByUs(t, fmt.Sprintf("url: %q, subject: %s-text-value %s", registry.URL(), topic, named), full.ours)[0]
	assert.NotEqual(t, theirs[0][:header], fromText[:header])
	assert.Equal(t, theirs[0][header:], fromText[header:])
	assert.Equal(t, []string{full.ours}, decodedByUs(t, registry.URL(), fromText))
}
