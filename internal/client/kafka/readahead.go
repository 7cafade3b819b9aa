package kafka

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A fetch asks a broker for between these numbers of bytes, and for a quarter of that from one partition.
	// The broker sends one batch even if that is larger.
	minFetchBytes, maxFetchBytes = 4 << 10, 4 << 20
	// recordOverhead is about what franz-go takes for a record, besides its bytes.
	recordOverhead = 200
)

// readAhead bounds the memory of the records that franz-go has fetched and that have not been polled.
//
// franz-go bounds only the compressed size of a fetch, and 1 MiB may hold a gigabyte. So once the limit is reached,
// readAhead refuses to decompress. franz-go takes that for a truncated batch: it keeps what came before, and asks
// for the rest again after the next poll.
type readAhead struct {
	limit        int64
	decompressor kgo.Decompressor
	// kept is what was left after the latest poll, and fetched is what has come since.
	kept, fetched atomic.Int64
	// fetchBytes belongs to the goroutine that polls.
	fetchBytes int32
}

// errReadAhead is the error of a partition of which nothing was decompressed. It needs no remedy.
var errReadAhead = errors.New("enough has been read ahead")

func newReadAhead(limit int64) *readAhead {
	return &readAhead{limit: limit, decompressor: kgo.DefaultDecompressor(), fetchBytes: maxFetchBytes}
}

func (a *readAhead) options() []kgo.Opt {
	return []kgo.Opt{
		kgo.WithDecompressor(a), kgo.WithHooks(a), kgo.FetchMaxBytes(a.fetchBytes), kgo.FetchMaxPartitionBytes(a.fetchBytes / 4),
	}
}

// Decompress implements kgo.Decompressor.
func (a *readAhead) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if a.kept.Load()+a.fetched.Load() >= a.limit {
		return nil, errReadAhead
	}
	return a.decompressor.Decompress(compressed, codec)
}

// OnFetchBatchRead is a hook of franz-go.
func (a *readAhead) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords > 0 {
		a.fetched.Add(int64(batch.UncompressedBytes + recordOverhead*batch.NumRecords))
	}
}

// polled makes room after a poll. It also fits later fetches to the limit, since what is refused crosses the network
// twice, and the partitions at the end of a response would be refused every time.
func (a *readAhead) polled(cl *kgo.Client) {
	kept := a.kept.Swap(cl.BufferedFetchBytes() + recordOverhead*cl.BufferedFetchRecords())
	switch fetched := a.fetched.Swap(0); {
	case fetched == 0:
		return
	case kept+fetched >= a.limit:
		a.fetchBytes = max(a.fetchBytes/2, minFetchBytes)
	case kept+fetched < a.limit/4:
		a.fetchBytes = min(a.fetchBytes*2, maxFetchBytes)
	}
	cl.UpdateFetchMaxBytes(a.fetchBytes, a.fetchBytes/4)
}
