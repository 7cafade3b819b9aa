//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAMessageThatAFullQueueWillNotRenewIsDeadLettered(t *testing.T) {
	t.Parallel()
	harness.Private(t, harness.RabbitMQ).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		in, dead := tg.NewQueue(t), tg.NewQueue(t)
		tg.Java(t).SendNumbered(in, 10)
		wear(t, tg, in, 1, quorumLimit)
		tg.Fill(t, in, harness.Fail)
		web, _ := newOutage(t)
		s := serve(t, fmt.Sprintf("input: { jms_input: { %s, max_in_flight_messages: 1, redelivery: { dead_letter: %s } } }\noutput: %s\nmetrics: { prometheus: {} }",
			at(tg.URL(), in), dead, postTo(web.URL)))
		s.WaitLog("since it cannot be renewed")
		s.waitMetric("jms_dead_letters", "", 1)
		tg.WaitDepth(t, in, 9)
		assert.Equal(t, []int{0}, tg.Java(t).Audit(dead))
	})
}
