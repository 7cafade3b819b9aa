//go:build heavy

package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The faults run on RabbitMQ's quorum queues, which do not have this flaw.
func TestAClassicQueueOfRabbitMQForgetsAcksWhenKilled(t *testing.T) {
	t.Parallel()
	b, queue := harness.Private(t, harness.RabbitMQ), "classic."+harness.Name(t)
	b.CreateQueue(t, queue)
	b.Java(t).SendNumbered(queue, 1000)
	b.Java(t).Subscribe(queue, harness.Subscription{}).Receive(500)
	b.WaitDepth(t, queue, 500)
	b.Restart(t)
	assert.Greater(t, len(b.Java(t).Audit(queue)), 500)
}
