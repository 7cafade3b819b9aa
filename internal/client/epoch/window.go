package epoch

// Amount is a number of messages and their size on the wire.
type Amount struct {
	Messages int64
	Bytes    int64
}

// window bounds the messages that have been received and not yet committed.
//
// The message limit is hard. The byte limit is soft: a message is admitted while any room is left,
// so one that is larger than the whole window still passes.
type window struct {
	limit    Amount
	held     Amount
	received Amount // on this connection
}

func (w *window) add(size int64) {
	w.held.Messages++
	w.held.Bytes += size
	w.received.Messages++
	w.received.Bytes += size
}

func (w *window) free(a Amount) {
	w.held.Messages -= a.Messages
	w.held.Bytes -= a.Bytes
}

func (w *window) full() bool {
	return w.held.Messages >= w.limit.Messages || w.held.Bytes >= w.limit.Bytes
}

// allowance is what may have been received in all.
func (w *window) allowance() Amount {
	return Amount{
		Messages: w.received.Messages + max(0, w.limit.Messages-w.held.Messages),
		Bytes:    w.received.Bytes + max(0, w.limit.Bytes-w.held.Bytes),
	}
}
