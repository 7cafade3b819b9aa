package producer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestABatchIsCutToTheBrokersLimit(t *testing.T) {
	refused := func(r transport.Refusal) transport.Result { return transport.RefusedResult(transport.Refusals{r}) }
	var (
		ok       = transport.CommittedResult()
		invalid  = refused(transport.Refusal{Reason: assert.AnError})
		full     = refused(transport.Refusal{Reason: errors.New("full"), Full: true})
		tooLarge = refused(transport.Refusal{Reason: transport.ErrTransactionTooLarge})
		lost     = transport.RolledBackResult(errors.New("lost"))
	)
	// A step is a commit, or with a question mark a rehearsal, and its answer.
	type step struct {
		bodies string
		answer transport.Result
	}
	for name, c := range map[string]struct {
		transactions commit.Transactions
		batch        string
		steps        []step
		err          error
	}{
		"one that fits is whole":          {batch: "1234", steps: []step{{"1234", ok}}},
		"parts commit in order":           {batch: "123456789", steps: []step{{"5678?", ok}, {"9?", ok}, {"1234", ok}, {"5678", ok}, {"9", ok}}},
		"a bad message stops every part":  {batch: "12345", steps: []step{{"5?", invalid}}, err: assert.AnError},
		"a later part waits for room":     {batch: "12345", steps: []step{{"5?", ok}, {"1234", ok}, {"5", full}, {"5", full}, {"5", ok}}},
		"or for a new connection":         {batch: "12345", steps: []step{{"5?", ok}, {"1234", ok}, {"5", lost}, {"5", ok}}},
		"a late refusal fails the batch":  {batch: "12345", steps: []step{{"5?", ok}, {"1234", ok}, {"5", invalid}}, err: assert.AnError},
		"a lower limit is learned":        {batch: "1234", steps: []step{{"1234", tooLarge}, {"34?", ok}, {"12", ok}, {"34", ok}}},
		"a required transaction is whole": {commit.TransactionsRequired, "12345", []step{{"12345", tooLarge}}, transport.ErrTransactionTooLarge},
		"no transaction has no limit":     {commit.TransactionsNone, "12345", []step{{"12345", ok}}, nil},
		"and so none to learn":            {commit.TransactionsNone, "12345", []step{{"12345", tooLarge}}, transport.ErrTransactionTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &peer{t: t, commits: make(chan pending, 100)}
				p.limit.Operations = 4
				p.producer = New(Config{Dialer: p, Transactions: c.transactions, Log: p, Metrics: metrics{p}})
				require.NoError(t, p.producer.Connect(t.Context()))
				defer p.producer.Close(t.Context())
				result := p.send(t.Context(), "a", c.batch)
				for _, s := range c.steps {
					p.expect(s.bodies)[0].answer <- s.answer
					time.Sleep(2 * maxPause)
				}
				p.expect()
				assert.ErrorIs(t, <-result, c.err)
			})
		})
	}
}

func TestAStopEndsTheWaitOfALaterPartAndFailsItsBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{t: t, commits: make(chan pending, 100)}
		p.limit.Operations = 4
		p.producer = New(Config{Dialer: p, Log: p, Metrics: metrics{p}, Transactions: commit.TransactionsAuto})
		require.NoError(t, p.producer.Connect(t.Context()))
		defer p.producer.Close(t.Context())
		ctx, stop := context.WithCancel(t.Context())
		result := p.send(ctx, "a", "12345")
		succeed(p.expect("5?")...)
		succeed(p.expect("1234")...)
		p.expect("5")[0].end(transport.RefusedResult(transport.Refusals{{Reason: errors.New("full"), Full: true}}))
		stop()
		assert.ErrorIs(t, <-result, context.Canceled)
	})
}

func TestBatchesShareNoCommitBeyondTheLimit(t *testing.T) {
	busy(t, commit.TransactionsAuto, func(t *testing.T, p *peer, first pending) {
		p.limit.Sends = 4
		p.send(t.Context(), "a", "123")
		p.send(t.Context(), "a", "45")
		succeed(p.expect("123")...)
		succeed(first)
		succeed(p.expect("45")...)
	})
}
