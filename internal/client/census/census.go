// Package census finds out what a queue still holds, without consuming anything. A consumer cannot tell an empty
// queue from one whose messages the broker withholds, so each question takes a short connection of its own.
package census

import (
	"context"
	"errors"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Dial opens a connection, with no client id, to the broker that is to be asked.
type Dial func(context.Context) (transport.Conn, error)

// wide is a window that never holds a census up. It costs no memory, since no body is kept.
var wide = message.Amount{Messages: 100_000, Bytes: 1 << 30}

var errEnough = errors.New("the browse has seen enough")

// Browse adds up the messages that a browser with the source's selector is shown, until they end or are enough.
func Browse(ctx context.Context, dial Dial, source transport.Source, enough func(message.Amount) bool) (message.Amount, error) {
	conn, err := dial(ctx)
	if err != nil {
		return message.Amount{}, err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var mu sync.Mutex
	var listed message.Amount
	var unacked []transport.Tag
	take := func() (message.Amount, []transport.Tag) {
		mu.Lock()
		defer mu.Unlock()
		tags := unacked
		unacked = nil
		return listed, tags
	}
	browser := transport.Source{
		Destination: source.Destination, Selector: source.Selector, Browse: true, Consumers: 1, Window: wide, MaxMessageBytes: 1,
	}
	err = conn.Subscribe(ctx, browser, func(burst transport.Burst) {
		mu.Lock()
		defer mu.Unlock()
		for _, d := range burst.Deliveries {
			listed.Messages++
			listed.Bytes += d.Size
			if d.Unreadable == nil {
				unacked = append(unacked, d.Tag)
			}
		}
		if enough(listed) {
			cancel(errEnough)
		}
	})
	if err == nil {
		conn.Allow(wide)
	}
	// The browse has ended once two probes in a row bring nothing.
	var total message.Amount
	for quiet := 0; err == nil && quiet < 2; quiet++ {
		err = conn.Probe(ctx)
		now, tags := take()
		if now != total {
			total, quiet = now, -1
		}
		if err == nil && len(tags) > 0 {
			err = conn.Commit(ctx, transport.Work{Acks: tags}).Err
		}
	}
	if errors.Is(context.Cause(ctx), errEnough) {
		total, _ = take()
		return total, nil
	}
	return total, err
}
