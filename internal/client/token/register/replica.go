// Package register decides which replica may send a delivery to a broker. It does no I/O and reads no clock.
//
// A broker has no unique key, but it gives a message to one consumer at a time, and can commit its receipt together with
// sends. So one message, the token, is both a lock and a register of claims. A replica that has the token has a turn.
//
//  1. Messages are sent only in a transaction that also consumes the token, and sends the next one with their ids added.
//  2. If the token lists one of the ids, nothing is sent.
//  3. A replica sends only if its source has answered since the turn began.
//  4. A claim leaves the token once it has been released, which is when the source has settled its delivery for good.
//  5. A turn always ends by passing the token on. A token that has been delivered before is passed on at once.
//  6. Each token has a higher number than the last. A replica that sees a number go back or recur marks that token, and all
//     that it meets afterwards, as forked. Nothing is sent with a forked token.
//  7. A repair merges every token that it can find into one, which outranks them all.
//
// Rule 3 is what makes rule 4 safe, however long a replica is frozen. If the token lacks the claim of a delivery that was
// sent, then that delivery had been settled before the turn began. Any other session that still holds it had died by then,
// and cannot be answered afterwards.
//
// Rule 5 is because a broker counts each rollback against a message, and takes it off its queue after some seven to ten.
// The next token is a new message, whose count starts again.
package register

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Replica is what one process remembers between its turns. The zero value is ready. It is not safe for concurrent use.
type Replica struct {
	// latest is the highest token that it has taken or committed. Any that was made by forkedUntil is forked.
	latest      Stamp
	forkedUntil int64

	// released and finished have what the source has settled, and no token is yet known to reflect.
	released []sink.ID
	finished []Range
	// floors has, for each log, the lowest offset that has been released here.
	floors map[uint64]uint64
}

// Release records that the source has settled some deliveries for good.
//
// A log's offsets are settled in their order. So all that lie between two released ones have been dealt with, also those
// that were filtered out, and one range can cover them all.
func (r *Replica) Release(ids []sink.ID) {
	for _, id := range ids {
		log, offset, placed := id.Place()
		if !placed {
			r.released = append(r.released, id)
			continue
		}
		floor, known := r.floors[log]
		if !known || offset < floor {
			if r.floors == nil {
				r.floors = map[uint64]uint64{}
			}
			floor, r.floors[log] = offset, offset
		}
		r.finished = append(r.finished, Range{Log: log, First: floor, Last: offset})
	}
}

// HasNews reports whether a turn with no work would change the claims.
func (r *Replica) HasNews() bool { return len(r.released)+len(r.finished) > 0 }

// Sight records that a browser has been shown a token, after it had been shown those of earlier.
func (r *Replica) Sight(later Stamp, earlier []Stamp) {
	for _, before := range append(slices.Clip(earlier), r.latest) {
		if !later.follows(before) {
			r.forkedUntil = max(r.forkedUntil, before.Made)
		}
	}
}

// Turn is a replica's hold on the token.
type Turn struct {
	replica *Replica
	// Token is as it was received, and must not be changed.
	Token Token
	began time.Time
	// worn is set if the broker has delivered the token before.
	worn bool
	// Next has reflected so many of the replica's releases.
	released, finished int
}

// Take begins a turn. now must be no earlier than when the token arrived.
func (r *Replica) Take(t Token, worn bool, now time.Time) *Turn {
	r.Sight(t.Stamp, nil)
	if t.Forked {
		r.forkedUntil = max(r.forkedUntil, t.Made)
	}
	if t.follows(r.latest) {
		r.latest = t.Stamp
	}
	return &Turn{replica: r, Token: t, began: now, worn: worn}
}

// Verdict says what a replica is to do with its turn. With any but Unsure and Clear, it passes the token on.
type Verdict uint8

// The verdicts.
const (
	Forked   Verdict = iota // There is more than one token, or an earlier one has come back.
	Worn                    // Ask again in the next turn.
	Conflict                // Some id has been claimed.
	Full                    // The token has no room for the ids.
	Unsure                  // Ask again once the source has answered a round trip.
	Clear                   // Send.
)

func (t *Turn) forked() bool { return t.Token.Made <= t.replica.forkedUntil }

// Judge gives the verdict on some ids, which are sorted. confirmed is the start of the latest round trip that the source
// has answered, on the session that holds their deliveries.
func (t *Turn) Judge(ids []sink.ID, confirmed time.Time) Verdict {
	switch {
	case t.forked():
		return Forked
	case t.worn:
		return Worn
	case len(ids) == 0:
		return Clear
	case slices.ContainsFunc(ids, t.Token.Lists):
		return Conflict
	case t.Token.Size()+len(ids)*rangeSize > MaxSize:
		return Full
	case confirmed.Before(t.began):
		return Unsure
	}
	return Clear
}

// Next gives the token to send in place of this one, with claims on the ids, which are sorted. The clock moves on only if
// there is work. Next also counts the claims that it has given up for want of room.
func (t *Turn) Next(ids []sink.ID, working bool, nonce uint64, now time.Time) (next Token, crowdedOut int) {
	r, previous := t.replica, &t.Token
	next = Token{
		Stamp:  Stamp{Made: previous.Made, Number: previous.Number + 1, Nonce: nonce},
		Forked: t.forked(), Written: previous.Written, Clock: previous.Clock,
	}
	if working {
		next.tick(now)
	}
	t.released, t.finished = len(r.released), len(r.finished)
	next.Claims, next.Ranges = without(previous.Claims, r.released), previous.Ranges
	crowdedOut = next.forget()
	next.add(ids, r.finished)
	return next, crowdedOut
}

// Passed records that the broker has confirmed the commit of the token that Next gave last.
func (t *Turn) Passed(next Token) {
	r := t.replica
	if next.follows(r.latest) {
		r.latest = next.Stamp
	}
	r.released, r.finished = slices.Delete(r.released, 0, t.released), slices.Delete(r.finished, 0, t.finished)
}
