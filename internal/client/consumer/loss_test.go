package consumer_test

import (
	"strings"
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
		waits   bool
	}{
		"nothing was held":      {nil, "ID:new", false},
		"one of them came back": {[]string{"ID:a", "ID:b"}, "ID:b", false},
		"only others came":      {[]string{"ID:a", "ID:b"}, "ID:new", true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, f := lostWith(t, tc.lost...)
				started := time.Now()
				f.deliverID(tc.arrives)
				next(t, c).Finish(nil)
				f.answers <- transport.CommittedResult()
				_, err := c.Next(t.Context())
				require.ErrorIs(t, err, drain.ErrUnconfirmed)
				assert.Equal(t, tc.waits, strings.Contains(err.Error(), "a connection that was lost"), err)
				assert.Equal(t, tc.waits, time.Since(started) >= patience)
			})
		})
	}
}
