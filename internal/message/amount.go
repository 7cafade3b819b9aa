package message

// Amount is a number of messages and their size: that on the wire, and what their lists and maps add once decoded.
type Amount struct {
	Messages int64
	Bytes    int64
}
