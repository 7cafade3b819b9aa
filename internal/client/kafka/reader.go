package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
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
	Limit     int
	BatchSize int

	Log     Logger
	Metrics ReaderMetrics
}

// ReaderMetrics is told what a Reader does.
type ReaderMetrics interface {
	Uncommitted(records int)
	Committed(records int)
	Retry()
}

const (
	// maxHeldBytes stops the reading of large records before ReaderConfig.Limit would.
	maxHeldBytes = 64 << 20
	// maxFetchBytes bounds what franz-go reads ahead from each broker.
	maxFetchBytes = 4 << 20
	// revokeGrace is how long a rebalance waits for the pipeline to answer, which saves repeats.
	revokeGrace = 5 * time.Second
	// complaintPeriod is the least time between two logs of the same trouble.
	complaintPeriod = 10 * time.Second
)

// Reader is a member of a consumer group. It commits an offset only once all before it have been acked.
type Reader struct {
	config ReaderConfig
	client *client
	// ready is closed once client is set, which franz-go's callbacks may not wait for by themselves.
	ready   chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
	// committing is held from a checkpoint until its outcome, and to drop a partition.
	committing sync.Mutex
	commitNow  chan struct{}

	mu       sync.Mutex
	progress progress
	changed  broadcast
	// out has the batches that the pipeline holds.
	out        map[*batch]bool
	complained map[string]time.Time
}

// OpenReader fails unless the cluster answers and has the topics. It then joins the group in the background.
func OpenReader(ctx context.Context, config ReaderConfig) (*Reader, error) {
	found, err := Check(ctx, config.Cluster, config.Topics, nil)
	if err != nil {
		return nil, err
	}
	if len(found.Missing) > 0 {
		return nil, MissingTopic(found.Missing[0])
	}
	r := &Reader{
		config: config, ready: make(chan struct{}), commitNow: make(chan struct{}, 1),
		progress: progress{partitions: map[partitionID]*partition{}}, out: map[*batch]bool{}, complained: map[string]time.Time{},
	}
	if r.client, err = config.newClient(r.options()...); err != nil {
		return nil, err
	}
	close(r.ready)
	life, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.running.Go(func() { r.fetch(life) })
	r.running.Go(func() { r.commitPeriodically(life) })
	return r, nil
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
		kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Topics...), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords(),
		// An offset that retention has passed resumes from what is left, wherever a new group would start.
		kgo.ConsumeStartOffset(start), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxBytes(maxFetchBytes), kgo.SessionTimeout(c.SessionTimeout), kgo.HeartbeatInterval(min(3*time.Second, c.SessionTimeout/6)),
		// No partition may be revoked between a poll and the recording of what it gave.
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.AdjustFetchOffsetsFn(r.pinEnds), kgo.OnPartitionsRevoked(r.onRevoked), kgo.OnPartitionsLost(r.onLost),
	}
	if c.InstanceID != "" {
		options = append(options, kgo.InstanceID(c.InstanceID))
	}
	return options
}

