package register

import (
	"cmp"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// A replica that dies between its source's commit and its next turn never releases its claims, and the token is sent
// whole with every commit. These limits bound what is left behind. Ages are by the token's own clock.
const (
	// ClaimRetention is how long a claim waits for its release.
	ClaimRetention = 24 * time.Hour
	// RangeRetention is how long a range is kept once it has stopped growing. It takes so little room that it outlives its release.
	RangeRetention = 7 * 24 * time.Hour
	// While a token has more than CrowdedSize bytes, both are kept only for CrowdedRetention.
	CrowdedSize      = 1 << 20
	CrowdedRetention = 10 * time.Minute
	// MaxSize is within the 4 MiB that a stock IBM MQ allows a message.
	MaxSize = 3 << 20
	// MaxIDs is how many ids one turn may claim. They fit in a token that is not crowded, even if none adjoins another.
	MaxIDs = (MaxSize - CrowdedSize) / rangeSize

	// longestTick is the most that the clock moves between two turns. An outage all but stops it, so that the claims
	// which the redeliveries will need do not expire meanwhile.
	longestTick = time.Minute
)

// Stamp tells one token from every other.
type Stamp struct {
	// Made is when the first of its line was made or repaired, in milliseconds since 1970. Number counts the turns since then.
	Made   int64
	Number uint64
	// Nonce is random, and tells apart two tokens that follow the same one.
	Nonce uint64
}

// follows reports whether a token can be the same as another, or one of its successors.
func (s Stamp) follows(earlier Stamp) bool {
	return s == earlier || cmp.Or(cmp.Compare(s.Made, earlier.Made), cmp.Compare(s.Number, earlier.Number)) > 0
}

// Token is the value of one token.
type Token struct {
	Stamp
	Forked bool
	// Clock counts the seconds for which messages have been flowing. Written is when it last moved, in seconds since 1970.
	Clock   uint32
	Written int64
	// Claims are in the order of their ids, and Ranges in that of their logs and offsets. No two ranges touch.
	Claims []Claim
	Ranges []Range
}

// Claim is the id of a delivery that has been sent, and the clock's reading at that time.
type Claim struct {
	ID    sink.ID
	Since uint32
}

// Range claims the records of a log from one offset to another. Since is the clock's reading when it last grew.
type Range struct {
	Log, First, Last uint64
	Since            uint32
}

func (c Claim) compare(other Claim) int { return c.ID.Compare(other.ID) }

func (r Range) compare(other Range) int {
	return cmp.Or(cmp.Compare(r.Log, other.Log), cmp.Compare(r.First, other.First))
}

// Merged gives the token with which a line begins. It has the claims of all the tokens, of which there may be none.
func Merged(tokens []Token, nonce uint64, now time.Time) Token {
	merged := Token{Stamp: Stamp{Made: now.UnixMilli(), Nonce: nonce}, Written: now.Unix()}
	for _, t := range tokens {
		merged.Made, merged.Clock = max(merged.Made, t.Made+1), max(merged.Clock, t.Clock)
		merged.Claims, merged.Ranges = append(merged.Claims, t.Claims...), append(merged.Ranges, t.Ranges...)
	}
	slices.SortFunc(merged.Claims, Claim.compare)
	merged.Claims = slices.CompactFunc(merged.Claims, func(a, b Claim) bool { return a.ID == b.ID })
	merged.Ranges = joined(merged.Ranges)
	return merged
}

// Lists reports whether the token has a claim on an id.
func (t *Token) Lists(id sink.ID) bool {
	log, offset, placed := id.Place()
	if !placed {
		_, found := slices.BinarySearchFunc(t.Claims, Claim{ID: id}, Claim.compare)
		return found
	}
	i, found := slices.BinarySearchFunc(t.Ranges, Range{Log: log, First: offset}, Range.compare)
	return found || i > 0 && t.Ranges[i-1].Log == log && t.Ranges[i-1].Last >= offset
}

// tick compares the clocks of two replicas, so it trusts the difference only as far as longestTick. Written never goes
// back, or two replicas whose clocks disagree would move the token's by that much at every other turn.
func (t *Token) tick(now time.Time) {
	if elapsed := now.Unix() - t.Written; elapsed > 0 {
		t.Clock, t.Written = t.Clock+uint32(min(elapsed, int64(longestTick.Seconds()))), now.Unix()
	}
}

// forget drops what is past its retention, and counts what goes early because the token is crowded.
func (t *Token) forget() (crowdedOut int) {
	t.dropOlder(ClaimRetention, RangeRetention)
	if t.Size() <= CrowdedSize {
		return 0
	}
	return t.dropOlder(CrowdedRetention, CrowdedRetention)
}

func (t *Token) dropOlder(claims, ranges time.Duration) (dropped int) {
	before := len(t.Claims) + len(t.Ranges)
	age := func(since uint32) time.Duration { return time.Duration(t.Clock-since) * time.Second }
	t.Claims = slices.DeleteFunc(t.Claims, func(c Claim) bool { return age(c.Since) > claims })
	t.Ranges = slices.DeleteFunc(slices.Clone(t.Ranges), func(r Range) bool { return age(r.Since) > ranges })
	return before - len(t.Claims) - len(t.Ranges)
}

// add claims some ids, which are sorted, and some ranges.
func (t *Token) add(ids []sink.ID, ranges []Range) {
	for _, r := range ranges {
		t.Ranges = append(t.Ranges, Range{r.Log, r.First, r.Last, t.Clock})
	}
	old := t.Claims
	t.Claims = make([]Claim, 0, len(old)+len(ids))
	for _, id := range ids {
		if log, offset, placed := id.Place(); placed {
			t.Ranges = append(t.Ranges, Range{log, offset, offset, t.Clock})
			continue
		}
		for len(old) > 0 && old[0].ID.Compare(id) < 0 {
			t.Claims, old = append(t.Claims, old[0]), old[1:]
		}
		t.Claims = append(t.Claims, Claim{id, t.Clock})
	}
	t.Claims, t.Ranges = append(t.Claims, old...), joined(t.Ranges)
}

// joined sorts ranges in place, and makes one of those that touch.
func joined(ranges []Range) []Range {
	slices.SortFunc(ranges, Range.compare)
	all := ranges[:0]
	for _, r := range ranges {
		if n := len(all) - 1; n >= 0 && all[n].Log == r.Log && r.First <= all[n].Last+1 {
			all[n].Last, all[n].Since = max(all[n].Last, r.Last), max(all[n].Since, r.Since)
		} else {
			all = append(all, r)
		}
	}
	return all
}

// without gives a copy of the claims that lacks some ids.
func without(claims []Claim, ids []sink.ID) []Claim {
	ids = slices.SortedFunc(slices.Values(ids), sink.ID.Compare)
	return slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool {
		_, found := slices.BinarySearchFunc(ids, c.ID, sink.ID.Compare)
		return found
	})
}
