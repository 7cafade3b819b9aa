package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOtherToolsSpellingsAreRefusedUnlessMarkedAsAQueue(t *testing.T) {
	for want, names := range map[string][]string{
		"queue://NAME": {
			"activemq:queue:orders", "jms:queue:orders", "queue:orders", "jms:orders", "activemq6:orders?concurrentConsumers=5", "amqp:queue:orders",
			"jms:temp:queue:orders", "jms:temp-queue:orders", "wmq:orders", "a, jms:queue:orders", "/queue/orders", "/queues/orders", "/amq/queue/orders",
		},
		"topic://NAME": {
			"topic:prices", "Topic:prices", "jms:topic:prices", "sjms2:Topic:prices", "myBroker:topic:prices", "/topic/prices", "/exchange/prices",
		},
	} {
		for _, name := range names {
			_, err := ParseDestination(name)
			require.ErrorContains(t, err, "write "+want, name)
			assert.NotRegexp(t, "prices|orders|myBroker", err.Error(), "a name may come from a payload")

			whole, err := ParseDestination("queue://" + name)
			require.NoError(t, err)
			assert.Equal(t, Destination{Name: name}, whole)
		}
	}
	for _, name := range []string{"orders", "jms.queue.orders", "topic::queue", "jms::q", "a:b", "a/topic/b", "a,b", "billing:global"} {
		d, err := ParseDestination(name)
		require.NoError(t, err, name)
		assert.Equal(t, Destination{Name: name}, d)
	}
}
