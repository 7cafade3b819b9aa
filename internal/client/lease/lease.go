// Package lease keeps something that an issuer grants for a while, such as a token or a ticket. It renews that as it is
// used, so it has no goroutine and nothing to close.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Pause is the least time from a failed request to the next, and from a grant to its replacement after a refusal.
// Issuers limit their rate, and some charge for each grant.
const Pause = 2 * time.Second

// Denied marks an error as the issuer's own answer, which unlike a failure of the network may well be the same next time.
type Denied struct{ Err error }

func (d Denied) Error() string { return d.Err.Error() }
func (d Denied) Unwrap() error { return d.Err }

// Fetch asks the issuer for a grant, and says how long that lasts. It must return once ctx ends.
type Fetch[T any] func(ctx context.Context) (grant T, life time.Duration, err error)

// Lease is safe for concurrent use.
type Lease[T any] struct {
	fetch   Fetch[T]
	timeout time.Duration
	// turn is held by the one caller that may ask the issuer.
	turn chan struct{}

	mu    sync.Mutex
	state state[T]
}

// state is what the requests so far have left.
type state[T any] struct {
	grant            T
	fetched, expires time.Time
	err              error     // This is the latest request's.
	next             time.Time // No request is made before this.
	// refused is set once a server has refused this grant, and refusals counts those in a row before it that had the same fate.
	refused  bool
	refusals int
}

func (s state[T]) valid() bool { return time.Now().Before(s.expires) }
func (s state[T]) due() bool   { return !time.Now().Before(s.next) }

func (s state[T]) result() (none T, _ error) {
	if s.valid() || s.err == nil {
		return s.grant, nil
	}
	return none, s.err
}

// New asks for nothing yet. timeout bounds each call of Get.
func New[T any](timeout time.Duration, fetch Fetch[T]) *Lease[T] {
	return &Lease[T]{fetch: fetch, timeout: timeout, turn: make(chan struct{}, 1)}
}

// Get gives the grant, which it renews after three quarters of its life. If that fails, the old one serves until it
// expires. The error is fetch's, or a context's if the time ran out behind another caller.
func (l *Lease[T]) Get(ctx context.Context) (T, error) {
	held := l.load()
	if !held.due() || held.valid() && len(l.turn) > 0 {
		return held.result()
	}
	patience := l.timeout
	if held.valid() {
		patience /= 2 // An issuer that hangs must leave the caller time to use the old grant.
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-bounded.Done():
		held.err = bounded.Err()
		return held.result()
	}
	if held = l.load(); !held.due() {
		return held.result()
	}

	asked := time.Now()
	grant, life, err := l.fetch(bounded)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		fresh := state[T]{grant: grant, fetched: asked, expires: asked.Add(life), next: asked.Add(life / 4 * 3)}
		if l.state.refused {
			fresh.refusals = l.state.refusals + 1
		}
		l.state = fresh
	} else if l.state.err = err; !errors.Is(ctx.Err(), context.Canceled) { // One caller's leaving must not fail the next.
		l.state.next = time.Now().Add(max(Pause, time.Until(l.state.expires)/2))
	}
	return l.state.result()
}

// Refused says that a server has refused a grant. If that is the one held, it is replaced without waiting for its expiry.
// The pause doubles, up to about a minute, for as long as each new grant is refused too.
func (l *Lease[T]) Refused(isIt func(held T) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.state
	if s.fetched.IsZero() || !isIt(s.grant) {
		return
	}
	s.refused = true
	if end := s.fetched.Add(Pause << min(s.refusals, 5)); end.Before(s.expires) {
		s.expires, s.next = end, end
	}
}

func (l *Lease[T]) load() state[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}
