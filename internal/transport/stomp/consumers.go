package stomp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var (
	errUnknownSubscription = errors.New("the broker sent a message for a subscription that we did not make")
	errUnknownDelivery     = errors.New("an ack names a delivery that is settled, unreadable or from another connection")
)

// consumer is one subscription. Its amounts are in the broker's unit of prefetch, messages or bytes.
type consumer struct {
	number   uint32
	share    message.Amount // of the window
	prefetch int64
	held     int64 // delivered and not acked
	setAside int64 // the part of held that is unreadable, and so stays
}

// full reports whether the broker has stopped sending to the consumer. A broker that counts bytes sends as long as any
// of the prefetch is left, so held may exceed it.
func (s *consumer) full() bool { return s.held >= s.prefetch }

// blocked reports whether set-aside messages fill the prefetch, and the consumer holds nothing else. It will then
// never get another message.
func (s *consumer) blocked() bool { return s.setAside >= s.prefetch && s.held == s.setAside }

// unacked is a delivery that awaits its ack.
type unacked struct {
	consumer *consumer
	ackID    string
	size     int64
}

// consumers mirrors the broker's account of each subscription's prefetch.
type consumers struct {
	source atomic.Pointer[transport.Source]
	// needsReplacement tells the writer that a consumer is blocked.
	needsReplacement chan struct{}

	// Only the reader uses burst, and handler once source is set.
	burst   transport.Burst
	handler transport.Handler

	mu       sync.Mutex
	dialect  *provider.STOMPQuirks
	template *frame.Frame
	all      []*consumer // by number
	active   []*consumer // one for each share of the window
	unacked  map[transport.Tag]unacked
	lastTag  transport.Tag
	// heldBytes is the size of the deliveries that the caller holds, until their commit has ended.
	heldBytes int64
	refitter  *refitter
	// refit is what the refitter last said. It becomes due only once the handler has all that was admitted.
	refit transport.PrefetchChange
}

func subscriptionID(number uint32) string { return strconv.FormatUint(uint64(number), 10) }

// competing reports whether several subscriptions share a destination's messages, rather than each getting all.
func competing(src *transport.Source) bool {
	return !src.Browse && (isQueue(src.Destination) || src.Subscription.Shared)
}

func isQueue(dest message.Destination) bool {
	return dest.Kind == message.Queue || dest.Kind == message.TempQueue
}

// start splits the window between the consumers, and returns their SUBSCRIBE frames.
func (cs *consumers) start(dialect *provider.STOMPQuirks, src transport.Source, handler transport.Handler, template *frame.Frame) ([]*frame.Frame, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.source.Load() != nil {
		return nil, errors.New("the connection is already subscribed")
	}
	cs.dialect, cs.template, cs.handler, cs.unacked = dialect, template, handler, map[transport.Tag]unacked{}
	cs.lastTag = transport.Tag(rand.Uint64()) // so that another connection's tag is not taken for ours
	cs.refitter = newRefitter(dialect, src)
	cs.refit = cs.refitter.refit()
	src.Window = fitWindow(dialect, src)
	cs.source.Store(&src)

	// A consumer needs a prefetch of at least one message.
	messages := min(max(src.Window.Messages, 1), math.MaxInt32)
	count := min(max(int64(src.Consumers), 1), messages)
	if !competing(&src) {
		count = 1
	}
	frames := make([]*frame.Frame, count)
	cs.active = make([]*consumer, count)
	for i := range count {
		share := message.Amount{Messages: (messages + i) / count, Bytes: src.Window.Bytes / count}
		cs.active[i], frames[i] = cs.open(share)
	}
	return frames, nil
}

func (cs *consumers) open(share message.Amount) (*consumer, *frame.Frame) {
	s := &consumer{number: uint32(len(cs.all)), share: share, prefetch: share.Messages}
	id := subscriptionID(s.number)
	if smallest := cs.dialect.SmallestFrame; smallest > 0 {
		// With a larger prefetch, the smallest possible messages could exceed the share of messages.
		s.prefetch = max(min(share.Messages*(smallest+int64(len(id))), share.Bytes, math.MaxInt32), 1)
	}
	if limit := cs.dialect.MaxPrefetch; limit > 0 {
		s.prefetch = min(s.prefetch, limit)
	}
	cs.all = append(cs.all, s)

	f := cs.template.Clone()
	f.Header.Add(frame.Id, id)
	f.Header.Add(cs.dialect.PrefetchHeader, strconv.FormatInt(s.prefetch, 10))
	return s, f
}

