// Package join lets an output find the unit of work that a message belongs to, which is an engine's attempt, and stage
// its writes there. Outputs import this package, and no input.
package join

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// member is the context of a message that an input has made from a delivery. Every message that the pipeline makes
// from that one keeps it.
type member struct {
	context.Context
	attempt  *engine.Attempt
	delivery *engine.Delivery
}

type memberKey struct{}

func (m *member) Value(key any) any {
	if key == (memberKey{}) {
		return m
	}
	return m.Context.Value(key)
}

// Context gives the context for the message of a delivery in an attempt.
func Context(attempt *engine.Attempt, d *engine.Delivery) context.Context {
	return &member{Context: context.Background(), attempt: attempt, delivery: d}
}

// Of returns the attempt and the delivery that a message's context names. They are nil if the message did not come
// straight from one of our inputs.
func Of(message context.Context) (*engine.Attempt, *engine.Delivery) {
	if m, ok := message.Value(memberKey{}).(*member); ok {
		return m.attempt, m.delivery
	}
	return nil, nil
}

// Share is the part of a batch that belongs to one attempt.
type Share struct {
	Attempt *engine.Attempt
	// Indexes are the places of its messages in the batch, and From has the delivery that each was made from.
	Indexes []int
	From    []*engine.Delivery
}

var errNoAttempt = errors.New("transactions: join needs a message of a live epoch, but this one did not come straight from a jms_input, " +
	"a kafka_input or a sql_input: remove any buffer, or set transactions to auto, for which a jms_output needs its own urls")

// Shares divides a batch by attempt, in the order of the batch.
//
// An output must check every share before it stages any. If something above it retries the write, it would otherwise
// stage part of the batch again.
func Shares(batch service.MessageBatch) ([]Share, error) {
	var shares []Share
	places := map[*engine.Attempt]int{}
	for i, msg := range batch {
		attempt, from := Of(msg.Context())
		if attempt == nil {
			return nil, errNoAttempt
		}
		place, known := places[attempt]
		if !known {
			size := min(len(batch)-i, len(attempt.Epoch().Items))
			place, places[attempt] = len(shares), len(shares)
			shares = append(shares, Share{Attempt: attempt, Indexes: make([]int, 0, size), From: make([]*engine.Delivery, 0, size)})
		}
		share := &shares[place]
		share.Indexes, share.From = append(share.Indexes, i), append(share.From, from)
	}
	return shares, nil
}

// Refusal is the error of an output that cannot join an attempt. The cause lies in the config or the
// broker, and would fail every message, so it must not send them all to dead_letter.
func Refusal(cause error) error {
	return failure.Error{Kind: failure.Unreached, Err: fmt.Errorf("transactions: join is refused: %w", cause)}
}

// StageWrites is the WriteBatch of an output that joins as a sink. It stages the write of each message on
// that message's epoch, and returns at once: the sink performs them when the epoch commits.
func StageWrites(s sink.Sink, batch service.MessageBatch, writes []sink.Write) error {
	shares, err := Shares(batch)
	if err != nil {
		return err
	}
	for _, share := range shares {
		if err := share.Attempt.Join(s); err != nil {
			return Refusal(err)
		}
	}
	for _, share := range shares {
		own := make([]engine.Write, len(share.Indexes))
		for i, index := range share.Indexes {
			own[i] = engine.Write{Write: writes[index], From: share.From[i]}
		}
		if err := share.Attempt.StageWrites(s, own...); err != nil {
			return Refusal(err)
		}
	}
	return nil
}

type objectRelayKey struct{}

// NoteObjectRelay records that the config has an output which can send a Java object on.
func NoteObjectRelay(res *service.Resources) { res.SetGeneric(objectRelayKey{}, true) }

// RelaysObjects reports whether the config has such an output.
func RelaysObjects(res *service.Resources) bool {
	_, relays := res.GetGeneric(objectRelayKey{})
	return relays
}

type tokenKey struct{}

// NoteToken records that the config has an output which joins by a token.
func NoteToken(res *service.Resources) { res.SetGeneric(tokenKey{}, true) }

// HasToken reports whether the config has such an output.
func HasToken(res *service.Resources) bool {
	_, has := res.GetGeneric(tokenKey{})
	return has
}
