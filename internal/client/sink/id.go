package sink

import (
	"bytes"
	"crypto/sha256"
)

// ID is what a sink claims for a delivery. It is the same each time that the broker delivers its message.
//
// Sinks store ids, so their recipe is a stored format, and this is its version 2. An id is four bytes of 0xff, and then
// the first 96 bits of the SHA-256 of a namespace's digest and an Identity's. Those of version 1 are all hash.
type ID [16]byte

// Lowest is the least id of version 2. A store that holds nothing below it holds no id of version 1, short of a
// chance of one in four billion for each.
var Lowest = ID{0xff, 0xff, 0xff, 0xff}

const markSize = 4

// Compare orders ids as their bytes do.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// Kind says how a sink keeps its claims.
type Kind uint8

// The kinds of sink.
const (
	// Inbox is a database, which keeps each claim until it expires.
	Inbox Kind = iota
	// Topic is Kafka, which keeps a claim until some time after it has been released.
	Topic
	// Token is a broker, whose state queue belongs to this output alone, and keeps a claim only until it has been released.
	Token
)

// Scope is what a sink adds to its ids.
type Scope struct {
	Kind Kind
	// Target is the table, the query or the topic, as the config spells it. A Token's is the id of its state queue, once that
	// is known, and is no part of its ids.
	Target string
	// Label is the output's. Outputs with different labels share no id.
	Label string
}

// Origin is what a source adds to its ids.
type Origin struct {
	// Name is that of the queue or the subscription, since the copies of a topic's message share their id.
	Name string
	// Reader says on which broker and with which selector that is read. Inputs that have it in common compete for
	// their messages. It is empty for an input that reads copies, since another may be given the same ones.
	Reader string
	// Exact is set where a message's identity says for itself where it was read, as a Kafka record's does. No other
	// pipeline of that Name and label is given the message, so one id is enough, and it depends on neither end.
	Exact bool
}

// Namespace makes the ids of one input and one sink.
//
// A claim must outlive an edit of the config, yet two pipelines that keep their claims in one place must not mute each
// other. No one name does both. If it had the target, a new query would repeat what was in doubt. If it had not, a
// queue `orders` on one broker would use up the keys of `orders` on another, which goes to another table.
//
// So a delivery is claimed under two ids, one for where it was written and one for where it was read, and it is a
// repeat if either is taken. An edit of one end leaves the other id as it was. Pipelines that differ at both ends
// share neither.
//
// A Token needs no second id, since its claims are in a place that belongs to its output.
type Namespace struct {
	origin Origin
	scope  Scope
	ends   [][sha256.Size]byte
}

// NewNamespace hashes the parts that all its ids have in common.
func NewNamespace(origin Origin, scope Scope) Namespace {
	end := func(kind, name string) [sha256.Size]byte {
		return newDigest("benthos-jms id 2", origin.Name, scope.Label, kind, name).sum()
	}
	n := Namespace{origin: origin, scope: scope}
	switch {
	case scope.Kind == Token:
		n.ends = append(n.ends, newDigest("benthos-jms id 2", origin.Name, "", "token", "").sum())
	case origin.Exact:
		n.ends = append(n.ends, end("exact", ""))
	case origin.Reader == "":
		n.ends = append(n.ends, end("target", scope.Target))
	default:
		n.ends = append(n.ends, end("target", scope.Target), end("reader", origin.Reader))
	}
	return n
}

// IDs gives the one or two ids under which a delivery is claimed. The first is for the target.
func (n Namespace) IDs(of Identity) []ID {
	if of.log != nil && n.scope.Kind == Token {
		return []ID{n.placeID(of)}
	}
	if of.shared {
		n.ends = n.ends[:1] // Its readers do not compete, so the reader is no name for one pipeline.
	}
	ids := make([]ID, len(n.ends))
	var both [2 * sha256.Size]byte
	copy(both[sha256.Size:], of.digest[:])
	for i, end := range n.ends {
		copy(both[:], end[:])
		sum := sha256.Sum256(both[:])
		ids[i] = Lowest
		copy(ids[i][markSize:], sum[:])
	}
	return ids
}

// Names gives ids that no delivery has, by which the pipeline itself can be known again after an edit of either end.
func (n Namespace) Names() []ID { return n.IDs(Identity{}) }

// FormerID gives the id of version 1, which is looked up but never claimed. Only a broker's message has one.
func (n Namespace) FormerID(of Identity) (ID, bool) {
	if of.message == nil && of.key == "" || n.scope.Kind == Token {
		return ID{}, false
	}
	source := n.origin.Name
	if of.queue != "" {
		source += "\x00" + of.queue
	}
	d := newDigest("benthos-jms id 1", source, n.scope.Target)
	if m := of.message; m == nil {
		d.text("key", of.key)
	} else {
		d.text("message", m.ID.MessageID())
		d.number(uint64(m.Timestamp))
		d.bytes(m.Body.Data)
		d.value(m.Body.Value)
	}
	if of.restore != "" {
		d.text(of.restore) // No claim of version 1 has this.
	}
	return d.id(), true
}
