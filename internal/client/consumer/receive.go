package consumer

import (
	"cmp"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// received is the engine.Message of a broker.
type received struct {
	*message.Message
	tag transport.Tag
	// past is what is known of the message from earlier connections, or nil.
	past *past
}

func (r *received) Name() string { return r.ID.MessageID() }

func receivedOf(d *engine.Delivery) *received { return d.Message.(*received) }

// MessageOf gives the message of a delivery that came from a Source, and nil for any other. Nobody may change it.
func MessageOf(d *engine.Delivery) *message.Message {
	if r, ok := d.Message.(*received); ok {
		return r.Message
	}
	return nil
}

// receive is the connection's transport.Handler.
func (s *Session) receive(burst transport.Burst) {
	if observer := s.source.config.Observer; observer != nil {
		observer.Arrived(s, burst.Deliveries)
	}
	switch {
	case s.twins != nil:
		s.admitFirstTwins(burst)
	case !s.renewer.intercept(burst):
		s.admit(burst)
	}
}

// admit gives deliveries to the engine.
func (s *Session) admit(burst transport.Burst) {
	src := s.source
	arrivals, now := make([]engine.Arrival, 0, len(burst.Deliveries)), time.Now()
	src.mu.Lock()
	for _, d := range burst.Deliveries {
		d.Unreadable = cmp.Or(d.Unreadable, d.Packed)
		s.noteReturns(d, now)
		if d.Unreadable == nil {
			if s.admitted.Add(1) > s.share {
				continue // The broker gets it back unseen.
			}
			s.warnOfBlobs(d.Message)
		}
		r := &received{Message: d.Message, tag: d.Tag, past: src.history.find(d.Message)}
		a := engine.Arrival{
			Message: r, Size: d.Size, BodySize: bodySize(d), Key: d.Message.GroupID, Unreadable: d.Unreadable,
			Redelivered: d.Message.Redeliveries > 0, Redeliveries: int(d.Message.Redeliveries),
		}
		if a.Redeliveries > 1 && !src.config.CountsStops && s.Conn.Broker().CountsStops {
			a.Redeliveries = 1
		}
		if r.past != nil {
			a.Redeliveries, a.Record = max(0, a.Redeliveries-r.past.excused), r.past.record
		}
		arrivals = append(arrivals, a)
	}
	src.mu.Unlock()
	s.intake.Receive(arrivals, burst.WindowFull)

	if change := transport.PrefetchChangeOf(s.Conn); change.Due {
		s.yielding.Do(func() {
			src.config.Log.Infof("Subscribing again with a window of %d messages in place of %d, to fit max_in_flight_bytes to their size",
				change.Messages, s.window.Messages)
			s.intake.Yield(engine.OnceIdle)
		})
	}
}

// warnOfBlobs is all that can be done about them, since a message without a body is just as likely to be meant so.
func (s *Session) warnOfBlobs(m *message.Message) {
	if m.Body.Type == message.NoBody && s.Conn.Broker().BlanksBlobs {
		s.source.blobWarning.Do(func() {
			s.source.config.Log.Warnf("Message %q has no body, and is acked like any other. A BlobMessage arrives like this too, "+
				"without its URL: if this destination has those, have the sender put the URL in a property", m.ID.MessageID())
		})
	}
}

// bodySize is exact for text and bytes. A structured body has no size yet, so the wire's stands in.
func bodySize(d transport.Delivery) int64 {
	if body := &d.Message.Body; body.Value == nil || body.Section == message.DataSection {
		return int64(len(body.Data))
	}
	return d.Size - d.Expansion
}
