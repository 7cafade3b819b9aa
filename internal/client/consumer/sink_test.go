package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// row is a write that names its delivery.
type row transport.Tag

func (row) Footprint() int64 { return 1 }

// table is a sink in memory. Its fault, if set, may replace the result of a commit.
type table struct {
	mu       sync.Mutex
	rows     []sink.Write
	claims   map[sink.ID]bool
	released int
	closed   bool
	fault    func(work sink.Work) (result sink.Result, takesEffect bool)
}

func (*table) Scope() sink.Scope { return sink.Scope{Target: "table"} }

func (s *table) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *table) Closed() (closed bool) {
	s.with(func() { closed = s.closed })
	return closed
}

func (s *table) Release(ids []sink.ID) { s.with(func() { s.released += len(ids) }) }

func (s *table) Claimed(context.Context, []sink.ID) (map[sink.ID]bool, error) { return s.claims, nil }

func (s *table) Commit(_ context.Context, work sink.Work) sink.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range work.IDs {
		if s.claims[id] {
			return sink.Result{Outcome: sink.Conflict}
		}
	}
	result, takesEffect := sink.Result{Outcome: sink.Committed}, true
	if s.fault != nil {
		result, takesEffect = s.fault(work)
	}
	if takesEffect {
		s.rows = append(s.rows, work.Writes...)
		for _, id := range work.IDs {
			s.claims[id] = true
		}
	}
	return result
}

var unavailable = sink.Result{Outcome: sink.Unavailable, Err: errors.New("the table is gone")}

// keyedByTens gives the deliveries 10 to 19 one business key, and those below 10 none.
func keyedByTens(config *setup) {
	config.Ledger.Mixing = epoch.Separate
	config.Identity = func(d *engine.Delivery) (string, error) {
		if consumer.TagOf(d) < 10 {
			return "", nil
		}
		return fmt.Sprint(consumer.TagOf(d) / 10), nil
	}
}

// pump runs a pipeline that writes a row for each delivery, and a broker that confirms every commit.
// The function that it returns waits until all is quiet, and gives the tags that were acked and moved.
func pump(t *testing.T, c reader, f *fake, s *table) func() (acked, moved []transport.Tag) {
	var mu sync.Mutex
	var acked, moved []transport.Tag
	var group sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(func() { cancel(); group.Wait() })
	group.Go(func() {
		for a, err := c.Next(ctx); err == nil; a, err = c.Next(ctx) {
			assert.NoError(t, a.Join(s))
			for _, item := range a.Epoch().Items {
				assert.NoError(t, a.StageWrites(s, engine.Write{Write: row(consumer.TagOf(item.Delivery))}))
			}
			a.Finish(nil)
		}
	})
	group.Go(func() {
		for {
			select {
			case work := <-f.commits:
				tags, answers := &acked, f.answers
				if len(work.Sends) > 0 {
					tags, answers = &moved, f.deadAnswers
				}
				mu.Lock()
				*tags = append(*tags, work.Acks...)
				mu.Unlock()
				answers <- transport.CommittedResult()
			case <-ctx.Done():
				return
			}
		}
	})
	return func() ([]transport.Tag, []transport.Tag) {
		time.Sleep(time.Hour)
		synctest.Wait()
		mu.Lock()
		defer mu.Unlock()
		return acked, moved
	}
}

func TestNothingIsAckedOrMovedWhileTheSinkIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens, deadLettering)
		s := &table{claims: map[sink.ID]bool{}, fault: func(sink.Work) (sink.Result, bool) { return unavailable, false }}
		quiet := pump(t, c, f, s)
		f.deliver(10, 20)
		acked, moved := quiet()
		require.Empty(t, append(acked, moved...))
		assert.Equal(t, 1, f.warned("Outage began"))
		assert.Positive(t, f.warned("the table is gone"))

		s.with(func() { s.fault = nil })
		acked, _ = quiet()
		assert.ElementsMatch(t, []transport.Tag{10, 20}, acked)
		assert.ElementsMatch(t, []sink.Write{row(10), row(20)}, s.rows)
		assert.Equal(t, 2, s.released)
	})
}

func TestASinkCommitInDoubtIsDecidedByItsOwnClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens, deadLettering)
		s := &table{claims: map[sink.ID]bool{}, fault: func(sink.Work) (sink.Result, bool) { return unavailable, true }}
		quiet := pump(t, c, f, s)
		f.deliver(10)
		acked, moved := quiet()
		assert.Equal(t, []transport.Tag{10}, acked)
		assert.Empty(t, moved)
		assert.Equal(t, []sink.Write{row(10)}, s.rows)
	})
}

