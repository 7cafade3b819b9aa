package chaos

import (
	"syscall"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A fault is injected the moment an epoch reaches its mark, with others in flight around it.
// It calls run.flow to let that epoch go on, and returns when it has been healed.
type fault struct {
	name   string
	inject func(*run)
	// onCredit is set if it bites only once the sender has used the credit that it has.
	onCredit bool
	// impossible says why a target cannot be made to have it, or nothing.
	impossible func(harness.Target) string
}

var allFaults = []fault{
	sigkill, sigterm, brokerKill, brokerStop, brokerRestart,
	cut, blackHole, partition, latency, sliced, lostReply, killAtCommit, cutAtCommit,
	linkClosed, fullBlocks, fullFails, outputFails, outputStalls,
}

// What the relay logs when it notices a fault.
const (
	complaint = `level=(warn|error)`
	lostLink  = `Lost the connection|may come again|may arrive twice`
	inDoubt   = `may come again|may arrive twice`
)

var sigkill = fault{name: "sigkill", inject: func(r *run) {
	r.relay().Kill()
	r.flow()
	r.replace()
}}

var sigterm = fault{name: "sigterm", inject: func(r *run) {
	r.relay().Signal(syscall.SIGTERM)
	r.flow()
	r.awaitExit(r.relay())
	r.replace()
}}

var brokerKill = fault{name: "broker-sigkill", inject: func(r *run) {
	r.target.Kill(r.t)
	r.flow()
	r.target.Restart(r.t)
}}

var brokerStop = fault{name: "broker-sigstop", inject: func(r *run) {
	r.target.Pause(r.t)
	defer r.target.Resume(r.t)
	r.flow()
	r.awaitLog(lostLink)
}}

var brokerRestart = fault{name: "broker-restart", inject: func(r *run) {
	r.flow()
	r.target.Shutdown(r.t)
	r.target.Restart(r.t)
}}

var failover = fault{name: "primary-sigkill", inject: func(r *run) {
	r.target.Kill(r.t)
	r.flow()
	r.target, r.backup = r.backup, r.target
	r.target.WaitActive(r.t)
}}

var cut = fault{name: "cut", inject: func(r *run) {
	r.network.Cut()
	r.flow()
}}

// blackHole discards what is sent.
var blackHole = fault{name: "black-hole", inject: func(r *run) {
	r.network.poison("timeout", `{"timeout": 0}`)
	r.flow()
	r.awaitLog(lostLink)
	r.network.cure()
}}

// partition keeps what is sent, and hides closes. A commit that the relay has given up on arrives late.
var partition = fault{name: "partition", inject: func(r *run) {
	r.network.BlackHole(harness.BothWays)
	r.flow()
	r.awaitLog(lostLink)
	r.network.Restore()
}}

var (
	latency = fault{name: "latency", inject: slowly("latency", `{"latency": 20, "jitter": 15}`)}
	sliced  = fault{name: "sliced", inject: slowly("slicer", `{"average_size": 24, "size_variation": 8}`)}
)

func slowly(toxic, attributes string) func(*run) {
	return func(r *run) {
		r.network.poison(toxic, attributes)
		r.advanceTo(r.step.mark + 2*r.window)
		r.network.cure()
		r.flow()
	}
}

var lostReply = fault{name: "lost-reply", inject: func(r *run) {
	r.loseCommitReply(false)
	r.awaitLog(inDoubt)
}}

var killAtCommit = fault{name: "sigkill-at-commit", inject: func(r *run) {
	r.loseCommitReply(true)
	r.relay().Kill()
	r.replace()
}}

var cutAtCommit = fault{name: "cut-at-commit", inject: func(r *run) {
	r.loseCommitReply(true)
	r.network.Cut()
	r.awaitLog(inDoubt)
}}

func (r *run) loseCommitReply(ofSends bool) {
	answered := r.network.loseCommitReply(ofSends)
	defer r.network.Hook(nil)
	r.flow()
	select {
	case <-answered:
	case <-time.After(harness.Timeout):
		r.hang("a commit")
	}
}

var linkClosed = fault{
	name: "link-closed",
	inject: func(r *run) {
		r.target.CloseConsumers(r.t, r.in)
		r.flow()
		r.awaitLog(lostLink)
	},
	impossible: func(tg harness.Target) string {
		switch {
		case tg.Kind == harness.Qpid || tg.Kind == harness.RabbitMQ || tg.Kind == harness.OpenMQ:
			return "the broker ends a consumer only by deleting its queue, messages and all"
		case tg.Is(harness.Classic, harness.STOMP):
			return "the broker drops a STOMP subscription without telling the client: see docs/brokers/classic.md"
		}
		return ""
	},
}

var (
	fullBlocks = fault{name: "full-blocks", inject: fill(harness.Block), onCredit: true}
	fullFails  = fault{name: "full-fails", inject: fill(harness.Fail)}
)

// creditOf is how many messages a target may still take from a sender after it is full.
func creditOf(tg harness.Target) int {
	if tg.Kind == harness.Artemis && tg.Protocol != harness.STOMP {
		return 1000
	}
	return 0
}

func fill(overflow harness.Overflow) func(*run) {
	return func(r *run) {
		r.target.Fill(r.t, r.out, overflow)
		defer r.target.MakeRoom(r.t, r.out)
		r.flow()
		r.awaitLog(complaint)
	}
}

// gateFailures is enough for some epochs to fail twice, and so be taken apart. One message may draw
// them all, so the relay's max_attempts is higher.
const gateFailures = epochsInWindow + 1

var outputFails = fault{name: "output-fails", inject: func(r *run) {
	r.gate.fail(gateFailures)
	r.flow()
	if !r.gate.await(r.gate.recovered) {
		r.hang("retries")
	}
}}

var outputStalls = fault{name: "output-stalls", inject: func(r *run) {
	limit := idleTimeout
	if r.provider != nil {
		limit = javaIdleTimeout
	}
	time.Sleep(limit * 5 / 4) // the length of the fault
	r.flow()
}}
