package engine

import (
	"errors"
	"slices"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errNoIdentity = errors.New("the input's identity is empty for a message, so a joined output could not tell its repeat")

// claiming is the part of a delivery that the claims of sinks concern.
type claiming struct {
	// The identity is worked out when first needed, or else noID says why there is none.
	identify sync.Once
	identity sink.Identity
	noID     error

	// The rest belongs to the write or the commit that has the delivery. It is muted for each sink that has a claim.
	claims Claims
	// inDoubt is set once a commit that claimed it may have taken effect unconfirmed.
	inDoubt bool
	// reported is set once it has been counted as written before.
	reported bool
}

// Claims are the committed claims on one delivery. They keep no message in memory.
type Claims []claim

// claim is what one sink claims for one delivery.
type claim struct {
	to  *joined
	ids []sink.ID
}

// Claims gives the claims on a delivery that is being committed.
func (d *Delivery) Claims() Claims { return d.claims }

func (d *Delivery) mutedFor(to *joined) bool {
	return slices.ContainsFunc(d.claims, func(c claim) bool { return c.to == to })
}

// identityOf may run the user's code, so the caller holds no lock.
func (s *session) identityOf(d *Delivery) (sink.Identity, error) {
	d.identify.Do(func() {
		var key string
		if keyOf := s.engine.config.Identity; keyOf != nil {
			if key, d.noID = keyOf(d); d.noID == nil && key == "" {
				d.noID = errNoIdentity
			}
		}
		if d.noID == nil {
			d.identity, d.noID = s.Identify(d.Message, key)
		}
	})
	return d.identity, d.noID
}

// idsOf gives the ids under which a sink claims a delivery.
func (s *session) idsOf(to *joined, d *Delivery) ([]sink.ID, error) {
	// A token forgets a claim within moments, so it would drop the second message of a key only by chance.
	if to.scope.Kind == sink.Token && s.engine.config.Identity != nil {
		if own, err := s.Identify(d.Message, ""); err == nil {
			return to.namespace.IDs(own), nil
		}
	}
	identity, err := s.identityOf(d)
	if err != nil {
		return nil, err
	}
	return to.namespace.IDs(identity), nil
}

// RepeatWords says why a message was taken for a repeat, and how to have it written all the same.
type RepeatWords struct{ Why, Advice string }

// RepeatWords gives Repeats, or else the words for a broker's message.
func (c *Config) RepeatWords() RepeatWords {
	const (
		why     = "the broker has not marked it as redelivered, but the joined output has written one with the same "
		restore = "To write a backup again, send it with jms restore --as-new"
	)
	switch {
	case c.Repeats != RepeatWords{}:
		return c.Repeats
	case c.Identity != nil:
		return RepeatWords{why + "identity", "If they are different messages, put what tells them apart into the identity, " +
			"or give the output of each pipeline its own label. " + restore}
	}
	return RepeatWords{why + "id and content", restore}
}

// reportTaken counts the deliveries that a sink has written before. That is only to be expected of one that has come
// again, or whose own commit was in doubt. Any other was sent twice, or looks as if it was. The caller holds the lock.
func (e *Engine) reportTaken(taken []*Delivery) {
	var news int
	var dropped []epoch.Item[*Delivery]
	for _, d := range taken {
		if d.reported {
			continue
		}
		if d.reported, news = true, news+1; !d.redelivered && !d.inDoubt {
			dropped = append(dropped, epoch.Item[*Delivery]{Delivery: d})
		}
	}
	e.config.Metrics.AlreadyWritten(news, len(dropped))
	if len(dropped) == 0 {
		return
	}
	e.droppedRepeats += len(dropped)
	e.repeatWarning.Do(func() {
		words := e.config.RepeatWords()
		e.config.Log.Warnf("Dropped %s as a repeat, %d so far: %s. %s",
			e.describe(&epoch.Epoch[*Delivery]{Items: dropped[:1]}), e.droppedRepeats, words.Why, words.Advice)
	})
}
