package selectorfn

import (
	"context"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestSelectorFunctionReadsHeadersAndTypedProperties(t *testing.T) {
	msg := convert.FormatBody.Inbound(context.Background(), &message.Message{
		Priority: 7, Persistent: true, Type: "invoice", GroupID: "g", Timestamp: 5,
		Properties: message.Map{
			{Key: "most", Value: int32(1<<31 - 1)}, {Key: "tenth", Value: float32(0.1)},
			{Key: "text", Value: "2"}, {Key: "jms_type", Value: "own"},
		},
	}, "", 0)
	for text, want := range map[string]bool{
		"JMSPriority > 4 AND JMSDeliveryMode = 'PERSISTENT' AND JMSTimestamp = 5 AND JMSXGroupID = 'g'": true,
		"JMSType = 'invoice' AND jms_type = 'own' AND JMSCorrelationID IS NULL":                         true,
		"most + 1 < 0": true, "tenth = 0.1f": true, "tenth = 0.1": false,
		"text = 2": false, "absent <> 1": false, "": true,
	} {
		mapping, err := bloblang.Parse(`root = jms_selector("` + text + `")`)
		require.NoError(t, err)
		got, err := msg.BloblangQueryValue(mapping)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestSelectorReadsUnsetNumericHeadersAsZero(t *testing.T) {
	mapping, err := bloblang.Parse(`root = jms_selector("JMSExpiration = 0 AND JMSTimestamp = 0 AND JMSXGroupSeq = 0 AND JMSXGroupID IS NULL")`)
	require.NoError(t, err)
	got, err := convert.FormatBody.Inbound(context.Background(), &message.Message{}, "", 0).BloblangQueryValue(mapping)
	require.NoError(t, err)
	assert.Equal(t, true, got)
}

func TestSelectorFunctionCompilesALiteralWithItsMapping(t *testing.T) {
	_, err := bloblang.Parse(`root = jms_selector("a = = 1")`)
	assert.ErrorContains(t, err, "column 5")
}
