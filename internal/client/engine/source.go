package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Source is where messages come from: a broker's queue, Kafka's topics or an outbox table.
type Source interface {
	// Open makes a session, on which nothing is received yet. The engine closes each session before it opens the next.
	Open(ctx context.Context) (Session, error)
}

// Session is one connection to a source. A delivery that it has not committed by its end comes again, on a later
// session or to another replica. Its methods are safe for concurrent use, and its errors never quote a payload.
type Session interface {
	Terms() Terms
	Claimable

	// Start begins the deliveries, and returns once the source has accepted the request. ctx bounds only the call.
	Start(ctx context.Context, intake Intake) error

	// Allow gives the total that may be delivered over the life of the session. The bytes are a soft bound: a
	// message may be delivered while any are left. The engine holds its lock, so Allow must not block or call the intake.
	Allow(total message.Amount)

	// Commit settles deliveries. One call at a time has acks and one has letters, and those two may overlap.
	// Deliveries commit in any order.
	Commit(ctx context.Context, work Work) Result

	// Done is closed when the session has failed or been closed. Err then says why.
	Done() <-chan struct{}
	Err() error

	// Close gives back every delivery that has not been committed. It is called once, when no commit is under way.
	// It ends the session in good order while ctx lasts, and must bound its own waits.
	Close(ctx context.Context, ending Ending)
}

// Refused marks an error of Open or Start as the source's own answer, which unlike a failure of the network may well be
// the same next time. A drain ends if it keeps getting one.
type Refused struct{ Err error }

func (r Refused) Error() string { return r.Err.Error() }
func (r Refused) Unwrap() error { return r.Err }

// Puller is a Session whose Terms have Together. It delivers nothing unasked.
type Puller interface {
	// Pull receives at most limit, and waits up to wait for the first message. The deliveries reach the intake
	// before Pull returns their number. No commit overlaps a pull.
	Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error)
}

// Enroller is a Session whose messages have no identity until it has recorded one for each.
type Enroller interface {
	// Enrol does that for those of the deliveries that lack one. After an error, the session has ended.
	Enrol(ctx context.Context, deliveries []*Delivery) error
}

// Claimable is the part of a Session that lets a sink claim its deliveries.
type Claimable interface {
	// Identify gives the identity of a message, which is the same each time that it is delivered. A business key,
	// unless it is empty, takes the place of the message's id and content.
	Identify(m Message, key string) (sink.Identity, error)
	// Confirm returns nil once the source has answered something that was sent after the call began. That shows that
	// no other replica has settled the session's deliveries.
	Confirm(ctx context.Context) error
}

// Terms is what a session can do. It does not change.
type Terms struct {
	epoch.Terms
	// LettersPerCommit bounds the dead letters of one commit. It is 1 where a refusal of one would leave the others
	// moved and not settled.
	LettersPerCommit int
	// NoSends says why a commit cannot hold the sends of a joined jms_output, or is nil if it can.
	NoSends error
	// Copies is set if the session only reads copies, so that its commits take nothing from the source.
	Copies bool
	// Releases is set if a commit settles deliveries at the source only some time later. The session then calls Release.
	Releases bool
	// ForgetsAcks is set if the source confirms a commit before that has reached its disk.
	ForgetsAcks bool
	// StartsAtOnce is set if messages are kept for us only once the session has started, as a topic's are. Any other
	// session starts only when the outputs have connected.
	StartsAtOnce bool
}

// Intake is the engine as a session sees it. No method waits for the network or the pipeline. They take the engine's
// lock, so the caller must hold no lock that Allow needs.
type Intake interface {
	// Receive takes deliveries in their order, and does not keep the slice. With exhausted, the source itself will send
	// no more until something commits.
	Receive(arrivals []Arrival, exhausted bool)
	// Yield asks the engine to commit what it can, close the session and open another.
	Yield(when Moment)
	// Status says how the engine is getting on.
	Status() Status
}

// Moment says how much the engine finishes before it yields a session.
type Moment uint8

const (
	// OnceIdle lets every delivery run. Only those that keep failing are given back.
	OnceIdle Moment = iota + 1
	// OnceAnswered hands out nothing more, and waits only for what is in the pipeline.
	OnceAnswered
)

