package engine

import (
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// joined is a sink that has joined a session. It does not change.
type joined struct {
	sink.Sink
	scope     sink.Scope
	namespace sink.Namespace
}

// sharesWith reports whether two sinks commit in one transaction.
func (j *joined) sharesWith(other *joined) bool {
	sharer, ok := j.Sink.(sink.Sharer)
	return ok && sharer.SharesWith(other.Sink)
}

var (
	errSameLabel = errors.New("another output of this kind joins the input, and no label tells the two apart, so one could take " +
		"the other's claims for its own and lose messages: give the newer output a label")
	errSameStateQueue = errors.New("another output that joins the input has the same state_queue on the same broker, so one would take " +
		"the other's claims for its own and lose messages: give the newer output another, and run jms init")
	errNeverReleased = errors.New("the input only reads copies, so a kafka_output or a jms_output would have to keep every claim for ever: " +
		"join with a sql_output, or set transactions to auto")
)

// Join makes s a sink of the attempt's session, or says why the attempt can take no writes for it.
// It needs no transaction at the source.
func (a *Attempt) Join(s sink.Sink) error {
	a.session.engine.mu.Lock()
	defer a.session.engine.mu.Unlock()
	if _, err := a.session.admit(s); err != nil {
		return err
	}
	return a.inLedger.TakesSends()
}

// admit finds a sink among those of the session, or adds it. The caller holds the lock.
func (s *session) admit(newcomer sink.Sink) (*joined, error) {
	if i := slices.IndexFunc(s.sinks, func(j *joined) bool { return j.Sink == newcomer }); i >= 0 {
		return s.sinks[i], nil
	}
	config, scope := &s.engine.config, newcomer.Scope()
	j := &joined{Sink: newcomer, scope: scope, namespace: sink.NewNamespace(config.Origin, scope)}
	switch {
	case s.engine.mergesConnections():
		return nil, errMergesConnections
	case s.terms.Copies && scope.Kind != sink.Inbox:
		return nil, errNeverReleased
	}
	for _, other := range s.sinks {
		switch {
		case other.Closed():
			s.cancel() // The output has been replaced. What was staged for the old one goes with the session.
		case scope.Kind == sink.Token && scope.Target != "" && other.scope == scope:
			return nil, errSameStateQueue
		case scope.Kind == sink.Token || other.scope.Kind != scope.Kind || other.scope.Label != scope.Label:
		// Outputs that commit together may share an id, unless that is a key which one would use up for the other.
		case !j.sharesWith(other) || config.Identity != nil:
			return nil, errSameLabel
		}
	}
	s.sinks = append(s.sinks, j)
	return j, nil
}

// Write is a row, a record or a message for a sink.
type Write struct {
	sink.Write
	// From is the delivery that it was made from, if that is known.
	From *Delivery
}

// StageWrites adds writes to the transaction of s for the epoch. Join must have accepted s.
func (a *Attempt) StageWrites(s sink.Sink, writes ...Write) error {
	e := a.session.engine
	e.mu.Lock()
	to, err := a.session.admit(s)
	e.mu.Unlock()
	if err != nil {
		return err
	}
	// An identity hashes a whole body. Here that overlaps with the write before, where in a write it would hold up the next.
	if _, late := a.session.Session.(Enroller); !late && !a.identified.Swap(true) {
		for _, item := range a.Epoch().Items {
			_, _ = a.session.identityOf(item.Delivery) // The delivery keeps the result.
		}
	}
	var bytes int64
	all := make([]staged, len(writes))
	for i, write := range writes {
		all[i], bytes = staged{Send: Send{From: write.From}, write: write.Write, to: to}, bytes+write.Footprint()
	}
	return a.stage(false, bytes, all)
}

// byTransaction groups the sinks that commit together.
func byTransaction(sinks []*joined) (groups [][]*joined) {
	for _, j := range sinks {
		if i := slices.IndexFunc(groups, func(group []*joined) bool { return j.sharesWith(group[0]) }); i >= 0 {
			groups[i] = append(groups[i], j)
		} else {
			groups = append(groups, []*joined{j})
		}
	}
	return groups
}
