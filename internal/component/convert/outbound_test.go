package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

func encoderSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Fields(MessageFields()...).Field(ReplyToField())
}

func parseEncoder(t require.TestingT, yaml string) (*Encoder, error) {
	conf, err := encoderSpec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	e := ReadEncoder(r, message.ParseDestination)
	return e, r.Err
}

func tryEncode(t require.TestingT, yaml string, msg *service.Message) (*message.Message, error) {
	e, err := parseEncoder(t, yaml)
	require.NoError(t, err)
	out, err := e.Encode(service.MessageBatch{msg})
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

func encoded(t require.TestingT, yaml string, msg *service.Message) *message.Message {
	m, err := tryEncode(t, yaml, msg)
	require.NoError(t, err)
	return m
}

func TestEncodeDefaults(t *testing.T) {
	e, err := parseEncoder(t, "{}")
	require.NoError(t, err)
	other, err := parseEncoder(t, "{}")
	require.NoError(t, err)
	assert.Regexp(t, `^ID:[A-Za-z0-9:-]+$`, e.idPrefix)
	assert.NotEqual(t, other.idPrefix, e.idPrefix)

	out, err := e.Encode(service.MessageBatch{service.NewMessage([]byte("é")), service.NewMessage([]byte{0xFF})})
	require.NoError(t, err)
	now := out[0].Timestamp
	assert.Positive(t, now)
	assert.Equal(t, []*message.Message{
		{ID: message.ID{Value: e.idPrefix + "1"}, MadeUpID: true, Timestamp: now, Persistent: true, Priority: 4, Body: message.Text([]byte("é"))},
		{ID: message.ID{Value: e.idPrefix + "2"}, MadeUpID: true, Timestamp: now, Persistent: true, Priority: 4, Body: message.Bytes([]byte{0xFF}), ContentType: message.BytesContentType},
	}, out)
}

func TestRelayKeepsWhatASenderSets(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		m := messagetest.Message(t)
		m.Priority %= 10
		if strings.TrimSpace(m.ReplyTo.Name) == "" {
			m.ReplyTo = message.Destination{}
		}
		if m.CorrelationID.Value == "" {
			m.CorrelationID.Value = nil
		}
		slices.SortFunc(m.Properties, func(a, b message.Entry) int { return byEntryName(b, a) })
		m.Properties = slices.CompactFunc(m.Properties, func(a, b message.Entry) bool { return a.Key == b.Key })

		if mendText(m) != nil {
			return // TestNoInvalidTextIsSent has these.
		}

		want := *m
		got := encoded(t, "{}", piped(t, m, ""))
		want.ID, want.MadeUpID, want.Timestamp, want.To = got.ID, true, got.Timestamp, message.Destination{}
		want.UserID, want.Redeliveries, want.FirstAcquirer, want.DeliveryTime = nil, 0, false, 0
		want.Body.Splits = nil
		want.ContentType = got.ContentType // see TestEncodeBodies
		require.Equal(t, messagetest.Dump(&want), messagetest.Dump(got))
	})
}

func TestRelayDropsWhatABrokerOwns(t *testing.T) {
	m := &message.Message{
		Properties:  wireMap("JMSXDeliveryCount", int32(2), "AMQ_SCHEDULED_DELAY", int64(5), "_AMQ_DUPL_ID", "d", "JMS_IBM_Format", "MQSTR"),
		Annotations: wireMap(message.Symbol("x-opt-ORIG-QUEUE"), "q", message.Symbol("x-app"), "a"),
		Body:        message.Text([]byte("whole")),
	}
	got := encoded(t, "{}", piped(t, m, ""))
	assert.Equal(t, wireMap("JMS_IBM_Format", "MQSTR"), got.Properties)
	assert.Equal(t, wireMap(message.Symbol("x-app"), "a"), got.Annotations)

	got = encoded(t, "{}", piped(t, m, "root = \"piece\"\nmeta AMQ_SCHEDULED_DELAY = 9\nmeta JMSXUserID = \"root\"\nmeta JMSXGroupID = \"g\""))
	assert.Equal(t, wireMap("AMQ_SCHEDULED_DELAY", int64(9), "JMS_IBM_Format", "MQSTR"), got.Properties)
	assert.Equal(t, "g", got.GroupID)
}

