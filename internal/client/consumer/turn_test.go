package consumer_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestAnswersThatSwapOnTheWayCommitInOrderUnlessOneIsSlow(t *testing.T) {
	for first, isSlow := range map[transport.Tag]bool{1: false, 2: true} {
		synctest.Test(t, func(t *testing.T) {
			c, f := connected(t, func(config *setup) { config.Ledger.Mixing = epoch.Separate })
			f.deliver(1, 2)
			a, b := next(t, c), next(t, c)
			require.NoError(t, a.Stage(engine.Send{Message: &message.Message{}}))
			require.NoError(t, b.Stage(engine.Send{Message: &message.Message{}}))
			go b.Finish(nil)
			synctest.Wait()
			if !isSlow {
				a.Finish(nil)
			}
			assert.Equal(t, first, (<-f.commits).Acks[0])
		})
	}
}
