package consumer_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// onQueue runs a test against a queue of so many messages, on synctest's clock.
func onQueue(t *testing.T, name string, messages int, test func(*testing.T, *queue)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newQueue(t, messages)) })
	})
}

func (q *queue) drain(pipeline func(*engine.Attempt) error, adjust ...func(*setup)) {
	q.Helper()
	require.ErrorContains(q.T, q.run(newReader(q.config(adjust...)), pipeline), nothingMore)
}

func blocking(config *setup) {
	config.DeadLetter, config.Ledger.MaxAttempts, config.Ledger.MaxDeliveries = nil, 0, 0
}

// patient has a drain sit out an outage of hours.
func patient(config *setup) { config.Patience = 12 * time.Hour }

func withPolicy(policy epoch.Policy) func(*setup) {
	return func(config *setup) { config.Ledger.Policy, config.Ledger.PaceWindow = policy, false }
}

func TestPulledEpochsKeepTheirSizes(t *testing.T) {
	onQueue(t, "by time", 1073, func(t *testing.T, q *queue) {
		q.drain(relay(once))
		assert.Equal(t, []int{1, 8, 64, 500, 500}, q.commits)
		assert.Equal(t, upTo(1073), q.sent)
	})
	for name, change := range map[string]func(*setup){
		"count": withPolicy(epoch.Policy{Count: 10, Period: time.Hour}),
		"bytes": withPolicy(epoch.Policy{Bytes: 100}),
		"check": func(config *setup) {
			withPolicy(epoch.Policy{})(config)
			config.Check = func(d *engine.Delivery, _ bool) bool { return consumer.TagOf(d)%10 == 0 }
		},
	} {
		onQueue(t, name, 25, func(t *testing.T, q *queue) {
			q.drain(relay(once), change)
			assert.Equal(t, []int{10, 10, 5}, q.commits)
		})
	}
	onQueue(t, "ordering", 20, func(t *testing.T, q *queue) {
		q.drain(relay(once, 7), func(config *setup) { config.Ledger.Ordering = epoch.Strict })
		assert.Equal(t, upTo(20, 7), q.sent)
		assert.Equal(t, 1, slices.Max(q.commits))
	})
}

func TestPoisonInAPulledEpoch(t *testing.T) {
	onQueue(t, "moves in the commit of its neighbours", 573, func(t *testing.T, q *queue) {
		q.drain(relay(once, 100, 300))
		assert.ElementsMatch(t, upTo(573, 100, 300), q.sent)
		assert.ElementsMatch(t, []int{100, 300}, q.dead)
		assert.Equal(t, []int{1, 8, 64, 500}, q.commits)
		assert.Zero(t, q.rollbacks)
	})
	onQueue(t, "blocks with no dead_letter, which ends a drain", 9, func(t *testing.T, q *queue) {
		require.ErrorContains(t, q.run(newReader(q.config(blocking)), relay(once, 5)), "8 messages are left, since some keep failing")
		assert.Equal(t, []int{1}, q.sent)
		assert.Equal(t, upTo(9, 1), q.ready)
		assert.Positive(t, q.warned("set redelivery.dead_letter"))
	})
	onQueue(t, "moves although its error looks like an outage", 200, func(t *testing.T, q *queue) {
		q.drain(func(a *engine.Attempt) error {
			if err := relay(once, 5)(a); err != nil {
				return failure.Error{Err: err, Kind: failure.Outage}
			}
			return nil
		})
		assert.ElementsMatch(t, upTo(200, 5), q.sent)
		assert.Equal(t, []int{5}, q.dead)
	})
}

func TestAPulledMessageMovesUnrunAfterTheUsersCheck(t *testing.T) {
	slowCheck := func(config *setup) {
		withPolicy(epoch.Policy{})(config)
		config.Check = func(*engine.Delivery, bool) bool {
			time.Sleep(time.Millisecond) // The committer has looked, and found nothing to do, by the end of this.
			return true
		}
	}
	onQueue(t, "delivered too often", 3, func(t *testing.T, q *queue) {
		q.deliveries[1] = 7
		q.drain(relay(once), slowCheck)
		assert.Equal(t, []int{1}, q.dead)
		assert.Equal(t, []int{2, 3}, q.sent)
	})
	onQueue(t, "refused too often", 3, func(t *testing.T, q *queue) {
		q.refuse = func(m *message.Message) (transport.Refusal, bool) {
			return transport.Refusal{}, numberOf(m) == 1 && m.To != deadQueue
		}
		q.drain(relay(once), slowCheck)
		assert.Equal(t, []int{1}, q.dead)
		assert.Equal(t, []int{2, 3}, q.sent)
	})
}

