package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// session delivers a Reader's records to the engine. The engine cannot give back single deliveries, so a session ends
// when a partition goes whose records it has. The Reader stays in its group meanwhile.
type session struct {
	reader *Reader
	// life ends, with its cause, when the session fails or is closed.
	life       context.Context
	end        context.CancelCauseFunc
	delivering sync.WaitGroup

	// The reader's lock guards the rest.
	intake             engine.Intake
	allowed, delivered message.Amount
	// toldExhausted is set if the engine knows that the reading has stopped. It forgets that at each commit.
	toldExhausted bool
}

var errNoSends = errors.New("kafka_input has no transaction for a jms_output to share: give the output urls and a state_queue, and run jms init")

// Terms allows one letter to a commit, since the letters are written with no transaction.
func (s *session) Terms() engine.Terms {
	window := message.Amount{Messages: int64(s.reader.config.Limit), Bytes: s.reader.config.WindowBytes}
	return engine.Terms{Terms: epoch.Terms{Window: window}, LettersPerCommit: 1, NoSends: errNoSends, Releases: true}
}

func (s *session) Start(_ context.Context, intake engine.Intake) error {
	s.reader.change(func() { s.intake = intake })
	s.delivering.Go(s.deliver)
	return nil
}

func (s *session) Allow(total message.Amount) {
	r := s.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.allowed = total; len(r.progress.waiting) > 0 {
		r.changed.signal()
	}
}

// deliver passes records on as the engine allows, for as long as the session lasts.
func (s *session) deliver() {
	var records []*Fetched
	var exhausted bool
	for s.reader.await(s.life, func() (news bool) {
		records, exhausted, news = s.take()
		return news
	}) {
		arrivals := make([]engine.Arrival, len(records))
		for i, record := range records {
			arrivals[i] = record.arrival()
		}
		s.intake.Receive(arrivals, exhausted)
	}
}

// take gives what the engine should hear next, if there is any news. The caller holds the reader's lock.
func (s *session) take() (records []*Fetched, exhausted, news bool) {
	r, p := s.reader, &s.reader.progress
	records, taken := p.deliver(s.allowed.Minus(s.delivered))
	s.delivered = s.delivered.Plus(taken)
	if len(records) > 0 {
		r.changed.signal()
	}
	// Offsets that can be committed will make room with no help from the engine.
	exhausted = len(p.waiting) == 0 && p.held-p.committable >= r.config.Limit
	news = len(records) > 0 || exhausted && !s.toldExhausted
	s.toldExhausted = exhausted
	return records, exhausted, news
}

// Commit writes the letters, and then marks the records as done. Their offsets are committed later.
func (s *session) Commit(ctx context.Context, work engine.Work) engine.Result {
	if err := s.Err(); err != nil {
		return engine.Result{Outcome: transport.RolledBack, Err: err}
	}
	r := s.reader
	for i, letter := range work.Letters {
		if err := r.writeLetters(ctx, []*Record{r.config.Letter(letter)}); err != nil {
			r.change(func() { s.toldExhausted = false })
			return engine.Result{Outcome: transport.Refused, Refusals: []engine.Refusal{{Index: i, Err: err}}}
		}
	}
	r.change(func() {
		for _, delivery := range work.Acks {
			record := delivery.Message.(*Fetched)
			record.slot.claims = delivery.Claims()
			r.progress.done(record)
		}
		for _, letter := range work.Letters {
			r.progress.done(letter.Delivery.Message.(*Fetched))
		}
		s.toldExhausted = false
	})
	return engine.Result{Outcome: transport.Committed}
}

func (s *session) Done() <-chan struct{} { return s.life.Done() }

func (s *session) Err() error { return context.Cause(s.life) }

// Close leaves the records that are not done for the next session, and commits the offsets of those that are.
func (s *session) Close(ctx context.Context, _ engine.Ending) {
	r := s.reader
	if cause := s.Err(); cause != nil {
		r.config.Log.Warnf("The records that are in the pipeline will be read again, since %v", cause)
	}
	s.end(errClosed)
	s.delivering.Wait()
	r.change(func() {
		r.progress.giveBack()
		r.session = nil
	})
	_ = r.commit(ctx) // The reader tries again, and reports a failure then.
}
