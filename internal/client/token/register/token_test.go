package register

import (
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Users' brokers hold such records, so this must open in every later version.
const golden = "424a544b" + "01" + "01" + "000001a3185c5000" + "0000000000000009" + "0102030405060708" + "00000e10" + "000000006b49d200" + "00000001" + "00000001" +
	"0102030405060708090a0b0c" + "00000e0f" +
	"0000000000000007" + "0000000000000064" + "00000000000000c7" + "00000005" +
	"897e515a"

func TestTheRecordOfATokenNeverChanges(t *testing.T) {
	token := Token{
		Stamp: Stamp{Made: 1_800_000_000_000, Number: 9, Nonce: 0x0102030405060708}, Forked: true, Clock: 3600, Written: 1_800_000_000,
		Claims: []Claim{{sink.ID{0xff, 0xff, 0xff, 0xff, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 3599}},
		Ranges: []Range{{Log: 7, First: 100, Last: 199, Since: 5}},
	}
	assert.Equal(t, golden, hex.EncodeToString(token.Marshal()))
	record, _ := hex.DecodeString(golden)
	read, err := Unmarshal(record)
	require.NoError(t, err)
	assert.Equal(t, token, read)
	assert.Len(t, record, token.Size())

	for i := range record {
		_, err := Unmarshal(record[:i])
		assert.Error(t, err, "cut to %d bytes", i)
		changed := slices.Clone(record)
		changed[i] ^= 2
		_, err = Unmarshal(changed)
		assert.Error(t, err, "byte %d changed", i)
	}
	record[4]++
	_, err = Unmarshal(record)
	assert.ErrorContains(t, err, "upgrade it")
}

// alone is one replica that has the token to itself.
type alone struct {
	world
	Replica
	token Token
}

func newAlone(placed bool) *alone {
	now := time.Unix(1e9, 0)
	return &alone{world: world{now: now, placed: placed}, token: Merged(nil, 0, now)}
}

// claim takes a turn after some time, and claims the messages from one number up to another.
func (a *alone) claim(after time.Duration, from, to int) (verdict Verdict, crowdedOut int) {
	a.now = a.now.Add(after)
	var messages []int
	for n := from; n < to; n++ {
		messages = append(messages, n)
	}
	ids, turn := a.idsOf(messages), a.Take(a.token, false, a.now)
	if verdict = turn.Judge(ids, a.now); verdict != Clear {
		ids = nil
	}
	a.token, crowdedOut = turn.Next(ids, to > from, 0, a.now)
	turn.Passed(a.token)
	return verdict, crowdedOut
}

func TestAClaimThatNobodyReleasesAgesOnlyWhileMessagesFlow(t *testing.T) {
	a := newAlone(false)
	a.claim(0, 0, 1)
	for range 2000 {
		a.claim(time.Hour, 0, 0)
	}
	minutes := int(ClaimRetention.Minutes())
	for n := 1; n <= minutes; n++ {
		a.claim(time.Hour, n, n+1)
	}
	require.True(t, a.token.Lists(a.idOf(0)))
	a.claim(time.Second, minutes+1, minutes+2)
	assert.False(t, a.token.Lists(a.idOf(0)))
}

func TestAFullTokenWaitsUntilItsClaimsAreOldAndThenSaysWhatItGivesUp(t *testing.T) {
	a := newAlone(false)
	verdict, _ := a.claim(0, 0, MaxIDs)
	require.Equal(t, Clear, verdict)
	for range int(CrowdedRetention.Minutes()) {
		verdict, crowdedOut := a.claim(time.Minute, 2*MaxIDs, 3*MaxIDs)
		require.Equal(t, Full, verdict)
		require.Zero(t, crowdedOut)
		require.LessOrEqual(t, a.token.Size(), MaxSize)
	}
	_, crowdedOut := a.claim(time.Minute, 2*MaxIDs, 3*MaxIDs)
	assert.Equal(t, MaxIDs, crowdedOut)
	verdict, _ = a.claim(0, 2*MaxIDs, 3*MaxIDs)
	assert.Equal(t, Clear, verdict)
}

func TestRangesCloseOverFilteredRecordsButNotOverThoseThatAGroupHasSkipped(t *testing.T) {
	a := newAlone(true)
	for _, n := range []int{10, 12, 15} {
		a.claim(0, n, n+1)
	}
	require.Len(t, a.token.Ranges, 3)
	a.Release(a.idsOf([]int{10, 12}))
	a.claim(0, 0, 0)
	require.Equal(t, []Range{{7, 10, 12, 0}, {7, 15, 15, 0}}, a.token.Ranges)

	a.Replica = Replica{} // The group is moved on while it is stopped.
	a.claim(0, 40, 42)
	a.Release(a.idsOf([]int{40, 41}))
	a.claim(0, 0, 0)
	assert.Equal(t, []Range{{7, 10, 12, 0}, {7, 15, 15, 0}, {7, 40, 41, 0}}, a.token.Ranges)
}

func TestABrowseShowsAForkOnlyIfAnEarlierTokenOutlastsALaterOne(t *testing.T) {
	first, second, third := Stamp{1, 1, 0}, Stamp{1, 2, 0}, Stamp{1, 3, 0}
	for still, want := range map[Stamp]Verdict{first: Forked, {1, 2, 99}: Forked, second: Clear, third: Clear} {
		var r Replica
		r.Sight(still, []Stamp{first, second})
		assert.Equal(t, want, r.Take(Token{Stamp: third}, false, time.Time{}).Judge(nil, time.Time{}), "%v", still)
	}
}
