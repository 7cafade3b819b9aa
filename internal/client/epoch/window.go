package epoch

import "github.com/benthos-jms/benthos-jms/internal/message"

// window bounds the messages that have been received and not yet committed.
//
// The message limit is hard. The byte limit is soft: a message is admitted while any room is left,
// so one that is larger than the whole window still passes.
type window struct {
	limit    message.Amount
	held     message.Amount
	received message.Amount // on this connection
}

func (w *window) add(size int64) {
	w.held.Messages++
	w.held.Bytes += size
	w.received.Messages++
	w.received.Bytes += size
}

func (w *window) free(a message.Amount) {
	w.held.Messages -= a.Messages
	w.held.Bytes -= a.Bytes
}

func (w *window) full() bool {
	return w.held.Messages >= w.limit.Messages || w.held.Bytes >= w.limit.Bytes
}

// allowance is what may have been received in all.
func (w *window) allowance() message.Amount {
	return message.Amount{
		Messages: w.received.Messages + max(0, w.limit.Messages-w.held.Messages),
		Bytes:    w.received.Bytes + max(0, w.limit.Bytes-w.held.Bytes),
	}
}
