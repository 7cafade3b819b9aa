package claims

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

func TestTheStoredFormatIsPinned(t *testing.T) {
	ids := []sink.ID{{0: 0x01, 15: 0xaa}, {0: 0xfe, 15: 0x02}}
	for golden, claim := range map[string]Claim{
		"0100" + "010000000000000000000000000000aa" + "fe000000000000000000000000000002": {IDs: ids},
		"0101" + "010000000000000000000000000000aa":                                      {IDs: ids[:1], Keyed: true},
	} {
		assert.Equal(t, golden, hex.EncodeToString(claim.Marshal()))
		read, err := Unmarshal(claim.Marshal())
		require.NoError(t, err)
		assert.Equal(t, claim, read)
	}
	assert.Regexp(t, `^claim/[A-Z2-7]{26}$`, NewKey())

	for _, value := range [][]byte{{}, {1}, {0, 0}, {1, 2}, {1, 0, 7}, Claim{IDs: []sink.ID{ids[1], ids[0]}}.Marshal()} {
		_, err := Unmarshal(value)
		assert.ErrorIs(t, err, errMalformed, "%x", value)
	}
	_, err := Unmarshal([]byte{2, 0})
	assert.ErrorContains(t, err, "upgrade")
}

// script feeds a table claims of one id each, whose key and producer follow from that id.
type script struct {
	*Table
	now time.Time
	// ahead is how far the replica's clock is ahead of the cluster's.
	ahead time.Duration
}

func newScript() *script {
	return &script{NewTable(Limits{Retention: time.Minute, RecentIDs: 50, Unreleased: time.Hour}), time.Unix(1e9, 0), 0}
}

func keyOf(n byte) Key { return Key(keyPrefix + string(rune('a'+n))) }

func (s *script) add(n byte, keyed bool, kinds ...Kind) {
	for _, kind := range kinds {
		claim := Claim{IDs: []sink.ID{{n}}, Keyed: keyed}
		s.Apply(Entry{Kind: kind, Offset: s.Next(), Producer: int64(n), Written: s.now.Add(-s.ahead), Key: keyOf(n), Claim: claim}, s.now)
	}
}

func (s *script) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.Forget(s.now)
}

func (s *script) has(n byte) bool { return len(s.Taken([]sink.ID{{n}})) > 0 }

func TestABusinessKeyIsKeptForTheRetentionAndNoLonger(t *testing.T) {
	for _, ahead := range []time.Duration{0, 30 * time.Minute, -30 * time.Minute} {
		s := newScript()
		s.ahead = ahead
		for n := range byte(100) {
			s.add(n, true, Claimed, Committed, Released)
		}
		s.pass(time.Minute)
		assert.Equal(t, 100, s.Size(), "RecentIDs does not apply, with a clock %v ahead", ahead)
		s.pass(time.Second)
		assert.Zero(t, s.Size(), "with a clock %v ahead", ahead)
	}
}

func TestTheLatestAcksOutlastAnOutageOfTheBroker(t *testing.T) {
	s := newScript()
	s.add(0, false, Claimed, Committed, Released)
	for n := range byte(pausesInRetention + 1) {
		assert.True(t, s.has(0))
		s.pass(24 * time.Hour)
		s.add(n+1, false, Claimed, Committed, Released)
	}
	assert.False(t, s.has(0))
}

func TestAnUnreleasedClaimIsGivenUpOnlyOnceMessagesFlowAgain(t *testing.T) {
	s := newScript()
	s.add(0, false, Claimed, Committed)
	s.pass(24 * time.Hour)
	for n := range byte(pausesInRetention) {
		assert.Empty(t, s.Acked(nil, s.now))
		s.pass(time.Minute)
		s.add(n+1, false, Claimed, Committed, Released)
	}
	assert.Equal(t, []Key{keyOf(0)}, s.Acked(nil, s.now))
}

func TestATombstoneDoesNotCommitAClaim(t *testing.T) {
	s := newScript()
	s.add(0, false, Claimed, Released)
	assert.Equal(t, Wait, s.Foresee([]sink.ID{{0}}))
	s.add(0, false, Aborted)
	assert.Equal(t, Clear, s.Foresee([]sink.ID{{0}}))
}

func TestABusyConnectionNeedsNoRoundTrip(t *testing.T) {
	s := newScript()
	s.add(0, true, Claimed, Committed, Released)
	released := s.now
	s.pass(time.Hour)
	s.add(1, true, Claimed)
	assert.Equal(t, Unsure, s.Judge(keyOf(1), 3, released))
	assert.Equal(t, Clear, s.Judge(keyOf(1), 3, released.Add(1)))
}

func TestOnlyACommittedClaimThatIsNotReleasedNamesItsProducer(t *testing.T) {
	s := newScript()
	s.add(1, false, Claimed)
	s.add(2, false, Claimed, Aborted)
	s.add(3, false, Claimed, Committed)
	s.add(4, false, Claimed, Committed, Released)
	producers, _ := s.Unreleased([]sink.ID{{1}, {2}, {3}, {3}, {4}, {5}})
	assert.Equal(t, []int64{3}, producers)
}
