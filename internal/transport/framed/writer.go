package framed

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// Ticket stands for a batch that was queued. The zero value stands for one that never was.
type Ticket uint64

// Writer writes batches in the order in which they were queued. Those that are queued during a write share the next.
type Writer struct {
	out  *bufio.Writer
	wake chan struct{}

	mu      sync.Mutex
	queue   []*Batch
	last    Ticket // This is the latest to be queued.
	taken   Ticket // This is the latest that Run has begun to write.
	stopped bool
}

// NewWriter returns a writer, which writes only while Run runs.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: bufio.NewWriterSize(out, HeadSize), wake: make(chan struct{}, 1)}
}

// Queue takes over a batch. It never blocks, so that a connection's reader may call it. The queue is bounded only by its
// callers, who wait for an answer before they queue more.
func (w *Writer) Queue(b *Batch) Ticket {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last++
	if !w.stopped {
		w.queue = append(w.queue, b)
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return w.last
}

// Abandon reports whether nothing of a batch can have left. To keep that true it drops every batch that is queued now or
// later, so the caller must end the connection.
func (w *Writer) Abandon(t Ticket) (unsent bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped, w.queue = true, nil
	return t == 0 || t > w.taken
}

// Run writes until done is closed or a write fails. At every interval it has keepAlive append to a batch, and queues that.
func (w *Writer) Run(done <-chan struct{}, interval time.Duration, keepAlive func(*Batch)) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-w.wake:
			if err := w.drain(); err != nil {
				return err
			}
		case <-ticker.C:
			b := NewBatch()
			keepAlive(b)
			w.Queue(b)
		case <-done:
			return nil
		}
	}
}

func (w *Writer) drain() error {
	for b := w.next(); b != nil; b = w.next() {
		if _, err := b.WriteTo(w.out); err != nil {
			return err
		}
		b.Release()
	}
	return w.out.Flush()
}

// next takes one batch at a time, so that those behind a write that stalls are still known to be unsent.
func (w *Writer) next() *Batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return nil
	}
	b := w.queue[0]
	w.queue[0], w.queue = nil, w.queue[1:]
	w.taken++
	return b
}
