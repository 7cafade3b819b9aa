package openwire

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

// The broker's thread that reads our frames writes its responses itself. But it leaves dispatches, and the errors of commands that
// asked for no answer, to another thread, in a queue for the connection. So a response can overtake those, and does not show that
// there was no error.
//
// A fence is something that we cause in that queue. It is a pull by a consumer which matches no message, and the broker answers it
// with an empty dispatch. Once that has arrived, so has every error and every dispatch from before the pull. A fence stores nothing,
// so it works on a full broker too.

// fenceTopic is one that every Java client subscribes to, so nearly every user may.
var fenceTopic, _ = codec.AddressOf(message.Destination{Kind: message.Topic, Name: "ActiveMQ.Advisory.TempQueue"})

// fence is whether a connection has the consumer for its fences.
type fence struct {
	lock           *semaphore.Weighted
	tried, allowed bool
}

func newFence() fence { return fence{lock: semaphore.NewWeighted(1)} }

// canFence opens the consumer at its first call, and reports whether the broker has allowed that. After an error the connection
// must end.
func (c *conn) canFence(ctx context.Context) (bool, error) {
	f := &c.fence
	if err := f.lock.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer f.lock.Release(1)
	if !f.tried {
		err := c.call(ctx, func(x *exchange) error {
			return x.AddConsumer(x.ask(), codec.Consumer{Number: fenceConsumer, From: fenceTopic, Selector: "FALSE"})
		})
		if err != nil && !errors.As(err, new(*brokerError)) {
			return false, err
		}
		f.tried, f.allowed = true, err == nil
	}
	return f.allowed, nil
}

// addFence writes a fence. Its pull is vital, since we would wait for ever for one that had failed.
func (x *exchange) addFence() {
	x.Pull(vital, fenceConsumer, fenceTopic, codec.AtOnce)
	x.fenced = append(x.fenced, nil)
}
