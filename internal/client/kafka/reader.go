package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// ReaderConfig is the config of a Reader.
type ReaderConfig struct {
	Cluster
	Topics            []string
	Group, InstanceID string
	// FromLatest says where to start in a partition for which the group has no offset.
	FromLatest      bool
	ReadUncommitted bool
	SessionTimeout  time.Duration
	CommitPeriod    time.Duration
	// Limit bounds the records that have been read and not committed, and so also the repeats after a crash.
	Limit int
	// WindowBytes bounds the decompressed bytes that the engine holds. What is read ahead of that is in proportion.
	WindowBytes int64
	// DeadLetter is the topic of dead letters, or is empty. Letter makes the record of one.
	DeadLetter string
	Letter     func(engine.Letter) *Record

	Log     Logger
	Metrics ReaderMetrics
}

// ReaderMetrics is told what a Reader does.
type ReaderMetrics interface {
	Uncommitted(records int)
	Committed(records int)
}

// Check fails unless the cluster answers and has the topics, that of dead letters among them.
func (c ReaderConfig) Check(ctx context.Context) (Findings, error) {
	topics := c.Topics
	if c.DeadLetter != "" {
		topics = append(slices.Clip(topics), c.DeadLetter)
	}
	found, err := Check(ctx, c.Cluster, topics, nil)
	if err == nil && len(found.Missing) == 0 && c.DeadLetter != "" {
		err = c.checkDeadLetter(ctx)
	}
	if err != nil || len(found.Missing) == 0 {
		return found, err
	}
	if err = MissingTopic(found.Missing[0]); found.Missing[0] == c.DeadLetter {
		err = fmt.Errorf("redelivery.dead_letter: %w", err)
	}
	return found, err
}

// complaintPeriod is the least time between two logs of the same trouble.
const complaintPeriod = 10 * time.Second

// Reader is a member of a consumer group, and an engine.Source. It commits an offset only once every record before
// it is done. It outlives its sessions, and reconnects by itself.
type Reader struct {
	config ReaderConfig
	client *client // It is nil until the first session opens.
	// ready is closed once client is set, which franz-go's callbacks may not wait for by themselves.
	ready chan struct{}
	// observer asks a drain's questions, which would otherwise wait behind the member's fetches.
	observer *client
	member   membership
	ahead    *readAhead
	letters  *Writer
	stop     context.CancelFunc
	running  sync.WaitGroup

	// These are all that a session needs of the cluster.
	commitOffsets func(context.Context, offsets) error
	writeLetters  func(context.Context, []*Record) error

	// committing is held from a checkpoint until its outcome, and to drop a partition.
	committing sync.Mutex
	commitNow  chan struct{}
	committed  atomic.Int64
	standstill standstill

	mu         sync.Mutex
	progress   progress
	session    *session // It is nil between sessions.
	changed    broadcast
	complained map[string]time.Time
}

var _ engine.Source = (*Reader)(nil)

// NewReader connects to nothing yet.
func NewReader(config ReaderConfig) *Reader {
	// Only the topic's own limit refuses a letter. Its record may have fitted its first topic by being compressed.
	letters := NewWriter(Producing{Cluster: config.Cluster, Topic: config.DeadLetter, Compression: kgo.ZstdCompression(), MaxMessageBytes: MaxMessageBytes})
	return &Reader{
		config: config, ready: make(chan struct{}), ahead: newReadAhead(max(config.WindowBytes/4, 1<<20)),
		letters: letters, writeLetters: letters.Write, commitNow: make(chan struct{}, 1),
		progress: progress{partitions: map[partitionID]*partition{}}, complained: map[string]time.Time{},
	}
}

// Open implements engine.Source. The first call that succeeds has the member join its group, in the background.
func (r *Reader) Open(ctx context.Context) (engine.Session, error) {
	if r.client == nil {
		if err := r.join(ctx); err != nil {
			return nil, err
		}
	}
	return r.newSession(), nil
}

func (r *Reader) newSession() *session {
	s := &session{reader: r}
	s.life, s.end = context.WithCancelCause(context.Background())
	r.change(func() { r.session = s })
	return s
}

func (r *Reader) join(ctx context.Context) error {
	if _, err := r.config.Check(ctx); isAnswer(err) {
		return engine.Refused{Err: err}
	} else if err != nil {
		return err
	}
	observer, err := r.config.newClient()
	if err != nil {
		return err
	}
	r.member.GroupBalancer, r.member.current = kgo.CooperativeStickyBalancer(), r.memberID
	cl, err := r.config.newClient(r.options()...)
	if err != nil {
		observer.close()
		return err
	}
	r.client, r.observer, r.commitOffsets = cl, observer, r.commitAsHolder
	close(r.ready)
	life, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.running.Go(func() { r.fetch(life) })
	r.running.Go(func() { r.commitPeriodically(life) })
	return nil
}

func (r *Reader) memberID() string {
	<-r.ready
	id, _ := r.client.GroupMetadata()
	return id
}