func TestOneOfTheDeliveriesThatShareAKeyIsWrittenAndPoisonMovesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens, deadLettering, func(config *setup) { config.Ledger.Policy.Count = 8 })
		s := &table{claims: map[sink.ID]bool{}, fault: func(work sink.Work) (sink.Result, bool) {
			for _, write := range work.Writes {
				if write == row(20) {
					return sink.Result{Outcome: sink.Refused, Err: errors.New("a bad row")}, false
				}
			}
			return sink.Result{Outcome: sink.Committed}, true
		}}
		quiet := pump(t, c, f, s)
		f.deliver(10, 11, 12, 20, 30, 1, 31, 40)
		acked, moved := quiet()

		assert.ElementsMatch(t, []transport.Tag{10, 11, 12, 30, 31, 40}, acked)
		assert.ElementsMatch(t, []transport.Tag{20, 1}, moved)
		var keys []row
		for _, write := range s.rows {
			keys = append(keys, write.(row)/10)
		}
		assert.ElementsMatch(t, []row{1, 3, 4}, keys)
		assert.Positive(t, f.warned("identity is empty"))
	})
}

func TestARefusalThatMayBeAnOutageHoldsUpNoOtherMessageAndMovesNoneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens, deadLettering, func(config *setup) {
			config.Ledger.Policy.Count, config.Ledger.OutageGrace = 4, 24*time.Hour
		})
		s := &table{claims: map[sink.ID]bool{}, fault: func(work sink.Work) (sink.Result, bool) {
			for _, write := range work.Writes {
				if write == row(20) {
					return sink.Result{Outcome: sink.Refused, Err: errors.New("no such topic"), MayBeOutage: true}, false
				}
			}
			return sink.Result{Outcome: sink.Committed}, true
		}}
		quiet := pump(t, c, f, s)
		f.deliver(10, 20, 30, 40)
		acked, moved := quiet()

		assert.ElementsMatch(t, []transport.Tag{10, 30, 40}, acked)
		assert.Empty(t, moved)
	})
}

func TestTheSinkWritesTheNextEpochWhileTheBrokerTakesTheLastAcks(t *testing.T) {
	for outcome, released := range map[transport.Outcome]int{transport.Committed: 2, transport.InDoubt: 0} {
		synctest.Test(t, func(t *testing.T) {
			c, f := connected(t, keyedByTens)
			s := &table{claims: map[sink.ID]bool{}}
			for _, tag := range []transport.Tag{10, 20} {
				f.deliver(tag)
				a := next(t, c)
				require.NoError(t, a.Join(s))
				require.NoError(t, a.StageWrites(s, engine.Write{Write: row(tag)}))
				a.Finish(nil)
				synctest.Wait()
			}
			s.with(func() { require.Equal(t, []sink.Write{row(10), row(20)}, s.rows) })
			require.Equal(t, []transport.Tag{10}, (<-f.commits).Acks)
			require.Empty(t, f.commits, "acks go in one commit at a time")
			require.Zero(t, s.released, "a claim was released before the broker had its ack")

			if outcome == transport.Committed {
				f.answers <- transport.CommittedResult()
				require.Equal(t, []transport.Tag{20}, (<-f.commits).Acks)
			} else {
				f.end()
			}
			f.answers <- transport.Result{Outcome: outcome}
			synctest.Wait()
			assert.Equal(t, released, s.released)
			assert.Len(t, f.held, 2-released)
		})
	}
}

func TestASinkIsRefusedBesideAnotherOfItsKindAndLabel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens)
		f.deliver(10)
		a, first := next(t, c), &table{}
		require.NoError(t, a.Join(first))
		require.ErrorContains(t, a.Join(&table{}), "no label tells the two apart")

		first.closed = true
		require.NoError(t, a.Join(&table{}))
		<-f.done // What was staged for the first has gone back to the broker.
	})
}

func TestAClosedSinkIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, keyedByTens)
		f.deliver(10)
		a := next(t, c)
		closed := &table{closed: true, fault: func(sink.Work) (sink.Result, bool) { return unavailable, false }}
		require.NoError(t, a.Join(closed))
		require.NoError(t, a.StageWrites(closed, engine.Write{Write: row(10)}))
		a.Finish(nil)
		<-f.done
		synctest.Wait()
		assert.Empty(t, f.commits)

		// The output that replaces it does not join, and its epochs commit.
		f.successor = &fake{T: t, commits: f.commits, answers: f.answers, done: make(chan struct{})}
		f.successor.end = sync.OnceFunc(func() { close(f.successor.done) })
		require.NoError(t, c.Connect(t.Context()))
		f.successor.deliver(10)
		next(t, c).Finish(nil)
		assert.Equal(t, []transport.Tag{10}, (<-f.commits).Acks)
	})
}
