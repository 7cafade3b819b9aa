// Package queuestats finds out what a queue still holds, without consuming anything. A consumer cannot tell an empty
// queue from one whose messages the broker withholds, so each question takes a short connection of its own.
package queuestats

import (
	"context"
	"errors"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Dial opens a connection, with no client id, to the broker that is to be asked.
type Dial func(context.Context) (transport.Conn, error)

// wide is a window that never holds a count up. It costs no memory, since no body is kept.
var wide = message.Amount{Messages: 100_000, Bytes: 1 << 30}

var errEnough = errors.New("the browse has seen enough")

// listing is what a browser has been shown.
type listing struct {
	all      Shown
	selected int64
}

// browse lists a queue on a connection that has not subscribed yet. With a filter, it reads each message to select it.
func browse(ctx context.Context, conn transport.Conn, source transport.Source, filter Filter, enough func(listing) bool) (listing, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var mu sync.Mutex
	var listed listing
	sofar := func() listing {
		mu.Lock()
		defer mu.Unlock()
		return listed
	}
	browser := transport.Source{
		Destination: source.Destination, Selector: source.Selector, Browse: true, Consumers: 1, Window: wide, MaxMessageBytes: 1,
	}
	if filter != nil {
		browser.MaxMessageBytes = source.MaxMessageBytes
	}
	stream, err := transport.Receive(ctx, conn, browser, func(burst transport.Burst) {
		mu.Lock()
		defer mu.Unlock()
		for _, d := range burst.Deliveries {
			listed.all.Add(d)
			if filter == nil || filter(d.Message) {
				listed.selected++
			}
		}
		if enough(listed) {
			cancel(errEnough)
		}
	})
	// The browse has ended once two requests in a row bring nothing.
	var total listing
	for quiet := 0; err == nil && quiet < 2; quiet++ {
		if err = stream.Poll(ctx); err == nil {
			err = stream.Ack(ctx)
		}
		if now := sofar(); now != total {
			total, quiet = now, -1
		}
	}
	if errors.Is(context.Cause(ctx), errEnough) {
		return sofar(), nil
	}
	return total, err
}
