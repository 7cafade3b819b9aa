package sql

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// table runs a sweep over keys in memory, by a clock on which each batch takes a while.
type table struct {
	sweep
	keys   []int // These are sorted.
	limit  int
	now    time.Time
	poison func(key int) bool
	tries  map[int]int
}

func (tb *table) claimOnce(t *testing.T) {
	var claimed []database.Record
	for _, key := range tb.keys {
		if after, set := tb.cursor.(int); len(claimed) < tb.limit && (!set || key > after) {
			claimed = append(claimed, database.Record{Key: key, MessageID: strconv.Itoa(key)})
		}
	}
	for tb.begin(claimed, tb.now); len(tb.pending) > 0; {
		tb.now = tb.now.Add(100*time.Millisecond + tb.pause())
		fails := false
		for _, record := range tb.pending[0] {
			tb.tries[record.Key.(int)]++
			fails = fails || tb.poison(record.Key.(int))
		}
		if fails {
			tb.failed(true, tb.now)
		} else {
			tb.succeeded()
		}
	}
	for _, record := range tb.sent {
		at, found := slices.BinarySearch(tb.keys, record.Key.(int))
		require.True(t, found && !tb.poison(tb.keys[at]), "a row that failed would be deleted")
		tb.keys = slices.Delete(tb.keys, at, at+1)
	}
	if tb.advance(tb.limit, tb.now) {
		tb.now = tb.now.Add(time.Second)
	}
}

// The backlog never ends, some rows always fail, and one commits late with a key that the cursor has passed.
func TestASweepReachesEveryRow(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		share, poison := random.Float64(), map[int]bool{}
		tb := &table{sweep: sweep{failing: map[string]failures{}}, limit: 1 + random.IntN(20), tries: map[int]int{},
			poison: func(key int) bool { return poison[key] }}
		for key := 1; key <= 100; key++ {
			tb.keys, poison[key] = append(tb.keys, key), random.Float64() < share
		}
		next := 101
		run := func(claims int) {
			for range claims {
				for range tb.limit {
					tb.keys, next = append(tb.keys, next), next+1
				}
				tb.keys = tb.keys[:min(len(tb.keys), 200)]
				tb.claimOnce(t)
			}
		}
		run(300)
		tb.keys = slices.Insert(tb.keys, 0, 0)
		run(300)
		for key := range 101 {
			require.Equal(t, poison[key], slices.Contains(tb.keys, key), "seed %d, key %d", seed, key)
		}
		clear(poison)
		run(700)
		require.Greater(t, append(tb.keys, next)[0], 100, "seed %d: a row that has been mended stays", seed)
	}
}

func TestASweepBacksOffFromARowAndForgetsIt(t *testing.T) {
	tb := &table{sweep: sweep{failing: map[string]failures{}}, keys: []int{1}, limit: 10, tries: map[int]int{}, poison: func(key int) bool { return key == 1 }}
	for range 600 {
		tb.claimOnce(t)
	}
	assert.InDelta(t, 15, tb.tries[1], 2, "ten minutes have passed")
	tb.keys = []int{1, 2}
	tb.claimOnce(t)
	assert.Equal(t, 1, tb.tries[2], "a row that is known to fail shares no batch")

	tb.keys = nil
	for range 130 {
		tb.claimOnce(t)
	}
	assert.Empty(t, tb.failing)
}
