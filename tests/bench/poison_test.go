package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	callTime = 50 * time.Millisecond
	// stockCalls is the default max_in_flight of http_client.
	stockCalls = 64
	// poisonRunLength ends a run that has not emptied its queue by then.
	poisonRunLength = 20 * time.Second
	// poisonBacklog is long enough that the backoffs of the last poison message are a small part of a run.
	poisonBacklog = 100_000
)

// poisoning is one row of BenchmarkPoison.
type poisoning struct {
	percent int
	// calls is how many the output makes at once.
	calls int
	// permanent tells the input that the service's refusal is final.
	permanent bool
}

// BenchmarkPoison measures what poison messages cost the others. The input is at its defaults, with a
// dead_letter. In the part "mapping" they fail a processor. In the others the output posts each epoch in one call, to a service that takes callTime and answers
// 400 if the call holds a poison message.
func BenchmarkPoison(b *testing.B) {
	b.Run("mapping", measureFailedMappings)
	b.Run("artemis", func(b *testing.B) { measurePoison(b, harness.Shared(b, harness.Artemis).Over(harness.AMQP)) })
	b.Run("classic-amqp", func(b *testing.B) { measurePoison(b, harness.Shared(b, harness.Classic).Over(harness.AMQP)) })
	b.Run("classic-stomp", func(b *testing.B) { measurePoison(b, harness.Shared(b, harness.Classic).Over(harness.STOMP)) })
}

// measureFailedMappings runs a joined relay whose mapping fails none of the messages, and one in which it fails a tenth.
// The dead letters go to the output's queue, so that its depth counts every message that is settled. Benthos logs each
// failure, as it does by default.
func measureFailedMappings(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	failing := func(percent int) *contender {
		c := ours(b, fmt.Sprintf("%d%% fail the mapping", percent), relaying, artemis, func(j job) string {
			return joinedRelay(artemis.Over(harness.AMQP).URL(), "redelivery: { dead_letter: "+j.out+" }")(j) + fmt.Sprintf(`
pipeline: { processors: [ mapping: 'root = if (@n + 1) * 37 %% 100 < %d { throw("a bad order") } else { content() }' ] }
logger: { file: { path: %q } }`, percent, filepath.Join(b.TempDir(), "log"))
		})
		c.count = poisonBacklog
		return c
	}
	clean, poisoned := failing(0), failing(10)
	clean.run(b, poisonBacklog) // to warm the broker up
	interleave(b, poisoned, clean)
	table("Messages settled, through a mapping", []*contender{clean, poisoned}, rateColumn, cpuColumn, memoryColumn)
	var r ratios
	r.add("poison_vs_clean", poisoned, clean, rate)
	r.print()
}

func measurePoison(b *testing.B, tg harness.Target) {
	settleWithPoison(b, tg, poisoning{calls: stockCalls}) // to warm the broker up
	var contenders []*contender
	for _, row := range []poisoning{
		{percent: 0, calls: stockCalls},
		{percent: 1, calls: stockCalls},
		{percent: 10, calls: stockCalls},
		{percent: 10, calls: stockCalls, permanent: true},
		{percent: 10, calls: 4 * stockCalls},
	} {
		c := &contender{name: fmt.Sprintf("%d%% poison, %d calls at once", row.percent, row.calls), count: poisonBacklog}
		if row.permanent {
			c.name += ", permanent_errors"
		}
		for range *runs {
			c.samples = append(c.samples, settleWithPoison(b, tg, row))
		}
		contenders = append(contenders, c)
	}
	table(fmt.Sprintf("Messages settled, through an output of %v a call", callTime), contenders, rateColumn, callsColumn)
}

// settleWithPoison times a run from its first call. A message is settled when the broker has its ack,
// whether it was delivered or dead-lettered.
func settleWithPoison(b *testing.B, tg harness.Target, row poisoning) sample {
	// Multiplying by a prime spreads the poison, where the numbers alone would put it in clumps.
	isPoison := func(number int) bool { return (number+1)*37%100 < row.percent }
	j := job{in: tg.NewQueue(b), out: tg.NewQueue(b)}
	defer tg.DeleteQueue(b, j.in)
	defer tg.DeleteQueue(b, j.out)
	java := tg.Java(b)
	if tg.Kind == harness.Artemis { // Classic gets its own client, since it would sync its journal for each of Qpid's sends.
		java = java.Using(harness.QpidJMS)
	}
	java.SendNumbered(j.in, poisonBacklog)
	var called atomic.Int64
	service := harness.NewService(b, func(p harness.Post) int {
		called.Add(1)
		p.Take(callTime)
		if slices.ContainsFunc(p.Numbers, isPoison) {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	redelivery := "dead_letter: " + j.out
	if row.permanent {
		redelivery += ", permanent_errors: [ 'code \\(400\\)' ]"
	}
	relay := harness.Run(b, jmsInput(tg.URL(), j, "redelivery: { "+redelivery+" }")+
		fmt.Sprintf(`output: { http_client: { url: %q, retries: 0, max_in_flight: %d }, processors: [ archive: { format: lines } ] }
logger: { level: none }`, service.URL, row.calls))

	_, started := waitFor(b, service.Seen, 1, time.Millisecond)
	settled := 0
	harness.Poll(poisonRunLength, func() bool {
		settled = tg.Queue(b, j.in).Acknowledged
		return settled == poisonBacklog
	})
	elapsed, made := time.Since(started).Seconds(), called.Load()
	relay.Kill()
	for _, number := range tg.Java(b).Audit(j.out) {
		require.True(b, isPoison(number), "the healthy message %d was dead-lettered", number)
	}
	return sample{rate: float64(settled) / elapsed, calls: float64(made) / elapsed}
}
