package durable

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// A record travels in a property, since Classic gives a body to the clients of other protocols still encoded.
	recordProperty = "benthos_jms_subscription"
	recordNote     = "benthos-jms keeps this message so that a change of config cannot cost a durable subscription its backlog."
	// A bookmark is a message by which a consumer knows that it has seen all that was in the queue.
	bookmarkProperty = "benthos_jms_bookmark"
	// All the queue's messages are of one group, so that the broker gives them to one consumer at a time.
	group = "record"
	// glance is how long a consumer waits for the record, before it sends a bookmark to make sure that there is none.
	glance = 200 * time.Millisecond
)

// errHeldBack counts as the broker's answer, since it may stay full until this very subscription has been read.
var errHeldBack = errors.New("the broker holds back what is sent to that queue, as it does when it is full")

// recordQueue keeps the record as a message in a queue of its own. Replicas that start together may each write one, and
// the first counts.
type recordQueue struct {
	conn   transport.Conn
	spare  queuestats.Dial
	queue  message.Destination
	record subscription.Record
}

func (q *recordQueue) advice() string {
	return fmt.Sprintf("have the queue %s created, and let this user send to it, browse it and receive from it", q.queue.Name)
}

func (q *recordQueue) read(ctx context.Context) (stored *subscription.Record, err error) {
	err = q.receive(ctx, q.conn.Broker().Browses, func(r *reading) error {
		if r.browsing {
			err = r.browse(ctx)
		} else {
			err = r.glance(ctx)
		}
		stored = r.first()
		return err
	})
	return stored, err
}

func (q *recordQueue) write(ctx context.Context) error {
	return q.connected(ctx, func(conn transport.Conn) error { return q.put(ctx, conn, q.record) })
}

func (q *recordQueue) put(ctx context.Context, conn transport.Conn, record subscription.Record) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	m := q.message(recordProperty, string(text))
	m.Persistent = true
	return send(ctx, conn, m)
}

func (q *recordQueue) forget(ctx context.Context) error {
	return q.receive(ctx, false, func(r *reading) error {
		if _, err := r.toBookmark(ctx); err != nil {
			return err
		}
		// Classic cannot settle over STOMP what was sent over AMQP. An empty record behind it cancels it instead.
		unreadable := slices.ContainsFunc(r.sofar(), func(d transport.Delivery) bool { return d.Unreadable != nil })
		if err := r.stream.Ack(ctx); err != nil || !unreadable || r.conn.Broker().SettlesTogether {
			return err
		}
		return q.put(ctx, r.conn, subscription.Record{})
	})
}

func (q *recordQueue) message(property, value string) *message.Message {
	return &message.Message{
		To: q.queue, GroupID: group, Priority: message.DefaultPriority, Timestamp: time.Now().UnixMilli(),
		Properties: message.Map{{Key: property, Value: value}}, Body: message.Text([]byte(recordNote)),
	}
}

func send(ctx context.Context, conn transport.Conn, m *message.Message) error {
	return conn.Commit(ctx, transport.Work{Sends: []*message.Message{m}}).Err
}

// connected uses a spare connection, except with a vendor's client. That would cost a second JVM, and could not connect
// at all if its factory has a client id.
func (q *recordQueue) connected(ctx context.Context, work func(transport.Conn) error) error {
	if _, pulls := q.conn.(transport.Puller); pulls {
		return work(q.conn)
	}
	return briefly(ctx, q.spare, work)
}

func (q *recordQueue) receive(ctx context.Context, browsing bool, work func(*reading) error) error {
	return q.connected(ctx, func(conn transport.Conn) (err error) {
		r := &reading{recordQueue: q, conn: conn, browsing: browsing}
		source := transport.Source{
			Destination: q.queue, Browse: browsing, Consumers: 1, Window: message.Amount{Messages: 10_000, Bytes: 16 << 20}, MaxMessageBytes: 1 << 20,
		}
		r.stream, err = transport.Receive(ctx, conn, source, func(burst transport.Burst) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.deliveries = append(r.deliveries, burst.Deliveries...)
		})
		if err != nil {
			return err
		}
		if _, pulls := conn.(transport.Puller); !pulls {
			defer r.giveBack(context.WithoutCancel(ctx))
		}
		return work(r)
	})
}

// reading is one look at the queue.
type reading struct {
	*recordQueue
	conn     transport.Conn
	stream   *transport.Stream
	browsing bool

	mu         sync.Mutex
	deliveries []transport.Delivery
}

func (r *reading) sofar() []transport.Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.deliveries)
}

// giveBack closes the connection, and names what it holds as unseen. Artemis would otherwise count each look as a failed
// delivery, and dead-letter the record at the tenth.
func (r *reading) giveBack(ctx context.Context) {
	var held []transport.Held
	for _, d := range r.sofar() {
		held = append(held, transport.Held{Tag: d.Tag})
	}
	transport.CloseWithTimeout(ctx, r.conn, held)
}

// first gives the first record that no later one has cancelled, or nil.
func (r *reading) first() (first *subscription.Record) {
	for _, d := range r.sofar() {
		var record subscription.Record
		switch err := json.Unmarshal([]byte(property(d, recordProperty)), &record); {
		case err != nil:
		case record.Terms == "":
			first = nil
		case first == nil:
			first = &record
		}
	}
	return first
}

func property(d transport.Delivery, name string) string {
	value, _ := d.Message.Properties.Get(name)
	text, _ := value.(string)
	return text
}

// browse ends once two requests in a row have brought nothing.
func (r *reading) browse(ctx context.Context) error {
	for seen, quiet := 0, 0; quiet < 2; quiet++ {
		if err := r.stream.Poll(ctx); err != nil {
			return err
		}
		if n := len(r.sofar()); n > seen {
			seen, quiet = n, -1
		}
	}
	return ctx.Err()
}

// glance stands in for a browser. It receives the record, and gives it back by closing the connection. If nothing
// comes, another replica may be doing the same, and only a bookmark can tell.
func (r *reading) glance(ctx context.Context) error {
	if _, err := r.stream.Wait(ctx, glance); err != nil || r.first() != nil {
		return err
	}
	ours, err := r.toBookmark(ctx)
	if err != nil {
		return err
	}
	// Other bookmarks are awaited by their senders, unless those have long given up.
	acks := []transport.Tag{ours.Tag}
	for _, d := range r.sofar() {
		if property(d, bookmarkProperty) != "" && d.Message.Timestamp < ours.Message.Timestamp-2*stepTimeout.Milliseconds() {
			acks = append(acks, d.Tag)
		}
	}
	return r.conn.Commit(ctx, transport.Work{Acks: acks}).Err
}

// toBookmark sends a bookmark, and receives until that has come.
func (r *reading) toBookmark(ctx context.Context) (transport.Delivery, error) {
	id := rand.Text()
	err := send(ctx, r.conn, r.message(bookmarkProperty, id))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return transport.Delivery{}, errHeldBack
	}
	for err == nil && ctx.Err() == nil {
		for _, d := range r.sofar() {
			if property(d, bookmarkProperty) == id {
				return d, nil
			}
		}
		_, err = r.stream.Wait(ctx, 0)
	}
	return transport.Delivery{}, errors.Join(err, ctx.Err())
}