// fetch polls whenever there is room.
func (r *Reader) fetch(ctx context.Context) {
	for {
		room := 0
		if !r.await(ctx, func() bool {
			room = min(r.config.Limit-r.progress.held, r.config.BatchSize)
			return room > 0 && r.progress.bytes < maxHeldBytes
		}) {
			return
		}
		fetches := r.client.PollRecords(ctx, room)
		var records []*Fetched
		for _, fetch := range fetches {
			for _, topic := range fetch.Topics {
				topic.EachRecord(func(record *kgo.Record) { records = append(records, &Fetched{Record: record, TopicID: topic.TopicID}) })
			}
		}
		r.change(func() { r.progress.add(records) })
		r.client.AllowRebalance()
		fetches.EachError(func(topic string, _ int32, err error) {
			if ctx.Err() == nil {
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
	// A commit at half of a limit makes room before the reading has to stop.
	if p.committable > 0 && (p.held >= r.config.Limit/2 || p.bytes >= maxHeldBytes/2) {
		select {
		case r.commitNow <- struct{}{}:
		default:
		}
	}
}

func (r *Reader) complain(what string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.complained[what]) >= complaintPeriod {
		r.complained[what] = time.Now()
		r.config.Log.Errorf("%s: %v", what, err)
	}
}

// Next waits for records. The caller must give answer the pipeline's answer, once: an error has them come again.
func (r *Reader) Next(ctx context.Context) (_ []*Fetched, answer func(error), _ error) {
	for {
		r.mu.Lock()
		b, wake := r.progress.take(time.Now())
		if len(b.records) > 0 {
			r.out[&b] = true
		}
		changed := r.changed.next()
		r.mu.Unlock()
		if len(b.records) > 0 {
			return b.records, func(err error) { r.answer(&b, err) }, nil
		}
		var due <-chan time.Time
		if !wake.IsZero() {
			due = time.After(time.Until(wake))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (r *Reader) answer(b *batch, err error) {
	r.change(func() {
		delete(r.out, b)
		if err == nil {
			r.progress.ack(b.records...)
		} else {
			r.progress.nack(*b, time.Now())
		}
	})
	if err == nil {
		return
	}
	r.config.Metrics.Retry()
	if first := b.records[0]; len(b.records) == 1 {
		r.complain("A record keeps failing", fmt.Errorf("offset %d of partition %d of %q is tried until it succeeds, and nothing after it "+
			"is committed meanwhile. To set such records aside, give the output a fallback", first.Offset, first.Partition, first.Topic))
	}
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
	covered, offsets := r.progress.checkpoint()
	records := r.progress.committable
	r.mu.Unlock()
	if records == 0 {
		return nil
	}
	if err := r.client.commitOffsets(ctx, offsets); err != nil {
		return err
	}
	r.change(func() { r.progress.committed(covered) })
	r.config.Metrics.Committed(records)
	return nil
}

func (cl *client) commitOffsets(ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, cl.cluster.Timeout)
	defer cancel()
	cl.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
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

// onRevoked commits what it can of the partitions that are about to go to another member.
func (r *Reader) onRevoked(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	<-r.ready
	if len(partitions) == 0 {
		return
	}
	r.change(func() { eachPartition(partitions, r.progress.revoke) })
	grace, cancel := context.WithTimeout(ctx, revokeGrace)
	defer cancel()
	r.await(grace, func() bool {
		for b := range r.out {
			if slices.ContainsFunc(b.records, func(f *Fetched) bool { return f.partition.revoked }) {
				return false
			}
		}
		return true
	})
	if err := r.commit(ctx); err != nil && !r.client.closed.Load() {
		r.config.Log.Warnf("Some records will be read again, since their offsets could not be committed before a rebalance: %v", err)
	}
	r.onLost(ctx, nil, partitions)
}

func (r *Reader) onLost(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	r.committing.Lock()
	defer r.committing.Unlock()
	r.change(func() { eachPartition(partitions, r.progress.drop) })
}

func eachPartition(partitions map[string][]int32, do func(partitionID)) {
	for topic, numbers := range partitions {
		for _, number := range numbers {
			do(partitionID{topic, number})
		}
	}
}

// Close commits what has been acked, and leaves the group.
func (r *Reader) Close(ctx context.Context) error {
	r.stop()
	r.running.Wait()
	err := r.commit(ctx)
	r.committing.Lock()
	r.change(func() {
		clear(r.out)
		for id := range r.progress.partitions {
			r.progress.drop(id)
		}
	})
	r.committing.Unlock()

	leaving, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	_ = r.client.LeaveGroupContext(leaving) // If this fails, the group notices when the session times out.
	r.client.close()
	if err != nil {
		return fmt.Errorf("some records will be read again, since their offsets could not be committed: %w", err)
	}
	return nil
}
