package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func numbersIn(a *engine.Attempt) (numbers []int) {
	for _, item := range a.Epoch().Items {
		numbers = append(numbers, numberOf(consumer.MessageOf(item.Delivery)))
	}
	return numbers
}

// pushedAndPulled runs a test against both kinds of connection. It must adjust its setup with kind.
func pushedAndPulled(t *testing.T, name string, messages int, test func(t *testing.T, q *queue, kind func(*setup))) {
	onQueue(t, name+", pushed", messages, func(t *testing.T, q *queue) { test(t, q, (&pusher{queue: q}).dialing) })
	onQueue(t, name+", pulled", messages, func(t *testing.T, q *queue) { test(t, q, func(*setup) {}) })
}

// unfinished runs a drain that must end so, and gives its cause.
func (q *queue) unfinished(pipeline func(*engine.Attempt) error, adjust ...func(*setup)) error {
	q.Helper()
	err := q.run(newReader(q.config(adjust...)), pipeline)
	require.ErrorAs(q.T, err, new(drain.Unfinished))
	return err
}

// streamFor runs a stream for some time.
func (q *queue) streamFor(d time.Duration, pipeline func(*engine.Attempt) error, adjust ...func(*setup)) {
	config := q.config(adjust...)
	config.Drain = false
	ctx, cancel := context.WithTimeout(q.Context(), d)
	defer cancel()
	require.ErrorIs(q.T, q.runUntil(ctx, newReader(config), pipeline), context.DeadlineExceeded)
}

func windowOf(messages int64) func(*setup) {
	return func(config *setup) { config.Source.Window.Messages = messages }
}

func TestNothingIsReceivedUntilTheOutputsHaveConnected(t *testing.T) {
	for kind, subscriptions := range map[message.Kind]int{message.Queue: 0, message.Topic: 1} {
		onQueue(t, fmt.Sprint(kind), 10, func(t *testing.T, q *queue) {
			var connected atomic.Bool
			var drained sync.WaitGroup
			p := &pusher{queue: q}
			drained.Go(func() {
				ended := q.run(newReader(q.config(p.dialing, func(config *setup) {
					config.Source.Destination.Kind = kind
					config.Outputs = func() error {
						if connected.Load() {
							return nil
						}
						return errors.New("the database is down")
					}
				})), relay(once))
				assert.Regexp(t, nothingMore+"|"+drain.ErrDrained.Error(), ended)
			})
			time.Sleep(time.Second)
			assert.False(t, q.inOutage(), "outputs get a moment to connect")
			time.Sleep(time.Minute)
			assert.True(t, q.inOutage())
			assert.Equal(t, 1, q.warned("nothing is received until the outputs have connected: the database is down"))
			q.with(func() {
				assert.Empty(t, q.deliveries)
				assert.Equal(t, subscriptions, p.subscriptions)
			})

			connected.Store(true)
			drained.Wait()
			assert.Equal(t, upTo(10), q.sent)
			assert.False(t, q.inOutage())
		})
	}
}

func TestADrainThatCanGetNoFurtherEnds(t *testing.T) {
	onQueue(t, "at poison with no dead_letter", 100, func(t *testing.T, q *queue) {
		assert.ErrorContains(t, q.unfinished(relay(once, 50), (&pusher{queue: q}).dialing, blocking), "1 messages are left, since some keep failing")
		assert.Equal(t, upTo(100, 50), q.sent)
		assert.Equal(t, []int{50}, q.ready)
	})
	pushedAndPulled(t, "in a mass failure", 100, func(t *testing.T, q *queue, kind func(*setup)) {
		assert.ErrorContains(t, q.unfinished(relay(once, upTo(100)...), kind), engine.MassFailureAdvice)
		assert.Empty(t, q.dead)
		assert.ElementsMatch(t, upTo(100), q.ready)
	})
	onQueue(t, "when one of its connections cannot connect", 100, func(t *testing.T, q *queue) {
		p, job := &pusher{queue: q, connections: 1}, drain.NewJob(2, time.Minute)
		inJob := func(config *setup) { config.Job = job }
		first, second := newReader(q.config(p.dialing, inJob)), newReader(q.config(p.dialing, inJob))
		require.NoError(t, first.Connect(t.Context()))
		require.ErrorContains(t, second.Connect(t.Context()), "too many connections")
		err := q.run(first, relay(once))
		require.ErrorAs(t, err, new(drain.Unfinished))
		assert.ErrorContains(t, err, "1 of its 2 connections cannot connect")
		assert.Equal(t, upTo(100), q.sent)
	})
}

