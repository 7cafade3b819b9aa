package core

import (
	"context"
	"math/rand/v2"
)

// probing is the state of a receiver's probes, which its lock guards.
type probing struct {
	// packets counts those that have brought a message, or a part of one.
	packets int64
	// rounds has those that wait for markers, by their sequence.
	rounds map[int64]*round
	// quiet counts the pings for which a round has waited since packets was quietAt.
	quiet   int
	quietAt int64
}

// round is one request for a marker from each consumer.
type round struct {
	missing int
	done    chan struct{}
}

func newProbing() probing { return probing{rounds: map[int64]*round{}} }

// Probe makes conn a transport.Pusher. A marker can overtake a backlog, so it asks until nothing comes before the markers,
// or until all has come that was allowed when it began.
func (c *conn) Probe(ctx context.Context) error {
	r := c.receiver.Load()
	if r == nil {
		return c.Ping(ctx)
	}
	r.mu.Lock()
	allowed := r.credit.allowed
	r.mu.Unlock()
	for {
		before, done := r.startRound()
		select {
		case <-done:
		case <-c.Done():
			return c.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		r.handOn()
		r.mu.Lock()
		left, quiet := allowed.Minus(r.handed), r.probing.packets == before
		for i := range r.consumers {
			quiet = quiet && r.consumers[i].account.owed == 0
		}
		r.mu.Unlock()
		if quiet || left.Messages <= 0 || left.Bytes <= 0 {
			return nil
		}
	}
}

// startRound gives the count of packets so far, and a channel that is closed once the markers have come.
func (r *receiver) startRound() (int64, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.grant(r.credit.topUp)
	sequence, w := rand.Int64(), newWriter(r.conn.main.channel)
	for id := range r.consumers {
		w.AskForMarker(int64(id), sequence)
	}
	started := &round{missing: len(r.consumers), done: make(chan struct{})}
	r.probing.rounds[sequence] = started
	r.conn.out.Queue(w.Batch)
	return r.probing.packets, started.done
}

// probeIsStuck is called with each ping, and reports whether nothing has come for a round in all of idle_timeout.
func (r *receiver) probeIsStuck() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.probing
	if p.quiet++; len(p.rounds) == 0 || p.packets != p.quietAt {
		p.quiet, p.quietAt = 0, p.packets
	}
	return p.quiet > pingsPerTimeout
}

// answerProbe reports whether we have asked for a marker with this sequence.
func (r *receiver) answerProbe(sequence int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := r.probing.rounds[sequence]
	if waiting == nil {
		return false
	}
	r.probing.quiet = 0
	if waiting.missing--; waiting.missing == 0 {
		delete(r.probing.rounds, sequence)
		close(waiting.done)
	}
	return true
}
