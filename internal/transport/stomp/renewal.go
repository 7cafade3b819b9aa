package stomp

import (
	"context"
	"strconv"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// CheckRenewal makes conn a transport.RenewalChecker. STOMP can ask only by sending. One permission covers every queue, so
// this sends to one that does not exist, which drops the message.
func (c *conn) CheckRenewal(ctx context.Context, _ message.Destination) error {
	nowhere := message.Destination{Kind: c.broker.ExistingQueueKind, Name: "absent-" + c.idPrefix}
	return c.Commit(ctx, transport.Work{Sends: []*message.Message{{To: nowhere, Renewal: true}}}).Err
}

// isWorn reports whether the message of a frame is to be renewed.
func (c *conn) isWorn(f *inbound) bool {
	src := c.consumers.source.Load()
	if src == nil || src.RenewsFrom == 0 {
		return false
	}
	returns, _ := strconv.ParseUint(f.get(c.codec.DeliveryCountHeader), 10, 32) // A first delivery has none.
	return uint32(returns) >= src.RenewsFrom
}

// maxBody gives the limit on the body of a frame whose headers have been read. That of a worn message is the most that
// could be sent back.
func (c *conn) maxBody(f *inbound) int64 {
	if c.isWorn(f) {
		return max(c.consumers.maxBody(), int64(c.codec.MaxFrameBytes))
	}
	return c.consumers.maxBody()
}
