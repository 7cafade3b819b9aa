package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func moveCommand() *cli.Command {
	return &cli.Command{
		Name:  "move",
		Usage: "Move messages to another queue or another broker, or dead letters back to their origin",
		Description: `Each message leaves and arrives in one transaction, so exactly once, even if the command is killed. On RabbitMQ,
and on Artemis over STOMP, it is sent first and then acknowledged, so a failure can leave it on both queues.

A message keeps its id, headers, properties and body, as far as the protocol carries them. It loses what its broker wrote
for itself, a duplicate id, and an expiry that has passed. One from the broker's own dead-letter queue gains dead_letter_origin.
Where it must get a new id, as through a vendor's client, replayed_message_id holds its first.

With --to-origin, a dead letter also loses its dead_letter_* properties and its expiry. Its origin is dead_letter_origin,
or the queue that the broker noted, or else the one that it was first sent to. A topic is never taken for an origin,
since every subscriber would get the message again. --to then takes the messages that name no origin.
An origin such as jndi:orders is followed only if --to repeats it.

With --to-url or --to-config, the queue is on another broker, and the move is exactly once from any source. That broker keeps
a state queue, which records what has arrived in the same transaction. After a kill, run the same command again: what had arrived
is taken off the source and not sent twice. Such messages count towards --limit. A message with no id stops the move.
Each gains the property benthos_jms_moved, so that one which is moved back is not taken for a repeat when it crosses again.

The move stops at the first message that is refused or has nowhere to go. Where the broker can count the queue, it takes
no more than it held at the start. Elsewhere it stops if a message comes back.

  benthos-jms jms move --url amqp://localhost:5672 --queue orders --to orders.held --selector "region = 'EU'"
  benthos-jms jms move --url amqp://localhost:5672 --queue orders.dead --to-origin --limit 1
  benthos-jms jms move --url amqp://localhost:5672 --queue orders --to-url amqp://localhost:5690 --to orders`,
		Flags: slices.Concat(queueFlags("move", "move only the first `N` messages", 0), []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the `QUEUE` to move them to"},
			&cli.BoolFlag{Name: "to-origin", Usage: "send each dead letter back to the queue that it came from"},
		}, remoteFlags(), []cli.Flag{jsonFlag("print the result as a JSON object")}),
		Action: runMove,
	}
}

type moveReport struct {
	Queue       string `json:"queue"`
	Moved       int64  `json:"moved"`
	ExactlyOnce bool   `json:"exactly_once"`
	// Repeats counts those of Moved that the other broker had already. It is left out of a move within one broker.
	Repeats *int64 `json:"repeats_dropped,omitempty"`
	// Scheduled counts the messages that were left because they are not yet due. It is left out where that is not known.
	Scheduled *int64 `json:"scheduled_left,omitempty"`
	Done      bool   `json:"done"`
}

func runMove(c *cli.Context) error {
	q, limit, err := readQueue(c, "drain")
	if err != nil {
		return err
	}
	m := &mover{from: q.Destination(), toOrigin: c.Bool("to-origin")}
	if other, err := readRemote(c); err != nil {
		return err
	} else if other != nil {
		return runOnScreen(c, (&crossing{mover: m, target: other, queue: q, limit: limit}).run)
	}
	if c.IsSet("to") {
		if m.to, err = q.MoveTo(c.String("to")); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	} else if !m.toOrigin {
		return errors.New("say where the messages go, with --to or --to-origin")
	}
	return runOnScreen(c, func(ctx context.Context, res *service.Resources, s *screen) error {
		t, err := planTaking(ctx, q, limit, res, s)
		if err != nil {
			return err
		}
		if err := m.prepare(ctx, t, res.Logger()); err != nil {
			return err
		}
		n, err := t.run(ctx, "Moving", m.stage)
		once := m.broker.AtomicAck && m.broker.CheckJoin(transport.Source{Destination: m.from}) == nil
		return s.result(err, moveReport{m.from.Name, n, once, nil, t.scheduled, err == nil}, fmt.Sprintf("Moved %s from %s to %s, %s",
			messages(n), described(q), m.target(), map[bool]string{true: "exactly once", false: "at least once"}[once]))
	})
}

