package consumer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A message that has used half of the broker's delivery limit is worn. It is renewed: a copy, whose count starts from
// zero, is sent to its own queue, and only then is the message acked. The engine never sees it. That happens as the
// message arrives, and not as we stop, so it also covers crashes. The other half of the limit allows for renewals that are
// themselves cut short. One that is cut short between the send and the ack leaves the message twice.
//
// The copies go over a spare connection. A broker may refuse a send by hanging up, and on the session's own connection
// each such refusal would cost every message another return.

// renewTimeout bounds the sending of copies, since a full broker would hold it up for ever.
const renewTimeout = 30 * time.Second

// permissionPatience bounds the check of the permission, which must not keep a consumer from a broker that is full.
const permissionPatience = 5 * time.Second

// renewer stands between a connection and the engine. While it has worn messages, all later ones wait behind them. A
// message that cannot be renewed thus keeps its place, and none can kill the process before the worn ones are safe.
type renewer struct {
	session *Session
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
	// spare is nil until it is needed. Only the goroutine that works touches it.
	spare transport.Conn

	mu sync.Mutex
	// waiting has what is neither renewed nor with the engine yet. A goroutine works for as long as it has any.
	waiting []transport.Delivery
	// exhausted is the WindowFull of the latest burst that had to wait.
	exhausted bool
	closed    bool
	// The broker is allowed as much as the engine allows, and as much again as has been renewed.
	allowed, renewed message.Amount
}

func newRenewer(s *Session) *renewer {
	r := &renewer{session: s}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// LastRenewal is the greatest max_deliveries that a message can pass before it has to be renewed.
func LastRenewal(broker transport.Broker) int { return int(broker.DeliveryLimit) - 2 }

// renewsFrom gives transport.Source.RenewsFrom. A message that kills the process must first have had the chance to pass
// max_deliveries.
func (c *Config) renewsFrom(broker transport.Broker) uint32 {
	if c.Renewal == nil || broker.DeliveryLimit == 0 {
		return 0
	}
	return max(broker.DeliveryLimit/2, uint32(min(c.MaxDeliveries, LastRenewal(broker))+1))
}

// renews reports whether a delivery is to be renewed. The body of one that is set aside is not there to be copied.
func (s *Session) renews(d transport.Delivery) bool {
	return d.Unreadable == nil && s.Subscribed.Renews(d)
}

// checkRenewal finds out whether the user may renew, before a message is received that needs it.
func (s *Session) checkRenewal(ctx context.Context) error {
	checker, checks := s.Conn.(transport.RenewalChecker)
	if !checks || !s.source.config.MustRenew || s.Subscribed.RenewsFrom == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, permissionPatience)
	defer cancel()
	if err := checker.CheckRenewal(ctx, s.ownQueue()); err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot send to the input's own queue, to renew a message before %s drops it: let the user write to amq.default, or set "+
			"redelivery.renew to false if the queue is a classic one, or has a delivery-limit of -1 or a dead-letter exchange: %w", s.Conn.Broker(), err)
	}
	return nil
}

// Renewing reports whether messages have arrived that the engine does not know of. They, or their copies, are still to come.
func (s *Session) Renewing() bool {
	s.renewer.mu.Lock()
	defer s.renewer.mu.Unlock()
	return len(s.renewer.waiting) > 0
}

// intercept keeps a burst that has worn messages, or that must wait behind some.
func (r *renewer) intercept(burst transport.Burst) (kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	idle := len(r.waiting) == 0
	if idle && !slices.ContainsFunc(burst.Deliveries, r.session.renews) {
		return false
	}
	r.waiting, r.exhausted = append(r.waiting, burst.Deliveries...), burst.WindowFull
	if idle && !r.closed {
		r.working.Go(r.work)
	}
	return true
}

// work renews the worn messages that wait, and passes the others on.
func (r *renewer) work() {
	for more := true; more; {
		r.mu.Lock()
		batch := slices.Clone(r.waiting)
		r.mu.Unlock()

		rest := r.renew(batch)
		r.mu.Lock()
		exhausted, closed := r.exhausted && len(rest) == len(r.waiting), r.closed
		r.mu.Unlock()
		if closed {
			return
		}
		r.session.admit(transport.Burst{Deliveries: rest, WindowFull: exhausted})

		r.mu.Lock()
		r.waiting = slices.Delete(r.waiting, 0, len(batch))
		more = len(r.waiting) > 0 && !r.closed
		r.mu.Unlock()
	}
}