func (r *Reader) options() []kgo.Opt {
	c := r.config
	start, isolation := kgo.NewOffset().AtStart(), kgo.ReadCommitted()
	if c.FromLatest {
		start = kgo.NewOffset().AtEnd()
	}
	if c.ReadUncommitted {
		isolation = kgo.ReadUncommitted()
	}
	options := []kgo.Opt{
		kgo.ConsumerGroup(c.Group), kgo.Balancers(&r.member),
		kgo.ConsumeTopics(c.Topics...), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords(),
		// An offset that retention has passed resumes from what is left, wherever a new group would start.
		kgo.ConsumeStartOffset(start), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(c.SessionTimeout), kgo.HeartbeatInterval(min(3*time.Second, c.SessionTimeout/6)),
		// No partition may be revoked between a poll and the recording of what it gave.
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.OnOffsetsFetched(r.onOffsetsFetched), kgo.AdjustFetchOffsetsFn(r.pinEnds),
		kgo.OnPartitionsAssigned(r.onAssigned), kgo.OnPartitionsRevoked(r.onRevoked), kgo.OnPartitionsLost(r.onLost),
	}
	if c.InstanceID != "" {
		options = append(options, kgo.InstanceID(c.InstanceID))
	}
	return append(options, r.ahead.options()...)
}

// fetch polls whenever all that it has read has been delivered, and the limit leaves room.
func (r *Reader) fetch(ctx context.Context) {
	for {
		room := 0
		if !r.await(ctx, func() bool {
			room = r.config.Limit - r.progress.held
			return room > 0 && len(r.progress.waiting) == 0
		}) {
			return
		}
		fetches := r.client.PollRecords(ctx, room)
		r.ahead.polled(r.client.Client)
		var records []*Fetched
		for _, fetch := range fetches {
			for _, topic := range fetch.Topics {
				topic.EachRecord(func(record *kgo.Record) { records = append(records, newFetched(record, topic.TopicID)) })
			}
		}
		r.change(func() { r.progress.add(records) })
		r.client.AllowRebalance()
		fetches.EachError(func(topic string, _ int32, err error) {
			if ctx.Err() == nil && !errors.Is(err, errReadAhead) {
				r.complain("Cannot read", r.client.explain(err, topic))
			}
		})
	}
}

// await waits until a condition, which it checks under the lock, holds. It reports false if ctx ends first.
func (r *Reader) await(ctx context.Context, condition func() bool) bool {
	for ctx.Err() == nil {
		r.mu.Lock()
		holds, changed := condition(), r.changed.next()
		r.mu.Unlock()
		if holds {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// change runs a change under the lock, and wakes whoever it concerns.
func (r *Reader) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	p := &r.progress
	r.changed.signal()
	r.config.Metrics.Uncommitted(p.held)
	// A commit at half of the limit makes room before the reading has to stop.
	if p.committable > 0 && p.held >= r.config.Limit/2 {
		select {
		case r.commitNow <- struct{}{}:
		default:
		}
	}
}

func (r *Reader) complain(what string, err error) {
	if r.mayComplain(what) {
		r.config.Log.Errorf("%s: %v", what, err)
	}
}

func (r *Reader) mayComplain(what string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	due := time.Since(r.complained[what]) >= complaintPeriod
	if due {
		r.complained[what] = time.Now()
	}
	return due
}

func (r *Reader) commitPeriodically(ctx context.Context) {
	ticker := time.NewTicker(r.config.CommitPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.commitNow:
		case <-ctx.Done():
			return
		}
		// franz-go retries in silence for as long as a broker is away.
		if cause := r.client.unreachable.Load(); cause != nil {
			r.complain("Cannot connect", r.client.explain(*cause, ""))
		}
		if err := r.commit(ctx); err != nil && ctx.Err() == nil && !isRebalance(err) {
			r.complain("Cannot commit offsets", err)
		}
	}
}

// commit commits whatever may be committed.
func (r *Reader) commit(ctx context.Context) error {
	r.committing.Lock()
	defer r.committing.Unlock()
	r.mu.Lock()
	covered, next := r.progress.checkpoint()
	records := r.progress.committable
	r.mu.Unlock()
	if records == 0 {
		return nil
	}
	if err := r.commitOffsets(ctx, next); err != nil {
		return err
	}
	var settled []engine.Claims
	r.change(func() { settled = r.progress.committed(covered) })
	engine.Release(settled)
	r.committed.Add(int64(records))
	r.config.Metrics.Committed(records)
	return nil
}

// commitAsHolder commits only under the id that has the partitions. Kafka takes any offset from any member of the group.
func (r *Reader) commitAsHolder(ctx context.Context, next offsets) error {
	verify := func(request *kmsg.OffsetCommitRequest) error { return r.member.verify(request.MemberID) }
	return r.client.commitOffsets(kgo.PreCommitFnContext(ctx, verify), next)
}

func (cl *client) commitOffsets(ctx context.Context, next offsets) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, cl.cluster.Timeout)
	defer cancel()
	cl.CommitOffsetsSync(ctx, next, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if failure = cl.explain(err, ""); err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				failure = cmp.Or(failure, cl.explain(kerr.ErrorForCode(partition.ErrorCode), topic.Topic))
			}
		}
	})
	return failure
}

// isRebalance reports whether a commit failed only because the group is changing.
func isRebalance(err error) bool { return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration) }

// Close leaves the group, after a last try at the offsets. Any session must have been closed.
func (r *Reader) Close(ctx context.Context) {
	r.letters.Close()
	if r.client == nil {
		return
	}
	r.stop()
	r.running.Wait()
	if err := r.commit(ctx); err != nil {
		r.config.Log.Warnf("Stopping: some records will be read again, since their offsets could not be committed: %v", err)
	}
	r.mu.Lock()
	ids := slices.Collect(maps.Keys(r.progress.partitions))
	r.mu.Unlock()
	r.drop(ids)
	leaving, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	_ = r.client.LeaveGroupContext(leaving) // If this fails, the group notices when the session times out.
	r.client.close()
	r.observer.close()
}
