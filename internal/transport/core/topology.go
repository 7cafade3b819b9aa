package core

import (
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// maxNodes bounds how much of a cluster we remember.
const maxNodes = 256

// topology is what the broker has said of its cluster. One that is in no cluster lists only itself.
type topology struct {
	// known is closed once the first list has ended. The version does not change after that.
	known chan struct{}
	// version is the protocol version to announce. The form of the list shows whether the broker has the newer one.
	version int32

	mu    sync.Mutex
	nodes map[string]wire.Node
}

func newTopology() topology {
	return topology{known: make(chan struct{}), nodes: map[string]wire.Node{}}
}

func (t *topology) update(p *wire.Packet) error {
	node, err := p.Node()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.nodes, node.ID); node.Active != nil && len(t.nodes) < maxNodes {
		t.nodes[node.ID] = node
	}
	if node.Last && t.version == 0 {
		if t.version = wire.OldVersion; p.Type == wire.TypeTopology {
			t.version = wire.Version
		}
		close(t.known)
	}
	return nil
}

// Backups makes conn a transport.Announcer. The broker does not say which node it is. So where there are several, it is the
// one whose connector has the address that we dialled, and another node's backup is never named.
func (c *conn) Backups() []transport.Referral {
	t := &c.topology
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, node := range t.nodes {
		address := net.JoinHostPort(node.Active.Host, strconv.Itoa(node.Active.Port))
		ours := len(t.nodes) == 1 || strings.EqualFold(address, c.options.Address) || address == c.socket.RemoteAddr().String()
		if ours && node.Backup != nil {
			return []transport.Referral{referralTo(node.Backup)}
		}
	}
	return nil
}

func referralTo(to *wire.Connector) transport.Referral {
	r := transport.Referral{Host: to.Host, Port: to.Port, Scheme: "core"}
	if to.TLS {
		r.Scheme = "core+ssl"
	}
	return r
}
