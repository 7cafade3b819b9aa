package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// rig plays both the cluster and the engine to a Reader. It names a record as "PARTITION:OFFSET".
type rig struct {
	Logger
	t       *testing.T
	reader  *Reader
	session *session

	mu        sync.Mutex
	received  []string
	records   map[string]*Fetched
	exhausted bool
	yielded   engine.Moment
	committed map[int32]int64
}

// withRig starts from a session that has been allowed nothing, and from offsets 0 to 2 of partitions 0 and 1.
func withRig(t *testing.T, limit int, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		g := &rig{t: t, records: map[string]*Fetched{}, committed: map[int32]int64{}}
		g.reader = NewReader(ReaderConfig{Limit: limit, Metrics: g, Log: g, Letter: func(engine.Letter) *Record { return &Record{} }})
		g.reader.commitOffsets = g.commitOffsets
		close(g.reader.ready)
		for i := range 6 {
			record := &kgo.Record{Topic: "t", Partition: int32(i / 3), Offset: int64(i % 3), Value: make([]byte, 1000)}
			g.reader.progress.add([]*Fetched{newFetched(record, [16]byte{})})
		}
		g.open()
		defer func() { g.close() }()
		test(t, g)
	})
}

func (g *rig) Warnf(format string, args ...any) { g.t.Logf(format, args...) }

func (g *rig) Uncommitted(int)       {}
func (g *rig) Committed(int)         {}
func (g *rig) Status() engine.Status { return engine.Status{} }

func (g *rig) Yield(when engine.Moment) { g.yielded = when }

func (g *rig) Receive(arrivals []engine.Arrival, exhausted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, arrival := range arrivals {
		record := arrival.Message.(*Fetched)
		name := fmt.Sprintf("%d:%d", record.Partition, record.Offset)
		g.received, g.records[name] = append(g.received, name), record
	}
	g.exhausted = exhausted
}

func (g *rig) commitOffsets(_ context.Context, next offsets) error {
	for number, offset := range next["t"] {
		g.committed[number] = offset.Offset
	}
	return nil
}

func (g *rig) open() {
	g.session, g.received = g.reader.newSession(), nil
	require.NoError(g.t, g.session.Start(g.t.Context(), g))
}

func (g *rig) close() {
	g.session.Close(context.Background(), engine.Ending{})
	synctest.Wait()
}

func (g *rig) allow(messages, bytes int64) {
	g.session.Allow(message.Amount{Messages: messages, Bytes: bytes})
	synctest.Wait()
}

func (g *rig) commit(work engine.Work) engine.Result {
	g.exhausted = false
	defer synctest.Wait()
	return g.session.Commit(g.t.Context(), work)
}

func (g *rig) ack(names ...string) transport.Outcome {
	var work engine.Work
	for _, name := range names {
		work.Acks = append(work.Acks, &engine.Delivery{Message: g.records[name]})
	}
	return g.commit(work).Outcome
}

func (g *rig) revoke(number int32) {
	go g.reader.onRevoked(g.t.Context(), nil, map[string][]int32{"t": {number}})
	synctest.Wait()
}

const plenty = 1 << 20

func TestASessionDeliversOnlyWhatIsAllowed(t *testing.T) {
	withRig(t, 10, func(t *testing.T, g *rig) {
		g.allow(1, plenty)
		assert.Equal(t, []string{"0:0"}, g.received)
		g.allow(plenty, 2500)
		assert.Equal(t, []string{"0:0", "0:1", "0:2"}, g.received, "a record passes while any bytes are left")
	})
}

func TestASessionIsExhaustedUntilTheFirstRecordOfAPartitionIsDone(t *testing.T) {
	withRig(t, 6, func(t *testing.T, g *rig) {
		g.allow(5, plenty)
		assert.False(t, g.exhausted)
		g.allow(plenty, plenty)
		assert.True(t, g.exhausted)
		g.ack("0:1", "0:2", "1:1")
		assert.True(t, g.exhausted)
		g.ack("0:0")
		assert.False(t, g.exhausted)
	})
}

