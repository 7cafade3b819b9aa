package request

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRequestConfigFaultsFailLintAndConstructor(t *testing.T) {
	for fields, field := range map[string]string{
		`destination: ""`:                        "destination",
		`destination: q, reply_to: "topic://r"`:  "reply_to",
		`destination: q, reply_to: "${! @r }"`:   "reply_to",
		`destination: q, correlation_id: mine`:   "correlation_id",
		`destination: q, correlate: by_guessing`: "option",
		`destination: q, timeout: 0s`:            "timeout",
	} {
		yaml := `{ urls: [ "amqp://localhost" ], ` + fields + ` }`
		assert.ErrorContains(t, service.NewStreamBuilder().AddProcessorYAML("jms_request: "+yaml), field, fields)
		conf, err := Spec().ParseYAML(yaml, nil)
		require.NoError(t, err)
		_, err = New(conf, service.MockResources())
		assert.Error(t, err, fields)
	}
}
