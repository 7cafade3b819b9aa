package chaos

import (
	"fmt"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// network is the way from the relay to its broker: through Toxiproxy, and then through
// the harness's proxy, which can see frames and hide a close.
type network struct {
	*harness.Proxy
	t        *testing.T
	target   harness.Target
	provider *harness.Provider // nil unless a vendor's client is in use
	toxic    *toxiproxy.Proxy
}

func newNetwork(t *testing.T, tg harness.Target, provider *harness.Provider) *network {
	n := &network{t: t, target: tg, provider: provider}
	if provider != nil {
		n.Proxy = provider.Proxy(t)
	} else {
		n.Proxy = tg.Proxy(t)
	}
	// The server only carries the logger and the metrics. It never listens.
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	n.toxic = toxiproxy.NewProxy(server, t.Name(), harness.FreeAddr(t), n.Addr())
	require.NoError(t, n.toxic.Start())
	t.Cleanup(n.toxic.Stop)
	return n
}

func (n *network) url() string { return string(n.target.Protocol) + "://" + n.toxic.Listen }

// poison adds a toxic to both directions of every connection, until cure.
func (n *network) poison(toxic, attributes string) {
	for _, stream := range []string{"upstream", "downstream"} {
		_, err := n.toxic.Toxics.AddToxicJson(strings.NewReader(
			fmt.Sprintf(`{"type": %q, "stream": %q, "attributes": %s}`, toxic, stream, attributes)))
		require.NoError(n.t, err)
	}
}

func (n *network) cure() { n.toxic.Toxics.ResetToxics(n.t.Context()) }

func (n *network) marks() harness.Marks {
	m := n.target.Protocol.Marks()
	if n.target != n.target.Sending() {
		m.Send = harness.TextMark("ACK\n") // The output takes another way, so only acks pass here.
	}
	if n.target.Kind == harness.RabbitMQ {
		m.Commit = m.Send // with no transactions, each send is its own commit
	}
	return m
}

// loseCommitReply lets the next commit through, and drops all that the broker then sends on that
// connection. The channel closes once the broker has answered, so the commit has taken effect.
func (n *network) loseCommitReply(ofSends bool) <-chan struct{} {
	if n.provider != nil {
		return n.loseVendorsCommitReply()
	}
	m, answered := n.marks(), make(chan struct{})
	sending, victim, done := map[int]bool{}, 0, false
	n.Hook(func(c harness.Chunk) harness.Verdict {
		switch {
		case victim == 0 && c.Direction == harness.ToBroker:
			sending[c.Conn] = sending[c.Conn] || m.Send.In(c.Data)
			if m.Commit.In(c.Data) && (sending[c.Conn] || !ofSends) {
				victim = c.Conn
				return harness.SwallowReplies
			}
		case !done && c.Conn == victim && c.Direction == harness.ToClient && m.Reply.In(c.Data):
			done = true
			close(answered)
		}
		return harness.Pass
	})
	return answered
}
