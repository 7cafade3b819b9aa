// Package requester sends requests and matches their replies, over one long-lived reply consumer.
package requester

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	// ErrTimeout marks a request that had no reply in time.
	ErrTimeout = errors.New("the request timed out")
	// ErrReplyLost marks a request whose temporary reply queue ended with its connection.
	ErrReplyLost = errors.New("the connection was lost, and with it the temporary queue for the reply")
)

// Config is fixed for the life of a Requester.
type Config struct {
	Dialer dial.Connector
	// ReplyTo is the queue that replicas share. With none, each connection makes a temporary queue.
	ReplyTo message.Destination
	// SweepDialer gives the connections that clear ReplyTo of orphans. They live beside those of
	// Dialer, so they can have no client id.
	SweepDialer dial.Connector
	// ByMessageID leaves the correlation id alone, for responders that answer with the message id.
	ByMessageID bool
	Timeout     time.Duration

	Log     commit.Logger
	Metrics Metrics
}

// Metrics counts what a requester does. Its methods must not block.
type Metrics interface {
	Pending(requests int)
	TimedOut()
	Reconnect()
}

// Requester dials on its first exchange, and stays connected until it is closed.
// It is safe for concurrent use.
type Requester struct {
	config Config
	name   string // tells its ids from those of every other replica
	lastID atomic.Uint64

	unmatchedWarning sync.Once
	steering         commit.Steering
	assigned         assignedIDs

	// life guards the three fields below it, and is held while a supervisor stops.
	life       sync.Mutex
	supervisor *supervisor
	exchanges  int
	closed     bool

	mu      sync.Mutex
	pending map[string]*call // by key
}

// New returns a requester that has not dialled.
func New(config Config) *Requester {
	return &Requester{config: config, name: newName(), pending: map[string]*call{}}
}

// Close disconnects as soon as no exchange is running. It may be repeated, and an exchange may still
// follow it, because each of the threads that share a requester closes it when that thread is done.
func (r *Requester) Close() {
	r.life.Lock()
	defer r.life.Unlock()
	r.closed = true
	r.stopIfDone()
}

func (r *Requester) enter() *supervisor {
	r.life.Lock()
	defer r.life.Unlock()
	r.exchanges++
	if r.supervisor == nil {
		r.supervisor = r.startSupervisor()
	}
	return r.supervisor
}

func (r *Requester) leave() {
	r.life.Lock()
	defer r.life.Unlock()
	r.exchanges--
	r.stopIfDone()
}

func (r *Requester) stopIfDone() {
	if r.closed && r.exchanges == 0 && r.supervisor != nil {
		r.supervisor.stop()
		r.supervisor = nil
	}
}
