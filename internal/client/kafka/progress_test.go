package kafka

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestNoOffsetIsCommittedPastAnUnackedRecord(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		const topic, partitions = "t", 2
		p, now := progress{partitions: map[partitionID]*partition{}}, time.Unix(0, 0)
		var committed, fetched [partitions]int64
		acked := [partitions]map[int64]bool{{}, {}}
		var out []batch

		take := func() bool {
			now = now.Add(maxBackoff)
			b, _ := p.take(now)
			if len(b.records) > 0 {
				out = append(out, b)
			}
			return len(b.records) > 0
		}
		answer := func(i int, ok bool) {
			b := out[i]
			if out = slices.Delete(out, i, i+1); !ok {
				p.nack(b, now)
				return
			}
			for _, r := range b.records {
				acked[r.Partition][r.Offset] = true
			}
			p.ack(b.records...)
		}
		commit := func() {
			covered, offsets := p.checkpoint()
			for number, offset := range offsets[topic] {
				require.Greater(t, offset.Offset, committed[number])
				for ; committed[number] < offset.Offset; committed[number]++ {
					require.True(t, acked[number][committed[number]])
				}
			}
			p.committed(covered)
		}
		t.Repeat(map[string]func(*rapid.T){
			"fetch": func(t *rapid.T) {
				var records []*Fetched
				for _, number := range rapid.SliceOfN(rapid.Int32Range(0, partitions-1), 0, 5).Draw(t, "partitions") {
					records = append(records, &Fetched{Record: &kgo.Record{Topic: topic, Partition: number, Offset: fetched[number], Value: []byte("x")}})
					fetched[number]++
				}
				p.add(records)
			},
			"take": func(*rapid.T) { take() },
			"answer": func(t *rapid.T) {
				if len(out) > 0 {
					answer(rapid.IntRange(0, len(out)-1).Draw(t, "batch"), rapid.Bool().Draw(t, "ack"))
				}
			},
			"commit": func(*rapid.T) { commit() },
			"lose a partition and get it back": func(t *rapid.T) {
				number := rapid.Int32Range(0, partitions-1).Draw(t, "partition")
				p.drop(partitionID{topic, number})
				fetched[number] = committed[number]
			},
			"": func(t *rapid.T) {
				require.EqualValues(t, fetched[0]+fetched[1]-committed[0]-committed[1], p.held)
				require.Equal(t, p.held, p.bytes)
			},
		})
		for take() || len(out) > 0 {
			answer(0, true)
		}
		commit()
		require.Equal(t, fetched, committed)
		require.Zero(t, p.committable)
	})
}
