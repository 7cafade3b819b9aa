package openwire

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

// otherFields is room for what a frame has besides a message's content and properties.
const otherFields = 1 << 20

// arrival is a dispatch that has not been handed on.
type arrival struct {
	codec.Dispatch
	consumer *consumer
	// position is its place among all the consumer's dispatches.
	position int64
}

// subscription takes a source's dispatches from the reader to the handler. The broker counts only messages, and may have sent some
// before it learns of a lower prefetch. So an arrival waits here, still encoded, until the caller has allowed it.
type subscription struct {
	conn     *conn
	source   transport.Source
	handler  transport.Handler
	template codec.Consumer
	// lasting is set for a queue or a durable subscription, which keeps what we do not ack.
	lasting bool
	// several is set where the source's name is a list or has a wildcard.
	several   bool
	consumers []*consumer

	// Only the reader uses these.
	arrived   []arrival
	sawEnd    bool
	positions []int64

	// handing is held while the handler runs, and guards the fields down to the next lock.
	handing      sync.Mutex
	waiting      []arrival
	waitingBytes int64
	turningAway  bool
	decoder      codec.Decoder
	burst        []transport.Delivery
	lastTag      transport.Tag

	// overrun, unless it is 0, asks for a new connection. It is how many of the latest messages would fit the window.
	overrun atomic.Int64

	// mu is held while a prefetch is worked out and queued, so that the broker gets the changes in their order.
	mu sync.Mutex
	account
	unacked map[transport.Tag]unacked
	// browsed is set once a browse has ended.
	browsed bool
	shown   int64 // This counts what a browser has handed on.
	// progress is closed, and replaced, whenever a browser has handed something on or has ended.
	progress chan struct{}
	resuming bool
	stopped  bool
	helpers  sync.WaitGroup
}

func newSubscription(c *conn, src transport.Source, handler transport.Handler) (*subscription, error) {
	s := &subscription{
		conn: c, source: src, handler: handler, several: c.broker.Names.Several(src.Destination),
		decoder: codec.Decoder{MaxMessageBytes: src.MaxMessageBytes, AMQPNames: &c.broker.Provider.AMQP},
		lastTag: transport.Tag(rand.Uint64()), // Another connection's tag must not be taken for ours.
		unacked: map[transport.Tag]unacked{}, progress: make(chan struct{}),
	}
	s.template = codec.Consumer{Selector: src.Selector, Browse: src.Browse, NoLocal: src.Subscription.NoLocal}
	from := src.Destination
	if src.Subscription.Durable {
		s.template.Durable = src.Subscription.Name
	}
	if src.Browse && from.Kind == message.Queue {
		from.Name = provider.ListOfItself(from.Name) // Browsing a list creates no queue.
	}
	s.lasting = s.sharesQueue() || s.template.Durable != ""

	count := 1
	if s.sharesQueue() {
		count = max(1, src.Consumers)
	}
	var err error
	s.template.From, err = codec.AddressOf(from)
	if !s.several && !src.Browse {
		s.queue = s.template.From
	}
	s.positions = make([]int64, count)
	for i := range count {
		s.consumers = append(s.consumers, s.newConsumer(firstConsumer+int64(i)))
	}
	return s, err
}

// sharesQueue reports whether the consumers compete for messages, rather than each getting all.
func (s *subscription) sharesQueue() bool {
	kind := s.source.Destination.Kind
	return !s.source.Browse && (kind == message.Queue || kind == message.TempQueue)
}

