package input

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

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
		conf, err := Spec().ParseYAML(config, nil)
		require.NoError(t, err)
		_, err = New(conf, service.MockResources())
		assert.ErrorContains(t, err, want, fields)
	}
}

func TestSubscriptionIsNamedByLabelAndInstance(t *testing.T) {
	conf, err := Spec().ParseYAML(`{ destination: "topic://t", subscription: { shared: false, instance: one } }`, nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	request := readRequest(r, connection.Settings{}, "billing")
	require.NoError(t, r.Err)
	assert.Equal(t, []string{"billing", "one"}, []string{request.Name, request.Instance})

	readRequest(r, connection.Settings{}, "")
	assert.ErrorContains(t, r.Err, unnamedComplaint)
}