func TestADrainGoesOnWhileAttemptsBringAMessageNearerToItsMove(t *testing.T) {
	pushedAndPulled(t, "behind a slow pipeline", 3, func(t *testing.T, q *queue, kind func(*setup)) {
		q.drain(func(a *engine.Attempt) error {
			time.Sleep(10 * time.Minute)
			return relay(once, 3)(a)
		}, kind)
		assert.Equal(t, []int{3}, q.dead)
	})
	pushedAndPulled(t, "with many attempts", 3, func(t *testing.T, q *queue, kind func(*setup)) {
		q.drain(relay(once, 3), kind, func(config *setup) { config.Ledger.MaxAttempts, config.WarnAfter = 200, 200 })
		assert.Equal(t, []int{3}, q.dead)
	})
}

func TestAStallSaysWhatFillsTheWindow(t *testing.T) {
	pushedAndPulled(t, "bad messages", 100, func(t *testing.T, q *queue, kind func(*setup)) {
		q.streamFor(time.Minute, relay(once, upTo(30)...), kind, windowOf(20))
		assert.Equal(t, 1, q.warned("The window is full of messages that all fail, so none can show that the pipeline works. "+engine.MassFailureAdvice))
		assert.Empty(t, q.dead)
		assert.True(t, q.inOutage())
	})
	down := func(*engine.Attempt) error { return errors.New("connection refused") }
	byKey := func(config *setup) { config.Ledger.Ordering = epoch.ByKey }
	onQueue(t, "one group", 100, func(t *testing.T, q *queue) {
		q.group = "north"
		q.streamFor(time.Minute, down, (&pusher{queue: q}).dialing, windowOf(20), byKey)
		assert.Equal(t, 1, q.warned(`no other key can pass: 19 of them have the JMSXGroupID "north"`))
	})
	onQueue(t, "one key that may be from the payload", 100, func(t *testing.T, q *queue) {
		q.streamFor(time.Minute, down, (&pusher{queue: q}).dialing, windowOf(20), byKey, func(config *setup) {
			config.OrderingKey = func(*engine.Delivery) string { return "secret" }
		})
		assert.Equal(t, 1, q.warned(`no other key can pass: 19 of them have the key of message "ID:1"`))
		assert.Zero(t, q.warned("secret"))
	})
}

func TestNoLogQuotesAPipelinesError(t *testing.T) {
	const card = "4111111111111111"
	for name, tc := range map[string]struct {
		text   string
		poison []int
		adjust func(*setup)
	}{
		"a dead letter":    {"cannot parse " + card, []int{5}, func(*setup) {}},
		"no dead_letter":   {"cannot parse " + card, []int{5}, blocking},
		"a mass failure":   {"cannot parse " + card, upTo(30), windowOf(20)},
		"an unreached end": {"post /cards/" + card + ": connection refused", upTo(30), windowOf(20)},
	} {
		for _, exact := range []bool{false, true} {
			pushedAndPulled(t, fmt.Sprint(name, ", exact ", exact), 30, func(t *testing.T, q *queue, kind func(*setup)) {
				end := q.run(newReader(q.config(kind, tc.adjust)), func(a *engine.Attempt) error {
					for i, n := range numbersIn(a) {
						if err := errors.New(tc.text); slices.Contains(tc.poison, n) && (!exact || !a.Blame(err, true, a.Epoch().Items[i].Delivery)) {
							return err
						}
					}
					return nil
				})
				synctest.Wait()
				assert.NotEmpty(t, q.warnings)
				assert.NotContains(t, strings.Join(slices.Concat(q.warnings, q.asides, []string{end.Error()}), "\n"), card)
			})
		}
	}
}
