package feed

import (
	"fmt"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
)

const progressEvery = 5 * time.Second

// progress logs how a drain or a browse is getting on, from the counts that pass through it.
// A nil one, which a stream has, logs nothing.
type progress struct {
	engine.Metrics
	infof   func(format string, args ...any)
	job     string // such as "draining queue://orders"
	home    string // such as "on the broker"
	outcome *outcome.Job
	// repeatAdvice says how to have a message written that a sink takes for a repeat.
	repeatAdvice string

	mu                        sync.Mutex
	started, latest, reported time.Time
	messages, setAside        int
	// dropped counts the first deliveries that a sink took for repeats, and recognised the others that it had written before.
	dropped, recognised int
	ended               bool
}

// start starts the clock once the input has connected, so that the rate leaves out the wait for a broker.
// Only the first call counts.
func (p *progress) start() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started.IsZero() {
		p.started, p.reported = time.Now(), time.Now()
	}
}

func (p *progress) Commit(messages int, latency time.Duration) {
	p.Metrics.Commit(messages, latency)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.messages += messages
	p.latest = time.Now()
	if p.latest.Sub(p.reported) >= progressEvery {
		p.reported = p.latest
		p.infof("Still %s: %s", p.job, p.tally())
	}
}

func (p *progress) SetAside() {
	p.Metrics.SetAside()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setAside++
}

func (p *progress) AlreadyWritten(n, first int) {
	p.Metrics.AlreadyWritten(n, first)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropped, p.recognised = p.dropped+first, p.recognised+n-first
}

// finish records that the input has come to its end by itself. The cause is nil if its work is done.
func (p *progress) finish(cause error) {
	if cause == nil {
		p.end("Finished")
	} else {
		p.end("Stopped")
	}
	p.outcome.End(cause)
}

// end logs the closing count, once.
func (p *progress) end(how string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended && !p.started.IsZero() {
		p.ended = true
		p.infof("%s %s: %s", how, p.job, p.tally())
	}
}

// tally words the counts. Its time ends at the last commit, since making sure that a queue is empty takes a while.
func (p *progress) tally() string {
	text := fmt.Sprintf("%d messages", p.messages)
	if elapsed := p.latest.Sub(p.started); elapsed > 0 {
		text += fmt.Sprintf(" in %v, %.0f a second", elapsed.Round(time.Millisecond), float64(p.messages)/elapsed.Seconds())
	}
	if p.setAside > 0 {
		text += fmt.Sprintf("; %d set aside and still %s", p.setAside, p.home)
	}
	if p.recognised > 0 {
		text += fmt.Sprintf("; %d came again after they had been written", p.recognised)
	}
	if p.dropped > 0 {
		text += fmt.Sprintf("; %d dropped as repeats, and not written. %s", p.dropped, p.repeatAdvice)
	}
	return text
}
