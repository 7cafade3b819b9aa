package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAKillOfAJavaClientCostsFewMessagesADelivery(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		queue := harness.Name(t)
		p.Java(t).SendNumbered(queue, 300)
		held := killAfterProgress(t, p, queue)
		redelivered := 0
		for _, m := range p.Java(t).Receive(queue, p.Queue(t, queue).Depth) {
			if m.Redelivered {
				redelivered++
			}
		}
		t.Logf("The client held %d messages, and %d came again as redelivered.", held, redelivered)
		assert.Less(t, held, 100)
		assert.Less(t, redelivered, 100)
	}, harness.ArtemisCore)
}

func TestAJavaClientKeepsThePrefetchThatTheUserSet(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		const n = 200
		_, queue := dialOnBacklog(t, p, n, func(o *transport.Options) {
			switch p.Name { // Each value is the stock one, which only the config can show to be a choice.
			case harness.ArtemisCore:
				o.Java.Setters[0].Value += "?consumerWindowSize=1048576"
			case harness.OpenMQProvider:
				o.Java.Keyed = append(o.Java.Keyed, transport.Setting{Key: "imqConsumerFlowLimit", Value: "1000"})
			default:
				o.Java.Setters[0].Value += "?jms.prefetchPolicy.all=1000"
			}
		})
		p.WaitQueue(t, queue, func(s harness.QueueStats) bool { return s.Delivering == n })
	}, harness.ArtemisCore)
}

// killAfterProgress runs a slow pipeline on a queue, and kills it and its JVM once it has committed ten messages.
// It returns how many the client then held.
func killAfterProgress(t *testing.T, p harness.Provider, queue string) (held int) {
	before := p.Queue(t, queue).Depth
	process := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { java: %s, destination: %q, redelivery: { block: true } } }
pipeline: { threads: 1, processors: [ { for_each: [ { sleep: { duration: 50ms } } ] } ] }
output: { drop: {} }`, p.YAML(t), queue))
	stats := p.WaitQueue(t, queue, func(s harness.QueueStats) bool { return s.Depth <= before-10 })
	children := process.Children()
	process.Kill()
	for _, child := range children {
		_ = child.Kill() // It may have gone with its parent.
	}
	p.WaitConsumers(t, queue, 0)
	return stats.Delivering
}
