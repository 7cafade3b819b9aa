package engine_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// store is one of several sinks. The world's lock guards it.
type store struct {
	w     *world
	label string
	// Stores with the same database, unless that is 0, commit together.
	database int
	// It gets the messages whose number is a multiple of every, and each of those as so many rows.
	every, rows int
	// refuses is set if it will not take the world's poison. fits, unless 0, is the most rows that one commit may have.
	refuses bool
	fits    int

	claims  map[sink.ID]bool
	written map[int]int
}

func (s *store) Scope() sink.Scope { return sink.Scope{Label: s.label} }
func (s *store) Closed() bool      { return false }

func (s *store) Release([]sink.ID) {}

func (s *store) SharesWith(other sink.Sink) bool {
	return s.database != 0 && other.(*store).database == s.database
}

func (s *store) Claimed(_ context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	taken := map[sink.ID]bool{}
	s.w.with(func() {
		for _, id := range ids {
			if s.claims[id] {
				taken[id] = true
			}
		}
	})
	return taken, nil
}

func (s *store) Commit(ctx context.Context, work sink.Work) sink.Result {
	return s.CommitShared(ctx, []sink.Part{{Sink: s, Work: work}})
}

func (s *store) CommitShared(_ context.Context, parts []sink.Part) sink.Result {
	time.Sleep(s.w.jitter(s.w.commitTime))
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	rows, refused := 0, false
	for _, p := range parts {
		to := p.Sink.(*store)
		if slices.ContainsFunc(p.IDs, func(id sink.ID) bool { return to.claims[id] }) {
			return sink.Result{Outcome: sink.Conflict}
		}
		rows += len(p.Writes)
		refused = refused || to.refuses && slices.ContainsFunc(p.Writes, func(w sink.Write) bool { return s.w.poison[int(w.(row))] })
	}
	result, luck := sink.Result{Outcome: sink.Committed, Fits: s.fits}, s.w.dice.IntN(12)
	switch {
	case s.fits > 0 && rows > s.fits:
		return sink.Result{Outcome: sink.TooLarge, Fits: s.fits, Err: errors.New("too many rows")}
	case refused:
		return sink.Result{Outcome: sink.Refused, Err: errors.New("a bad row")}
	case luck == 0:
		return sink.Result{Outcome: sink.Unavailable, Err: errCut}
	case luck == 1:
		result = sink.Result{Outcome: sink.Unavailable, Err: errCut} // Only the answer is lost.
	}
	for _, p := range parts {
		to := p.Sink.(*store)
		for _, id := range p.IDs {
			to.claims[id] = true
		}
		for _, w := range p.Writes {
			to.written[int(w.(row))]++
			s.w.written[w.(row)]++
		}
	}
	return result
}

// stageOnStores is the pipeline of a world that has stores. It never fails a message.
func (w *world) stageOnStores(a *engine.Attempt) error {
	for _, s := range w.stores {
		var writes []engine.Write
		for _, item := range a.Epoch().Items {
			if n := numberOf(item.Delivery); n%s.every == 0 {
				writes = append(writes, slices.Repeat([]engine.Write{{Write: row(n), From: item.Delivery}}, s.rows)...)
			}
		}
		if len(writes) > 0 {
			if err := errors.Join(a.Join(s), a.StageWrites(s, writes...)); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestRandomHistoriesWithSeveralSinksWriteOnceToEach(t *testing.T) {
	historytest.Check(t, func(h *historytest.T) {
		s := drawScenario(h)
		s.output, s.outage, s.capacity, s.distinct = joinedStores, 0, 0, s.ledger.Mixing != epoch.MayMerge && h.Bool("distinct")
		w := newWorld(s)
		for i := range h.Int("stores", 2, 4) {
			w.stores = append(w.stores, &store{
				w: w, label: strconv.Itoa(i), database: h.Int("database", 0, 2), every: h.Int("every", 1, 3), rows: h.Int("rows", 1, 2),
				fits: historytest.OneOf(h, "fits", 0, 8, 20), claims: map[sink.ID]bool{}, written: map[int]int{},
			})
		}
		picky := historytest.OneOf(h, "picky", w.stores...)
		picky.refuses, picky.every = true, 1
		synctest.Test(t, func(*testing.T) { w.run() })
		require.Empty(h, w.faults)
		for _, to := range w.stores {
			for n := range s.messages {
				allowed := []int{to.rows}
				switch {
				case n%to.every != 0, s.poison[n] && (to == picky || to.SharesWith(picky)):
					allowed = []int{0}
				case s.poison[n]:
					allowed = append(allowed, 0)
				}
				require.Contains(h, allowed, to.written[n], "rows of message %d in store %s", n, to.label)
			}
		}
	})
}

// forgetful is a token, which takes every write.
type forgetful struct {
	sink.Sink
	released atomic.Int64
}

func (*forgetful) Scope() sink.Scope       { return sink.Scope{Kind: sink.Token} }
func (f *forgetful) Release(ids []sink.ID) { f.released.Add(int64(len(ids))) }

func (*forgetful) Commit(context.Context, sink.Work) sink.Result {
	return sink.Result{Outcome: sink.Committed}
}

func TestAStopGivesASourceTheTimeToKeepItsAcksBeforeATokenForgetsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(scenario{
			kind: pushedQueue, forgetsAcks: true, messages: 2, window: message.Amount{Messages: 10, Bytes: 100}, commitTime: time.Millisecond,
			ledger: epoch.Config{Policy: epoch.Policy{Count: 1}},
		})
		e, token := w.newEngine(), &forgetful{}
		require.NoError(t, e.Connect(t.Context()))
		a, err := e.Next(t.Context())
		require.NoError(t, err)
		require.NoError(t, errors.Join(a.Join(token), a.StageWrites(token, engine.Write{Write: row(0)})))
		a.Finish(nil)
		require.NoError(t, a.Wait(t.Context()))

		closed := make(chan struct{})
		go func() {
			e.Close(t.Context())
			close(closed)
		}()
		synctest.Wait()
		early := token.released.Load()
		<-closed
		require.Equal(t, [2]int64{0, 1}, [2]int64{early, token.released.Load()})
	})
}
