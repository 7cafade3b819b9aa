package consumer_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestASendOnWhichTheBrokerHangsUp(t *testing.T) {
	onQueue(t, "is rehearsed after two hang-ups, and moves", 200, func(t *testing.T, q *queue) {
		p := &pusher{queue: q, hangsUpOn: func(m *message.Message) bool { return numberOf(m) == 50 && m.To != deadQueue }}
		q.drain(relay(once), p.dialing)
		assert.Equal(t, upTo(200, 50), q.sent)
		assert.Equal(t, []int{50}, q.dead)
		assert.Equal(t, 2, q.rollbacks)
		assert.Positive(t, q.warned("the broker hangs up on this message"))
	})
	onQueue(t, "once costs no rehearsal, and no message a transaction of its own", 200, func(t *testing.T, q *queue) {
		before := 0
		p := &pusher{queue: q, hangsUpOn: func(m *message.Message) bool {
			hangsUp := numberOf(m) == 50 && q.rollbacks == 0
			if hangsUp {
				before = len(q.commits)
			}
			return hangsUp
		}}
		q.drain(relay(once), p.dialing)
		assert.Equal(t, upTo(200), q.sent)
		assert.Equal(t, 1, q.rollbacks)
		assert.Zero(t, p.spares)
		assert.Less(t, len(q.commits[before:]), 10)
	})
}

func TestATakeBackExcusesOnlyTheMessagesThatWereHeld(t *testing.T) {
	onQueue(t, "three times", 1, func(t *testing.T, q *queue) {
		p := &pusher{queue: q}
		config := q.config(p.dialing)
		limit := config.Ledger.MaxDeliveries
		q.deliveries[1] = limit - 1
		c := newReader(config)
		for range 3 {
			require.NoError(t, c.Connect(t.Context()))
			synctest.Wait()
			q.with(func() { p.latest.rollBack(transport.ErrTakenBack) })
		}
		q.with(func() { q.ready, q.deliveries[2] = append(q.ready, 2), limit })

		var ran []int
		require.Error(t, q.run(c, func(a *engine.Attempt) error {
			ran = slices.Concat(ran, numbersIn(a))
			return nil
		}))
		assert.Equal(t, []int{1}, ran)
		assert.Equal(t, []int{2}, q.dead)
	})
}
