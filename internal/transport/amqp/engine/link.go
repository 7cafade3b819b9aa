package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Role says what a link is for.
type Role uint8

// The roles.
const (
	Sender Role = iota
	Receiver
	// Coordinator is a sender whose target is the broker's transaction coordinator.
	Coordinator
	inquirer
)

// Link is the adapter's side of a link that go-amqp attaches. The adapter's lock guards it.
type Link struct {
	name string
	role Role
	// AsksCopies, set before a receiver is attached, asks for the distribution mode copy.
	AsksCopies bool
	// KeepsWhole, if set before a receiver is attached, is shown the start of each message that is over the limit, and
	// says whether to keep the rest after all.
	KeepsWhole func(start []byte) bool

	handle        uint32 // our handle, not the broker's
	open          bool
	ended         error
	deliveryCount uint32
	credit        uint32

	// Only a sender uses these.
	sending        bool // a message is half written
	senders        int  // calls of Send under way
	draining       bool // the broker has asked us to use up our credit, and awaits the answer
	maxMessageSize int64
	offers         []string // its own capabilities, and its target's

	// Only a receiver uses these.
	maxBytes int64 // the size past which a message is skipped
	partial  *Incoming
	source   Terminus
	leaving  bool // we have asked for the detach
	closed   bool // the broker's detach had its closed flag set
}

// RemoteError is an error that the broker sent. Its fields are for classifying it, and may hold secrets. Only
// the text of Error is safe to log.
type RemoteError struct {
	Condition   string
	Description string
	text        string
}

func (e *RemoteError) Error() string { return e.text }

// Quote makes the error a transport.Quoter.
func (e *RemoteError) Quote() string { return e.Description + " (" + e.Condition + ")" }

func (a *Adapter) remoteError(field amqpcodec.Field) *RemoteError {
	var f [errorInfo + 1]amqpcodec.Field
	_, _ = field.Composite(f[:]) // an error that we cannot read is still an error
	description := f[errorDescription].String()
	_ = f[errorInfo].Pairs(func(key, value amqpcodec.Field) error {
		if key.String() == "invalid-field" {
			description = strings.TrimSuffix("invalid "+value.String()+": "+description, ": ")
		}
		return nil
	})
	e := &RemoteError{Condition: f[errorCondition].String(), Description: transport.Headline(description)}
	switch condition := a.options.Reason(e.Condition); {
	case condition == "":
		e.text = "it gave no reason"
	case e.Description == "":
		e.text = condition
	default:
		e.text = fmt.Sprintf("%s (%s)", a.options.Reason(description), condition)
	}
	return e
}

// Expect announces a link that go-amqp is about to attach under this name.
// A receiver skips the bodies of messages larger than maxMessageBytes.
func (a *Adapter) Expect(name string, role Role, maxMessageBytes int64) *Link {
	a.mu.Lock()
	defer a.mu.Unlock()
	link := &Link{name: name, role: role, maxBytes: maxMessageBytes}
	a.links[name] = link
	return link
}

// Ended gives the reason that a link is no longer attached, or nil.
func (a *Adapter) Ended(link *Link) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return link.ended
}

// Offered reports whether the broker offered a capability, on the connection or on a sender.
func (a *Adapter) Offered(link *Link, capability string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(a.peer.offers, capability) || slices.Contains(link.offers, capability)
}

var (
	allOutcomes = amqpcodec.Encode(func(w *amqpcodec.Writer) {
		w.Symbols("amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list")
	})
	coordinatorTarget = amqpcodec.Compose(amqpcodec.Coordinator, amqpcodec.Encode(func(w *amqpcodec.Writer) {
		w.Symbols("amqp:local-transactions")
	}))
	deleteOnClose = amqpcodec.Encode(func(w *amqpcodec.Writer) {
		defer w.End(w.Map())
		w.Symbol("lifetime-policy")
		w.Field(amqpcodec.Compose(amqpcodec.DeleteOnClose))
	})
)

func (a *Adapter) beforeAttach(f *fields) error {
	link := a.links[f[attachName].String()]
	if link == nil {
		return errors.New("a link was attached that the adapter did not expect")
	}
	link.handle = f[attachHandle].Uint32()

	source, target := make([]amqpcodec.Field, sourceFieldCount), make([]amqpcodec.Field, targetFieldCount)
	_, sourceErr := f[attachSource].Composite(source)
	_, targetErr := f[attachTarget].Composite(target)
	// Without the list of outcomes, a broker may answer a refused send by closing the link.
	source[sourceOutcomes] = allOutcomes
	switch {
	case link.role == Receiver:
		source[sourceDefaultOutcome] = failed
		if link.AsksCopies {
			source[sourceMode] = symbol("copy")
		}
	case link.role == Coordinator:
		f[attachTarget] = coordinatorTarget
	case target[targetDynamic].Bool():
		target[targetNodeProperties] = deleteOnClose
		f[attachTarget] = amqpcodec.Compose(amqpcodec.Target, target...)
	}
	f[attachSource] = amqpcodec.Compose(amqpcodec.Source, source...)
	return errors.Join(sourceErr, targetErr)
}

// onAttach notes the broker's end of a link, and reports whether it changed the frame.
func (a *Adapter) onAttach(f *fields) bool {
	link := a.links[f[attachName].String()]
	if link == nil {
		return false // go-amqp will object
	}
	a.attached[f[attachHandle].Uint32()] = link
	if link.role == Receiver {
		link.open, link.deliveryCount = !f[attachSource].IsNull(), f[attachInitialCount].Uint32()
		if link.open {
			link.source = readTerminus(f[attachSource])
			a.session.receivers = append(a.session.receivers, link)
		}
		return false
	}
	link.open, link.maxMessageSize, link.offers = !f[attachTarget].IsNull(), f[attachMaxSize].Int(), f[attachOffered].Symbols()
	var target [targetFieldCount]amqpcodec.Field
	if kind, _ := f[attachTarget].Composite(target[:]); kind == amqpcodec.Target {
		link.offers = append(link.offers, target[targetCapabilities].Symbols()...)
	}
	if link.role != Coordinator || !link.open {
		return false
	}
	f[attachTarget] = amqpcodec.Compose(amqpcodec.Target) // go-amqp cannot decode a coordinator
	return true
}

// ExpectDetach lets go-amqp close a receiver of a stopped adapter without ending the connection.
func (a *Adapter) ExpectDetach(link *Link) {
	a.mu.Lock()
	defer a.mu.Unlock()
	link.leaving = true
}

// onDetach fails the unanswered sends of a link that the broker has detached. If the link is a receiver or the
// coordinator, onDetach returns an error, which ends the connection before go-amqp sees the frame. go-amqp would
// answer with a closing detach, and that deletes a durable subscription.
func (a *Adapter) onDetach(f *fields) error {
	handle := f[detachHandle].Uint32()
	link := a.attached[handle]
	if link == nil {
		return errUnknownLink
	}
	link.ended = a.remoteError(f[detachError])
	switch {
	case link.role == Receiver && !link.leaving:
		return fmt.Errorf("the broker closed the consumer: %w", link.ended)
	case link.role == Coordinator:
		return fmt.Errorf("the broker refused transactions: %w", link.ended)
	}
	delete(a.attached, handle)
	delete(a.links, link.name)
	for id, r := range a.session.unsettled {
		if r.link == link {
			a.resolve(id, Outcome{Err: link.ended})
		}
	}
	return nil
}

var errUnknownLink = errors.New("the broker sent a frame for a link that is not attached")
