package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// Paging describes a broker that keeps only the head of a long queue in memory. Messages that stay at the head,
// because they are unacked or match no selector, then hide the rest, and the queue looks empty. The zero value
// is a broker that is not known to do so.
type Paging struct {
	// Limit names the broker's limit and its setting, for an error.
	Limit string
	// Bytes is the least that is likely to reach the limit, counting Overhead for each message. No broker tells
	// a client its real limit, so this lies well beneath the stock one.
	Bytes, Overhead int64
	// BrowseMessages, if set, is the count at which a common setting ends a browse.
	BrowseMessages int64
}

// MayFill reports whether so many messages could be all that the broker keeps in memory.
func (p Paging) MayFill(a message.Amount) bool {
	return p.Bytes > 0 && a.Bytes+a.Messages*p.Overhead >= p.Bytes
}
