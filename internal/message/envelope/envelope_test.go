package envelope

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

func roundTrip(t require.TestingT, m *message.Message) {
	doc, err := Marshal(m)
	require.NoError(t, err)
	require.False(t, strings.ContainsAny(string(doc), "\r\n\u0085\u2028\u2029"))
	back, err := Unmarshal(doc)
	require.NoError(t, err, "%s", doc)
	require.Equal(t, messagetest.Dump(m), messagetest.Dump(back), "%s", doc)
}

func TestRoundTrip(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) { roundTrip(t, messagetest.Message(t)) })
}

func TestShortEnvelopes(t *testing.T) {
	value := func(t message.BodyType, v message.Value) message.Body {
		return message.Body{Type: t, Section: message.ValueSection, Value: v}
	}
	hi := message.Text([]byte("hi"))
	for doc, want := range map[string]message.Body{
		`{}`:                                  {},
		`{"body":"hi"}`:                       hi,
		"\uFEFF {\r\n\"body\" : \"hi\"}\r\n":  hi,
		`{"body":"hi","later":1,"to":null}`:   hi,
		`{"body":"\ud83d\ude00\\ud800"}`:      message.Text([]byte(`😀\ud800`)),
		`{"body":null}`:                       value(message.TextBody, nil),
		`{"body":1.5}`:                        value(message.ObjectBody, 1.5),
		`{"body":{"b":1,"a":2.0}}`:            value(message.MapBody, message.Map{pair("b", int64(1)), pair("a", 2.0)}),
		`{"body":[true]}`:                     {Type: message.StreamBody, Section: message.SequenceSection, Value: message.List{true}},
		`{"body":"aGk=","bodyType":"bytes"}`:  message.Bytes([]byte("hi")),
		`{"body":3e2,"types":{"body":"int"}}`: value(message.ObjectBody, int32(300)),
	} {
		got, err := Unmarshal([]byte(doc))
		require.NoError(t, err, doc)
		assert.Equal(t, plain(want), got, doc)
	}
}

func TestReadsAivenDocuments(t *testing.T) {
	got, err := Unmarshal([]byte(`{"messageId":12,"userId":"an.address","replyTo":"r","absoluteExpiry":0,"creationTime":5,
		"groupSequence":0,"replyToGroupId":"g","durable":false,"firstAcquirer":false,"deliveryCount":0,"body":"hi"}`))
	require.NoError(t, err)
	assert.Equal(t, &message.Message{
		ID: message.ID{Value: uint64(12)}, ReplyTo: message.Destination{Name: "r"}, Timestamp: 5, ReplyToGroup: "g",
		Priority: 4, Body: message.Text([]byte("hi")),
	}, got)
}

var malformed = map[string]string{
	``:                                         "is empty",
	`{"version":"1"}`:                          "must be the number 1",
	`{"body":SECRET}`:                          "byte 9",
	`{"body":1}{"body":2}`:                     "not one JSON document",
	`"SECRET"`:                                 "JSON object",
	"{\"body\":\"SECRET\xff\"}":                "UTF-8",
	`{"body":"SECRET\ud800"}`:                  `"body"`,
	`{"body":"SECRET","body":1}`:               `"body" appears twice`,
	`{"order":"SECRET"}`:                       `"order" is unknown`,
	`{"version":2,"body":"SECRET"}`:            "later release",
	`{"priority":256}`:                         `"priority"`,
	`{"durable":"SECRET"}`:                     `"durable"`,
	`{"creationTime":"SECRET"}`:                `"creationTime"`,
	`{"messageId":-1}`:                         `"messageId"`,
	`{"subject":["SECRET"]}`:                   `"subject"`,
	`{"version":1,"userId":"SECRET!"}`:         `"userId"`,
	`{"properties":"SECRET"}`:                  `"properties"`,
	`{"types":"SECRET"}`:                       `"types"`,
	`{"bodyType":"SECRET"}`:                    `"bodyType"`,
	`{"body":1,"bodySection":["SECRET"]}`:      `"bodySection"`,
	`{"bodyType":"map","body":"SECRET"}`:       `"body"`,
	`{"bodyType":"bytes","body":"SECRET!"}`:    `"body" must be a string in base64`,
	`{"body":{"a":[99999999999999999999]}}`:    `"body.a.0"`,
	`{"body":[1],"types":{"body":["SECRET"]}}`: `"body.0"`,
	`{"properties":{"n":128},"types":{"properties":{"values":{"n":"byte"}}}}`: `"properties.n"`,
	`{"properties":{"n":1},"types":{"properties":{"n":"int"}}}`:               `"values"`,
}

func TestErrorsNameTheKeyAlone(t *testing.T) {
	for doc, want := range malformed {
		_, err := Unmarshal([]byte(doc))
		require.ErrorContains(t, err, want, doc)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func TestNestingLimit(t *testing.T) {
	var v message.Value = int8(1)
	for range message.MaxDepth {
		v = message.Map{pair(v, nil)} // nesting in keys takes the most levels of JSON
	}
	roundTrip(t, &message.Message{Properties: message.Map{pair("deep", v)}})

	_, err := Marshal(&message.Message{Properties: message.Map{pair("deep", message.List{v})}})
	require.ErrorContains(t, err, "nests deeper")
	for _, depth := range []int{maxDepth + 1, 5000} {
		_, err = Unmarshal([]byte(`{"body":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"))
		require.ErrorContains(t, err, "nests deeper")
	}
}

func TestSchema(t *testing.T) {
	file, err := os.ReadFile("../../../resources/envelope.schema.json")
	require.NoError(t, err)
	schema, err := gojsonschema.NewSchema(gojsonschema.NewBytesLoader(file))
	require.NoError(t, err)
	faults := func(t require.TestingT, doc []byte) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewBytesLoader(doc))
		require.NoError(t, err)
		return result.Errors()
	}
	for _, doc := range append(goldenLines(t), []byte(`{"body":"hi"}`)) {
		assert.Empty(t, faults(t, doc), "%s", doc)
	}
	for _, doc := range []string{`{"version":2}`, `{"priority":256}`, `{"bodyType":"x"}`, `{"types":{"body":["integer"]}}`} {
		assert.NotEmpty(t, faults(t, []byte(doc)), doc)
	}
	messagetest.Check(t, func(t *rapid.T) {
		doc, err := Marshal(messagetest.Message(t))
		require.NoError(t, err)
		require.Empty(t, faults(t, doc), "%s", doc)
	})
}

// FuzzUnmarshal checks that whatever can be read can be written and read again unchanged.
func FuzzUnmarshal(f *testing.F) {
	for _, line := range goldenLines(f) {
		f.Add(line)
	}
	for doc := range malformed {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		if m, err := Unmarshal(doc); err == nil {
			roundTrip(t, m)
		}
	})
}
