package host

import "context"

// relay is an input whose transactions pass through a goroutine of ours. That goroutine closes out when it is done.
type relay[T, Statuses any] struct {
	streamedInput[T, Statuses]
	out chan T
	// open ends when the input is closed by force, or when that goroutine calls close.
	open  context.Context
	close context.CancelFunc
}

func relayOf[T, Statuses any](inner streamedInput[T, Statuses]) relay[T, Statuses] {
	open, closeNow := context.WithCancel(context.Background())
	return relay[T, Statuses]{streamedInput: inner, out: make(chan T), open: open, close: closeNow}
}

func (r *relay[T, _]) TransactionChan() <-chan T { return r.out }

func (r *relay[_, _]) TriggerCloseNow() {
	r.close()
	r.streamedInput.TriggerCloseNow()
}

// pass hands a transaction to the pipeline, or leaves it unanswered once open has ended.
func (r *relay[T, _]) pass(t T) {
	if r.open.Err() != nil {
		return // By now out may be closed.
	}
	select {
	case r.out <- t:
	case <-r.open.Done():
	}
}
