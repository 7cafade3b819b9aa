package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// session is the state of flow control (part 2, section 2.5.6). Its ids count frames, and wrap around.
//
// Link credit bounds the number of messages that we receive, and the incoming window bounds their bytes. Leaving the
// socket unread would bound bytes too, but would also hold up the answers to our commits.
type session struct {
	nextIncoming, incomingEnd uint32
	nextOutgoing, outgoingEnd uint32

	nextDelivery uint32
	unsettled    map[uint32]receipt // our sends, by delivery id
	confirming   []uint32           // deliveries that we have accepted, and that the broker has yet to settle

	// The deliveries of this session have the ids from firstID to lastID, once hasIDs is set.
	firstID, lastID uint32
	hasIDs          bool

	receivers   []*Link
	received    message.Amount
	delivered   int64 // of the messages received, those handed on
	allowed     message.Amount
	setAside    message.Amount // unreadable deliveries, which do not count against allowed
	dispatchAll bool           // credit takes no heed of sizes
	averageSize int64          // a moving average of recent sizes, 0 before the first
	stopped     bool
	drains      int  // calls of Drain under way
	overtaken   bool // a browser had deliveries during the last of them
	reclaiming  bool // reclaim is scheduled or running

	handedBytes int64      // of the bytes received, those handed on
	waiting     []Incoming // the deliveries that are received and not handed on, for want of room
	resuming    bool       // a goroutine is about to hand them on
}

const (
	firstIncomingWindow = 1
	// maxWindow keeps within the range that serial numbers can compare.
	maxWindow = 1 << 30
)

// ahead gives how far end is past from, in serial number arithmetic, or 0 if it is behind.
func ahead(end, from uint32) uint32 { return uint32(max(0, int32(end-from))) }

func window(f amqpcodec.Field) uint32 { return min(f.Uint32(), maxWindow) }

func (s *session) onBegin(f *fields) {
	s.nextIncoming = f[beginNextOutgoingID].Uint32()
	s.incomingEnd = s.nextIncoming + firstIncomingWindow
	s.outgoingEnd = window(f[beginIncomingWindow])
}

func (a *Adapter) onFlow(f *fields) error {
	handle, deliveryCount := f[flowHandle], f[flowDeliveryCount]
	a.session.outgoingEnd = f[flowNextIncomingID].Uint32() + window(f[flowIncomingWindow])

	var link *Link
	if !handle.IsNull() {
		link = a.attached[handle.Uint32()]
		if link == nil {
			return errUnknownLink
		}
		if link.role != Receiver {
			link.credit = ahead(deliveryCount.Uint32()+window(f[flowLinkCredit]), link.deliveryCount)
			link.draining = f[flowDrain].Bool()
			a.answerDrain(link)
		} else if skipped := ahead(deliveryCount.Uint32(), link.deliveryCount); skipped > 0 && !deliveryCount.IsNull() {
			// The broker has used up credit that it had no messages for.
			link.deliveryCount += skipped
			link.credit -= min(link.credit, skipped)
			a.grant()
		}
	}
	if f[flowEcho].Bool() {
		a.sendFlow(link)
	}
	return nil
}

// answerDrain uses up the credit of a sender that the broker is draining, once it has nothing left to send (part 2,
// section 2.6.7). Artemis drains a link as its address fills, and closes it if no answer comes.
func (a *Adapter) answerDrain(link *Link) {
	if !link.draining || link.senders > 0 || link.ended != nil {
		return
	}
	if link.credit > 0 {
		link.deliveryCount, link.credit = link.deliveryCount+link.credit, 0
		a.sendFlow(link)
	}
	link.draining = false
}

// sendFlow tells the broker the state of the session, and of the link unless that is nil.
func (a *Adapter) sendFlow(link *Link) {
	s, out := &a.session, &a.out
	f := out.begin(amqpcodec.Flow)
	out.Uint(s.nextIncoming)
	out.Uint(ahead(s.incomingEnd, s.nextIncoming))
	out.Uint(s.nextOutgoing)
	out.Uint(outgoingWindow)
	if link != nil {
		out.Uint(link.handle)
		out.Uint(link.deliveryCount)
		out.Uint(link.credit)
		out.Null()
		out.Bool(link.draining || (link.role == Receiver && s.drains > 0))
	}
	out.end(f, nil)
	a.flush()
}

// Allow raises the totals that the broker may deliver.
func (a *Adapter) Allow(total message.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := &a.session
	s.allowed = message.Amount{Messages: max(s.allowed.Messages, total.Messages), Bytes: max(s.allowed.Bytes, total.Bytes)}
	a.grant()
	a.resume()
}

// DispatchAll has all allowed messages granted as credit, however large they may be.
func (a *Adapter) DispatchAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session.dispatchAll = true
}

// SetAside records an unreadable delivery, which will stay unsettled. It does not count against the totals of Allow,
// so it blocks no other delivery.
func (a *Adapter) SetAside(size int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session.setAside.Messages++
	a.session.setAside.Bytes += size
}

