package transport

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Pusher is a Receiver whose broker delivers unasked. To bound that, it is also either a Creditor or a Prefetcher.
type Pusher interface {
	Receiver

	// Probe makes a round trip that asks the broker for whatever it has ready, within what is allowed.
	// Those deliveries reach the handler before Probe returns. Unlike Ping, it does not prove that the broker has
	// answered since the call began: deliveries that were on their way already can satisfy it.
	Probe(ctx context.Context) error
}

// Creditor is a Pusher that delivers only as much as it has been allowed. Its Broker has HasCredit.
type Creditor interface {
	// Allow raises the totals that may be delivered over the life of the connection, not counting
	// unreadable deliveries. It never blocks.
	Allow(total message.Amount)
}

// Prefetcher is a Pusher whose broker learns the window once, at Subscribe, and then keeps it full.
type Prefetcher interface {
	// Window gives the window that Subscribe would ask this broker for. It differs from Source.Window
	// only as far as Source.AssumedSize and Source.PrefetchChange let it. Window makes no broker call.
	Window(src Source) message.Amount

	// PrefetchChange says which window the next connection should have, and whether to make that connection
	// now. It never blocks, and still answers after the connection has ended.
	PrefetchChange() PrefetchChange
}

// Allow gives credit to a Creditor. No other Receiver needs any.
func Allow(conn Receiver, total message.Amount) {
	if creditor, ok := conn.(Creditor); ok {
		creditor.Allow(total)
	}
}

// WindowFor gives the window that any Receiver would have for a source.
func WindowFor(conn Receiver, src Source) message.Amount {
	if prefetcher, ok := conn.(Prefetcher); ok {
		return prefetcher.Window(src)
	}
	return src.Window
}

// PrefetchChangeOf gives the change that a Prefetcher asks for. No other Receiver asks for any.
func PrefetchChangeOf(conn Receiver) PrefetchChange {
	if prefetcher, ok := conn.(Prefetcher); ok {
		return prefetcher.PrefetchChange()
	}
	return PrefetchChange{}
}
