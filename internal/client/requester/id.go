package requester

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A request's key is its deadline in seconds since 1970, mark, its requester's name and a number:
//
//	6b2e1a41-b3a7-1d5e-91c0-5f27e400002a
//	deadline----mark----name------number
//
// The key is both message id and correlation id. Since a reply carries one of them, a selector can
// tell whose the reply is, and whether anyone can still be waiting for it. It has the form of a UUID
// because some brokers pass on no other message id. The mark holds version 1 and its variant, which
// Artemis's client would force on it, and a time thousands of years ahead, which no other UUID has.
const (
	mark           = "-b3a7-1d5e-9"
	deadlineDigits = 8
	keyLength      = 36
	hexDigits      = "0123456789abcdef"
)

func newName() string {
	var b [5]byte
	_, _ = rand.Read(b[:]) // it never fails
	return hex.EncodeToString(b[:2])[1:] + "-" + hex.EncodeToString(b[2:])
}

func seconds(t time.Time) string { return fmt.Sprintf("%0*x", deadlineDigits, uint32(t.Unix())) }

// newKey lets the number wrap around, which it cannot do within the second of one deadline.
func (r *Requester) newKey(deadline time.Time) string {
	return fmt.Sprintf("%s%s%s%06x", seconds(deadline), mark, r.name, r.lastID.Add(1)%(1<<24))
}

func (r *Requester) messageID(key string, broker transport.Broker) message.ID {
	if r.config.ByMessageID && broker.ConvertsOnlyUUIDs {
		id, _ := message.ParseUUID(key)
		return message.ID{Value: id}
	}
	return message.ID{Value: "ID:" + key}
}

// keyOf finds the key in a reply's correlation id, behind whatever clients and brokers put in front.
// It gives "" if there is none.
func keyOf(correlationID string) string {
	if start := len(correlationID) - keyLength; start >= 0 && strings.HasPrefix(correlationID[start+deadlineDigits:], mark) {
		return correlationID[start:]
	}
	return ""
}

// keyLike selects the keys whose deadline and name start with these prefixes.
func keyLike(deadline, name string) string {
	return "JMSCorrelationID LIKE '%" + deadline + strings.Repeat("_", deadlineDigits-len(deadline)) + mark + name + "%'"
}

// ownReplies selects the replies to this requester, the late ones too.
func (r *Requester) ownReplies() string { return keyLike("", r.name) }

// repliesDueBefore selects the replies to any requester whose deadline is earlier than t. Selectors
// cannot order strings, so it lists each way in which a smaller number can start.
func repliesDueBefore(t time.Time) string {
	limit := seconds(t)
	terms := []string{keyLike(seconds(time.Unix(0, 0)), "")} // with no term it would select everything
	for i, digit := range limit {
		for _, smaller := range hexDigits[:strings.IndexRune(hexDigits, digit)] {
			terms = append(terms, keyLike(limit[:i]+string(smaller), ""))
		}
	}
	return strings.Join(terms, " OR ")
}
