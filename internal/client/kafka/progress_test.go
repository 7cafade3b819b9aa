package kafka

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestNoOffsetIsCommittedPastARecordThatIsNotDone(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		const topic, partitions = "t", 2
		p := progress{partitions: map[partitionID]*partition{}}
		var committed, fetched [partitions]int64
		var revoked [partitions]bool
		done := [partitions]map[int64]bool{{}, {}}
		// current has the records of the present assignments, and latest is what this session had last of each.
		current, latest := map[*Fetched]bool{}, [partitions]int64{-1, -1}
		var out []*Fetched

		deliver := func(n int64) bool {
			records, _ := p.deliver(message.Amount{Messages: n, Bytes: 1 << 20})
			for _, r := range records {
				require.True(t, current[r] && !revoked[r.Partition] && !done[r.Partition][r.Offset])
				require.Greater(t, r.Offset, latest[r.Partition])
				latest[r.Partition] = r.Offset
			}
			out = append(out, records...)
			return len(records) > 0
		}
		finish := func(i int) {
			r := out[i]
			if out = slices.Delete(out, i, i+1); current[r] {
				done[r.Partition][r.Offset] = true
			}
			p.done(r)
		}
		commit := func() {
			covered, next := p.checkpoint()
			for number, offset := range next[topic] {
				require.Greater(t, offset.Offset, committed[number])
				for ; committed[number] < offset.Offset; committed[number]++ {
					require.True(t, done[number][committed[number]])
				}
			}
			p.committed(covered)
		}
		drop := func(number int32) {
			held := slices.ContainsFunc(out, func(r *Fetched) bool { return current[r] && r.Partition == number })
			require.Equal(t, held, p.drop([]partitionID{{topic, number}}))
			maps.DeleteFunc(current, func(r *Fetched, _ bool) bool { return r.Partition == number })
			fetched[number], latest[number], revoked[number], done[number] = committed[number], -1, false, map[int64]bool{}
		}
		anyPartition := rapid.Int32Range(0, partitions-1)
		t.Repeat(map[string]func(*rapid.T){
			"fetch": func(t *rapid.T) {
				for _, number := range rapid.SliceOfN(anyPartition, 0, 5).Draw(t, "partitions") {
					if !revoked[number] {
						r := newFetched(&kgo.Record{Topic: topic, Partition: number, Offset: fetched[number]}, [16]byte{})
						current[r] = true
						fetched[number]++
						p.add([]*Fetched{r})
					}
				}
			},
			"deliver": func(t *rapid.T) { deliver(rapid.Int64Range(0, 3).Draw(t, "room")) },
			"finish": func(t *rapid.T) {
				if len(out) > 0 {
					finish(rapid.IntRange(0, len(out)-1).Draw(t, "record"))
				}
			},
			"commit": func(*rapid.T) { commit() },
			"end the session": func(*rapid.T) {
				p.giveBack()
				out, latest = nil, [partitions]int64{-1, -1}
			},
			"revoke a partition": func(t *rapid.T) {
				number := anyPartition.Draw(t, "partition")
				p.revoke([]partitionID{{topic, number}})
				revoked[number] = true
			},
			"lose a partition and get it back": func(t *rapid.T) { drop(anyPartition.Draw(t, "partition")) },
			"": func(t *rapid.T) {
				require.EqualValues(t, fetched[0]+fetched[1]-committed[0]-committed[1], p.held)
				require.Len(t, out, p.delivered)
			},
		})
		for number := range int32(partitions) {
			if revoked[number] {
				drop(number)
			}
		}
		for deliver(1) || len(out) > 0 {
			finish(0)
		}
		commit()
		require.Equal(t, fetched, committed)
		require.Zero(t, p.committable)
	})
}
