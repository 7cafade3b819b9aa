// Package consumer runs an epoch ledger against a broker: it feeds the ledger deliveries and acks,
// and performs the commits that the ledger allows. docs/design.md lists its goroutines.
package consumer

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Config is fixed for the life of a Consumer.
type Config struct {
	// Group has the other consumers of the same input. It may be nil if there are none.
	Group *Group

	Dialer       dial.Connector
	Source       transport.Source
	Transactions commit.Transactions
	// Drain ends the consumer once the source is empty and every epoch is settled.
	Drain bool
	// Limit, unless 0, ends a drain once it has taken so many messages.
	Limit int64
	// Patience is how long a drain waits for the broker to notice that a connection was lost.
	Patience time.Duration

	Ledger epoch.Config
	// WarnAfter is the failure at which a message that is retried for ever gets its warning.
	WarnAfter int
	// Adapt, if set, gives the source to ask this broker for, or says why it cannot serve.
	Adapt func(transport.Broker, transport.Source) (transport.Source, error)
	// Check, if set, sees each delivery in turn and says whether the open epoch ends with it.
	// Like OrderingKey it runs the user's code, so Next calls it, and holds no lock while it does.
	Check func(d Delivery, firstOfEpoch bool) bool
	// OrderingKey, if set, gives a delivery's key under epoch.ByKey in place of its JMSXGroupID.
	OrderingKey func(Delivery) string
	// Origin names the queue or the subscription in the ids that a sink claims.
	Origin string
	// Identity, if set, gives the business key that a sink claims in place of a message's own id.
	// An empty key fails the message. It runs the user's code, and is called with no lock held.
	Identity func(Delivery) string
	Failures failure.Classifier
	// DeadLetter makes the message to send in place of one that is moved. Its cause is nil under max_deliveries.
	DeadLetter func(m *message.Message, origin message.Destination, rule epoch.Rule, attempts int, cause error) *message.Message

	Log     commit.Logger
	Metrics Metrics
}

// Delivery is one received message.
type Delivery struct {
	Message *message.Message
	Key     ulid.ULID // Keys sort in order of arrival.
	tag     transport.Tag
}

// Metrics counts what a consumer does. Its methods must not block.
type Metrics interface {
	Window(held message.Amount)
	Epochs(outcome transport.Outcome, n int)
	Commit(messages int, latency time.Duration)
	Retry()
	Rerun()
	AlreadyWritten(n int)
	Outage(ongoing bool)
	Redeliveries(n int)
	DeadLetter()
	SetAside()
	Reconnect()
}
