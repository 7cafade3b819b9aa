package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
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

	var recorded bool
	if s.store != nil {
		// A user who cannot read the record can have written none.
		if recorded, err = s.compare(ctx); errors.As(err, new(transport.SubscriptionChanged)) {
			return "", err
		}
	}
	if !recorded {
		if err := s.compareManaged(ctx, spare); err != nil {
			return "", err
		}
	}
	unsubscriber, able := conn.(transport.Unsubscriber)
	if able = able && s.plan.Source.Destination.Kind == message.Topic; able {
		err = s.unsubscribe(ctx, unsubscriber, spare, recorded)
	} else {
		err = fmt.Errorf("only the broker's own tools can delete %s, though a changed config may now start", s.plan.Means)
	}
	if recorded && (err == nil || !able || errors.Is(err, transport.ErrNoSubscription)) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if kept := s.store.forget(ctx); kept != nil {
			return "", fmt.Errorf("its record in %s is left, and will refuse a changed config: run this again, or purge that queue (%w)",
				request.RecordName(s.broker), kept)
		}
	}
	return s.plan.Means, err
}

// unsubscribe first asks what the broker's own answer would leave out.
func (s *site) unsubscribe(ctx context.Context, conn transport.Unsubscriber, spare queuestats.Dial, recorded bool) error {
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
	} else if s.broker.Topics.DeletesBlindly {
		_, err := s.binding(ctx, spare)
		if errors.Is(err, queuestats.ErrNoQueue) {
			return transport.ErrNoSubscription
		}
		if err != nil && !recorded {
			doubt = ErrUnconfirmed
		}
	}
	return cmp.Or(conn.Unsubscribe(ctx, source), doubt)
}
