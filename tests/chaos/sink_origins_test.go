package chaos

import (
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sinkBackoff is the rest of each input's redelivery block.
const sinkBackoff = "backoff: { initial_interval: 10ms, max_interval: 500ms }"

// An origin is the source of a run into stores: a queue, a topic or an outbox on a private server, behind proxies.
type origin interface {
	pipelineSource
	// tappedInput is the config of a replica's input, which goes through the proxies.
	tappedInput(replica, window int) string
	taps() taps
	// broker is zero unless the source is a queue.
	broker() harness.Target
	// supply sees to it that the numbers below needed have been sent. It may send all of the run's at once.
	supply(needed, all int)

	// faults gives those that only this kind of source can have.
	faults() []sinkFault
	// evict has the source give a replica's messages to the others, where the end of its connections does not.
	evict(replica int)
	kill()
	restart()
	// stalled is called when the source has stopped getting shorter. It ends the test unless that is the server's fault.
	stalled(*sinkRun)
}

// An originOpener starts the server of a source, and returns a function that makes an origin on it for each run.
type originOpener func(*testing.T) func(*testing.T) origin

// tapped has what the origins share, and what they do unless they say otherwise.
type tapped struct {
	test   *testing.T
	server killable
	via    taps
	sent   int
}

func (o *tapped) taps() taps             { return o.via }
func (o *tapped) broker() harness.Target { return harness.Target{} }
func (o *tapped) faults() []sinkFault    { return nil }
func (o *tapped) evict(int)              {}
func (o *tapped) kill()                  { o.server.Kill(o.test) }
func (o *tapped) restart()               { o.server.Restart(o.test) }
func (o *tapped) stalled(r *sinkRun)     { r.hang("the source to empty") }

// sendUpTo sends the numbers below the limit that have yet to be sent.
func (o *tapped) sendUpTo(source pipelineSource, limit int) {
	if limit > o.sent {
		source.send(o.sent, limit)
		o.sent = limit
	}
}
