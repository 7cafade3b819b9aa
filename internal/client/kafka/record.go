package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Record is a record that is to be written. It is a sink.Write.
type Record struct {
	Topic      string
	Key, Value []byte
	Headers    []kgo.RecordHeader
	// Timestamp is zero for the time of writing.
	Timestamp time.Time
	// Partition counts only with Producing.ByPartition.
	Partition int32
}

// MaxTimestamp is the last millisecond that franz-go can write, in the year 2262.
const MaxTimestamp = math.MaxInt64 / int64(time.Millisecond)

// Footprint estimates the record's memory.
func (r *Record) Footprint() int64 {
	const ofRecord, ofHeader = 128, 40
	return int64(ofRecord + ofHeader*len(r.Headers) + r.size())
}

// size counts the bytes that the user gave.
func (r *Record) size() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// MaxTopicLength is Kafka's limit on the name of a topic.
const MaxTopicLength = 249

// ErrTopicName is the error of a name that no topic can have.
var ErrTopicName = errors.New("is not a topic's name, which has 1 to 249 of the characters a-z, A-Z, 0-9, '.', '_' and '-'")

// CheckTopic returns ErrTopicName if Kafka would refuse the name.
func CheckTopic(name string) error {
	for _, c := range []byte(name) {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-' {
			return ErrTopicName
		}
	}
	if name == "" || name == "." || name == ".." || len(name) > MaxTopicLength {
		return ErrTopicName
	}
	return nil
}

// Producing says how records are written.
type Producing struct {
	Cluster
	// Topic is the topic of every record, or is empty if they differ.
	Topic string
	// ByPartition says that each record names its partition. Partition is that of every record, or is nil if they differ.
	ByPartition     bool
	Partition       *int32
	CreateTopics    bool
	Compression     kgo.CompressionCodec
	MaxMessageBytes int32
}

// Fits refuses a record that is certainly too large, which saves writing the rest of its batch in vain.
func (p Producing) Fits(r *Record) error {
	if size := r.size(); size > int(p.MaxMessageBytes) {
		return fmt.Errorf("its record has %d bytes, and max_message_bytes allows %d", size, p.MaxMessageBytes)
	}
	return nil
}

// maxRequestBytes is Kafka's default limit on a request, and so on a batch of records.
const maxRequestBytes = 100 << 20

// MaxMessageBytes is the most that Producing.MaxMessageBytes may be.
const MaxMessageBytes = maxRequestBytes - 1<<20

// options leaves franz-go's defaults of idempotence and of acks from all replicas. Its own partitioner
// puts a key where Java's does.
func (p Producing) options(more ...kgo.Opt) []kgo.Opt {
	options := []kgo.Opt{
		kgo.ProducerBatchCompression(p.codec(p.Compression)), kgo.ProducerBatchMaxBytes(p.batchBytes()),
		// Whoever writes holds its records in memory already, and bounds them.
		kgo.MaxBufferedRecords(1 << 30),
	}
	if p.ByPartition {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	return append(options, more...)
}

func (p Producing) batchBytes() int32 { return min(p.MaxMessageBytes, p.requestBytes()) }

// reach fails unless the cluster answers, and has the topic and the partition if there is only one.
func (p Producing) reach(ctx context.Context, cl *client) error {
	if p.Topic == "" {
		_, err := cl.describe(ctx, false)
		return err
	}
	if p.Partition != nil {
		return p.checkPartitions(ctx, cl, []*Record{{Topic: p.Topic, Partition: *p.Partition}})
	}
	return p.findTopic(ctx, cl, p.Topic)
}

// findTopic fails unless the topic exists, or the cluster may and does create it.
func (p Producing) findTopic(ctx context.Context, cl *client, topic string) error {
	return untilKnown(ctx, p.CreateTopics, func() error {
		_, err := cl.describe(ctx, p.CreateTopics, topic)
		return err
	})
}

// chosenTopics lists the topics of some work in order, if each message chooses its own.
func (p Producing) chosenTopics(work sink.Work) []string {
	if p.Topic != "" {
		return nil
	}
	topics := map[string]bool{}
	for _, write := range work.Writes {
		topics[write.(*Record).Topic] = true
	}
	return slices.Sorted(maps.Keys(topics))
}

// topicFault is the error of a topic that a message chose, and that is missing or forbidden.
type topicFault struct{ error }

func (f topicFault) Unwrap() error { return f.error }

// blameTopic marks an error that may not befall the records of other topics, so that those need not wait for it.
func (p Producing) blameTopic(err error) error {
	if p.Topic == "" && isAny(err, kerr.UnknownTopicOrPartition, kerr.TopicAuthorizationFailed) {
		return topicFault{err}
	}
	return err
}

// untilKnown repeats a request while its topic is unknown, if that topic may have just been created.
func untilKnown(ctx context.Context, created bool, request func() error) error {
	const tries, pause = 30, 100 * time.Millisecond
	for try := 1; ; try++ {
		err := request()
		if !created || try == tries || !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

// produce writes the records, and returns those that failed. The error is a refusal if any record had one.
// It adds the partitions that it may have written to, unless touched is nil.
func (cl *client) produce(ctx context.Context, records []*Record, touched ends) (failed []*Record, err error) {
	// franz-go writes to what it is given, and the same records may be tried again.
	copies, pointers := make([]kgo.Record, len(records)), make([]*kgo.Record, len(records))
	now := time.Now()
	for i, r := range records {
		copies[i] = kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: cmp.Or(r.Timestamp, now)}
		pointers[i] = &copies[i]
	}
	var failures map[*kgo.Record]bool
	for _, result := range cl.ProduceSync(ctx, pointers...) {
		if touched != nil {
			touched.add(result.Record.Topic, result.Record.Partition, result.Record.Offset+1)
		}
		if result.Err == nil {
			continue
		}
		if failures == nil {
			failures = map[*kgo.Record]bool{}
		}
		failures[result.Record] = true
		if errors.Is(result.Err, kerr.InvalidTimestamp) && !records[0].Timestamp.IsZero() { // All have a timestamp, or none has.
			err = badRecord{fmt.Errorf("the topic %q refuses what timestamp_ms gives: it must be in milliseconds, and within the topic's "+
				"message.timestamp.before.max.ms and message.timestamp.after.max.ms (%w)", result.Record.Topic, code(result.Err))}
		} else if err == nil || isRefusal(result.Err) && !isRefusal(err) {
			err = cl.explain(result.Err, result.Record.Topic)
		}
	}
	for i := 0; len(failed) < len(failures); i++ {
		if failures[pointers[i]] {
			failed = append(failed, records[i])
		}
	}
	return failed, err
}