// Message is what a source has received, in the source's own type.
type Message interface {
	// Name gives the message's id, by which a log may name it.
	Name() string
	// Mentions reports whether the payload or a header holds some text. An error that quotes such text proves nothing.
	Mentions(text string) bool
}

// Arrival is a message as it enters the window.
type Arrival struct {
	Message Message
	// Size counts against the window, and BodySize against the batch policy.
	Size, BodySize int64
	// Key is the key that ordering uses unless the config gives another. The messages that have none count as one key.
	Key string
	// Redelivered is set if the source says that it has delivered the message before, and Redeliveries is how many of
	// those deliveries count against it.
	Redelivered  bool
	Redeliveries int
	// Resumed is set by a source that cannot say so, for a message that an earlier reader may well have had.
	Resumed bool
	// Record is what earlier sessions hold against the message, or nil.
	Record *epoch.Record
	// Unreadable says why the message cannot be passed on. Unless the session is a Puller, the source sets such a
	// message aside, and it is never committed.
	Unreadable error
}

// Delivery is one message as it was received on one session.
type Delivery struct {
	Message Message
	Key     ulid.ULID // Keys sort in order of arrival.

	redelivered bool
	claiming
}

// Work is what one commit does.
type Work struct {
	Acks []*Delivery
	// Sends take effect together with the acks, or not at all.
	Sends []Send
	// Letters are moved to the dead-letter destination, and only then settled. Their deliveries are not in Acks.
	Letters []Letter
	// Doubtful is set if any of the work has failed before.
	Doubtful bool
}

// Send is a message for the source's own broker, which a joined jms_output has staged.
type Send struct {
	Message *message.Message
	// Dropped, if set, lets the epoch commit without a message whose temporary destination has gone,
	// and is told when it has.
	Dropped func(*message.Message)
	// From is the delivery that the message was made from, if that is known.
	From *Delivery
}

// Letter is a delivery that has been given up on.
type Letter struct {
	Delivery *Delivery
	Rule     epoch.Rule
	Attempts int
	// Cause is nil under max_deliveries. It may quote the payload, so it belongs in the letter and never in a log.
	Cause error
}

// maxReasonLength bounds the reason in a dead letter, in bytes.
const maxReasonLength = 1000

// Reason words the cause for the dead letter. It may end in the middle of a character.
func (l Letter) Reason() string {
	reason := fmt.Sprintf("%s: %v", l.Rule, l.Cause)
	if l.Rule == epoch.MaxAttempts {
		reason = l.Cause.Error() // It stays as it is, since configs match on that text.
	}
	return reason[:min(len(reason), maxReasonLength)]
}

// Result is what a commit reports. After any outcome but Committed and Refused, the session must have ended.
type Result struct {
	Outcome transport.Outcome
	// Refusals has the sends and letters that were not accepted, in their order. With Refused, nothing was settled.
	// A Puller may also give them with RolledBack.
	Refusals []Refusal
	// Err says why the outcome is RolledBack or InDoubt.
	Err error
	// Unconfirmed is set with Committed if the source has yet to answer the acks. It is not needed with Terms.Releases.
	Unconfirmed bool
}

// Refusal is one send or letter that was not accepted.
type Refusal struct {
	// Index counts the sends of the work, and then its letters.
	Index int
	Err   error
}

// Ending is what the engine knows of a session that is over.
type Ending struct {
	// RolledBack has every delivery that was held.
	RolledBack []epoch.RolledBack[*Delivery]
	// InDoubt counts the epochs among those whose commit was never answered.
	InDoubt int
	// GaveUp is set if the deliveries go back because they could not commit together.
	GaveUp bool
	// Record is set if a Puller's commit held a single delivery, and was rolled back for a send of that one.
	Record *epoch.Record
}

// Status is how an engine is getting on.
type Status struct {
	epoch.Status
	// Stalled is set while nothing can be sent on: in an outage, and while the outputs are not connected.
	Stalled bool
	// Failure is what may be logged of the cause of that, or else of the latest failure.
	Failure string
	// Bursts counts the calls of Intake.Receive on the latest session, and SetAside what that has set aside.
	Bursts   int64
	SetAside message.Amount
	// Ending is set once that session is over, or is to be yielded.
	Ending bool
}