func (s *subscription) addConsumers(x *exchange) error {
	for _, k := range s.consumers {
		info := s.template
		info.Number, info.Prefetch = k.number, int32(k.told)
		if err := x.AddConsumer(x.ask(), info); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscription) maxFrame() int64 {
	if s.source.MaxMessageBytes <= 0 {
		return math.MaxInt32
	}
	return min(s.source.MaxMessageBytes, math.MaxInt32) + otherFields
}

func (s *subscription) has(consumer int64) bool {
	return consumer >= firstConsumer && consumer-firstConsumer < int64(len(s.consumers))
}

// arrive keeps a dispatch for the next flush. Only the reader calls either.
func (s *subscription) arrive(d *codec.Dispatch) {
	if d.Empty {
		s.sawEnd = s.source.Browse // Otherwise it answers the pull of a probe.
		return
	}
	i := d.Consumer - firstConsumer
	s.positions[i]++
	s.arrived = append(s.arrived, arrival{Dispatch: *d, consumer: s.consumers[i], position: s.positions[i]})
}

func (s *subscription) flush() {
	if len(s.arrived) > 0 {
		s.handOn(s.arrived)
		clear(s.arrived)
		s.arrived = s.arrived[:0]
	}
	if s.sawEnd {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sawEnd, s.browsed = false, true
		s.noteProgress()
	}
}

// handOn passes the arrivals that wait, and then the fresh ones, to the handler for as long as they are allowed.
func (s *subscription) handOn(fresh []arrival) {
	s.handing.Lock()
	defer s.handing.Unlock()
	s.mu.Lock()
	room, stopped := s.allowed.Minus(s.handed), s.stopped
	s.resuming = false
	s.mu.Unlock()
	if stopped {
		return
	}

	all := fresh
	if len(s.waiting) > 0 {
		s.waiting = append(s.waiting, fresh...)
		all = s.waiting
	}
	for i := range fresh {
		s.waitingBytes += fresh[i].Kept
	}
	if s.turningAway {
		all = s.dropLast(all, len(fresh))
	}
	taken, expired := s.decode(all, room)
	rest := s.turnAway(all[taken:])

	s.mu.Lock()
	s.record(fresh, all[:taken], expired)
	s.pending = message.Amount{Messages: int64(len(rest)), Bytes: s.waitingBytes}
	s.frozen = s.turningAway
	s.regrant()
	s.resume()
	fit := s.fitting(s.source.Window.Bytes)
	s.mu.Unlock()

	if len(s.waiting) > 0 {
		clear(all[:taken])
		s.waiting = rest
	} else {
		s.waiting = append(s.waiting, rest...)
	}
	due := s.turningAway && len(rest) == 0
	if due {
		s.overrun.CompareAndSwap(0, min(fit, s.source.Window.Messages))
	}
	if len(s.burst) > 0 || due {
		s.handler(transport.Burst{Deliveries: s.burst, WindowFull: due})
	}
	if s.source.Browse {
		s.mu.Lock()
		s.shown += int64(len(s.burst))
		s.noteProgress()
		s.mu.Unlock()
	}
	clear(s.burst)
	s.burst = s.burst[:0]
}

// decode fills the burst from the head of some arrivals. It gives how many it has used, and the indexes of those among them that
// have expired. As in Java, those are never delivered.
func (s *subscription) decode(arrivals []arrival, room message.Amount) (taken int, expired []int) {
	now := time.Now().UnixMilli()
	for ; taken < len(arrivals) && room.Messages > 0 && room.Bytes > 0; taken++ {
		a := &arrivals[taken]
		s.waitingBytes -= a.Kept
		if a.Expiration > 0 && a.Expiration < now && a.ID != nil && a.From != nil {
			expired = append(expired, taken)
			continue
		}
		d := s.decoder.Decode(&a.Dispatch)
		s.lastTag++
		d.Tag = s.lastTag
		s.burst = append(s.burst, d)
		if d.Unreadable == nil {
			room = room.Minus(message.Amount{Messages: 1, Bytes: d.Size})
		}
	}
	return taken, expired
}

// turnAway bounds the memory of the arrivals that wait, where messages have proved far larger than those before them. It drops
// those past a second window of bytes, and then every later arrival, which would otherwise overtake them. They stay unacked. Once
// the others have been handed on, the caller is asked to connect again.
//
// From a source that is not lasting they would not come again, so there the window's count is the only bound.
func (s *subscription) turnAway(waiting []arrival) []arrival {
	for s.lasting && s.source.PrefetchChange != nil && s.waitingBytes > s.source.Window.Bytes && len(waiting) > firstCredit*len(s.consumers) {
		s.turningAway, waiting = true, s.dropLast(waiting, 1)
	}
	return waiting
}

func (s *subscription) dropLast(arrivals []arrival, n int) []arrival {
	keep := len(arrivals) - n
	for i := range arrivals[keep:] {
		a := &arrivals[keep+i]
		s.waitingBytes -= a.Kept
		a.Dispatch = codec.Dispatch{Size: a.Size}
	}
	return arrivals[:keep]
}

// resume has the arrivals that wait handed on, if there is room now. That takes a goroutine, because the reader may be blocked on
// the socket, and the caller may be the handler itself.
func (s *subscription) resume() {
	if s.pending.Messages > 0 && s.hasRoom() && !s.resuming && !s.stopped {
		s.resuming = true
		s.helpers.Go(func() { s.handOn(nil) })
	}
}

// stop returns once the handler has been called for the last time. The reader must have ended.
func (s *subscription) stop() {
	s.mu.Lock()
	s.halt()
	s.mu.Unlock()
	s.helpers.Wait()
	s.handOn(nil) // It hands on nothing now, but waits for a probe that is still in the handler.
}

func (s *subscription) noteProgress() {
	close(s.progress)
	s.progress = make(chan struct{})
}

// awaitBrowser returns once a browser has handed something on, has come to its end, or may hand on nothing more.
func (s *subscription) awaitBrowser(ctx context.Context) error {
	s.mu.Lock()
	before := s.shown
	for s.shown == before && s.hasRoom() && (!s.browsed || s.pending.Messages > 0) {
		progress := s.progress
		s.mu.Unlock()
		select {
		case <-progress:
		case <-s.conn.Done():
			return s.conn.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
	}
	s.mu.Unlock()
	s.handOn(nil) // This waits for a handler that is still at work.
	return nil
}
