package claims

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

func numberedID(n int) (id sink.ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

// claimOfRange lists so many ids in a row.
func claimOfRange(offset, first, count int) *claim {
	c := &claim{offset: int64(offset), Claim: Claim{IDs: make([]sink.ID, count)}}
	for i := range c.IDs {
		c.IDs[i] = numberedID(first + i)
	}
	return c
}

func TestTheIndexFindsWhatASearchOfEveryClaimFinds(t *testing.T) {
	const ids, longest = 300, 60
	rapid.Check(t, func(t *rapid.T) {
		x := newIndex()
		x.lastNumber = math.MaxUint32 - 5
		var held []*claim
		for offset := range 40 {
			if len(held) > 0 && rapid.Bool().Draw(t, "remove") {
				i := rapid.IntRange(0, len(held)-1).Draw(t, "claim")
				x.remove(held[i])
				held = slices.Delete(held, i, i+1)
			} else {
				held = append(held, claimOfRange(offset, rapid.IntRange(0, ids).Draw(t, "first"), rapid.IntRange(1, longest).Draw(t, "count")))
				x.add(held[len(held)-1])
			}
			var want [ids + longest]*claim
			for _, c := range held {
				for _, id := range c.IDs {
					want[binary.BigEndian.Uint64(id[:])] = c
				}
			}
			for n := range ids {
				if x.of(numberedID(n)) != want[n] {
					t.Fatalf("the index gives the wrong claim for id %d", n)
				}
			}
		}
	})
}

func TestAnIDTakesTheSameFewBytesHoweverManyHavePassed(t *testing.T) {
	const perClaim, kept = 500, 100
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, x := live(), newIndex()
	var held []*claim
	for n := range 20 * kept {
		held = append(held, claimOfRange(n, n*perClaim, perClaim))
		x.add(held[len(held)-1])
		if len(held) > kept {
			x.remove(held[0])
			held = slices.Delete(held, 0, 1)
		}
	}
	assert.Less(t, (live()-before)/(kept*perClaim), 30)
	require.Equal(t, kept*perClaim, x.ids)
}
