package epoch

import "time"

const (
	// EpochsInWindow lets one epoch arrive while others are processed and committed.
	EpochsInWindow = 4
	// epochWork is how much longer than a single message an epoch should take.
	epochWork = time.Second
	// growth bounds each step up in size, since the next messages may be slower than the last.
	growth = 8
)

// pacer sizes eager epochs by time (rule 4), so that a slow pipeline holds little: it stops promptly,
// and leaves work for other replicas.
//
// It models the time from handing an epoch out to its ack as fixed + perMessage × (messages − 1). The
// two parts must be told apart. An output that takes two seconds a call, whatever the call holds, needs
// large epochs, while a processor that takes two seconds a message needs epochs of one.
type pacer struct {
	size       int
	fixed      time.Duration
	perMessage time.Duration
	// stagedPerMessage is how many bytes of sends a message has lately led to.
	stagedPerMessage int64
}

// observe learns from an epoch of n messages that has passed the pipeline.
func (p *pacer) observe(n int, took time.Duration, stagedBytes int64) {
	p.stagedPerMessage = stagedBytes / int64(n)
	// After a slow pass the step is small, since a stall can make any size look free.
	ceiling := n * int(min(growth, max(2, epochWork/max(1, took))))
	if n == 1 {
		// One message cannot show how its time divides, so try two at the least, and let the old
		// estimate fade so that a pipeline which has become faster is found out.
		p.fixed, p.perMessage = took, min(took, p.perMessage-p.perMessage/8)
	} else {
		if took < p.fixed/2 {
			p.fixed = took / time.Duration(n) // The fixed part was measured during a stall.
		}
		p.perMessage = max(0, took-p.fixed) / time.Duration(n-1)
	}
	// A long fixed time varies by more than a second, which must not be taken for work.
	budget := max(epochWork, p.fixed/2)
	p.size = int(min(1+budget/max(1, p.perMessage), time.Duration(max(p.size, ceiling))))
}

// epochSize is the most messages that the next eager epoch should hold.
func (l *Ledger[D, S]) epochSize() int {
	size, policy := l.pacer.size, l.config.Policy
	if policy.Count > 0 {
		size = min(size, policy.Count)
	}
	if staged := l.pacer.stagedPerMessage; policy.Bytes > 0 && staged > 0 {
		size = int(min(int64(size), max(1, policy.Bytes/staged)))
	}
	return size
}