func TestEncodePropertyTypes(t *testing.T) {
	m := &message.Message{
		Properties: wireMap("b", int8(1), "f", float32(0.1)),
		Body:       message.Text([]byte(`{"id":123456789012,"price":19.99,"huge":123456789012345678901234}`)),
	}
	for expression, want := range map[string]any{
		`@b`: int8(1), `@b + 1`: int64(2), `@b.int8()`: int8(1), `@b.int16()`: int16(1), `@b.int32()`: int32(1), `@b.int64()`: int64(1),
		`@f`: float32(0.1), `@f.float64()`: 0.1, `1.5.float32()`: float32(1.5),
		`this.id`: int64(123456789012), `this.price`: 19.99, `this.huge`: "123456789012345678901234",
		`{"a":["<"]}`: `{"a":["<"]}`, `"x".bytes()`: "x", `""`: "", `null`: nil,
	} {
		assert.Equal(t, wireMap("b", want, "f", float32(0.1)), encoded(t, "{}", piped(t, m, "meta b = "+expression)).Properties, expression)
	}
	got := encoded(t, "metadata: {exclude_prefixes: [b, f, jms_priority]}", piped(t, m, "meta z = @b\nmeta a = @f"))
	assert.Equal(t, wireMap("a", float32(0.1), "z", int32(1)), got.Properties)
	assert.EqualValues(t, 4, got.Priority)
}

func TestEncodeBodies(t *testing.T) {
	type body = message.Body
	const javaType = message.JavaObjectContentType
	text := func(s string) body { return message.Text([]byte(s)) }
	mapOf := func(pairs ...any) body { return valueBody(message.MapBody, wireMap(pairs...)) }
	entries := mapOf("z", int8(1), "c", message.Char('c'), "b", []byte{1}, "f", float32(2))
	ebcdic, object := dataBody(message.TextBody, "\xc8\x89"), dataBody(message.ObjectBody, "\xac\xed")
	for name, c := range map[string]struct {
		in                           body
		contentType, mapping, forced string
		want                         body
		wantType                     string
	}{
		"charset kept":       {in: ebcdic, contentType: ebcdicText, want: ebcdic, wantType: ebcdicText},
		"charset, changed":   {in: ebcdic, contentType: ebcdicText, mapping: `root = content().uppercase()`, want: text("HI"), wantType: "text/plain"},
		"charset, no meta":   {in: ebcdic, contentType: ebcdicText, mapping: `meta = deleted()`, want: text("Hi")},
		"charset, to text":   {in: ebcdic, contentType: ebcdicText, forced: "text", want: text("Hi"), wantType: "text/plain"},
		"charset, to bytes":  {in: ebcdic, contentType: ebcdicText, forced: "bytes", want: dataBody(message.BytesBody, "Hi"), wantType: message.BytesContentType},
		"bytes to text":      {in: message.Bytes(ebcdic.Data), contentType: ebcdicText, forced: "text", want: text("Hi"), wantType: "text/plain"},
		"bytes stay bytes":   {in: message.Bytes([]byte("1")), contentType: "application/json", mapping: `root = 2`, want: message.Bytes([]byte("2")), wantType: message.BytesContentType},
		"image":              {in: message.Bytes([]byte("1")), contentType: "image/png", want: message.Bytes([]byte("1")), wantType: "image/png"},
		"text to binary":     {in: text("a"), contentType: "text/plain", mapping: `root = "ff".decode("hex")`, want: message.Bytes([]byte{0xFF}), wantType: message.BytesContentType},
		"none gains content": {mapping: `root = "a"`, want: text("a")},
		"null gains content": {in: valueBody(message.TextBody, nil), mapping: `root = "a"`, want: text("a")},
		"object kept":        {in: object, want: object, wantType: javaType},
		"object replaced":    {in: object, contentType: javaType, mapping: `root = "a"`, want: text("a")},
		"map through JSON":   {in: entries, mapping: `root = this.format_json()`, want: entries},
		"map to array":       {in: entries, mapping: `root = [this.z]`, want: text("[1]")},
		"map changed": {in: entries, mapping: `root = this.without("b").assign({"f": 3.int16(), "n": {"a": 1}, "a": true})`,
			want: mapOf("z", int8(1), "c", message.Char('c'), "f", int16(3), "a", true, "n", `{"a":1}`)},
		"stream shifted": {in: streamBody(int8(1), message.Char('c')), mapping: `root = ["new"].concat(this)`,
			want: streamBody("new", int8(1), message.Char('c'))},
		"AMQP value changed": {in: valueBody(message.ObjectBody, wireMap(uint8(1), message.List{int8(1)})), mapping: `root."1" = this."1".append(2)`,
			want: valueBody(message.ObjectBody, wireMap(uint8(1), message.List{int8(1), int64(2)}))},
		"text to map":      {in: text(`{"n":1,"x":0.1}`), forced: "map", want: mapOf("n", int64(1), "x", 0.1)},
		"type by metadata": {in: text(`[1]`), mapping: `meta jms_body_type = "stream"`, want: streamBody(int64(1))},
	} {
		t.Run(name, func(t *testing.T) {
			got := encoded(t, "message_type: "+cmp.Or(c.forced, "auto"), piped(t, &message.Message{Body: c.in, ContentType: c.contentType}, c.mapping))
			assert.Equal(t, c.want, got.Body)
			assert.Equal(t, c.wantType, got.ContentType)
		})
	}
}