// replacements gives the share of each blocked consumer to a new one, and returns the SUBSCRIBE frames. The old
// consumer stays subscribed, or its unreadable messages would come straight back.
func (cs *consumers) replacements() []*frame.Frame {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	var frames []*frame.Frame
	for i, s := range cs.active {
		if s.blocked() {
			next, f := cs.open(s.share)
			cs.active[i], frames = next, append(frames, f)
		}
	}
	return frames
}

func (cs *consumers) replaceIfBlocked(s *consumer) {
	if s.blocked() && competing(cs.source.Load()) {
		select {
		case cs.needsReplacement <- struct{}{}:
		default:
		}
	}
}

func (cs *consumers) maxBody() int64 {
	src := cs.source.Load()
	switch {
	case src == nil:
		return maxOtherBody
	case src.MaxMessageBytes <= 0:
		return math.MaxInt
	}
	return src.MaxMessageBytes
}

// cost is what a delivery of that size takes of a consumer's prefetch.
func (cs *consumers) cost(size int64) int64 {
	if cs.dialect.SmallestFrame > 0 {
		return size
	}
	return 1
}

// add charges a delivery to its consumer, and keeps the delivery for the next flush.
func (cs *consumers) add(d transport.Delivery, number uint32, ackID string) (admitted bool, err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if uint64(number) >= uint64(len(cs.all)) {
		return false, errUnknownSubscription
	}
	s := cs.all[number]
	s.held += cs.cost(d.Size)
	cs.lastTag++
	d.Tag = cs.lastTag
	switch {
	case d.Unreadable != nil:
		s.setAside += cs.cost(d.Size)
		cs.replaceIfBlocked(s)
	case cs.refitter.admit(d.Size, cs.heldBytes):
		cs.unacked[d.Tag] = unacked{consumer: s, ackID: ackID, size: d.Size}
		cs.heldBytes += d.Size
	default:
		return false, nil
	}
	cs.burst.Deliveries = append(cs.burst.Deliveries, d)
	cs.burst.WindowFull = cs.refit.Due || !slices.ContainsFunc(cs.active, func(s *consumer) bool { return !s.full() })
	return true, nil
}

// askForRefit tells the handler that a delivery was turned away.
func (cs *consumers) askForRefit() {
	cs.flush()
	cs.mu.Lock()
	cs.refit = cs.refitter.refit()
	cs.mu.Unlock()
	cs.handler(transport.Burst{WindowFull: true})
}

func (cs *consumers) flush() {
	if len(cs.burst.Deliveries) > 0 {
		cs.handler(cs.burst)
		clear(cs.burst.Deliveries)
		cs.burst = transport.Burst{Deliveries: cs.burst.Deliveries[:0]}
	}
}

// release takes deliveries that are about to be acked off their consumers' accounts. It must come before the ACK
// frames, which make the broker send more. It also checks the tags, because a broker that is sent an unknown id would
// still commit the rest of the transaction.
func (cs *consumers) release(tags []transport.Tag) ([]unacked, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	deliveries := make([]unacked, len(tags))
	for i, tag := range tags {
		d, ok := cs.unacked[tag]
		if !ok {
			return nil, errUnknownDelivery
		}
		delete(cs.unacked, tag)
		d.consumer.held -= cs.cost(d.size)
		cs.replaceIfBlocked(d.consumer)
		deliveries[i] = d
	}
	return deliveries, nil
}

// settled records that the commit of released deliveries has ended, so that the caller holds them no more.
func (cs *consumers) settled(deliveries []unacked) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, d := range deliveries {
		cs.heldBytes -= d.size
	}
}

// unsubscribeUnseen returns the UNSUBSCRIBE frames that give messages back without counting a delivery attempt.
// UNSUBSCRIBE applies to all the messages of a consumer, so a consumer is left out if the pipeline has seen any of its
// messages.
func (cs *consumers) unsubscribeUnseen(held []transport.Held) []*frame.Frame {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	src := cs.source.Load()
	if src == nil || !cs.dialect.CleanCloseSkipsCount || !competing(src) {
		return nil
	}
	unseen := make([]int64, len(cs.all))
	for _, h := range held {
		if d, ok := cs.unacked[h.Tag]; ok && !h.Seen {
			unseen[d.consumer.number] += cs.cost(d.size)
		}
	}
	var frames []*frame.Frame
	for _, s := range cs.all {
		if s.held == s.setAside+unseen[s.number] {
			frames = append(frames, frame.New(frame.UNSUBSCRIBE, frame.Id, subscriptionID(s.number)))
		}
	}
	return frames
}
