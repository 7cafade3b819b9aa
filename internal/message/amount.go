package message

// Amount is a number of messages and their size on the wire.
type Amount struct {
	Messages int64
	Bytes    int64
}
