package drain

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Job is one drain or browse of a JMS broker, over one or several connections. It ends for all of them at once.
type Job struct {
	size int
	// patience is how long the broker gets to notice that a connection was lost.
	patience time.Duration
	// others is how long other consumers get to finish or give back what they hold, since that last became less.
	others time.Duration

	// scheduled is the latest queuestats.Left.Scheduled.
	scheduled atomic.Pointer[int64]

	mu sync.Mutex
	// activity counts the arrivals and the ends of sessions, on every connection.
	activity int64
	// received is set once any message has arrived.
	received bool
	// mayBeNew is set if the job may itself have made the subscription that it reads.
	mayBeNew bool
	losses   []loss
	// returned has the session to which each message was last delivered again, by its id.
	returned map[string]*consumer.Session
	// empty has the connections that have found the source empty, by a look that began after the latest activity.
	empty map[*Broker]leftovers
	// absent has the connections that have no session, and since when.
	absent map[*Broker]time.Time
	// concluding is set while one of them finds out what the job has left, and end once it has.
	concluding bool
	end        error
	// waiting belongs to the connection that concludes.
	waiting waiting
}

// leftovers is what connections still hold when nothing more arrives.
type leftovers struct {
	setAside message.Amount
	// blocked is set if ordering holds messages behind one that was set aside.
	blocked bool
}

// NewJob returns a job for so many connections, each of which calls Reader.
func NewJob(size int, patience time.Duration) *Job {
	return &Job{size: size, patience: patience, others: patience, returned: map[string]*consumer.Session{}, empty: map[*Broker]leftovers{}, absent: map[*Broker]time.Time{}}
}

// Hurry is for a job at which a person waits. It gives other consumers only a moment. Call it before Reader.
func (j *Job) Hurry() { j.others = min(j.others, hurriedPatience) }

// Scheduled is how many scheduled messages a drain that has come to its end has left, or nil if that is not known.
func (j *Job) Scheduled() *int64 { return j.scheduled.Load() }

// Reader makes one of the job's connections.
func (j *Job) Reader(source consumer.Config, config engine.Config) (*Reader, *consumer.Source) {
	b := &Broker{job: j, log: config.Log, waitNotice: rate.Sometimes{Interval: engine.RepeatEvery}}
	j.notePresent(b, false)
	source.Observer, source.Finite = b, true
	src := consumer.New(source)
	config.Source = src
	b.engine = engine.New(config)
	return New(b.engine, b, j.patience), src
}

func (j *Job) notePresent(b *Broker, present bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if present {
		delete(j.absent, b)
	} else {
		j.absent[b] = time.Now()
	}
}

// missing counts the connections that have been unable to connect for long, while others could. The caller holds the lock.
func (j *Job) missing() (n int) {
	for _, since := range j.absent {
		if time.Since(since) > spentPatience {
			n++
		}
	}
	return n
}

// stir records activity, after which every connection must find the source empty anew. The caller holds the lock.
func (j *Job) stir() {
	j.activity++
	clear(j.empty)
}

func (j *Job) latestActivity() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.activity
}

func (j *Job) hasReceived() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.received
}

// DoubtSubscription says that the job may itself be making the subscription that it reads.
func (j *Job) DoubtSubscription() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.mayBeNew = true
}

// mayBeMisnamed reports whether nothing shows that the subscription was there before the job.
func (j *Job) mayBeMisnamed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.mayBeNew && !j.received
}

// foundEmpty records that a connection has found the source empty, by a look that began at some activity. The last
// to do so is to conclude the job: it gets the leftovers of all, and must then call concluded. Once the job has
// ended, every connection gets that end.
func (j *Job) foundEmpty(b *Broker, activity int64, own leftovers) (all leftovers, concludes bool, end error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if activity == j.activity {
		j.empty[b] = own
	}
	if missing := j.missing(); j.end == nil && missing > 0 && len(j.empty)+missing == j.size {
		j.end = fmt.Errorf("%d of its %d connections cannot connect, though the others find nothing more: "+
			"lower connections, or raise the broker's limit on them", missing, j.size)
	}
	if j.end != nil || j.concluding || activity != j.activity || len(j.empty) < j.size {
		return all, false, j.end
	}
	for _, left := range j.empty {
		all.setAside = all.setAside.Plus(left.setAside)
		all.blocked = all.blocked || left.blocked
	}
	j.concluding = true
	return all, true, nil
}

// concluded records how the job has ended, or with nil that it goes on.
func (j *Job) concluded(end error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.concluding, j.end = false, end
}
