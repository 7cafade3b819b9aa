//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAVendorsClientLearnsWhatIsLeft(t *testing.T) {
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		codes := map[harness.ProviderName]struct{ held, emptied, misspelt int }{
			harness.ArtemisCore:      {exitFailed, 0, exitFailed},
			harness.Classic5Provider: {exitFailed, 0, exitFailed},
			harness.OpenMQProvider:   {exitFailed, 0, exitUnconfirmed},
			harness.ArtemisQpid:      {exitUnconfirmed, exitUnconfirmed, exitUnconfirmed},
		}[p.Name]
		run := func(queue string) *harness.Process {
			return harness.Run(t, javaJob{from: through(t, p, queue), input: ", idle_timeout: 3s", output: toStdout}.String())
		}
		queue, absent := p.NewQueue(t), harness.Name(t)
		p.Java(t).SendNumbered(queue, 2)
		holder := newReader(t, through(t, p, queue)+", batching: { count: 2 }, redelivery: { block: true }")
		holder.Next()
		requireExit(t, run(queue), codes.held, "other consumers")
		holder.Close()
		requireExit(t, run(queue), codes.emptied, ": 2 messages")
		requireExit(t, run(absent), codes.misspelt)
		assert.Equal(t, codes.misspelt != exitFailed, p.Queue(t, absent).Exists)
	})
}
