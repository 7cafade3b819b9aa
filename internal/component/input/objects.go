package input

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A Java object stays in a vendor's client that does not give its serialized bytes, and the pipeline sees an empty payload.
// Any output would write that without complaint, and the ack would then destroy the object. So such an object leaves its
// queue only by a joined send of its own, or as a dead letter.

// objectsOf gives the Java objects in an attempt's batch that an ack would take off their queue.
func (s *source) objectsOf(attempt *engine.Attempt, batch service.MessageBatch) (objects service.MessageBatch) {
	if s.request.Browse || !consumer.MessageOf(attempt.Epoch().Items[0].Delivery).FromJava {
		return nil
	}
	for _, msg := range batch {
		if !convert.OriginalOf(msg).Body.Kept.IsZero() {
			objects = append(objects, service.NewMessage(nil).WithContext(msg.Context())) // The pipeline may change its own.
		}
	}
	return objects
}

// admitObjects keeps objects out of a pipeline that cannot send them on, so that no output writes an empty payload for one.
func (s *source) admitObjects(objects service.MessageBatch) error {
	if len(objects) == 0 {
		return nil
	}
	if join.RelaysObjects(s.res) && s.format == convert.FormatBody {
		return nil
	}
	return errObjectLost(convert.OriginalOf(objects[0]))
}

// keepingObjects gives the pipeline's answer, unless that is an ack which would lose an object.
func keepingObjects(attempt *engine.Attempt, objects service.MessageBatch, answer error) error {
	for _, msg := range objects {
		if m := convert.OriginalOf(msg); answer == nil && !join.Blamed(msg.Context()) && !attempt.Forwards(m.Body.Kept) {
			return errObjectLost(m)
		}
	}
	return answer
}

func errObjectLost(m *message.Message) error {
	return failure.Error{Kind: failure.Invalid, Err: fmt.Errorf("message %q would be lost, because %w", m.ID.MessageID(), message.ErrKept)}
}
