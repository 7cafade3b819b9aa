package harness

import (
	endian "encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// Sabotage is what a [Saboteur] does to one request.
type Sabotage string

// The kinds of sabotage.
const (
	// Garble has the server answer the request with an error of its own, and keep the connection.
	Garble Sabotage = "garble"
	// CutAtRequest closes the connection in place of the request.
	CutAtRequest Sabotage = "cut before"
	// CutAtReply forwards the request, and then closes the connection.
	CutAtReply Sabotage = "cut after"
	// RollBack ends a PostgreSQL transaction at one of its Syncs and tells the client nothing, as the worst of poolers might.
	RollBack Sabotage = "roll back"
)

// Saboteur is a proxy that knows where each of a database's requests begins, and spoils one of them.
// Its clients must not use TLS.
type Saboteur struct {
	server   *Server
	listener net.Listener

	mu       sync.Mutex
	sabotage Sabotage
	left     int // This counts down the requests to the one that is spoiled.
}

// Saboteur starts one for a database server, which lasts as long as the test.
func (s *Server) Saboteur(t testing.TB) *Saboteur {
	t.Helper()
	p := &Saboteur{server: s, listener: listenOnceFree(t, 0)}
	t.Cleanup(func() { _ = p.listener.Close() })
	go func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// Addr returns the proxy's host and port.
func (p *Saboteur) Addr() string { return p.listener.Addr().String() }

// During spoils the nth request, counted from 1, that is made while work runs. It reports whether there were so many.
func (p *Saboteur) During(sabotage Sabotage, n int, work func()) (spoiled bool) {
	p.mu.Lock()
	p.sabotage, p.left = sabotage, n
	p.mu.Unlock()
	work()
	p.mu.Lock()
	defer p.mu.Unlock()
	spoiled, p.left = p.left == 0, 0
	return spoiled
}

// judge returns nothing for a request that is to be left alone.
func (p *Saboteur) judge(suits ...Sabotage) Sabotage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left == 0 || !slices.Contains(suits, p.sabotage) {
		return ""
	}
	if p.left--; p.left > 0 {
		return ""
	}
	return p.sabotage
}

func (p *Saboteur) serve(client net.Conn) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", p.server.Addr(), Timeout)
	if err != nil {
		return
	}
	defer server.Close()
	var wire databaseWire = mysqlWire{}
	if p.server.Name == Postgres {
		wire = &postgresWire{}
	}
	go func() {
		defer client.Close()
		wire.relayReplies(client, server)
	}()
	for {
		request, suits, err := wire.readRequest(client)
		if err != nil {
			return
		}
		switch sabotage := p.judge(suits...); sabotage {
		case CutAtRequest:
			return
		case CutAtReply:
			_ = client.Close()
		case Garble, RollBack:
			request = wire.spoil(request, sabotage)
		}
		if _, err := server.Write(request); err != nil {
			return
		}
	}
}

// databaseWire is the protocol of one connection.
type databaseWire interface {
	// readRequest also says which kinds of sabotage suit the request. None suits a part of the login.
	readRequest(client io.Reader) ([]byte, []Sabotage, error)
	spoil(request []byte, sabotage Sabotage) []byte
	relayReplies(client io.Writer, server io.Reader)
}

// readFrame reads a header, and then as many more bytes as the header announces.
func readFrame(r io.Reader, headerSize int, bodySize func(header []byte) uint32) ([]byte, error) {
	frame := make([]byte, headerSize)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, bodySize(frame))...)
	_, err := io.ReadFull(r, frame[headerSize:])
	return frame, err
}

type mysqlWire struct{}

func (mysqlWire) readRequest(client io.Reader) ([]byte, []Sabotage, error) {
	const query, prepare, execute = 0x03, 0x16, 0x17
	packet, err := readFrame(client, 4, func(header []byte) uint32 { return endian.LittleEndian.Uint32(header) & 0xffffff })
	if err != nil || packet[3] != 0 || !slices.Contains([]byte{query, prepare, execute}, packet[4]) {
		return packet, nil, err
	}
	return packet, []Sabotage{Garble, CutAtRequest, CutAtReply}, nil
}

func (mysqlWire) spoil(request []byte, _ Sabotage) []byte {
	const obsoleteCommand = 0x05
	request[4] = obsoleteCommand
	return request
}

func (mysqlWire) relayReplies(client io.Writer, server io.Reader) { _, _ = io.Copy(client, server) }

// postgresWire numbers the exchanges from 1. Each ends with a ReadyForQuery, and the first is the login.
type postgresWire struct {
	exchanges int64
	hidden    atomic.Int64 // This is the exchange that the client must not see.
}

// readPostgres reads a message whose header ends with its length.
func readPostgres(r io.Reader, headerSize int) ([]byte, error) {
	return readFrame(r, headerSize, func(header []byte) uint32 { return endian.BigEndian.Uint32(header[headerSize-4:]) - 4 })
}

func (w *postgresWire) readRequest(client io.Reader) ([]byte, []Sabotage, error) {
	if w.exchanges == 0 {
		w.exchanges++
		startup, err := readPostgres(client, 4)
		return startup, nil, err
	}
	message, err := readPostgres(client, 5)
	if err != nil || message[0] == 'X' {
		return message, nil, err
	}
	if message[0] == 'S' || message[0] == 'Q' {
		w.exchanges++
	}
	if message[0] == 'S' {
		return message, []Sabotage{RollBack, CutAtRequest, CutAtReply}, nil
	}
	return message, []Sabotage{Garble, CutAtRequest, CutAtReply}, nil
}

func (w *postgresWire) spoil(request []byte, sabotage Sabotage) []byte {
	switch {
	case sabotage == RollBack:
		w.exchanges++
		w.hidden.Store(w.exchanges)
		return append(request, "Q\x00\x00\x00\x0dROLLBACK\x00"...)
	case request[0] == 'Q':
		request[5] = '?'
	default:
		request[0], request[5] = 'D', '?' // This asks for the description of a kind of thing that does not exist.
	}
	return request
}

func (w *postgresWire) relayReplies(client io.Writer, server io.Reader) {
	for exchange := int64(1); ; {
		message, err := readPostgres(server, 5)
		if err != nil {
			return
		}
		if exchange != w.hidden.Load() {
			_, _ = client.Write(message) // If the client has gone, the other goroutine ends the connection.
		}
		if message[0] == 'Z' {
			exchange++
		}
	}
}
