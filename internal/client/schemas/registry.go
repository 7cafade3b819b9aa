package schemas

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// mostKept bounds the schemas that are kept, together with the keys that gave none.
	mostKept = 1024
	// pause is how long an answer that there is no schema, or the lack of an answer, stands. A batch of messages thus
	// costs a registry in trouble one request, and waits for one timeout.
	pause = time.Second
	// afterFailedRefresh is how long a schema serves before a refresh that failed is tried again.
	afterFailedRefresh = time.Minute
)

// Registry is safe for concurrent use.
type Registry struct {
	client  *client
	entries *lru.Cache[Key, *entry]
	// silent is the last time that the registry gave no answer.
	silent atomic.Pointer[answer]
}

// entry is what is known of one key.
type entry struct {
	// turn is held by the one caller that is asking the registry.
	turn chan struct{}
	last atomic.Pointer[answer]
}

// answer has the last schema that was fetched, if any, and the error of the last request, if any.
type answer struct {
	schema *Schema
	err    error
	at     time.Time
}

// New asks the registry nothing yet.
func New(config Config) *Registry {
	entries, _ := lru.New[Key, *entry](mostKept) // It fails only for a size below one.
	return &Registry{client: newClient(config), entries: entries}
}

// Close closes the connections that are idle.
func (r *Registry) Close() { r.client.transport.CloseIdleConnections() }

// Ping finds out whether a registry answers at the URL, and takes the login.
func (r *Registry) Ping(ctx context.Context) error {
	if err := r.client.ping(ctx); err != nil {
		return r.client.explain("the types of schema", err)
	}
	return nil
}

// Get gives a schema. Once it has given one for a key, it goes on doing so while the registry is down.
func (r *Registry) Get(ctx context.Context, key Key) (*Schema, error) {
	e := r.entry(key)
	last := e.last.Load()
	age := r.client.MaxAge
	switch {
	case last == nil:
	case last.schema == nil:
		age = pause
	case last.err != nil:
		age = min(age, afterFailedRefresh)
	}
	if last == nil || time.Since(last.at) >= age {
		last = r.ask(ctx, key, e, last, last == nil || last.schema == nil)
	}
	if last.schema != nil {
		return last.schema, nil
	}
	return nil, last.err
}

// Newer gives a schema that has taken the place of one which a message did not fit, or else nil. A sender may use a
// new field as soon as that is registered, and its messages must not fail until the next refresh. An error means that
// there is no telling.
func (r *Registry) Newer(ctx context.Context, key Key, than *Schema) (*Schema, error) {
	e := r.entry(key)
	last := e.last.Load()
	if last == nil || last.schema == than && time.Since(last.at) >= pause {
		last = r.ask(ctx, key, e, last, true)
	}
	if last.schema == than || last.schema == nil {
		return nil, last.err
	}
	return last.schema, nil
}

func (r *Registry) entry(key Key) *entry {
	if e, ok := r.entries.Get(key); ok {
		return e
	}
	e := &entry{turn: make(chan struct{}, 1)}
	if other, ok, _ := r.entries.PeekOrAdd(key, e); ok {
		return other
	}
	return e
}

// ask replaces an answer that is too old. If another caller is at that already, it waits or else gives the old one.
func (r *Registry) ask(ctx context.Context, key Key, e *entry, old *answer, wait bool) *answer {
	next := &answer{}
	if old != nil {
		next.schema = old.schema
	}
	select {
	case e.turn <- struct{}{}:
	default:
		if !wait {
			return old
		}
		select {
		case e.turn <- struct{}{}:
		case <-ctx.Done():
			next.err = r.client.explain(key.String(), ctx.Err())
			return next
		}
	}
	defer func() { <-e.turn }()
	if last := e.last.Load(); last != old {
		return last
	}
	if silent := r.silent.Load(); silent != nil && time.Since(silent.at) < pause {
		next.err = silent.err
		return next
	}

	fetched, err := r.client.fetch(ctx, key, next.schema)
	switch next.err, next.at = err, time.Now(); {
	case err == nil:
		next.schema = fetched
	case ctx.Err() != nil:
		return next // The caller gave up, which says nothing of the registry.
	case key.Subject != "" && errors.As(err, new(absence)):
		next.schema = nil // Its id may be gone too, and then nobody could read what was written with it.
	case next.schema != nil && old.err == nil:
		r.client.Warnf("Cannot refresh %v, so the version that was last read stays in use: %v", key, err)
	}
	if errors.As(err, new(silence)) {
		r.silent.Store(next)
	}
	e.last.Store(next)
	return next
}
