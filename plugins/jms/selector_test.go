package jms

import (
	"context"
	"os"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestSelectorFunctionReadsHeadersAndTypedProperties(t *testing.T) {
	msg := formatBody.inbound(context.Background(), &message.Message{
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
	got, err := formatBody.inbound(context.Background(), &message.Message{}, "", 0).BloblangQueryValue(mapping)
	require.NoError(t, err)
	assert.Equal(t, true, got)
}

func TestSelectorFunctionCompilesALiteralWithItsMapping(t *testing.T) {
	_, err := bloblang.Parse(`root = jms_selector("a = = 1")`)
	assert.ErrorContains(t, err, "column 5")
}

func TestSourceFaultsFailLintAndTheConstructor(t *testing.T) {
	for fields, want := range map[string]string{
		`destination: q, selector: "a = = 1"`:                                                 "selector: column 5: ",
		`destination: "topic://t", mode: browse`:                                              browseTopicComplaint,
		`destination: q, mode: browse, consumers: 2`:                                          browseConsumersComplaint,
		`destination: q, mode: browse, redelivery: { dead_letter: d }`:                        browseDeadLetterComplaint,
		`destination: "topic://t", subscription: { name: a, shared: false, no_local: true }`:  noLocalComplaint,
		`destination: "topic://t", client_id: c, subscription: { name: a, no_local: true }`:   noLocalComplaint,
		`destination: "topic://t", subscription: { name: "a@b" }`:                             "subscription.name",
		`destination: "topic://t", client_id: c, subscription: { name: "a|b" }`:               "subscription.name",
		`destination: "topic://t", subscription: { name: a, shared: false, instance: "x y" }`: "subscription.instance",
	} {
		config := `{ urls: [ "amqp://localhost" ], ` + fields + " }"
		assert.ErrorContains(t, service.NewStreamBuilder().AddInputYAML("jms_input: "+config), want, fields)
		conf, err := inputSpec().ParseYAML(config, nil)
		require.NoError(t, err)
		_, err = newInput(conf, service.MockResources())
		assert.ErrorContains(t, err, want, fields)
	}
}

func TestSubscriptionIsNamedByLabelAndHost(t *testing.T) {
	conf, err := inputSpec().ParseYAML(`{ destination: "topic://t", subscription: { shared: false } }`, nil)
	require.NoError(t, err)
	r := &fieldReader{conf: conf}
	request := readRequest(r, connection{}, "billing")
	require.NoError(t, r.err)
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, []string{"billing", host}, []string{request.Name, request.Instance})

	readRequest(r, connection{}, "")
	assert.ErrorContains(t, r.err, unnamedComplaint)
}

func TestCommandSeesSecretsAndVariables(t *testing.T) {
	t.Setenv("BROKER_PASSWORD", "0123")
	file := t.TempDir() + "/config.yaml"
	require.NoError(t, os.WriteFile(file, []byte(`input_resources:
  - label: billing
    jms_input: { urls: [ "amqp://u:p@localhost" ], password: ${BROKER_PASSWORD}, destination: "topic://${TOPIC:prices}" }`), 0o600))
	inputs, err := readComponents(file, "jms_input")
	require.NoError(t, err)
	require.Len(t, inputs, 1)
	r, err := inputs[0].reader(inputSpec())
	require.NoError(t, err)
	assert.Equal(t, []string{"billing", "0123", "topic://prices"}, []string{inputs[0].label, r.text(fieldPassword), r.text(fieldDestination)})
}
