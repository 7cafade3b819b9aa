package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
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

// measureFailedMappings runs joined relays whose mapping fails none of the messages, and a tenth. One mapping totals an order
// in JSON. The other parses nothing, which makes the clean relay as fast as it can be, and so is the worst case.
func measureFailedMappings(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	const (
		total = `root = { "order": this.id, "total": this.lines.map_each(line -> line.quantity * line.price).sum() }`
		check = `root = if @bad { throw("a bad order") } else { content() }`
	)
	clean, poisoned := failingOrders(b, artemis, "total", total, 0), failingOrders(b, artemis, "total", total, 10)
	cleanUnparsed, poisonedUnparsed := failingOrders(b, artemis, "unparsed", check, 0), failingOrders(b, artemis, "unparsed", check, 10)
	cleanUnparsed.run(b, poisonBacklog) // to warm the broker up
	all := []*contender{clean, poisoned, cleanUnparsed, poisonedUnparsed}
	interleave(b, all...)
	table("Messages settled, through a mapping", all, rateColumn, cpuColumn, memoryColumn)
	var r ratios
	r.add("poison_vs_clean", poisoned, clean, rate)
	r.add("poison_vs_clean_unparsed", poisonedUnparsed, cleanUnparsed, rate)
	r.print()
}

// failingOrders relays orders of about 1 KiB with twenty lines, of which some lack a price. The dead letters go to the
// output's queue, so that its depth counts every message that is settled. Benthos logs each failure, as it does by default.
func failingOrders(b *testing.B, broker *harness.Broker, name, mapping string, percent int) *contender {
	url := broker.Over(harness.AMQP).URL()
	c := ours(b, fmt.Sprintf("%s, %d%% fail", name, percent), relaying, broker, func(j job) string {
		return joinedRelay(url, "redelivery: { dead_letter: "+j.out+" }")(j) +
			fmt.Sprintf("\npipeline: { processors: [ mapping: '%s' ] }\nlogger: { file: { path: %q } }", mapping, filepath.Join(b.TempDir(), "log"))
	})
	c.count, c.fill = poisonBacklog, func(j job) {
		lines := "[" + strings.Repeat(`{"sku":"A-1001-XL-BLUE","quantity":3,"price":19.99},`, 19)
		require.Zero(b, harness.Run(b, fmt.Sprintf(`
input:
  generate:
    count: %d
    batch_size: 500
    interval: ""
    mapping: |
      let id = counter()
      meta bad = $id * 37 %% 100 < %d
      root = "{\"id\":" + $id.string() + ",\"lines\":" + %q + if @bad { "{\"quantity\":1}]}" } else { "{\"quantity\":1,\"price\":5}]}" }
output: { jms_output: { urls: [ %q ], destination: %s } }`, j.count, percent, lines, url, j.in)).Wait())
	}
	return c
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
