package consumer

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// drainAsThree has a group drain the queue, and calls ended as each member ends.
func (q *queue) drainAsThree(pipeline func(*Attempt) error, ended func()) {
	group := NewGroup(3)
	var members sync.WaitGroup
	for range 3 {
		members.Go(func() {
			assert.ErrorIs(q, q.run(New(q.config(func(config *Config) { config.Group = group })), pipeline), ErrDrained)
			q.with(ended)
		})
	}
	members.Wait()
}

func TestADrainEndsOnlyWhenEveryMemberIsDone(t *testing.T) {
	onQueue(t, "behind a slow epoch", 100, func(t *testing.T, q *queue) {
		q.drainAsThree(func(a *Attempt) error {
			if a.Epoch().Items[0].Delivery.tag == 1 {
				time.Sleep(time.Minute)
			}
			return relay(once)(a)
		}, func() { assert.Equal(t, upTo(100), slices.Sorted(slices.Values(q.sent))) })
	})
	onQueue(t, "when the messages of a lost connection go to another", 100, func(t *testing.T, q *queue) {
		q.refuse = func(m *message.Message) (transport.Refusal, bool) {
			return transport.Refusal{Full: true}, numberOf(m) == 1 && q.rollbacks == 0
		}
		began := time.Now()
		q.drainAsThree(relay(once), func() { assert.Len(t, q.sent, 100) })
		assert.Less(t, time.Since(began), time.Minute, "it sat out its patience for messages that had come back")
	})
}