func TestEncodeHeaderFields(t *testing.T) {
	got := encoded(t, `{delivery_mode: non_persistent, priority: 0, time_to_live: 30s, delivery_delay: 1us,
correlation_id: "${! this.id }", reply_to: "topic://t", type: "${! @missing }", group_id: ""}`,
		piped(t, orderMessage(), `meta jms_priority = "overridden"`))
	assert.False(t, got.Persistent)
	assert.Zero(t, got.Priority)
	assert.Equal(t, got.Timestamp+30_000, got.Expiration)
	assert.Equal(t, got.Timestamp+1, got.DeliveryTime)
	assert.Equal(t, "1", got.CorrelationID.Value)
	assert.Equal(t, "topic://t", got.ReplyTo.String())
	assert.Equal(t, "created", got.Type)
	assert.Equal(t, "g", got.GroupID)

	assert.Zero(t, encoded(t, "time_to_live: 0s", piped(t, orderMessage(), "")).Expiration)
}

func TestEnvelopeSendsNestedPropertiesAsJSONText(t *testing.T) {
	got := encoded(t, "{format: envelope}", service.NewMessage([]byte(`{"body":"hi","properties":{"m":{"a":[1.5,null]},"l":["<",2],"b":true}}`)))
	want := message.Map{{Key: "m", Value: `{"a":[1.5,null]}`}, {Key: "l", Value: `["<",2]`}, {Key: "b", Value: true}}
	assert.Equal(t, want, got.Properties)
}

func TestEncodeEnvelope(t *testing.T) {
	m := orderMessage()
	msg := FormatEnvelope.Inbound(context.Background(), m, "", 0)
	msg.MetaSetMut("extra", "not sent")
	want := *m
	want.UserID, want.Redeliveries, want.Priority = nil, 0, 1
	assert.Equal(t, &want, encoded(t, "{format: envelope, priority: 1}", msg))

	got := encoded(t, "{format: envelope, time_to_live: 1s}", service.NewMessage([]byte(`{"body":"hi"}`)))
	assert.False(t, got.ID.IsZero())
	assert.Equal(t, got.Timestamp+1000, got.Expiration)
	assert.True(t, got.Persistent)
}

