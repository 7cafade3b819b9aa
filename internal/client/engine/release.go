package engine

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// ackLag is how long a source that confirms its acks early is given to write them to its disk. RabbitMQ takes a fifth of that.
const ackLag = time.Second

// Release tells the sinks that the source has settled some deliveries for good. It does not block.
func Release(settled []Claims) {
	for to, ids := range bySink(settled) {
		to.Release(ids)
	}
}

func bySink(settled []Claims) map[*joined][]sink.ID {
	ids := map[*joined][]sink.ID{}
	for _, claims := range settled {
		for _, c := range claims {
			ids[c.to] = append(ids[c.to], c.ids...)
		}
	}
	return ids
}

// release is Release for the deliveries that a commit has acked, once it is sure that the source has had the acks.
// The commit began at started.
func (s *session) release(acked []*Delivery, started time.Time, result Result) {
	settled := make([]Claims, len(acked))
	for i, d := range acked {
		settled[i] = d.claims
	}
	all := bySink(settled)
	if !result.Unconfirmed {
		s.noteConfirmed(started)
	} else if len(all) == 0 || s.confirm(s.sinkCtx) != nil {
		return
	}
	for to, ids := range all {
		if s.terms.ForgetsAcks && to.scope.Kind == sink.Token {
			s.releasing.Go(func() { s.releaseLater(to, ids) })
		} else {
			to.Release(ids)
		}
	}
}

// releaseLater is for a sink that forgets a claim as soon as it is released, and a source that would bring its latest
// messages back after a crash of its own. A stop waits for it too.
func (s *session) releaseLater(to *joined, ids []sink.ID) {
	select {
	case <-time.After(ackLag):
	case <-s.sinkCtx.Done():
		return
	}
	if s.confirm(s.sinkCtx) == nil {
		to.Release(ids)
	}
}

// confirm is a sink.Work.Confirm. A reader of copies takes nothing from other replicas, so it has nothing to prove.
func (s *session) confirm(ctx context.Context) error {
	started := time.Now()
	if !s.terms.Copies {
		if err := s.Confirm(ctx); err != nil {
			return err
		}
	}
	s.noteConfirmed(started)
	return nil
}

func (s *session) noteConfirmed(started time.Time) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if started.After(s.confirmed) {
		s.confirmed = started
	}
}

func (s *session) lastConfirmed() time.Time {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	return s.confirmed
}
