package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOtherToolsSpellingsAreRecognised(t *testing.T) {
	for name, want := range map[string]string{
		"jms:topic:prices": "topic://NAME", "activemq:queue:orders": "queue://NAME", "jms:orders": "queue://NAME",
		"sjms2:Topic:prices": "topic://NAME", "myBroker:topic:prices": "topic://NAME", "Topic:prices": "topic://NAME",
		"/topic/prices": "topic://NAME", "/queue/orders": "queue://NAME", "/queues/orders": "queue://NAME",
	} {
		assert.Contains(t, Misspelling(name), "write "+want, name)
		assert.NotRegexp(t, "prices|orders|myBroker", Misspelling(name), "a name may come from a payload")
	}
	for _, name := range []string{"orders", "queue://jms:topic:prices", "jms.queue.orders", "topic::queue", "jms::q", "a:b", "a/topic/b"} {
		assert.Empty(t, Misspelling(name), name)
	}
	_, err := ParseDestination("topic:prices")
	assert.ErrorContains(t, err, "write topic://NAME")
}
