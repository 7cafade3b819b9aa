package message

// Amount is a number of messages and their size: that on the wire, and what their lists and maps add once decoded.
type Amount struct {
	Messages int64
	Bytes    int64
}

// Plus gives the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Messages + b.Messages, a.Bytes + b.Bytes} }

// Minus gives their difference.
func (a Amount) Minus(b Amount) Amount { return Amount{a.Messages - b.Messages, a.Bytes - b.Bytes} }

const (
	// valueOverhead is about what one item, key or value takes in memory beyond its content, in a decoded message and
	// in the pipeline's copy. On the wire a boolean takes one byte.
	valueOverhead = 32
	// freeValues are not counted, so that a message with a usual number of properties has its size on the wire.
	freeValues = 64
)

// Expansion estimates how much more memory a message with so many values takes once it is decoded than on the wire.
func Expansion(values int64) int64 { return max(0, values-freeValues) * valueOverhead }