// mover stages a copy of each message on its epoch, so that both commit together.
type mover struct {
	from     message.Destination
	to       message.Destination // It is zero with --to-origin alone.
	toOrigin bool
	// broker is the one that the messages are sent to.
	broker transport.Broker
	// laps tells a message that has come back. It is nil where the queue's depth bounds the move.
	laps *laps
}

func (m *mover) target() string {
	switch {
	case !m.toOrigin:
		return m.to.String()
	case m.to.IsZero():
		return "their origin"
	}
	return "their origin or " + m.to.String()
}

// prepare fits the move to the broker that has answered.
func (m *mover) prepare(ctx context.Context, t *taking, log *service.Logger) error {
	m.broker, m.laps = t.depth.Broker, lapsFor(t)
	if !m.to.IsZero() {
		if err := m.broker.Names.CheckTarget(m.to); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		if m.returnsHere(m.to) {
			return fmt.Errorf("%s would get its own messages back: choose another queue with --to", m.from)
		}
	}
	if t.empty {
		return nil
	}
	warnIfUntyped(m.broker, log)
	return checkEncoding(ctx, t.queue, m.broker)
}

func warnIfUntyped(source transport.Broker, log *service.Logger) {
	if source.Untyped {
		log.Warnf("%s makes every property a string, and may drop a header: an amqp:// URL keeps them", source)
	}
}

// reads reports whether a consumer of one name would get what is sent to another, on the same broker.
func reads(names *provider.Names, from, to message.Destination) bool {
	return len(names.Reads(names.Plain(from), names.Plain(to))) > 0
}

func (m *mover) returnsHere(to message.Destination) bool { return reads(&m.broker.Names, m.from, to) }

func (m *mover) stage(attempt *engine.Attempt, taken int64) error {
	sends, err := m.sends(attempt, taken, m.moved)
	if err != nil {
		return err
	}
	return attempt.Stage(sends...)
}

// sends gives a send for each delivery of an attempt, in their order.
func (m *mover) sends(attempt *engine.Attempt, taken int64, replace func(*message.Message, int64) (*message.Message, error)) ([]engine.Send, error) {
	items, now := attempt.Epoch().Items, time.Now().UnixMilli()
	if m.laps != nil {
		if err := m.laps.check(attempt, taken); err != nil {
			return nil, err
		}
	}
	sends := make([]engine.Send, len(items))
	for i, item := range items {
		moved, err := replace(consumer.MessageOf(item.Delivery), now)
		if err != nil {
			return nil, fmt.Errorf("the move stops short of %s: %w", named(consumer.MessageOf(item.Delivery)), err)
		}
		sends[i].Message = moved
	}
	return sends, nil
}

func named(m *message.Message) string {
	if m.ID.IsZero() {
		return "a message"
	}
	return fmt.Sprintf("message %q", m.ID.MessageID())
}

// moved gives the message to send in place of one that was received.
func (m *mover) moved(original *message.Message, now int64) (*message.Message, error) {
	if !m.toOrigin {
		return m.copied(original, now), nil
	}
	origin := input.OriginOf(original)
	var fault string
	switch {
	case origin.IsZero() || m.returnsHere(origin):
		fault = "it names no origin"
	case origin.Kind != message.Queue || m.broker.Names.Several(origin):
		fault = fmt.Sprintf("its origin, %.200q, is not one queue, so others might get it again", origin)
	case m.broker.Management.Takes(origin):
		// Any sender can write an origin, and the move may run with an administrator's login.
		fault = "its origin is the broker's management"
	case m.to.Lookup && m.to.String() == origin.Name:
		return input.Revived(original, m.to, now), nil
	case strings.HasPrefix(origin.Name, message.LookupPrefix):
		// Sent as it is, this name would make a new queue. It is not looked up either, since any sender can have written it.
		fault = fmt.Sprintf("its origin, %.200q, is a name in JNDI", origin.Name)
	default:
		return input.Revived(original, origin, now), nil
	}
	if m.to.IsZero() {
		return nil, fmt.Errorf("%s; give --to for such messages, or leave them out with --selector", fault)
	}
	return m.copied(original, now), nil
}

// copied gives the message for --to. Where that gets a new id, only the note of its first one lets laps tell it again.
func (m *mover) copied(original *message.Message, now int64) *message.Message {
	moved := input.Moved(original, m.to, now)
	if m.broker.ReplacesID {
		input.NoteFirstID(moved)
	}
	return moved
}
