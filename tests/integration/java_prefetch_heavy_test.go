//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Artemis gives up on a message after ten deliveries.
func TestElevenKillsOfAJavaClientSendNothingToTheBrokersDLQ(t *testing.T) {
	for _, name := range []harness.ProviderName{harness.ArtemisCore, harness.ArtemisQpid} {
		t.Run(string(name), func(t *testing.T) {
			p, queue := harness.SharedProvider(t, name), harness.Name(t)
			p.Java(t).SendNumbered(queue, 2000)
			for kill := range 11 {
				killAfterProgress(t, p, queue)
				require.Zero(t, p.GivenUp(t, queue), "after kill %d", kill+1)
			}
		})
	}
}