// grant passes what Allow has allowed on to the broker, as link credit and incoming window. To save frames, it waits
// until the increase is large compared with what the broker still has.
func (a *Adapter) grant() {
	s := &a.session
	if a.Err() != nil || s.stopped || len(s.receivers) == 0 {
		return
	}
	bytes := max(0, s.allowed.Bytes+s.setAside.Bytes-s.received.Bytes)
	frames := uint32(min((bytes+MaxFrameSize-1)/MaxFrameSize, maxWindow))
	widen := frames > 0 && ahead(s.incomingEnd, s.nextIncoming) <= frames/2
	if widen {
		s.incomingEnd = s.nextIncoming + frames
	}
	// Credit that is granted during a drain would be the broker's to keep, and the drain would never end.
	sent := s.drains == 0 && a.grantCredit(bytes)
	if widen && !sent {
		a.sendFlow(nil)
	}
	if !s.reclaiming && s.starved() {
		s.reclaiming = true
		arrived := s.received.Messages
		time.AfterFunc(reclaimAfter, func() { a.reclaim(arrived) })
	}
}

// starved reports whether a receiver has no credit although there is enough for each to have some.
func (s *session) starved() bool {
	return s.drains == 0 && s.messagesLeft() >= int64(len(s.receivers)) &&
		slices.ContainsFunc(s.receivers, func(link *Link) bool { return link.credit == 0 })
}

// messagesLeft is how many more messages the caller has allowed.
func (s *session) messagesLeft() int64 {
	return s.allowed.Messages + s.setAside.Messages - s.received.Messages
}

// reclaimAfter is how long credit may go unused while another receiver is starved.
const reclaimAfter = 100 * time.Millisecond

// reclaim takes unused credit back, so that it is shared out again. A broker that feeds only one receiver,
// as for a message group, would otherwise stop for good once the caller no longer raises its totals.
// Only a drain takes credit back safely, since a message may be on its way.
func (a *Adapter) reclaim(arrivedBefore int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := &a.session
	if s.received.Messages == arrivedBefore && s.starved() {
		_ = a.drain(context.Background()) // an error has ended the connection, which its users will see
	}
	s.reclaiming = false
	a.grant()
}

// firstCredit is how many messages may come before we know how large they are.
const firstCredit = 16

// grantCredit tops up each receiver's credit, starting with those that have least. It reports whether it sent a flow.
//
// A receiver's share is an equal part of the messages that are allowed and, judging by recent sizes, fit in the
// allowed bytes. With more credit, the broker would dispatch messages that it then has to buffer. The sum of all
// credit is bounded only by the allowed messages, and shares are rounded down. That is because a broker may feed one
// link alone, and the credit of idle links must not use up what that link needs.
func (a *Adapter) grantCredit(bytes int64) (sent bool) {
	s := &a.session
	total := s.messagesLeft()
	ungranted := total
	for _, link := range s.receivers {
		ungranted -= int64(link.credit)
	}
	slices.SortStableFunc(s.receivers, func(x, y *Link) int { return cmp.Compare(x.credit, y.credit) })
	fit := int64(firstCredit)
	if s.dispatchAll {
		fit = total
	} else if s.averageSize > 0 {
		fit = bytes / s.averageSize
	}
	share := max(1, min(total, fit)/int64(len(s.receivers)))
	for _, link := range s.receivers {
		if more := min(ungranted, share-int64(link.credit)); more > int64(link.credit)/4 {
			link.credit += uint32(more)
			ungranted -= more
			a.sendFlow(link)
			sent = true
		}
	}
	return sent
}

// drainRetryInterval is how soon an unanswered drain is repeated. Artemis ignores one that comes just after
// it has answered another.
const drainRetryInterval = time.Second

// lateAnswerPause is how long the broker has ordinary credit after a drain that deliveries have ended. Artemis still
// answers such a drain, and its answer uses up whatever credit has come since. The next drain would take that for its
// own answer, and so might each one after it, which would end a browse that has messages to come.
const lateAnswerPause = 250 * time.Millisecond

// Drain asks the broker to use up all credit, by sending what it has and giving back the rest.
func (a *Adapter) Drain(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := &a.session
	if s.overtaken && !s.stopped {
		paused := false
		defer time.AfterFunc(lateAnswerPause, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			paused = true
			a.progress()
		}).Stop()
		if err := a.await(ctx, func() bool { return paused }); err != nil {
			return err
		}
	}
	before := s.received.Messages
	err := a.drain(ctx)
	s.overtaken = s.received.Messages > before && s.receivers[0].AsksCopies
	return err
}

func (a *Adapter) drain(ctx context.Context) error {
	s := &a.session
	s.drains++
	a.askToDrain()
	var again *time.Timer
	again = time.AfterFunc(drainRetryInterval, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.askToDrain() {
			again.Reset(drainRetryInterval)
		}
	})
	defer again.Stop()
	err := a.await(ctx, func() bool {
		return s.delivered == s.received.Messages && !slices.ContainsFunc(s.receivers, func(link *Link) bool { return link.credit > 0 })
	})
	s.drains--
	a.grant()
	return cmp.Or(err, a.Err())
}

func (a *Adapter) askToDrain() (asked bool) {
	for _, link := range a.session.receivers {
		if a.session.drains > 0 && link.credit > 0 {
			a.sendFlow(link)
			asked = true
		}
	}
	return asked
}

// Stop grants no more credit, and drains what is left of it. The caller discards the deliveries that the drain brings,
// so Stop lifts the limit on bytes.
func (a *Adapter) Stop(ctx context.Context) error {
	a.mu.Lock()
	a.session.stopped = true
	a.session.incomingEnd = a.session.nextIncoming + maxWindow
	a.resume()
	a.mu.Unlock()
	return a.Drain(ctx)
}
