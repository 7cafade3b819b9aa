package chaos

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// ownProtocol stands for whatever a vendor's client speaks.
const ownProtocol harness.Protocol = "java"

var childKill = fault{name: "jvm-sigkill", inject: func(r *run) {
	r.signalChildren(syscall.SIGKILL)
	r.flow()
	r.awaitLog(lostLink)
}}

// childFreeze is never lifted: the relay must end the frozen JVM itself.
var childFreeze = fault{name: "jvm-sigstop", inject: func(r *run) {
	r.signalChildren(syscall.SIGSTOP)
	r.flow()
	r.awaitLog(lostLink)
}}

var childKillAtCommit = fault{name: "jvm-sigkill-at-commit", inject: func(r *run) {
	r.loseCommitReply(true)
	r.signalChildren(syscall.SIGKILL)
	r.awaitLog(inDoubt)
}}

func (r *run) signalChildren(signal syscall.Signal) {
	children := r.relay().Children()
	require.NotEmpty(r.t, children, "the relay has a JVM")
	for _, child := range children {
		require.NoError(r.t, child.Signal(signal))
	}
}

// TestJava relays through each vendor's client, in a child JVM.
func TestJava(t *testing.T) {
	t.Parallel()
	childFaults := []fault{childKill, childFreeze, childKillAtCommit}
	// A short run spares the brokers, so that providers can share them, and gives each provider two faults.
	deck := shuffled(newRandom(*seed, t.Name()), append([]fault{sigkill, sigterm, cut, cutAtCommit, killAtCommit}, childFaults...))
	for i, name := range harness.AllProviders() {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			if *size == short {
				play(t, javaPlan(harness.SharedProvider(t, name), joined, deck[2*i:2*i+2]))
				return
			}
			provider := harness.PrivateProvider(t, name)
			for _, f := range flaws {
				if f.kind == provider.Kind {
					t.Run("java-repeats-too", func(t *testing.T) { f.prove(t, provider.Broker) })
				}
			}
			for _, mode := range []mode{joined, plain} {
				p := javaPlan(provider, mode, slices.Concat(allFaults, childFaults))
				if *size == full {
					p.messages = 10_000
				}
				t.Run(fmt.Sprint(mode), func(t *testing.T) {
					if res := play(t, p); mode == plain {
						assert.Positive(t, res.repeats, "these faults repeat nothing even without join, so they prove nothing")
					}
				})
			}
		})
	}
}

func javaPlan(provider harness.Provider, mode mode, faults []fault) plan {
	return plan{target: provider.Over(ownProtocol), provider: &provider, mode: mode, faults: faults}
}

// loseVendorsCommitReply is loseCommitReply for a vendor's client. One epoch is in flight at a time, so the
// first commit after the gate is that of its sends.
func (n *network) loseVendorsCommitReply() <-chan struct{} {
	answered, victim, done := make(chan struct{}), 0, false
	n.Hook(func(c harness.Chunk) harness.Verdict {
		switch {
		case victim == 0 && c.Direction == harness.ToBroker && n.provider.IsCommit(c.Data):
			victim = c.Conn
			return harness.SwallowReplies
		case !done && c.Conn == victim && c.Direction == harness.ToClient && n.provider.IsReply(c.Data):
			done = true
			close(answered)
		}
		return harness.Pass
	})
	return answered
}