// renew gives the deliveries that are left for the engine: those that are not worn, and those whose copy was not accepted.
func (r *renewer) renew(batch []transport.Delivery) (rest []transport.Delivery) {
	s, src := r.session, r.session.source
	var copies []*message.Message
	var worn []transport.Delivery
	for _, d := range batch {
		if s.renews(d) {
			worn, copies = append(worn, d), append(copies, src.config.Renewal(d.Message, s.ownQueue()))
		}
	}
	if len(worn) == 0 {
		return batch
	}
	accepted, err := r.send(copies)
	if err != nil && r.ctx.Err() == nil {
		src.renewalFailure.Do(func() {
			src.config.Log.Errorf("Cannot renew messages that near the broker's delivery limit, so they run as they are: %v", err)
		})
	}
	copied := accepted
	accepted = slices.Concat(copied, r.rescue(worn, copied))

	var acks []transport.Tag
	var renewed message.Amount
	acked := map[transport.Tag]bool{}
	for _, i := range accepted {
		acks, acked[worn[i].Tag] = append(acks, worn[i].Tag), true
		renewed.Messages++
		renewed.Bytes += worn[i].Size
		// The copy starts afresh, so nothing is held for it or against it.
		src.mu.Lock()
		delete(src.history.pasts, keyOf(worn[i].Message))
		src.mu.Unlock()
	}
	// If the ack fails, the connection has ended, and the broker has the originals again.
	if len(acks) > 0 && s.Conn.Commit(r.ctx, transport.Work{Acks: acks}).Err == nil {
		if len(copied) > 0 {
			r.warnOfRenewal(worn[copied[0]])
		}
		r.makeUpFor(renewed)
	}
	rest = slices.DeleteFunc(slices.Clone(batch), func(d transport.Delivery) bool { return acked[d.Tag] })
	for _, d := range rest {
		if d.Packed != nil { // The engine will set it aside, for which the transport has made no room.
			r.makeUpFor(message.Amount{Messages: 1, Bytes: d.Size})
		}
	}
	return rest
}

func (r *renewer) warnOfRenewal(first transport.Delivery) {
	s := r.session
	s.source.renewalWarning.Do(func() {
		s.source.config.Log.Warnf("Renewing message %q and any others that have gone back to their queue %d times, since by default the broker "+
			"drops them after %d. A copy of each goes to the end of the queue, so they lose their order",
			first.Message.ID.MessageID(), first.Returned(), s.Conn.Broker().DeliveryLimit)
	})
}

// rescue sends to the dead-letter queue those worn messages that were not copied and have one return or none to spare.
// It gives the indexes of those that the broker has accepted.
func (r *renewer) rescue(worn []transport.Delivery, copied []int) (rescued []int) {
	s, config := r.session, &r.session.source.config
	var places []int
	var letters []*message.Message
	for i, d := range worn {
		if _, safe := slices.BinarySearch(copied, i); !safe && config.DeadLetter != nil && d.Returned()+1 >= s.Conn.Broker().DeliveryLimit {
			letter := engine.Letter{Delivery: &engine.Delivery{Message: &received{Message: d.Message}}, Rule: epoch.MaxDeliveries}
			places, letters = append(places, i), append(letters, config.DeadLetter(letter, s.Subscribed.Destination))
		}
	}
	if len(letters) == 0 {
		return nil
	}
	// Only a new connection is sure to declare the queue. The refusal of the copies has been logged already.
	r.closeSpare(r.ctx)
	accepted, _ := r.send(letters)
	for _, i := range accepted {
		rescued = append(rescued, places[i])
		config.Rescued()
		config.Log.Warnf("Moving message %q to %s, since it cannot be renewed, and the broker would soon drop it",
			worn[places[i]].Message.ID.MessageID(), letters[i].To)
	}
	return rescued
}

// send gives the indexes of the copies that the broker has accepted, and why it has not accepted the others.
func (r *renewer) send(copies []*message.Message) (accepted []int, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, renewTimeout)
	defer cancel()
	if r.spare == nil || r.spare.Err() != nil {
		r.closeSpare(ctx)
		spare, err := r.session.dialSpare(ctx)
		if err != nil {
			return nil, err
		}
		r.spare = spare
	}
	result := r.spare.Commit(ctx, transport.Work{Sends: copies, Doubtful: true})
	if result.Outcome != transport.Committed && result.Outcome != transport.Refused {
		return nil, result.Err
	}
	refusals := result.Refusals
	for i := range copies {
		if len(refusals) > 0 && refusals[0].Index == i {
			refusals = refusals[1:]
		} else {
			accepted = append(accepted, i)
		}
	}
	return accepted, result.Err
}

// allow passes on the total that the engine allows.
func (r *renewer) allow(total message.Amount) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed = total
	r.giveCredit()
}

// makeUpFor allows the broker as much again as has just been renewed.
func (r *renewer) makeUpFor(renewed message.Amount) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewed = r.renewed.Plus(renewed)
	r.giveCredit()
}

// giveCredit needs the lock.
func (r *renewer) giveCredit() {
	transport.Allow(r.session.Conn, r.allowed.Plus(r.renewed))
}

// close gives a renewal that is under way a moment to finish, since it would otherwise leave its messages twice. What
// still waits goes back to the broker with the connection.
func (r *renewer) close(ctx context.Context) {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, transport.CloseTimeout)
	defer cancel()
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	r.working.Wait()
	r.closeSpare(ctx)
}

func (r *renewer) closeSpare(ctx context.Context) {
	if r.spare != nil {
		transport.CloseWithTimeout(ctx, r.spare, nil)
		r.spare = nil
	}
}

// ownQueue addresses the queue from which the session receives. That of a subscription is named after it, and a send to
// its topic would reach the other subscribers too.
func (s *Session) ownQueue() message.Destination {
	queue := message.Destination{Kind: s.Conn.Broker().ExistingQueueKind, Name: s.Subscribed.Destination.Name}
	if s.Subscribed.Destination.Kind == message.Topic {
		queue.Name = s.Subscribed.Subscription.Name
	}
	return queue
}
