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
