package producer

import (
	"context"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A commit costs two round trips and a sync of the broker's disk, however little it holds. So small batches that arrive
// while others are being committed gather in a group, and share the next commit. No batch waits for company: it waits
// only for commits that are in flight already, and an output with one batch in flight never waits at all.
//
// Only batches for the same one destination share. A full queue then holds up no batch for another queue.

const (
	// commitsPerLane lets one group be written while the broker syncs another.
	commitsPerLane = 2
	// A group of this size commits without waiting, and a batch of this size gains nothing from sharing.
	groupMessages, groupBytes = 256, 1 << 20
)

// group is the batches that share one commit. The first of them makes the commit, and the rest wait.
type group struct {
	messages []*message.Message
	bytes    int64
	batches  int
	sealed   chan struct{} // It is closed once the group takes no more batches, and may commit.

	done   chan struct{} // It is closed once result and err are set.
	result transport.Result
	err    error
}

// lane is the groups of one destination.
type lane struct {
	open       *group
	committing int
}

// seal lets the open group commit.
func (l *lane) seal() {
	close(l.open.sealed)
	l.open = nil
	l.committing++
}

// lanes has a lane for each destination with a commit in flight. Its zero value is ready.
type lanes struct {
	mu sync.Mutex
	of map[message.Destination]*lane
}

// shareable reports whether a batch may join a group, and how many bytes it adds.
func shareable(batch []*message.Message) (bytes int64, ok bool) {
	if len(batch) == 0 || len(batch) >= groupMessages {
		return 0, false
	}
	for _, m := range batch {
		if m.To != batch[0].To {
			return 0, false
		}
		bytes += m.Footprint()
	}
	return bytes, bytes < groupBytes
}

// share puts a batch in a group, and returns that once it has its result. It calls commit if the batch is the group's
// first. No group grows past limit messages. The only error is that of ctx, and the batch may then still be sent.
func (ls *lanes) share(ctx context.Context, batch []*message.Message, bytes int64, limit int, commit func(*group)) (*group, error) {
	to := batch[0].To
	l, g, first := ls.join(to, batch, bytes, limit)
	if !first {
		select {
		case <-g.done:
			return g, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	select {
	case <-g.sealed:
	case <-ctx.Done():
		ls.sealNow(l, g) // The commit will fail at once, and the other batches then go on by themselves.
	}
	commit(g)
	ls.leave(to, l)
	close(g.done)
	return g, nil
}

func (ls *lanes) join(to message.Destination, batch []*message.Message, bytes int64, limit int) (l *lane, g *group, first bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.of == nil {
		ls.of = map[message.Destination]*lane{}
	}
	if l = ls.of[to]; l == nil {
		l = &lane{}
		ls.of[to] = l
	}
	if l.open != nil && len(l.open.messages)+len(batch) > limit {
		l.seal()
	}
	if first = l.open == nil; first {
		l.open = &group{sealed: make(chan struct{}), done: make(chan struct{})}
	}
	g = l.open
	g.messages, g.bytes, g.batches = append(g.messages, batch...), g.bytes+bytes, g.batches+1
	if l.committing < commitsPerLane || len(g.messages) >= groupMessages || g.bytes >= groupBytes {
		l.seal()
	}
	return l, g, first
}

func (ls *lanes) sealNow(l *lane, g *group) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.open == g {
		l.seal()
	}
}

// leave ends a commit, and gives its place to the open group.
func (ls *lanes) leave(to message.Destination, l *lane) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.committing--
	if l.open != nil && l.committing < commitsPerLane {
		l.seal()
	}
	if l.committing == 0 {
		delete(ls.of, to)
	}
}
