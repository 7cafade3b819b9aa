package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Writer writes records at least once, with no transaction. It is safe for concurrent use.
type Writer struct {
	config Producing
	// turn is shared by ordinary writes, and held alone by one that looks for a refused record.
	turn     sync.RWMutex
	portions portions

	mu     sync.Mutex
	client *client
	closed bool
}

var errClosed = errors.New("the component has been closed")

// NewWriter connects to nothing yet.
func NewWriter(config Producing) *Writer { return &Writer{config: config} }

// Connect fails unless the cluster answers and has the topic.
func (w *Writer) Connect(ctx context.Context) error {
	return w.use(ctx, func(ctx context.Context, cl *client) error { return w.config.reach(ctx, cl) })
}

// Write returns nil once the cluster has confirmed every record. Otherwise it returns a failure.Error,
// and some of the records may have been written.
func (w *Writer) Write(ctx context.Context, records []*Record) error {
	switch err := w.write(ctx, records); {
	case err == nil:
		return nil
	case isLoginFailure(err):
		return failure.Error{Err: err, Kind: failure.Unreached}
	case isRefusal(err):
		return failure.Error{Err: err, Kind: failure.Ordinary}
	default:
		return failure.Error{Err: err, Kind: failure.Outage}
	}
}

func (w *Writer) write(ctx context.Context, records []*Record) error {
	if w.config.ByPartition {
		if err := w.use(ctx, func(ctx context.Context, cl *client) error { return w.config.checkPartitions(ctx, cl, records) }); err != nil {
			return err
		}
	}
	// Each portion has its own timeout. If they shared one, a write that overran it would do so at every repeat.
	for len(records) > 0 {
		n := w.portions.next(records)
		w.turn.RLock()
		failed, err := w.produce(ctx, records[:n])
		w.turn.RUnlock()
		if isRefusal(err) {
			err = w.writeSingly(ctx, failed)
		}
		if err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

// writeSingly finds out whether a refusal was the fault of these records. Kafka refuses all the records
// that travel together, and some of those may have come from another write.
func (w *Writer) writeSingly(ctx context.Context, records []*Record) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	for i := range records {
		if _, err := w.produce(ctx, records[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) produce(ctx context.Context, records []*Record) (failed []*Record, err error) {
	err = w.use(ctx, func(ctx context.Context, cl *client) (err error) {
		defer cl.bound(ctx)()
		if failed, err = w.portions.produce(ctx, cl, w.config, records, nil); errors.Is(err, kerr.UnknownTopicID) {
			cl.close() // The topic has been deleted, and this client would never write to another of its name.
		}
		return err
	})
	return failed, err
}

// use gives a request its time and a client, which is a new one if the last has been given up.
func (w *Writer) use(ctx context.Context, request func(context.Context, *client) error) error {
	cl, err := w.current()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.config.Timeout)
	defer cancel()
	return request(ctx, cl)
}

func (w *Writer) current() (*client, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errClosed
	}
	if w.client == nil || w.client.closed.Load() {
		options := w.config.options()
		if w.config.CreateTopics {
			options = append(options, kgo.AllowAutoTopicCreation())
		}
		cl, err := w.config.newClient(options...)
		if err != nil {
			return nil, err
		}
		w.client = cl
	}
	return w.client, nil
}

// Close fails the writes that are still waiting.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; w.client != nil {
		w.client.close()
	}
}
