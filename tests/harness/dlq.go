package harness

import (
	"fmt"
	"testing"
)

// DLQ names the queue to which the broker itself moves a message that it gives up on. It is empty
// for Broker-J, which never gives up, and for RabbitMQ, which drops a message after 20 redeliveries.
func (k Kind) DLQ() string { return kinds[k].dlq }

// GivenUp counts the messages of one queue that Artemis or Classic has moved to its own DLQ, which
// all tests of a shared broker have in common.
func (b *Broker) GivenUp(t testing.TB, queue string) int {
	t.Helper()
	from := Subscription{Selector: fmt.Sprintf(kinds[b.Kind].dlqOrigin, queue)}
	return b.Java(t).do(request{Op: "count", Destination: b.Kind.DLQ(), Subscription: from}).Count
}
