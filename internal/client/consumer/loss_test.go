package consumer_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const patience = time.Minute

func (f *fake) deliverID(id string) {
	f.sink(transport.Burst{Deliveries: []transport.Delivery{{Size: 1, Message: &message.Message{ID: message.ID{Value: id}}}}})
}

// lostWith gives a drain on its second connection, to a broker that looks empty. The first was lost with those messages.
func lostWith(t *testing.T, ids ...string) (reader, *fake) {
	c, f := connected(t, draining, func(config *setup) { config.Patience = patience })
	for _, id := range ids {
		f.deliverID(id)
	}
	f.end()
	synctest.Wait()
	second := &fake{T: t, commits: f.commits, answers: f.answers, probes: make(chan struct{}), done: make(chan struct{})}
	second.end = sync.OnceFunc(func() { close(second.done) })
	close(second.probes)
	f.successor = second
	require.NoError(t, c.Connect(t.Context()))
	return c, second
}

func TestADrainEndsAfterALossOnlyOnceItsMessagesAreReleased(t *testing.T) {
	for name, tc := range map[string]struct {
		lost    []string
		arrives string
		want    error
	}{
		"nothing was held":      {nil, "ID:new", drain.ErrDrained},
		"one of them came back": {[]string{"ID:a", "ID:b"}, "ID:b", drain.ErrDrained},
		"only others came":      {[]string{"ID:a", "ID:b"}, "ID:new", drain.ErrUnconfirmed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, f := lostWith(t, tc.lost...)
				started := time.Now()
				f.deliverID(tc.arrives)
				next(t, c).Finish(nil)
				f.answers <- transport.CommittedResult()
				_, err := c.Next(t.Context())
				assert.ErrorIs(t, err, tc.want)
				assert.Equal(t, tc.want == drain.ErrUnconfirmed, time.Since(started) >= patience) //nolint:errorlint // These are the table's own values.
			})
		})
	}
}
