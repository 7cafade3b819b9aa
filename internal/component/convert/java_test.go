package convert

import (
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
