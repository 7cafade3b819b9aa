package kerberos

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// A guard keeps a wrong key from locking its account, which commonly takes five failures within half an hour.
// It admits one login at a time, and after a refusal none for a while.
type guard struct {
	turn     *semaphore.Weighted
	refusals int
	next     time.Time
}

// guards has a *guard for each key, by a digest. The KDC counts the failures of all components together, so they share it.
var guards sync.Map

func guardOf(configFile string, u user) *guard {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v", configFile, u, u.password, u.keys))
	g, _ := guards.LoadOrStore(digest, &guard{turn: semaphore.NewWeighted(1)})
	return g.(*guard)
}

func (g *guard) admit(ctx context.Context, logIn func() (ticket, error)) (ticket, error) {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return ticket{}, err
	}
	defer g.turn.Release(1)
	if time.Now().Before(g.next) {
		return ticket{}, g.refusal()
	}
	granting, err := logIn()
	if err == nil {
		g.refusals = 0
	} else if errors.Is(err, errWrongKey) {
		// The first pause is short, since a new key may not have reached every KDC yet.
		pauses := []time.Duration{time.Minute, 10 * time.Minute, time.Hour}
		g.next = time.Now().Add(pauses[min(g.refusals, len(pauses)-1)])
		g.refusals++
		err = g.refusal()
	}
	return granting, err
}

func (g *guard) refusal() error {
	return lease.Denied{Err: fmt.Errorf("%w. So as not to lock the account, it is not tried again before %s, or a restart",
		errWrongKey, g.next.UTC().Format("15:04:05 MST"))}
}
