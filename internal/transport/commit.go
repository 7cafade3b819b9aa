package transport

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Work is what one commit does.
type Work struct {
	Sends []*message.Message // each to its own To
	Acks  []Tag
	// Transacted asks for one broker transaction. The caller has checked that the broker has
	// AtomicSend for the sends, and AtomicAck for the acks.
	Transacted bool
	// WantIDs asks for Result.IDs. It needs Broker.ReportsIDs, and no acks.
	WantIDs bool
	// Doubtful is set where the sends have failed before, or are dead letters. A transport then takes no short cut that
	// pays only if the broker accepts them at once.
	Doubtful bool
	// Rehearsal asks only whether the sends would be refused: none is made, and Committed means that none was refused. It needs
	// Transacted, no acks, and a vendor's client, since no other transport has a limit on its transactions.
	Rehearsal bool
}

// Outcome is how a commit ended.
type Outcome string

// The outcomes. After RolledBack and InDoubt, the connection has ended.
const (
	// Committed says that the broker has confirmed the work. The one exception is acks outside a transaction on a
	// broker that never answers them (see provider.AMQPQuirks.ConfirmsAcks). Those have only been queued for writing.
	Committed Outcome = "committed"
	// Refused says that some sends were not accepted, and nothing was acked. In a transaction nothing
	// was sent; without one, the other sends were. The connection lives on, unless Done is closed.
	Refused Outcome = "refused"
	// RolledBack says that none of the work took effect. The broker will deliver its messages again.
	RolledBack Outcome = "rolled_back"
	// InDoubt says that the work may have taken effect, but no answer came.
	InDoubt Outcome = "in_doubt"
)

// Result is what a commit reports.
type Result struct {
	Outcome Outcome
	// Refusals is set where the outcome is Refused, in the order of Work.Sends. See also Broker.SettlesTogether.
	Refusals Refusals
	// Err says why the outcome is not Committed. Where that is Refused, Err is Refusals.
	Err error
	// AcksUnconfirmed is set with Committed if the acks have only been written, because the broker answers none.
	AcksUnconfirmed bool
	// IDs answers Work.WantIDs with the JMSMessageID of each send, or "" for one that was refused.
	IDs []string
}

// CommittedResult is the result of a commit that the broker confirmed.
func CommittedResult() Result { return Result{Outcome: Committed} }

// RefusedResult is the result of a commit with at least one refused send.
func RefusedResult(refusals Refusals) Result {
	return Result{Outcome: Refused, Refusals: refusals, Err: refusals}
}

// RolledBackResult is the result of a commit whose connection ended before anything could take effect.
func RolledBackResult(cause error) Result { return Result{Outcome: RolledBack, Err: cause} }

// InDoubtResult is the result of a commit that was sent and never answered.
func InDoubtResult(cause error) Result {
	return Result{Outcome: InDoubt, Err: fmt.Errorf("the commit is in doubt, its outcome unknown: %w", cause)}
}

// Refusal is one send that the broker, or the protocol, will not take.
type Refusal struct {
	Index       int // in Work.Sends
	Destination message.Destination
	Reason      error
	// NotFound is set when the destination does not exist.
	NotFound bool
	// Full is set when the destination or the broker has no room for now, whatever the message, and also
	// where the broker's answer does not tell that from other causes.
	Full bool
	// Bulky is what BulkyProperty gives for the message, since a broker that limits its headers names none of them.
	Bulky string
}

// BulkyProperty names a property whose value has more than 64 KiB, if there is one.
func BulkyProperty(m *message.Message) (name string) {
	largest := 64 << 10
	for _, p := range m.Properties {
		text, _ := p.Value.(string)
		data, _ := p.Value.([]byte)
		if size := len(text) + len(data); size > largest {
			largest = size
			name, _ = p.Name()
		}
	}
	return name
}

// Refusals is the error of a refused commit. It is never empty.
type Refusals []Refusal

// Unwrap gives the reason that Error quotes.
func (r Refusals) Unwrap() error { return r[0].Reason }

func (r Refusals) Error() string {
	text := fmt.Sprintf("send to %s refused: %v", r[0].Destination, r[0].Reason)
	if r[0].Bulky != "" {
		text += fmt.Sprintf("; its largest property is %.100q", r[0].Bulky)
	}
	if len(r) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(r)-1)
	}
	return text
}
