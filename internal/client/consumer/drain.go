package consumer

import (
	"context"
	"time"
)

// emptyFor is how long a broker gets to page messages in before we believe that it has none.
const emptyFor = time.Second

// confirmEmpty reports whether nothing arrives, into an empty window, from one round trip to another
// some time later. Silence alone could be a frozen broker.
func (c *Consumer) confirmEmpty(ctx context.Context, conn *connection, arrivals int64) (bool, error) {
	still := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return conn.arrivals == arrivals && !conn.over
	}
	// A probe may end only after a commit, which needs Next to hand out what has arrived. But cancelling
	// a probe would end the connection. So an arrival leaves it running, for the next call to wait for.
	probe := func() error {
		if conn.probe == nil {
			result := make(chan error, 1)
			go func() { result <- conn.Probe(context.WithoutCancel(ctx)) }()
			conn.probe = result
		}
		for still() {
			select {
			case err := <-conn.probe:
				conn.probe = nil
				return err
			case <-c.changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	// A probe left from before says nothing about now, and Artemis may answer the next with its late reply.
	stale := conn.probe != nil
	if err := probe(); err != nil || stale || !still() {
		return false, err
	}
	// A browser has caught up as soon as the broker says so, or a busy queue would keep it for ever.
	for until := time.Now().Add(emptyFor); !conn.browsing && time.Now().Before(until); c.wait(ctx, conn, until) {
		if !still() || ctx.Err() != nil || conn.Err() != nil {
			return false, nil
		}
	}
	err := probe()
	return err == nil && still(), err
}
