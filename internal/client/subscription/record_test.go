package subscription

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Brokers store these. A release that changed one would refuse every subscription that is recorded, or forget it.
func TestStoredRecordsNeverChange(t *testing.T) {
	got := map[string]string{}
	for _, target := range []string{"artemis/amqp", "artemis/stomp", "classic/amqp", "classic/stomp", "qpid/amqp", "rabbitmq/stomp"} {
		r, b := billing(), broker(target)
		r.Selector = parsed(t, "region = 'EU'")
		p, err := r.Plan(b)
		require.NoError(t, err)
		if record, kept := r.Record(p, b); kept {
			got[target] = r.RecordName(b) + " " + record.Terms
		}
	}
	assert.Equal(t, map[string]string{
		"artemis/amqp":   "benthos_jms.subscription.b92d1d26b34c11fc 63a996290d2ed1b1",
		"artemis/stomp":  "benthos_jms.subscription.b92d1d26b34c11fc fce56f3abb75e647",
		"classic/amqp":   "benthos_jms.subscription.b92d1d26b34c11fc fce56f3abb75e647",
		"classic/stomp":  "benthos_jms.subscription.b92d1d26b34c11fc fce56f3abb75e647",
		"rabbitmq/stomp": "benthos-jms-billing-b92d1d26b34c11fc 2b009449bcd34aa4",
	}, got)
}
