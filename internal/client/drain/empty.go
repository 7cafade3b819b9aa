package drain

import (
	"cmp"
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// emptyFor is how long a broker gets to page messages in before we believe that it has none.
	emptyFor = time.Second
	// briefPull is the wait of a pull that is followed by a surer look.
	briefPull = 50 * time.Millisecond
)

// confirmEmpty reports whether nothing arrives, beyond so many bursts, from one round trip to another
// some time later. Silence alone could be a frozen broker.
func (b *Broker) confirmEmpty(ctx context.Context, bursts int64) (bool, error) {
	s := b.session
	still := func() bool {
		renewing := s.Renewing() // A renewal ends with a burst, so this must be read first.
		status := b.engine.Status()
		return !renewing && status.Bursts == bursts && !status.Ending
	}
	if s.Pulls() {
		err := b.pullBetweenPings(ctx)
		return err == nil && still(), err
	}
	// A probe may end only after a commit, which needs what has arrived to be handed out. But cancelling
	// a probe would end the connection. So an arrival leaves it running, for the next call to wait for.
	probe := func() error {
		if b.probe == nil {
			result := make(chan error, 1)
			go func() { result <- s.Conn.(transport.Pusher).Probe(context.WithoutCancel(ctx)) }()
			b.probe = result
		}
		for still() {
			select {
			case err := <-b.probe:
				b.probe = nil
				return err
			case <-b.engine.Changed():
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	// A probe left from before says nothing about now, and Artemis may answer the next with its late reply.
	stale := b.probe != nil
	if err := probe(); err != nil || stale || !still() {
		return false, err
	}
	// A browser has caught up as soon as the broker says so, or a busy queue would keep it for ever.
	for until := time.Now().Add(emptyFor); !s.Subscribed.Browse && time.Now().Before(until); b.wait(ctx, until) {
		if !still() || ctx.Err() != nil || s.Err() != nil {
			return false, nil
		}
	}
	err := probe()
	return err == nil && still(), err
}

// pullBetweenPings gives the broker the time to deliver, and makes sure that it was awake throughout. A vendor's
// client answers for a frozen broker just as for an empty one.
func (b *Broker) pullBetweenPings(ctx context.Context) error {
	waits := []time.Duration{emptyFor, briefPull}
	if b.session.Subscribed.Browse {
		waits = waits[1:] // A browser has caught up as soon as the broker says so.
	}
	for _, wait := range waits {
		if err := b.session.Conn.Ping(ctx); err != nil {
			return err
		}
		if received, _ := b.engine.Pull(ctx, time.Now().Add(wait)); received > 0 {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), b.session.Err())
}

// wait returns when the engine has changed, and at the latest at some time.
func (b *Broker) wait(ctx context.Context, until time.Time) {
	select {
	case <-b.engine.Changed():
	case <-time.After(time.Until(until)):
	case <-b.session.Done():
	case <-ctx.Done():
	}
}
