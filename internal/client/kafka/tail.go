package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
)

// tail reads the topic of claims into a table, from its start and for as long as nothing goes wrong.
// A tail that has ended is never resumed: a new one reads the topic again, which is always safe.
type tail struct {
	client *client
	topic  string
	// start is an offset that was written as the tail began. The table is loaded once it has passed that.
	start int64
	// report is told the table's size, under the lock.
	report func(ids int)
	done   chan struct{}

	mu      sync.Mutex
	table   *claims.Table
	changed broadcast
	err     error
}

var errFellBehind = errors.New("this replica fell behind the compaction of its claims, and reads them again")

func startTail(config SinkConfig, start int64) (*tail, error) {
	cl, err := config.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{config.Claims.Topic: {0: kgo.NewOffset().AtStart()}}),
		kgo.FetchIsolationLevel(kgo.ReadUncommitted()), kgo.KeepControlRecords(),
	)
	if err != nil {
		return nil, err
	}
	t := &tail{
		client: cl, topic: config.Claims.Topic, start: start, report: config.Metrics.Claims,
		done: make(chan struct{}), table: claims.NewTable(config.Claims.Limits),
	}
	go t.run(min(config.Claims.Retention, time.Minute))
	return t, nil
}

// run polls for no longer than period at a time, so that claims expire while the topic is quiet too.
func (t *tail) run(period time.Duration) {
	defer close(t.done)
	defer t.client.close()
	for t.failure() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), period)
		if err := t.apply(t.client.PollFetches(ctx)); err != nil {
			t.end(err)
		}
		cancel()
	}
}

func (t *tail) apply(fetches kgo.Fetches) error {
	if err := fetches.Err(); err != nil && (fetches.NumRecords() > 0 || !errors.Is(err, context.DeadlineExceeded)) {
		return t.client.explain(err, t.topic)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.changed.signal()
	now := time.Now()
	for record := range fetches.RecordsAll() {
		// A gap is safe to read past. But the table may have missed tombstones there, and would keep their
		// business keys for too long. An offset that goes back means that the log has been replaced.
		if next := t.table.Next(); record.Offset < next || record.Offset > next && t.loaded() {
			return errFellBehind
		}
		entry, err := entryOf(record)
		if err != nil {
			return fmt.Errorf("cannot read offset %d of the topic %q: %w", record.Offset, t.topic, err)
		}
		t.table.Apply(entry, now)
	}
	t.table.Forget(now)
	t.report(t.table.Size())
	return nil
}

func entryOf(record *kgo.Record) (e claims.Entry, err error) {
	e = claims.Entry{Offset: record.Offset, Producer: record.ProducerID, Written: record.Timestamp, Key: claims.Key(record.Key)}
	switch {
	case record.Attrs.IsControl():
		var marker kmsg.ControlRecordKey
		switch err = marker.ReadFrom(record.Key); marker.Type {
		case kmsg.ControlRecordKeyTypeCommit:
			e.Kind = claims.Committed
		case kmsg.ControlRecordKeyTypeAbort:
			e.Kind = claims.Aborted
		}
	case !e.Key.Valid():
	case record.Value == nil:
		e.Kind = claims.Released
	case record.Attrs.IsTransactional():
		e.Kind = claims.Claimed
		e.Claim, err = claims.Unmarshal(record.Value)
		for _, header := range record.Headers {
			if header.Key == claims.TopicsHeader {
				e.Claim.Topics = strings.Split(string(header.Value), ",")
			}
		}
	}
	return e, err
}

// loaded needs the lock held.
func (t *tail) loaded() bool { return t.table.Next() > t.start }

// end stops the tail, and fails whoever waits on it.
func (t *tail) end(cause error) {
	t.mu.Lock()
	if t.err == nil {
		t.err = cause
	}
	t.changed.signal()
	t.mu.Unlock()
	t.client.close()
}

func (t *tail) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// with calls use with the table, from which it has dropped whatever has expired.
func (t *tail) with(use func(*claims.Table)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.table.Forget(time.Now())
	use(t.table)
}

// await asks for a verdict each time that the loaded table changes, until it is other than Wait.
func (t *tail) await(ctx context.Context, ask func(*claims.Table) claims.Verdict) (claims.Verdict, error) {
	for {
		var changed <-chan struct{}
		var err error
		verdict := claims.Wait
		t.with(func(table *claims.Table) {
			if changed, err = t.changed.next(), t.err; err == nil && t.loaded() {
				verdict = ask(table)
			}
		})
		if err != nil || verdict != claims.Wait {
			return verdict, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return verdict, ctx.Err()
		}
	}
}

// position says how far the tail has read, and whether that is past its start.
func (t *tail) position() (next int64, loaded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.table.Next(), t.loaded()
}

// broadcast is a condition that a select can wait on. Its owner's lock guards it.
type broadcast struct{ channel chan struct{} }

// next returns a channel that the next signal closes.
func (b *broadcast) next() <-chan struct{} {
	if b.channel == nil {
		b.channel = make(chan struct{})
	}
	return b.channel
}

func (b *broadcast) signal() {
	if b.channel != nil {
		close(b.channel)
		b.channel = nil
	}
}
