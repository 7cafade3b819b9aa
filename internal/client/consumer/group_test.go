package consumer_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// drainAsThree has a group drain the queue, and calls ended as each member ends.
func (q *queue) drainAsThree(pipeline func(*engine.Attempt) error, ended func()) {
	job := drain.NewJob(3, time.Minute)
	var members sync.WaitGroup
	for range 3 {
		members.Go(func() {
			assert.ErrorContains(q, q.run(newReader(q.config(func(config *setup) { config.Job = job })), pipeline), nothingMore)
			q.with(ended)
		})
	}
	members.Wait()
}

func TestADrainEndsOnlyWhenEveryMemberIsDone(t *testing.T) {
	onQueue(t, "behind a slow epoch", 100, func(t *testing.T, q *queue) {
		q.drainAsThree(func(a *engine.Attempt) error {
			if consumer.TagOf(a.Epoch().Items[0].Delivery) == 1 {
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