func TestEncodeErrorsNameTheKeyAlone(t *testing.T) {
	for _, c := range []struct{ yaml, mapping, want string }{
		{"{}", `meta jms_priority = "SECRET"`, "jms_priority"},
		{"{}", `meta jms_delivery_mode = "SECRET"`, "jms_delivery_mode"},
		{"{}", `meta jms_expiration = "SECRET"`, "jms_expiration"},
		{"{}", `meta jms_reply_to = "x://SECRET"`, "jms_reply_to"},
		{"{}", `meta jms_body_type = "SECRET"`, "jms_body_type"},
		{"{}", `meta odd = ["SECRET", "NaN".number()]`, `"odd"`},
		{"{}", `root = ["SECRET", "NaN".number()]`, "payload"},
		{`time_to_live: ${! content() }`, `root = "SECRET"`, "time_to_live"},
		{`type: ${! content().number() }`, `root = "SECRET"`, "type"},
		{"message_type: map", `root = "SECRET"`, "JSON object"},
		{"message_type: stream", `root = {"a":"SECRET"}`, "JSON array"},
		{"message_type: text", `root = "SECRET" + "ff".decode("hex")`, "UTF-8"},
		{"format: envelope", `root.priority = "SECRET"`, `"priority"`},
	} {
		_, err := tryEncode(t, c.yaml, piped(t, orderMessage(), c.mapping))
		require.ErrorContains(t, err, c.want, c.mapping)
		assert.Contains(t, err.Error(), "ID:a:1")
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func TestMessageFieldsAreLinted(t *testing.T) {
	env := service.NewEmptyEnvironment()
	spec := fields.WithLint("fields", encoderSpec(), func(r *fields.Reader) { ReadEncoder(r, message.ParseDestination) })
	require.NoError(t, env.RegisterProcessor("fields", spec, nil))
	linter := env.NewComponentConfigLinter()
	lints := func(field string) []service.Lint {
		found, err := linter.LintYAML("processor", []byte("fields: {"+field+"}"))
		require.NoError(t, err)
		return found
	}
	for _, field := range []string{
		"priority: 9", `priority: "${! @p }"`, `priority: ""`, "delivery_mode: persistent", "time_to_live: 0s",
		"delivery_delay: 1h30m", `reply_to: "jndi:a"`, `reply_to: "topic://a"`,
	} {
		assert.Empty(t, lints(field), field)
	}
	for _, field := range []string{
		"priority: 10", "delivery_mode: durable", "time_to_live: 30", "delivery_delay: -1s", `reply_to: "http://a"`,
		`reply_to: "queue://"`, "message_type: object", "format: json", `priority: "${! ( }"`,
	} {
		assert.NotEmpty(t, lints(field), field)
		_, err := parseEncoder(t, field) // lint can be switched off
		name, _, _ := strings.Cut(field, ":")
		assert.ErrorContains(t, err, name)
	}
	_, err := parseEncoder(t, "{format: envelope, message_type: text}")
	assert.ErrorContains(t, err, "bodyType")
}

func BenchmarkEncode(b *testing.B) {
	for name, f := range map[string]Format{"body": FormatBody, "envelope": FormatEnvelope} {
		b.Run(name, func(b *testing.B) {
			e, err := parseEncoder(b, "format: "+name)
			require.NoError(b, err)
			batch := service.MessageBatch{f.Inbound(b.Context(), benchMessage(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", 1000)}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Encode(batch); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAPlainNameIsTheBrokersOnlyBesideItsMark(t *testing.T) {
	mine := message.Map{{Key: "originalExpiration", Value: int64(1)}, {Key: "destination", Value: "Oslo"}, {Key: "redeliveryDelay", Value: "5"}}
	marks := message.Map{{Key: "dlqDeliveryFailureCause", Value: "x"}, {Key: "destination-type", Value: "ANYCAST"}, {Key: "scheduledJobId", Value: "1"}}
	for format, yaml := range map[Format]string{FormatBody: "{}", FormatEnvelope: "format: envelope"} {
		relayed := func(properties message.Map) message.Map {
			m := &message.Message{Properties: properties, Body: message.Text([]byte("x"))}
			return encoded(t, yaml, format.Inbound(t.Context(), m, "", 1)).Properties
		}
		assert.Equal(t, mine, relayed(mine))
		assert.Empty(t, relayed(slices.Concat(mine, marks)))
	}
}

func TestARestoreDoesNotRepeatASchedule(t *testing.T) {
	const rest = `"properties":{"AMQ_SCHEDULED_REPEAT":"9"},"body":"x"}`
	assert.Empty(t, encoded(t, "format: envelope", service.NewMessage([]byte(`{"creationTime":1,`+rest))).Properties)
	assert.Len(t, encoded(t, "format: envelope", service.NewMessage([]byte(`{`+rest))).Properties, 1, "one written by hand asks for it")
}

// The parts of a split would share it, and a receiver would take them for repeats.
func TestARelayDoesNotPassOnTheIDOfAReplay(t *testing.T) {
	m := &message.Message{Properties: message.Map{{Key: ReplayedIDProperty, Value: "ID:1"}}}
	assert.Empty(t, encoded(t, "{}", FormatBody.Inbound(t.Context(), m, "", 1)).Properties)
}
