package engine

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Config is fixed for the life of an Engine.
type Config struct {
	Source Source
	// Group has the other engines of the same input. It may be nil if there are none.
	Group *Group
	// Prefix begins the names of the input's metrics, as "jms" does. Home is where a message stays until it is committed,
	// such as "on the broker". Logs use both.
	Prefix, Home string
	// WindowField names the config field that bounds the messages of the window.
	WindowField string

	Ledger epoch.Config
	// WarnAfter is the failure at which a message that is retried for ever gets its warning.
	WarnAfter int
	Failures  failure.Classifier

	// The three functions run the user's code, so the engine holds no lock while it calls them. Each may be nil.
	//
	// Check sees each delivery in turn and says whether the open epoch ends with it.
	Check func(d *Delivery, firstOfEpoch bool) bool
	// OrderingKey gives a delivery's key under epoch.ByKey, in place of Arrival.Key.
	OrderingKey func(*Delivery) string
	// Identity gives the business key that a sink claims in place of a message's own id. An error or an empty key fails the message.
	Identity func(*Delivery) (string, error)
	// Origin names the source in the ids that a sink claims.
	Origin sink.Origin
	// Repeats words the dropping of a message that a sink has written before, and that the source does not know to have
	// delivered before. With the zero value, the words are for a broker's message.
	Repeats RepeatWords
	// Distinct is set if each write is known to hold the data of its own delivery alone.
	Distinct bool

	// Outputs, if set, returns nil while the pipeline's outputs are connected. It must not block.
	Outputs func() error
	// KeyName says what Arrival.Key is, such as "JMSXGroupID", if logs may quote it.
	KeyName string

	Log     commit.Logger
	Metrics Metrics
}

// Metrics counts what an engine does. Its methods must not block.
type Metrics interface {
	Window(held message.Amount)
	Epochs(outcome transport.Outcome, n int)
	Commit(messages int, latency time.Duration)
	HandedOut(messages int)
	Retry()
	Rerun()
	// AlreadyWritten counts the deliveries that a sink has left out, and those of them that were first deliveries.
	AlreadyWritten(n, first int)
	Outage(ongoing bool)
	Redeliveries(n int)
	DeadLetter()
	SetAside()
	Reconnect()
}
