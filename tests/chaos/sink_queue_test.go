package chaos

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A queue is on a broker that is not the source's, so only the token can keep a repeat out of it.
type queue struct {
	variant
	t           *testing.T
	broker      *harness.Broker
	name, state string
	via         taps
	// connection gives the fields by which an output reaches the broker through a proxy.
	connection func(*harness.Proxy) string
	ownFaults  []sinkFault
}

func newQueue(t *testing.T, v variant, b *harness.Broker) *queue {
	return &queue{variant: v, t: t, broker: b, name: b.NewQueue(t), state: b.NewQueue(t)}
}

// queuesOn reaches a broker over a protocol. A joined run has the further faults given.
func queuesOn(kind harness.Kind, protocol harness.Protocol, further ...sinkFault) opener {
	return func(t *testing.T) func(*testing.T, variant) store {
		server := harness.Private(t, kind)
		tg := server.Tuned().Over(protocol) // Classic's own client can then do the counting.
		marks := tg.Protocol.Marks()
		return func(t *testing.T, v variant) store {
			q := newQueue(t, v, tg.Broker)
			q.via = ownTaps(func() (*harness.Proxy, watcher) {
				return tg.Proxy(t), storeWatcher(marked(marks.Send), marked(marks.Commit), marked(marks.Reply))
			})
			q.connection = func(p *harness.Proxy) string {
				return fmt.Sprintf("urls: [ %q ], idle_timeout: %v", p.URL(), storeTimeout)
			}
			if q.ownFaults = slices.Concat(sinkFaults, crashes(server)); v.mode == joined {
				q.ownFaults = append(q.ownFaults, further...)
			}
			return q
		}
	}
}

// queuesThroughCore reaches Artemis through its own client. Each fault comes only once, since most of them start a JVM.
func queuesThroughCore(t *testing.T) func(*testing.T, variant) store {
	provider := harness.PrivateProvider(t, harness.ArtemisCore)
	commit := func(c harness.Chunk) bool { return provider.IsCommit(c.Data) }
	reply := func(c harness.Chunk) bool { return provider.IsReply(c.Data) }
	return func(t *testing.T, v variant) store {
		q := newQueue(t, v, provider.Broker)
		// Each message has its address, in which Core gives a character two bytes.
		send := text(strings.Join(strings.Split(q.name, ""), "\x00"))
		q.via = ownTaps(func() (*harness.Proxy, watcher) { return provider.Proxy(t), storeWatcher(send, commit, reply) })
		q.connection = func(p *harness.Proxy) string { return javaConnection(t, provider, p.Addr()) }
		q.ownFaults = slices.Concat(onceEach(sinkFaults), crashes(provider))
		return q
	}
}

func (q *queue) output(replica int) string {
	state := ""
	if q.mode == joined {
		state = ", state_queue: " + q.state
	}
	return fmt.Sprintf(`{ jms_output: { %s, destination: %s, transactions: %s%s } }`,
		q.connection(q.via[replica].Proxy), q.name, q.transactions(), state)
}

func (q *queue) taps() taps          { return q.via }
func (q *queue) faults() []sinkFault { return q.ownFaults }
func (q *queue) numbers() []int      { return q.broker.Java(q.t).Audit(q.name) }

// tokenQueues gives the stores of a run that have a token.
func (r *sinkRun) tokenQueues() (queues []*queue) {
	for _, st := range r.stores {
		if q, ok := st.(*queue); ok && r.mode == joined {
			queues = append(queues, q)
		}
	}
	return queues
}

func (r *sinkRun) makeTokens() {
	if len(r.tokenQueues()) > 0 {
		require.Zero(r.t, harness.Start(r.t, []string{"jms", "init", harness.WriteFile(r.t, "config.yaml", r.config(0))}).Wait())
	}
}

// freeTokens does at once what a broker does to a frozen replica after about a minute. Half of the short freezes are
// left alone, so that the replica wakes with any token that it had.
func (r *sinkRun) freeTokens(victim int, frozen time.Duration) {
	for _, q := range r.tokenQueues() {
		if frozen >= pastTimeout || r.random.IntN(2) == 0 {
			q.via.cut(victim)
		}
	}
}

// frozenHolder leaves a replica frozen, with the token, until the broker itself drops its connection.
var frozenHolder = sinkFault{name: "freeze-until-dropped", at: claiming, times: 1, slow: true, strike: signal(syscall.SIGSTOP),
	heal: func(r *sinkRun, victim int) {
		r.origin.taps().abandon(victim)
		r.origin.evict(victim)
		if proxy := r.tokenQueues()[0].via[victim]; !harness.Poll(2*harness.Timeout, func() bool { return proxy.Open() == 0 }) {
			r.hang("the broker to drop a frozen replica")
		}
		wakeSoon(r, victim)
	},
}