func TestADrainWaitsForWhatItHasGivenBack(t *testing.T) {
	onQueue(t, "to a broker that delays redelivery", 9, func(t *testing.T, q *queue) {
		q.unreadable, q.redeliveryDelay = 5, 10*time.Second
		require.ErrorAs(t, q.run(newReader(q.config(blocking)), relay(once)), new(drain.Unfinished))
		assert.Equal(t, upTo(4), q.sent)
	})
}

func TestAnOutageMovesNoPulledMessage(t *testing.T) {
	for _, after := range []int{0, 9} {
		onQueue(t, fmt.Sprint("after ", after), 200, func(t *testing.T, q *queue) {
			ends := time.Now().Add(3 * time.Hour)
			q.drain(func(a *engine.Attempt) error {
				if int(consumer.TagOf(a.Epoch().Items[0].Delivery)) > after && time.Now().Before(ends) {
					return failure.Error{Err: errRejected, Kind: failure.Outage}
				}
				return relay(once)(a)
			}, patient)
			assert.ElementsMatch(t, upTo(200), q.sent)
			assert.Equal(t, 1, q.warned("Outage began"))
			assert.Zero(t, q.rollbacks)
		})
	}
}

func TestARefusedSendOfAPulledEpoch(t *testing.T) {
	for _, rehearses := range []bool{false, true} {
		onQueue(t, fmt.Sprint("is poison, rehearsed ", rehearses), 200, func(t *testing.T, q *queue) {
			q.rehearses = rehearses
			refusals := 0
			q.refuse = func(m *message.Message) (transport.Refusal, bool) {
				refused := numberOf(m) == 50 && m.To != deadQueue
				if refused {
					refusals++
				}
				return transport.Refusal{}, refused
			}
			q.drain(relay(once))
			assert.Equal(t, upTo(200, 50), q.sent)
			assert.Equal(t, []int{50}, q.dead)
			assert.Equal(t, 1+5, refusals, "once with its neighbours, and max_attempts times alone")
			assert.Equal(t, 2, q.mostDeliveries(50))
		})
		onQueue(t, fmt.Sprint("finds the queue full, rehearsed ", rehearses), 200, func(t *testing.T, q *queue) {
			ends := time.Now().Add(3 * time.Hour)
			q.rehearses = rehearses
			q.refuse = func(m *message.Message) (transport.Refusal, bool) {
				return transport.Refusal{Full: true}, len(q.sent) >= 9 && m.To != deadQueue && time.Now().Before(ends)
			}
			q.drain(relay(once), patient)
			assert.Equal(t, upTo(200), q.sent)
			assert.Empty(t, q.dead)
			assert.Equal(t, 2, q.mostDeliveries(10))
			if rehearses {
				assert.Equal(t, 2, q.deliveries[10])
				assert.Equal(t, 1, q.warned("Outage began"))
			}
		})
	}
	onQueue(t, "is a dead letter", 9, func(t *testing.T, q *queue) {
		ends := time.Now().Add(20 * time.Second)
		q.rehearses = true
		q.refuse = func(m *message.Message) (transport.Refusal, bool) {
			return transport.Refusal{Full: true}, m.To == deadQueue && time.Now().Before(ends)
		}
		q.drain(relay(once, 5))
		assert.Equal(t, upTo(9, 5), q.sent)
		assert.Equal(t, []int{5}, q.dead)
		assert.Equal(t, 2, q.mostDeliveries())
	})
}

