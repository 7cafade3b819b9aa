package harness

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// Direction is a way through a [Proxy].
type Direction int

// The directions.
const (
	ToBroker Direction = 1 << iota
	ToClient
	BothWays = ToBroker | ToClient
)

// Chunk is the result of one read, so it may hold part of a frame or several.
type Chunk struct {
	Conn      int // counts the proxy's connections from 1
	Direction Direction
	Data      []byte // valid only during the hook
}

// Text gives the data without its zero bytes, so that an ASCII word is found in Core's UTF-16 too.
func (c Chunk) Text() string { return strings.ReplaceAll(string(c.Data), "\x00", "") }

// Verdict is what a hook wants done with a chunk.
type Verdict int

const (
	// Pass forwards the chunk.
	Pass Verdict = iota
	// CutBefore closes the connection instead of forwarding the chunk.
	CutBefore
	// SwallowReplies forwards a chunk to the broker, and from then on discards all
	// that the broker sends on that connection. The connection stays open.
	SwallowReplies
	cutAfter // the first of a range
)

// CutAfter forwards the first n bytes of a chunk to the broker, and then closes the connection.
func CutAfter(n int) Verdict { return cutAfter + Verdict(n) }

// Proxy is a loopback TCP proxy that injects network faults.
type Proxy struct {
	target   string // This is a host and port.
	protocol Protocol
	listener net.Listener
	running  sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond // a black hole was lifted, or a link closed
	links    map[*link]struct{}
	accepted int
	refusing bool
	holed    Direction
	hook     func(Chunk) Verdict
}

// A link is one proxied connection. The proxy's mutex guards its flags.
type link struct {
	id             int
	client, broker net.Conn
	swallowing     bool
	abandoned      bool
	closed         bool
}

// lingering puts off a close. Artemis strands some messages if it sees a Core connection end while it is reading their acks,
// as docs/brokers/artemis.md says, and a cut in mid-commit would aim at just that moment.
type lingering struct{ net.Conn }

func (l lingering) Close() error {
	time.AfterFunc(500*time.Millisecond, func() { _ = l.Conn.Close() })
	return nil
}

// Proxy starts a proxy to the target, which lasts as long as the test.
func (tg Target) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return newProxy(t, tg.Addr(), tg.Protocol)
}

func newProxy(t testing.TB, target string, protocol Protocol) *Proxy {
	t.Helper()
	return newProxyAt(t, 0, target, protocol)
}

func newProxyAt(t testing.TB, port int, target string, protocol Protocol) *Proxy {
	t.Helper()
	listener := listenOnceFree(t, port)
	p := &Proxy{target: target, protocol: protocol, listener: listener, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(p.serve)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Refuse()
		p.Cut()
		p.running.Wait()
	})
	return p
}

// Addr returns the proxy's host and port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// URL returns the URL to use in place of the target's.
func (p *Proxy) URL() string { return string(p.protocol) + "://" + p.Addr() }

// Marks gives those of the target's protocol.
func (p *Proxy) Marks() Marks { return p.protocol.Marks() }

// Cut closes every open connection. New ones are still accepted.
func (p *Proxy) Cut() { p.CutWhere(func(int) bool { return true }) }

// CutWhere is Cut for the connections that are picked by their [Chunk.Conn]. Like a hook, picks holds the proxy's lock.
func (p *Proxy) CutWhere(picks func(conn int) bool) { p.each(picks, p.close) }

// Abandon closes only the broker's side of every open connection. Their clients hear nothing until Cut.
func (p *Proxy) Abandon() { p.AbandonWhere(func(int) bool { return true }) }

// AbandonWhere is Abandon for the connections that are picked, as in [Proxy.CutWhere].
func (p *Proxy) AbandonWhere(picks func(conn int) bool) {
	p.each(picks, func(l *link) {
		l.abandoned = true
		_ = l.broker.Close()
	})
}

func (p *Proxy) each(picks func(conn int) bool, do func(*link)) {
	p.locked(func() {
		for l := range p.links {
			if picks(l.id) {
				do(l)
			}
		}
	})
}

// BlackHole stops all traffic in a direction, on old and new connections, and
// tells neither end, not even of a close. As on a real network, TCP loses
// nothing: what was sent meanwhile arrives after Restore.
func (p *Proxy) BlackHole(direction Direction) { p.locked(func() { p.holed |= direction }) }

// Restore lifts every black hole.
func (p *Proxy) Restore() { p.locked(func() { p.holed = 0; p.changed.Broadcast() }) }

// Refuse closes new connections as they come. Open ones carry on.
func (p *Proxy) Refuse() { p.locked(func() { p.refusing = true }) }

// Accept undoes Refuse.
func (p *Proxy) Accept() { p.locked(func() { p.refusing = false }) }

// Hook has a function judge each chunk; nil removes it. Calls never overlap, and
// hold the proxy's lock: a hook must not call the proxy.
func (p *Proxy) Hook(hook func(Chunk) Verdict) { p.locked(func() { p.hook = hook }) }

// Connections counts all connections so far, the refused ones too.
func (p *Proxy) Connections() (n int) {
	p.locked(func() { n = p.accepted })
	return n
}

// Open counts the connections that are open now.
func (p *Proxy) Open() (n int) {
	p.locked(func() { n = len(p.links) })
	return n
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *Proxy) serve() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		if l := p.admit(client); l != nil {
			broker := l.broker
			p.running.Go(func() { p.forward(l, ToBroker, client, broker) })
			p.running.Go(func() { p.forward(l, ToClient, broker, client) })
		} else {
			_ = client.Close()
		}
	}
}

func (p *Proxy) admit(client net.Conn) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted++
	if p.refusing {
		return nil
	}
	broker, err := net.DialTimeout("tcp", p.target, Timeout)
	if err != nil {
		return nil
	}
	l := &link{id: p.accepted, client: client, broker: broker}
	p.links[l] = struct{}{}
	return l
}

func (p *Proxy) forward(l *link, direction Direction, from, to net.Conn) {
	defer p.locked(func() {
		if p.awaitPassage(l, direction); !l.abandoned {
			p.close(l)
		}
	})
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !p.passes(l, Chunk{l.id, direction, buffer[:n]}) {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *Proxy) passes(l *link, chunk Chunk) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaitPassage(l, chunk.Direction)
	if p.hook != nil && !l.closed {
		switch verdict := p.hook(chunk); verdict {
		case CutBefore:
			p.close(l)
		case SwallowReplies:
			l.swallowing = true
		case Pass:
		default:
			_, _ = l.broker.Write(chunk.Data[:verdict-cutAfter])
			if p.protocol == OwnCore {
				l.broker = lingering{l.broker}
			}
			p.close(l)
		}
	}
	swallowed := l.swallowing && chunk.Direction == ToClient
	return !l.closed && !swallowed
}

// awaitPassage and close need the mutex held.
func (p *Proxy) awaitPassage(l *link, direction Direction) {
	for p.holed&direction != 0 && !l.closed {
		p.changed.Wait()
	}
}

func (p *Proxy) close(l *link) {
	l.closed = true
	_ = l.client.Close()
	_ = l.broker.Close()
	delete(p.links, l)
	p.changed.Broadcast()
}
