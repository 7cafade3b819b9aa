package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	perSecond, perTurn = 200, 220
	// A round is so many turns of each side, and a run so many rounds.
	turnsPerRound, roundsPerRun = 10, 2
	resamples                   = 1000
)

// round has the latencies of each side over one stretch of time, in nanoseconds.
type round struct{ ours, theirs []float64 }

// BenchmarkLatency compares our relay with a loop on the Core client that commits each message. The two get many short turns, since
// the tail is made of the machine's stalls.
func BenchmarkLatency(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	us := ours(b, product, relaying, artemis, joinedRelay(artemis.Over(harness.OwnCore).URL(), ""))
	loop := startPeer(b, artemis, harness.Core).loop(1, 1)
	clock := startPeer(b, artemis, harness.Core)
	sides, jobs := []*contender{us, loop}, map[*contender]job{}
	for _, c := range sides {
		j := job{in: artemis.NewQueue(b), out: artemis.NewQueue(b)}
		_, stop := c.start(j)
		defer stop()
		artemis.WaitConsumers(b, j.in, 1)
		clock.ask("latency", j.in, j.out, *warmth/6, 5*perSecond) // This warms the clock and the broker too.
		jobs[c] = j
	}

	var rounds []round
	for range roundsPerRun * *runs {
		latest := map[*contender][]float64{}
		for range turnsPerRound {
			for _, c := range sides {
				latest[c] = append(latest[c], clock.ask("latency", jobs[c].in, jobs[c].out, perTurn, perSecond)...)
			}
		}
		for c, times := range latest {
			c.count, c.samples = len(times), append(c.samples, sample{p50: percentile(times, 50), p99: percentile(times, 99)})
		}
		rounds = append(rounds, round{latest[us], latest[loop]})
	}

	table(fmt.Sprintf("Latency at %d messages a second, with a commit for each, in %d runs", perSecond, len(rounds)), sides, p50Column, p99Column)
	var r ratios
	r.setWithInterval("p99_vs_jms", rounds, typicalRatio)
	r.setWithInterval("pooled_p99_vs_jms", rounds, pooledRatio)
	r.print()
}

// typicalRatio is the median of the rounds' own ratios, which a few long stalls cannot decide.
func typicalRatio(rounds []round) float64 {
	var each []float64
	for _, r := range rounds {
		each = append(each, percentile(r.ours, 99)/percentile(r.theirs, 99))
	}
	return medianOf(each)
}

// pooledRatio takes the messages of all rounds together, so it would show a stall of ours that is rare but long.
func pooledRatio(rounds []round) float64 {
	var all round
	for _, r := range rounds {
		all.ours, all.theirs = append(all.ours, r.ours...), append(all.theirs, r.theirs...)
	}
	return percentile(all.ours, 99) / percentile(all.theirs, 99)
}

// setWithInterval sets a ratio and its 95% confidence interval, by the bootstrap. That draws whole rounds, because slow
// messages come in clumps, and single ones would make the interval look narrower than it is.
func (r *ratios) setWithInterval(name string, rounds []round, ratio func([]round) float64) {
	random := rand.New(rand.NewPCG(1, 1))
	values, drawn := make([]float64, resamples), make([]round, len(rounds))
	for i := range values {
		for j := range drawn {
			drawn[j] = rounds[random.IntN(len(rounds))]
		}
		values[i] = ratio(drawn)
	}
	slices.Sort(values)
	r.set(name, ratio(rounds))
	r.set(name+"_least", values[resamples/40])
	r.set(name+"_greatest", values[resamples-1-resamples/40])
}

// percentile gives milliseconds.
func percentile(nanoseconds []float64, percent int) float64 {
	slices.Sort(nanoseconds)
	return nanoseconds[len(nanoseconds)*percent/100] / 1e6
}
