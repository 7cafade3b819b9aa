package jvm

import (
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// refusal is a message that the helper could not build or send.
type refusal struct {
	index int
	causes
}

// sent is what became of the sends of one call.
type sent struct {
	// tried is false where some could not even be built. None was then sent, and the session is untouched.
	tried    bool
	refusals transport.Refusals
	ids      []string // These come only outside a transaction.
}

// send sends messages on a lane, and neither commits nor rolls back. After an error, the connection has ended.
func (c *conn) send(l *lane, messages []*message.Message) (sent, error) {
	result, err := c.sendOnce(l, messages, true)
	for _, last := range []bool{false, true} {
		if err != nil || result.tried || !slices.ContainsFunc(result.refusals, func(r transport.Refusal) bool { return messages[r.Index].DeadLetter }) {
			break
		}
		messages = slices.Clone(messages)
		for _, r := range result.refusals {
			if m := messages[r.Index]; m.DeadLetter {
				messages[r.Index] = salvaged(m, last)
			}
		}
		result, err = c.sendOnce(l, messages, true)
	}
	return result, err
}

// build has the client make the messages, which shows those that it finds invalid, and sends none.
func (c *conn) build(l *lane, messages []*message.Message) (sent, error) {
	return c.sendOnce(l, messages, false)
}

func (c *conn) sendOnce(l *lane, messages []*message.Message, wanted bool) (result sent, _ error) {
	c.sending.Add(1)
	defer c.sending.Add(-1)
	mayKeep := l.id == inputLane || l.id == rehearsalLane
	var written []int // This has the index of each message that the helper is given.
	r := newRequest(opBuild, l.id)
	r.buf = slices.Grow(r.buf, min(2*chunkBytes, len(messages)<<11))
	for i, m := range messages {
		if err := c.encode(r, m, mayKeep); err != nil {
			result.refusals = append(result.refusals, transport.Refusal{Index: i, Destination: m.To, Reason: err})
		} else {
			written = append(written, i)
		}
		if len(r.buf) >= chunkBytes || i == len(messages)-1 {
			c.write(r)
			r.buf = r.buf[:headerBytes]
		}
	}
	a, err := c.call(l, newRequest(opSend, l.id).flag(wanted && result.refusals == nil))
	if err != nil {
		return sent{}, c.fail(err)
	}
	for _, refused := range a.refusals {
		i := written[refused.index]
		result.refusals = append(result.refusals, refusalOf(i, messages[i], c.secrets.withContentOf(messages[i]).explain(refused.causes)))
	}
	slices.SortFunc(result.refusals, func(a, b transport.Refusal) int { return a.Index - b.Index })
	if result.tried = a.flag(); result.tried && !l.transacted {
		for range messages {
			result.ids = append(result.ids, a.string())
		}
	}
	return result, nil
}

func refusalOf(index int, m *message.Message, e *exception) transport.Refusal {
	return transport.Refusal{
		Index: index, Destination: m.To, Reason: e,
		NotFound: e.known.NotFound || e.has("InvalidDestinationException"),
		Full:     !e.known.TooLarge && (e.known.Full || e.has("ResourceAllocationException")),
	}
}

// tooLarge gives the reason of a refusal that is about the size of the transaction and not its message, or nil.
func tooLarge(refusals transport.Refusals) error {
	for _, r := range refusals {
		if errors.Is(r.Reason, transport.ErrTransactionTooLarge) {
			return r.Reason
		}
	}
	return nil
}
