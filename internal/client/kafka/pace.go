package kafka

import (
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// tooSlow is the error of a transaction that ran out of time while the cluster was answering.
type tooSlow struct{ error }

// pace tells a cluster that is slow from one that is down. It outlives a sink's clients, since a quota does.
type pace struct {
	mu sync.Mutex
	// written is when the cluster last confirmed some records, and throttled is when its latest throttle ends.
	written, throttled time.Time
}

// OnProduceBatchWritten is a hook of franz-go.
func (p *pace) OnProduceBatchWritten(kgo.BrokerMetadata, string, int32, kgo.ProduceBatchMetrics) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written = time.Now()
}

// OnBrokerThrottle is a hook of franz-go.
func (p *pace) OnBrokerThrottle(_ kgo.BrokerMetadata, delay time.Duration, _ bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if end := time.Now().Add(delay); end.After(p.throttled) {
		p.throttled = end
	}
}

// explain gives the cause of a timeout that has just passed. That is err, unless the cluster throttled us or took
// records in the second half of the time.
func (p *pace) explain(err error, cluster Cluster) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch recently := time.Now().Add(-cluster.Timeout / 2); {
	case p.throttled.After(recently):
		return tooSlow{fmt.Errorf("%s is throttling this client, so a commit took longer than timeout, %v: "+
			"to go faster, raise the quota of its user or client_id", cluster, cluster.Timeout)}
	case p.written.After(recently):
		return tooSlow{fmt.Errorf("%s took records too slowly for a commit to end within timeout, %v", cluster, cluster.Timeout)}
	}
	return err
}