func TestARevocationCommitsWhatIsAnsweredAndDeliversTheKeptRecordsAgain(t *testing.T) {
	withRig(t, 10, func(t *testing.T, g *rig) {
		g.allow(5, plenty)
		g.revoke(1)
		assert.Equal(t, engine.OnceAnswered, g.yielded)
		g.allow(plenty, plenty)
		assert.NotContains(t, g.received, "1:2")
		assert.Equal(t, transport.Committed, g.ack("0:1", "1:0"))
		g.close()
		assert.Equal(t, map[int32]int64{1: 1}, g.committed)

		g.open()
		g.allow(plenty, plenty)
		assert.Equal(t, []string{"0:0", "0:2"}, g.received)
		g.ack("0:0", "0:2")
		g.close()
		assert.Equal(t, map[int32]int64{0: 3, 1: 1}, g.committed)
		g.open()
	})
}

func TestASessionOutlivesAPartitionOfWhichItHasNothing(t *testing.T) {
	withRig(t, 10, func(t *testing.T, g *rig) {
		g.allow(4, plenty)
		g.ack("1:0")
		g.revoke(1)
		assert.Zero(t, g.yielded)
		assert.NoError(t, g.session.Err())
		assert.Equal(t, map[int32]int64{1: 1}, g.committed)
	})
}

func TestNothingOfAPartitionThatHasGoneIsCommittedOrDelivered(t *testing.T) {
	for want, lose := range map[error]func(*rig){
		errLost: func(g *rig) { g.reader.onLost(g.t.Context(), nil, map[string][]int32{"t": {1}}) },
		errRevoked: func(g *rig) {
			g.revoke(1)
			time.Sleep(revokeGrace)
			synctest.Wait()
		},
	} {
		withRig(t, 10, func(t *testing.T, g *rig) {
			g.allow(5, plenty)
			lose(g)
			require.ErrorIs(t, g.session.Err(), want)
			assert.Equal(t, transport.RolledBack, g.ack("1:0"))
			g.close()
			g.open()
			g.allow(plenty, plenty)
			assert.Equal(t, []string{"0:0", "0:1", "0:2"}, g.received)
			assert.Empty(t, g.committed)
		})
	}
}

func TestARecordIsDoneOnlyOnceItsLetterIsWritten(t *testing.T) {
	withRig(t, 10, func(t *testing.T, g *rig) {
		refusal := errors.New("no")
		g.reader.writeLetters = func(context.Context, []*Record) error { return refusal }
		g.allow(plenty, plenty)
		work := engine.Work{Letters: []engine.Letter{{Delivery: &engine.Delivery{Message: g.records["0:0"]}}}}
		assert.Equal(t, engine.Result{Outcome: transport.Refused, Refusals: []engine.Refusal{{Err: refusal}}}, g.commit(work))
		assert.Equal(t, transport.Committed, g.ack("0:1", "1:0"))
		require.NoError(t, g.reader.commit(t.Context()))
		assert.Equal(t, map[int32]int64{1: 1}, g.committed)

		refusal = nil
		assert.Equal(t, transport.Committed, g.commit(work).Outcome)
		require.NoError(t, g.reader.commit(t.Context()))
		assert.Equal(t, map[int32]int64{0: 2, 1: 1}, g.committed)
	})
}

func TestTheMessageIDOfARecordIsPinned(t *testing.T) {
	record := newFetched(&kgo.Record{Topic: "orders", Partition: 3, Offset: 41}, [16]byte{0xfb, 0xff, 15: 1})
	assert.Equal(t, "ID:kafka:orders:-_8AAAAAAAAAAAAAAAAAAQ:3:41", record.Name())
}

func TestACopiedRecordKeepsNullApartFromEmpty(t *testing.T) {
	record := newFetched(&kgo.Record{Key: []byte{}, Headers: []kgo.RecordHeader{{Value: []byte{}}, {}}}, [16]byte{})
	assert.Equal(t, kgo.Record{Key: []byte{}, Headers: []kgo.RecordHeader{{Value: []byte{}}, {}}}, record.Record)
}
