package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A pair is a table's primary and its synchronous standby.
type pair struct {
	*table
	standby harness.Standby
}

func withStandby(t *testing.T, tb *table) {
	tb.via = tb.db.Server.Proxy(t)
	p := &pair{table: tb, standby: tb.db.AddStandby(t)}
	cutOff := func(*sinkRun, int) { p.standby.CutOff() }
	kill := func(r *sinkRun, _ int) { p.db.Server.Kill(r.t) }
	// While the standby is cut off, the primary gathers commits that only it has, and which the failover then loses.
	tb.ownFaults = slices.Concat(onceEach(sinkFaults), []sinkFault{
		{name: "failover", at: committing, times: 1, strike: kill, heal: p.failOver},
		{name: "failover", at: committed, times: 1, strike: kill, verdict: harness.CutBefore, heal: p.failOver},
		{name: "standby-cut", at: committing, times: 1, strike: cutOff, heal: func(r *sinkRun, _ int) {
			r.last(pastTimeout)
			p.standby.Rejoin()
		}},
		{name: "standby-cut-then-failover", at: committing, times: 2, strike: cutOff, heal: func(r *sinkRun, victim int) {
			r.last(pastTimeout)
			p.failOver(r, victim)
		}},
		{name: "standby-cut-cancels-then-failover", at: committing, times: 2, strike: cutOff, heal: func(r *sinkRun, victim int) {
			p.cancelDuring(r.t, func() { r.last(time.Second) })
			p.failOver(r, victim)
		}},
		{name: "standby-cut-restart-then-failover", at: committing, times: 1, strike: cutOff, heal: func(r *sinkRun, victim int) {
			harness.Eventually(r.t, "a commit to wait", func() bool { return p.db.Count("pg_stat_activity WHERE wait_event = 'SyncRep'") > 0 })
			p.db.Server.Kill(r.t)
			p.via.Cut()
			p.db.Server.Restart(r.t)
			r.last(storeTimeout)
			p.failOver(r, victim)
		}},
	})
}

// failOver kills the primary for good, promotes the standby, and gives that a standby of its own.
func (p *pair) failOver(r *sinkRun, _ int) {
	p.db.Server.Kill(r.t)
	p.standby.CutOff()
	p.via.Redirect(p.standby.Server)
	p.via.Cut() // The replicas thus come to the standby while it is still read-only.
	p.standby.Promote()
	p.db = p.standby.Database
	p.standby = p.db.AddStandby(r.t)
}
