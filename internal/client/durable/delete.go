package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrUnconfirmed says that a subscription is gone if it ever existed, which the broker would not tell.
var ErrUnconfirmed = errors.New("the broker took the request, but will not tell this user whether there was such a subscription: look with its own tools")

// Delete deletes a durable subscription and its record, and says what the subscription was. It fails unless there was
// one, with the request's terms and no consumer.
func Delete(ctx context.Context, dialer dial.Connector, request *subscription.Request) (means string, err error) {
	conn, endpoint, err := dialer.Dial(ctx)
	if errors.Is(err, transport.ErrClientIDTaken) {
		err = fmt.Errorf("%w (%w)", transport.ErrSubscriptionInUse, err)
	}
	if err != nil {
		return "", err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	spare := func(ctx context.Context) (transport.Conn, error) { return dialer.DialSpare(ctx, endpoint) }
	s, err := locate(request, conn, spare)
	if err != nil {
		return "", err
	}

	// A user who may not read the record can have written none. A foreign one is left as it is.
	record, err := s.compare(ctx)
	recorded := record.ours
	if err == nil && !recorded {
		err = s.compareManaged(ctx)
	}
	if err != nil {
		return "", err
	}
	unsubscriber, able := conn.(transport.Unsubscriber)
	if able = able && s.plan.Source.Destination.Kind == message.Topic; able {
		err = s.unsubscribe(ctx, unsubscriber, recorded)
	} else if err = fmt.Errorf("only the broker's own tools can delete %s", s.plan.Means); record.foreign == nil {
		err = fmt.Errorf("%w, though a changed config may now start", err)
	}
	if recorded && (err == nil || !able || errors.Is(err, transport.ErrNoSubscription)) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if kept := s.store.forget(ctx); kept != nil {
			return "", fmt.Errorf("its record in %s is left, and will refuse a changed config: run this again, or delete that with the broker's own tools (%w)",
				request.RecordName(s.broker), kept)
		}
	}
	return s.plan.Means, err
}

// unsubscribe first asks what the broker's own answer would leave out.
func (s *site) unsubscribe(ctx context.Context, conn transport.Unsubscriber, recorded bool) error {
	source := s.plan.Source
	var doubt error
	if m, ok := s.store.(*markers); ok {
		if inUse, err := m.exists(ctx, m.inUse()); err != nil {
			return fmt.Errorf("cannot tell whether it is in use: %s (%w)", m.advice(), err)
		} else if inUse {
			return transport.ErrSubscriptionInUse
		}
		if exists, err := m.exists(ctx, source.Subscription.Name); !exists {
			return cmp.Or(err, transport.ErrNoSubscription)
		}
	} else if blind := s.broker.Topics.DeletesBlindly; blind || s.counted() { // Broker-J may remember the link of a deleted one.
		switch found, err := s.look(ctx); {
		case err != nil:
			return err
		case found == absent:
			return transport.ErrNoSubscription
		case found == unknown && blind && !recorded:
			doubt = ErrUnconfirmed
		}
	}
	return cmp.Or(conn.Unsubscribe(ctx, source), doubt)
}
