package convert

import (
	"bytes"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestVendorPropertiesAreSentOnOnlyWhenAskedFor(t *testing.T) {
	m := &message.Message{
		FromJava: true, Timestamp: 1, Body: message.Text(nil),
		Properties: wireMap("JMS_IBM_Format", "MQSTR", "JMS_IBM_MQMD_MsgId", []byte("id"), "JMS_IBM_MsgType", int32(8), "region", "eu"),
	}
	assert.Subset(t, allMetadata(t, piped(t, m, "")), map[string]any{"JMS_IBM_MQMD_MsgId": []byte("id"), "JMS_IBM_MsgType": 8})

	for config, want := range map[string]message.Map{
		"":                                    wireMap("region", "eu"),
		"vendor_properties: [JMS_IBM_MQMD_*]": wireMap("JMS_IBM_MQMD_MsgId", []byte("id"), "region", "eu"),
	} {
		assert.Equal(t, want, encoded(t, "{"+config+"}", piped(t, m, "")).Properties)
		assert.Equal(t, want, encoded(t, "format: envelope\n"+config, FormatEnvelope.Inbound(t.Context(), m, "", 0)).Properties)
	}
	set := piped(t, m, `meta JMS_IBM_MsgType = 2.int32()
meta JMS_IBM_MQMD_CorrelId = "key".bytes()`)
	assert.Equal(t, wireMap("JMS_IBM_MsgType", int32(2), "region", "eu", "JMS_IBM_MQMD_CorrelId", []byte("key")), encoded(t, "{}", set).Properties)

	forDeadLetter, _ := Inheritance(m)
	assert.Equal(t, wireMap("region", "eu"), forDeadLetter)
	_, err := parseEncoder(t, "vendor_properties: [region]")
	assert.ErrorContains(t, err, "vendor_properties")
}

func TestAVendorsPropertiesLastAsLongAsTheyAreTrue(t *testing.T) {
	charset, all := wireMap("JMS_IBM_Character_Set", "IBM037"), wireMap("JMS_IBM_Character_Set", "IBM037", "JMS_IBM_MsgType", int32(1))
	ebcdic, text := message.Bytes([]byte{0xC1}), message.Text([]byte("A"))
	const replay = `meta replayed_message_id = "ID:1"` + "\n"
	for name, c := range map[string]struct {
		body            message.Body
		mapping, config string
		want            message.Map
	}{
		"a replay":           {body: text, mapping: replay, want: all},
		"a changed replay":   {body: ebcdic, mapping: replay + `root = "A"`},
		"relayed bytes":      {body: ebcdic, want: charset},
		"relayed text":       {body: text},
		"deleted metadata":   {body: ebcdic, mapping: "meta = deleted()"},
		"changed metadata":   {body: ebcdic, mapping: `meta JMS_IBM_Character_Set = "IBM500"`},
		"excluded metadata":  {body: ebcdic, config: "metadata: { exclude_prefixes: [ JMS_ ] }"},
		"text sent as bytes": {body: text, config: "message_type: bytes"},
	} {
		e, err := parseEncoder(t, "{"+c.config+"}")
		require.NoError(t, err)
		msg := piped(t, &message.Message{FromJava: true, Body: c.body, Properties: all, Lasting: all}, c.mapping)
		out, err := e.Encode(service.MessageBatch{msg})
		require.NoError(t, err)
		e.KeepLasting(out[0], msg)
		assert.Equal(t, c.want, out[0].Lasting, name)
	}

	for _, body := range []message.Body{text, ebcdic} {
		copied := FormatEnvelope.Inbound(t.Context(), &message.Message{FromJava: true, Timestamp: 1, Body: body, Properties: all}, "", 0)
		line, err := copied.AsBytes()
		require.NoError(t, err)
		assert.Equal(t, all, encoded(t, "format: envelope", copied).Lasting)
		assert.Equal(t, all, encoded(t, "format: envelope", Restored(line)).Lasting)
		copied.SetBytes(bytes.Replace(line, []byte(`"body":"`), []byte(`"body":"AAAA`), 1))
		assert.Empty(t, encoded(t, "format: envelope", copied).Lasting, "a changed envelope")
	}

	asked := piped(t, &message.Message{FromJava: true, Body: ebcdic, Properties: all, Lasting: all}, "")
	assert.Empty(t, OriginalOf(FormatBody.Answered(asked, &message.Message{FromJava: true, Body: ebcdic})).Lasting, "a reply has only its own")
}

func TestOnlyAJoinedEncoderTakesAKeptBody(t *testing.T) {
	m := &message.Message{ID: message.ID{Value: "ID:1"}, Body: message.Body{Type: message.ObjectBody, Kept: message.Handle{Connection: 1, Delivery: 2}}}
	_, err := tryEncode(t, "{}", piped(t, m, ""))
	require.ErrorIs(t, err, message.ErrKept)
	assert.ErrorContains(t, err, "ID:1")
	assert.ErrorIs(t, FormatEnvelope.Inbound(t.Context(), m, "", 0).GetError(), message.ErrKept)

	e, err := parseEncoder(t, "{}")
	require.NoError(t, err)
	e.Joined = true
	out, err := e.Encode(service.MessageBatch{piped(t, m, ""), piped(t, m, `root = "other"`)})
	require.NoError(t, err)
	assert.Equal(t, m.Body, out[0].Body)
	assert.Zero(t, out[1].Body.Kept)
}