func TestPulledEpochsFitTheTransaction(t *testing.T) {
	for name, limit := range map[string]provider.TransactionLimit{
		"receives": {Receives: 100}, "sends": {Sends: 1000}, "operations": {Operations: 256},
	} {
		twenty := func(int) int { return 20 }
		onQueue(t, "known "+name, 600, func(t *testing.T, q *queue) {
			q.limit, q.known = limit, limit
			q.drain(relay(twenty))
			assert.Len(t, q.sent, 600*20)
			assert.Zero(t, q.rollbacks)
			assert.Greater(t, slices.Max(q.commits), 10)
		})
		onQueue(t, "unknown "+name, 600, func(t *testing.T, q *queue) {
			q.limit = limit
			q.drain(relay(twenty))
			assert.Len(t, q.sent, 600*20)
			assert.LessOrEqual(t, q.rollbacks, 3)
		})
	}
	onQueue(t, "a message that never fits is poison", 200, func(t *testing.T, q *queue) {
		q.limit = provider.TransactionLimit{Operations: 256}
		q.known = q.limit
		q.drain(relay(func(n int) int { return map[bool]int{true: 300, false: 1}[n == 50] }))
		assert.Equal(t, upTo(200, 50), q.sent)
		assert.Equal(t, []int{50}, q.dead)
		assert.Equal(t, 2, q.rollbacks, "one with its neighbours, and one alone")
	})
}

func TestAnUnreadablePulledMessage(t *testing.T) {
	onQueue(t, "is moved", 20, func(t *testing.T, q *queue) {
		q.unreadable = 5
		q.drain(relay(once))
		assert.Equal(t, upTo(20, 5), q.sent)
		assert.Equal(t, []int{5}, q.dead)
		assert.Zero(t, q.rollbacks)
	})
	onQueue(t, "stops an input that blocks", 20, func(t *testing.T, q *queue) {
		q.unreadable = 5
		err := q.run(newReader(q.config(blocking)), relay(once))
		require.ErrorAs(t, err, new(drain.Unfinished))
		assert.ErrorContains(t, err, `"ID:5" cannot be read`)
		assert.Equal(t, upTo(4), q.sent)
		assert.Equal(t, upTo(20, 1, 2, 3, 4), q.ready)
	})
}

func TestASinkWritesEachPulledMessageOnce(t *testing.T) {
	onQueue(t, "through a rollback and a bad row", 100, func(t *testing.T, q *queue) {
		s := &table{claims: map[sink.ID]bool{}, fault: func(work sink.Work) (sink.Result, bool) {
			if slices.Contains(work.Writes, sink.Write(row(80))) {
				return sink.Result{Outcome: sink.Refused, Err: errRejected}, false
			}
			return sink.Result{Outcome: sink.Committed}, true
		}}
		q.refuse = func(m *message.Message) (transport.Refusal, bool) {
			return transport.Refusal{Full: true}, numberOf(m) == 30 && q.rollbacks == 0
		}
		q.drain(func(a *engine.Attempt) error {
			assert.NoError(t, a.Join(s))
			for _, item := range a.Epoch().Items {
				assert.NoError(t, a.StageWrites(s, engine.Write{Write: row(consumer.TagOf(item.Delivery))}))
			}
			return relay(once)(a)
		})
		var rows []int
		for _, write := range s.rows {
			rows = append(rows, int(write.(row)))
		}
		assert.ElementsMatch(t, upTo(100, 80), rows)
		assert.ElementsMatch(t, upTo(100, 80), q.sent)
		assert.Equal(t, []int{80}, q.dead)
		assert.Equal(t, 99, s.released)
	})
}

func TestAStopCommitsThePulledEpochAndTakesNoOther(t *testing.T) {
	onQueue(t, "during an attempt", 100, func(t *testing.T, q *queue) {
		c := newReader(q.config(withPolicy(epoch.Policy{Count: 10})))
		require.NoError(t, c.Connect(t.Context()))
		time.Sleep(time.Minute)
		require.Empty(t, q.deliveries, "nobody has asked for a batch")
		a := next(t, c)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := c.Next(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		a.Finish(nil)
		require.NoError(t, a.Wait(t.Context()))
		c.Close(t.Context())
		assert.Equal(t, []int{10}, q.commits)
		assert.Len(t, q.deliveries, 10)
	})
}

func TestAFrozenBrokerIsNotAnEmptyOneToAPuller(t *testing.T) {
	onQueue(t, "drain", 1, func(t *testing.T, q *queue) {
		q.frozen = true
		assert.ErrorIs(t, q.run(newReader(q.config()), relay(once)), context.DeadlineExceeded)
	})
}
