package engine_test

import (
	"errors"
	"flag"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A history of the engine costs about four of the ledger's. The command line overrides this.
func init() {
	if err := flag.Set("rapid.checks", "500"); err != nil {
		panic(err)
	}
}

func drawScenario(t *historytest.T) scenario {
	s := scenario{
		kind: sourceKind(t.Int("source", int(pushedQueue), int(outbox))), messages: t.Int("messages", 5, 80),
		window:  message.Amount{Messages: int64(t.Int("window", 8, 40)), Bytes: historytest.OneOf[int64](t, "bytes", 1<<20, 500)},
		threads: t.Int("threads", 1, 4), exact: t.Bool("exact"), seed: uint64(t.Roll("seed", 1000)), poison: map[int]bool{},
		passTime:   historytest.OneOf(t, "passTime", time.Millisecond, 50*time.Millisecond),
		commitTime: historytest.OneOf(t, "commitTime", time.Millisecond, 300*time.Millisecond),
		ledger: epoch.Config{
			Policy: epoch.Policy{Count: t.Int("count", 1, 10), Eager: t.Bool("eager")}, MaxAttempts: t.Int("attempts", 1, 3),
			Mixing: historytest.OneOf(t, "mixing", epoch.Separate, epoch.MayBatch, epoch.MayMerge),
		},
	}
	if s.output = output(t.Int("output", 0, int(joinedSink))); s.output == joinedSends && s.kind > pulledQueue {
		s.output = joinedSink
	}
	if s.output == joinedSink {
		s.capacity = t.Int("capacity", 0, 5)
	}
	s.outage = historytest.OneOf(t, "outage", 0, 2*time.Second, 30*time.Second)
	s.outageAt, s.outageError = t.Int("outageAt", 0, s.messages-5), historytest.OneOf(t, "outageError", outageErrors...)
	upsets := 3
	if s.outage > 0 && errors.Is(s.outageError, errOrdinary) {
		// Five messages must get to fail within the hearing, so none waits for a commit or for its epoch to fill. And there
		// is no poison, since such an outage may take its neighbours, which have failed before a success.
		s.commitTime, s.ledger.Policy.Eager = time.Millisecond, true
		if s.kind == offsetLog {
			// A record that is read or run again can keep the log's limit so far back that fewer than five are within it.
			upsets, s.capacity = 0, 0
		}
	} else {
		for range t.Int("poisons", 0, 4) {
			s.poison[t.Int("poison", 0, s.messages-1)] = true
		}
	}
	s.ledger.PaceWindow = s.ledger.Policy.Eager
	for range t.Int("upsets", 0, upsets) {
		s.upsets = append(s.upsets, upset{
			after: time.Duration(t.Int("after", 1, 40)) * max(s.passTime, s.commitTime) / 4,
			yield: historytest.OneOf(t, "yield", 0, engine.OnceAnswered, engine.OnceIdle),
		})
	}
	return s
}

// The order in which goroutines run is not drawn, so a history that has failed may need several runs to fail again.
func TestRandomHistoriesOfEverySourceMoveOnlyPoisonAndEnd(t *testing.T) {
	historytest.Check(t, func(h *historytest.T) {
		w := newWorld(drawScenario(h))
		synctest.Test(t, func(*testing.T) { w.run() })
		require.Empty(h, w.faults)
		undisturbed := w.outage == 0 && len(w.upsets)+w.capacity == 0 && w.window.Bytes > 500
		for n, passes := range w.passes {
			if w.exact && undisturbed && !w.poison[n] && passes != 1 {
				h.Fatalf("healthy message %d ran %d times under exact blame", n, passes)
			}
		}
	})
}

func TestAYieldCommitsWhatIsInThePipelineAndGivesBackTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(scenario{
			kind: offsetLog, messages: 6, window: message.Amount{Messages: 10, Bytes: 100}, passTime: time.Minute, commitTime: time.Second,
			ledger: epoch.Config{Policy: epoch.Policy{Count: 2}},
		})
		e := w.newEngine()
		defer e.Close(t.Context())
		require.NoError(t, e.Connect(t.Context()))
		a, err := e.Next(t.Context())
		require.NoError(t, err)

		w.session.intake.Yield(engine.OnceAnswered)
		go func() { a.Finish(w.process(a, false)) }()
		_, err = e.Next(t.Context())
		require.ErrorIs(t, err, engine.ErrDisconnected)
		assert.Equal(t, []bool{true, true, false, false, false, false}, w.settled)

		require.NoError(t, e.Connect(t.Context()))
		a, err = e.Next(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 2, numberOf(a.Epoch().Items[0].Delivery))
		assert.Empty(t, w.faults)
	})
}
