package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// DirectoryTopic says where each pipeline keeps its claims. It is a stored format: a record's key is one of
// sink.Work.Pipeline in hexadecimal, and its value the name of a topic of claims.
const DirectoryTopic = "jms-claims"

// directoryMark is the key of the record up to which a reader reads.
const directoryMark = "mark"

// Finder is the sink of an output whose config names no topic of claims. The default is named after the output's topic,
// which may be edited. So a Finder notes in the directory which topic a pipeline began with, and keeps to that for as
// long as it exists. Replicas from before and after the edit thus read one log, as package claims needs.
//
// An output learns of its pipeline only from the first commit. Until then the default topic stands in.
type Finder struct {
	// Sink has the default topic.
	*Sink
	// finding admits one look into the directory at a time.
	finding *semaphore.Weighted

	mu sync.Mutex
	// sinks are by their topic of claims, and found by the names of a pipeline.
	sinks map[string]*Sink
	found map[string]*Sink
	// sizes has the ids that each of the sinks holds.
	sizes map[string]int
}

// NewFinder connects to nothing yet.
func NewFinder(config SinkConfig) (_ *Finder, err error) {
	f := &Finder{finding: semaphore.NewWeighted(1), sinks: map[string]*Sink{}, found: map[string]*Sink{}, sizes: map[string]int{}}
	config.Metrics = summed{SinkMetrics: config.Metrics, finder: f, topic: config.Claims.Topic}
	f.Sink, err = NewSink(config)
	f.sinks[config.Claims.Topic] = f.Sink
	return f, err
}

// summed reports the ids of all the sinks of a Finder.
type summed struct {
	SinkMetrics
	finder *Finder
	topic  string
}

func (m summed) Claims(ids int) {
	m.finder.mu.Lock()
	defer m.finder.mu.Unlock()
	m.finder.sizes[m.topic], ids = ids, 0
	for _, size := range m.finder.sizes {
		ids += size
	}
	m.SinkMetrics.Claims(ids)
}

// Commit implements sink.Sink.
func (f *Finder) Commit(ctx context.Context, work sink.Work) sink.Result {
	s, err := f.sinkOf(ctx, work.Pipeline)
	if err != nil {
		f.config.Metrics.Commit(sink.Unavailable, len(work.Writes), 0)
		return sink.Result{Outcome: sink.Unavailable, Err: err}
	}
	return s.Commit(ctx, work)
}

// Claimed implements sink.Sink.
func (f *Finder) Claimed(ctx context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	all := map[sink.ID]bool{}
	for _, s := range f.all() {
		taken, err := s.Claimed(ctx, ids)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, taken)
	}
	return all, nil
}

// Release implements sink.Sink.
func (f *Finder) Release(ids []sink.ID) {
	for _, s := range f.all() {
		s.Release(ids)
	}
}

// Close is Sink.Close.
func (f *Finder) Close(ctx context.Context) {
	f.Sink.Close(ctx) // This waits for any look into the directory, so no sink is added later.
	for _, s := range f.all() {
		if s != f.Sink {
			s.Close(ctx)
		}
	}
}

func (f *Finder) all() []*Sink {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.sinks))
}

func (f *Finder) sinkOf(ctx context.Context, pipeline []sink.ID) (*Sink, error) {
	ctx, leave := f.enter(ctx)
	defer leave()
	if err := f.finding.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.finding.Release(1)
	keys := make([]string, len(pipeline))
	for i, name := range pipeline {
		keys[i] = hex.EncodeToString(name[:])
	}
	// Only the holder of finding writes to the maps, so it may read them unlocked.
	if s := f.found[fmt.Sprint(keys)]; s != nil {
		return s, nil
	}
	if f.Closed() {
		return nil, errClosed
	}
	topic, err := f.config.lookUp(ctx, keys)
	if err != nil {
		return nil, err
	}
	s := f.sinks[topic]
	if s == nil {
		config := f.config
		config.Claims.Topic, config.Metrics = topic, summed{SinkMetrics: f.config.Metrics.(summed).SinkMetrics, finder: f, topic: topic}
		if s, err = NewSink(config); err != nil {
			return nil, err
		}
		config.Log.Infof("The claims stay in the topic %q, where this pipeline began them", topic)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sinks[topic], f.found[fmt.Sprint(keys)] = s, s
	return s, nil
}

// lookUp gives the topic of claims of a pipeline, which the directory then has under each of its keys.
func (c SinkConfig) lookUp(ctx context.Context, keys []string) (topic string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	cl, err := c.newClient()
	if err != nil {
		return "", err
	}
	defer cl.close()
	defer cl.bound(ctx)()

	entries, err := cl.readDirectory(ctx)
	if err != nil {
		return "", explainDirectory(err)
	}
	// The last key is the reader's, which an edit of the topic leaves as it was.
	for _, key := range slices.Backward(keys) {
		if noted := entries[key]; topic == "" && noted != "" {
			if _, err := cl.describe(ctx, false, noted); err == nil {
				topic = noted
			} else if !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return "", err
			}
		}
	}
	topic = cmp.Or(topic, c.Claims.Topic)
	var news []*kgo.Record
	for _, key := range keys {
		if entries[key] != topic {
			news = append(news, &kgo.Record{Topic: DirectoryTopic, Key: []byte(key), Value: []byte(topic)})
		}
	}
	return topic, explainDirectory(cl.explain(cl.ProduceSync(ctx, news...).FirstErr(), DirectoryTopic))
}

func explainDirectory(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("%w. Or set claims.topic, which needs no such right", err)
	}
	return err
}

// readDirectory creates the directory if there is none, and gives all its entries.
func (cl *client) readDirectory(ctx context.Context) (map[string]string, error) {
	cluster, err := cl.describe(ctx, false, DirectoryTopic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if _, err = cl.createOwn(ctx, DirectoryTopic, len(cluster.Brokers), nil); err == nil {
			err = untilKnown(ctx, true, func() (err error) {
				cluster, err = cl.describe(ctx, false, DirectoryTopic)
				return err
			})
		}
	}
	if err != nil {
		return nil, err
	}
	if partitions := len(cluster.Topics[0].Partitions); partitions > 1 {
		return nil, fmt.Errorf("the topic %q has %d partitions, and must have 1: make it anew, or set claims.topic", DirectoryTopic, partitions)
	}
	mark := &kgo.Record{Topic: DirectoryTopic, Key: []byte(directoryMark), Value: []byte{}}
	if err := cl.ProduceSync(ctx, mark).FirstErr(); err != nil {
		return nil, cl.explain(err, DirectoryTopic)
	}
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{DirectoryTopic: {0: kgo.NewOffset().AtStart()}})
	entries := map[string]string{}
	for next := int64(0); next <= mark.Offset; {
		fetches := cl.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, cl.explain(err, DirectoryTopic)
		}
		for record := range fetches.RecordsAll() {
			entries[string(record.Key)], next = string(record.Value), record.Offset+1
		}
	}
	return entries, nil
}
