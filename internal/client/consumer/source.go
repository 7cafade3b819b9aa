// Package consumer is the engine's source for a JMS broker: it subscribes, turns the engine's commits into the broker's
// transactions, and remembers what the end of one connection means for the next.
package consumer

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// Config is fixed for the life of a Source.
type Config struct {
	Dialer       dial.Connector
	Source       transport.Source
	Transactions commit.Transactions
	// Ordered is set if the input keeps messages in order.
	Ordered bool
	// Finite is set for a drain or a browse.
	Finite bool
	// Limit, unless 0, is the most messages to take.
	Limit int64

	// Adapt, if set, gives the source to ask this broker for, or says why it cannot serve.
	Adapt func(transport.Broker, transport.Source) (transport.Source, error)
	// Guard, if set, is called in place of subscribe, and may refuse to call it.
	Guard func(ctx context.Context, conn transport.Conn, spare queuestats.Dial, subscribe func() error) error
	// DeadLetter makes the message to send in place of one that is moved.
	DeadLetter func(letter engine.Letter, origin message.Destination) *message.Message
	// Renewal makes the copy that replaces a message which nears the broker's delivery limit. With nil, none is renewed.
	Renewal func(original *message.Message, to message.Destination) *message.Message
	// Rescued is called for each message that moves to the dead-letter queue in place of being renewed, since the engine
	// never sees it.
	Rescued func()
	// MustRenew refuses a user whom the broker would not let renew.
	MustRenew bool
	// JoinsSends refuses a session whose commits could not hold the sends of a joined jms_output.
	JoinsSends bool
	// HasToken, if set, reports whether a token may join. That relies on each Confirm, the first one too.
	HasToken func() bool
	// MaxDeliveries is the ledger's.
	MaxDeliveries int
	// CountsStops is set if that limit applies even where the broker's count cannot tell a clean stop from a crash.
	CountsStops bool
	// Backoff gives the wait after the nth failure in a row.
	Backoff func(n int) time.Duration

	// Observer may be nil.
	Observer Observer
	Log      commit.Logger
}

// Observer hears of the life of each session. Its methods must not block.
type Observer interface {
	Started(*Session)
	// Arrived is called before the engine gets the deliveries.
	Arrived(*Session, []transport.Delivery)
	Ended(*Session, engine.Ending)
}

// Source is an engine.Source.
type Source struct {
	config      Config
	steering    commit.Steering
	blobWarning sync.Once
	// These are about messages which near the broker's delivery limit.
	limitWarning, renewalWarning, renewalFailure rate.Sometimes
	// previous is the latest session. Only Open touches it.
	previous *Session
	// dropRest is the time between two checks of watchForDrop.
	dropRest atomic.Int64

	mu      sync.Mutex
	history history
	tally   Tally
}

// New returns a source that has yet to connect.
func New(config Config) *Source {
	return &Source{
		config: config, history: history{pasts: map[string]*past{}}, limitWarning: rate.Sometimes{Interval: engine.RepeatEvery},
		renewalWarning: rate.Sometimes{Interval: engine.RepeatEvery}, renewalFailure: rate.Sometimes{Interval: engine.RepeatEvery},
	}
}

// Open dials and logs in.
func (src *Source) Open(ctx context.Context) (engine.Session, error) {
	if err := src.sitOutPause(ctx); err != nil {
		return nil, err
	}
	conn, endpoint, err := src.config.Dialer.Dial(ctx)
	if errors.Is(err, transport.ErrLoginRefused) || errors.Is(err, transport.ErrWrongProtocol) ||
		errors.Is(err, transport.ErrJavaSetup) || errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, engine.Refused{Err: err}
	} else if err != nil {
		return nil, err
	}
	s := &Session{Conn: conn, Endpoint: endpoint, source: src}
	if err := s.prepare(ctx, src.previous); err != nil {
		transport.CloseWithTimeout(context.WithoutCancel(ctx), conn, nil)
		return nil, markRefusal(err)
	}
	s.renewer, src.previous = newRenewer(s), s
	return s, nil
}

// markRefusal marks an error that came after the login, unless it is a failure of the network.
func markRefusal(err error) error {
	if errors.As(err, new(net.Error)) || socket.HungUp(err) || errors.Is(err, socket.ErrIdle) {
		return err
	}
	return engine.Refused{Err: err}
}
