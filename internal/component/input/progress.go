package input

import (
	"fmt"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
)

const progressEvery = 5 * time.Second

// progress logs how a drain or a browse is getting on, from the counts that pass through it.
// A nil one, which a stream has, logs nothing.
type progress struct {
	consumer.Metrics
	infof   func(format string, args ...any)
	job     string // such as "draining queue://orders"
	outcome *outcome.Job

	mu                        sync.Mutex
	started, latest, reported time.Time
	messages, setAside        int
	ended                     bool
}

// trackProgress wraps the config's metrics in a progress. It returns nil unless the input drains or browses.
func trackProgress(config *consumer.Config, mode string, res *service.Resources) *progress {
	if !config.Drain {
		return nil
	}
	verb := "browsing "
	if mode == modeDrain {
		verb = "draining "
	}
	p := &progress{Metrics: config.Metrics, infof: config.Log.Infof, job: verb + config.Source.Destination.String()}
	p.outcome = outcome.Begin(res, p.job)
	config.Metrics = p
	return p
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
		text += fmt.Sprintf("; %d set aside and still on the broker", p.setAside)
	}
	return text
}
