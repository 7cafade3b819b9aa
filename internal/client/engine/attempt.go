package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Attempt is one pass of an epoch through the pipeline, as the pipeline holds it. Its methods are safe
// on any goroutine, also after the session has gone.
type Attempt struct {
	session  *session
	inLedger *ledgerAttempt
	// identified is set once the attempt has begun to work out the identities of its deliveries.
	identified atomic.Bool
	anyBlamed  atomic.Bool // This spares the messages of a healthy attempt the lock.
	// epoch is what the attempt was handed out with. The ledger's may lose the deliveries that are blamed.
	epoch *epoch.Epoch[*Delivery]

	// The engine's lock guards the rest.
	answered bool
	blamed   map[*Delivery]*blame
	// forwarded has the kept bodies that the attempt has staged.
	forwarded map[message.Handle]bool
}

// staged is a Send, or else a write to a sink, that commits together with an epoch.
type staged struct {
	Send
	write sink.Write
	to    *joined
}

// Epoch gives the deliveries. Nobody may change them.
func (a *Attempt) Epoch() *epoch.Epoch[*Delivery] { return a.epoch }

// Group stands for the input that the attempt came from.
func (a *Attempt) Group() *Group { return a.session.engine.config.Group }

// Finish records the pipeline's answer: nil lets the epoch commit, less what has been blamed. Only the first answer counts.
func (a *Attempt) Finish(err error) {
	e := a.session.engine
	var cause failure.Error
	if err != nil {
		all := make([]*Delivery, len(a.epoch.Items))
		for i := range all {
			all[i] = a.epoch.Items[i].Delivery
		}
		cause = e.classify(err, all)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	a.answered = true
	a.excludeBlamed()
	if err == nil {
		e.reportFate(a.inLedger.Epoch, e.ledger.Ack(a.inLedger, time.Now()))
	} else {
		e.lastFailure = cause.Summary
		e.reportFate(a.inLedger.Epoch, e.ledger.Nack(a.inLedger, cause, time.Now()))
	}
	e.changedLedger()
}

// commitGrace is how long a commit still gets once nobody waits for it. The process is about to exit,
// and a commit in doubt must be reported before it does.
const commitGrace = 200 * time.Millisecond

// Wait returns once the attempt's commit has had its outcome, whichever that was, or has to wait for a failure to
// pass (rule 15). If ctx ends first, so does the session.
func (a *Attempt) Wait(ctx context.Context) error {
	select {
	case <-a.inLedger.Settled():
		return nil
	case <-ctx.Done():
		time.AfterFunc(commitGrace, a.session.cancel)
		return ctx.Err()
	}
}

var errMergesConnections = errors.New("the jms_input has several connections, each with its own transactions, and this program " +
	"cannot rule out that the pipeline merges their messages, of which a crash could then lose some: set connections to 1")

// mergesConnections reports whether a staged send may hold the data of another ledger's epoch, which rule 12 cannot protect.
func (e *Engine) mergesConnections() bool {
	return e.config.Group.size > 1 && e.config.Ledger.Mixing == epoch.MayMerge
}

// Joinable says why sends cannot commit together with the epoch, or returns nil if they can.
func (a *Attempt) Joinable() error {
	e := a.session.engine
	if e.mergesConnections() {
		return errMergesConnections
	}
	if err := a.session.terms.NoSends; err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return a.inLedger.TakesSends()
}

// Stage adds sends to the transaction that will commit the epoch, which must be Joinable.
func (a *Attempt) Stage(sends ...Send) error {
	var bytes int64
	all := make([]staged, len(sends))
	for i, send := range sends {
		all[i], bytes = staged{Send: send}, bytes+send.Message.Footprint()
	}
	return a.stage(true, bytes, all)
}

func (a *Attempt) stage(toSource bool, bytes int64, sends []staged) error {
	e := a.session.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, send := range sends {
		if send.Message != nil && !send.Message.Body.Kept.IsZero() {
			if a.forwarded == nil {
				a.forwarded = map[message.Handle]bool{}
			}
			a.forwarded[send.Message.Body.Kept] = true
		}
	}
	defer e.changedLedger() // A send that is dropped can send other attempts back.
	return e.ledger.Stage(a.inLedger, toSource, bytes, sends...)
}

// Forwards reports whether the attempt has staged a send of a body that has stayed in a Java client.
func (a *Attempt) Forwards(body message.Handle) bool {
	a.session.engine.mu.Lock()
	defer a.session.engine.mu.Unlock()
	return a.forwarded[body]
}
