package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var (
	runs      = flag.Int("runs", 5, "measured runs of each contender")
	runLength = flag.Duration("length", 1500*time.Millisecond, "how long a run should take, which sizes its backlog")
)

// work is what a contender does with messages.
type work int

const (
	relaying work = iota
	consuming
	sending
)

// job is one run's queues and number of messages.
type job struct {
	in, out string
	count   int
}

// contender is a way to do some work on a broker.
type contender struct {
	name   string
	work   work
	broker *harness.Broker
	// filler writes the backlog. Unless that is in the contender's own protocol, the broker converts each message.
	filler harness.Client
	size   int // of a body
	count  int // of a run
	lead   int // of those, how many pass before the clock starts
	start  func(job) (pid int, stop func())
	// fill, if set, writes the backlog in place of the filler, with bodies of its own.
	fill func(job)
	// check, if set, judges the results of a run whose messages are not passed on as they came.
	check func(job)
	// gated is set if no work can begin until start returns, so that the clock can start then.
	gated bool
	// store is where a consuming contender writes, if anywhere.
	store *store

	samples []sample
}

// sample is what one run measured.
type sample struct {
	rate    float64 // messages a second
	calls   float64 // of the output, a second
	cpu     float64 // microseconds a message, in the contender's process
	memory  float64 // peak resident MiB
	private float64 // peak MiB that no file backs, and so no other process shares
	first   float64 // milliseconds from the start to the first message
	p50     float64 // milliseconds of latency
	p99     float64
}

func rate(s sample) float64    { return s.rate }
func calls(s sample) float64   { return s.calls }
func cpu(s sample) float64     { return s.cpu }
func memory(s sample) float64  { return s.memory }
func first(s sample) float64   { return s.first }
func private(s sample) float64 { return s.private }
func p50(s sample) float64     { return s.p50 }
func p99(s sample) float64     { return s.p99 }

// spread gives the median, least and greatest of a figure.
func (c *contender) spread(figure func(sample) float64) (median, least, greatest float64) {
	var values []float64
	for _, s := range c.samples {
		values = append(values, figure(s))
	}
	return medianOf(values), slices.Min(values), slices.Max(values)
}

// medianOf sorts the values.
func medianOf(values []float64) float64 {
	slices.Sort(values)
	n := len(values)
	return (values[(n-1)/2] + values[n/2]) / 2
}

func (c *contender) median(figure func(sample) float64) float64 {
	median, _, _ := c.spread(figure)
	return median
}

// run times the work by the broker's counters, from the first message done to the last, and checks
// that every message was delivered once.
func (c *contender) run(b *testing.B, count int) sample {
	j := job{in: c.broker.NewQueue(b), out: c.broker.NewQueue(b), count: count}
	defer c.broker.DeleteQueue(b, j.in)
	defer c.broker.DeleteQueue(b, j.out)
	if c.fill != nil {
		c.fill(j)
	} else if c.work != sending {
		c.broker.Java(b).Using(c.filler).SendSeries(j.in, harness.Series{Count: count, Size: c.size})
	}
	done := func() int { return c.broker.Queue(b, j.out).Depth }
	if c.work == consuming {
		done = func() int { return count - c.broker.Queue(b, j.in).Depth }
	}
	untimed := max(1, c.lead)
	if c.gated {
		untimed = 0
	}
	if c.store != nil {
		c.store.create(j)
		defer c.store.drop(j)
		untimed = count / 10 // Many consumers take a while to start.
	}

	launched := time.Now()
	pid, stop := c.start(j)
	head, started := waitFor(b, done, untimed, 3*time.Millisecond)
	family := withChildren(b, pid)
	cpuBefore := total(b, family, cpuTime)
	_, ended := waitFor(b, done, count, 15*time.Millisecond)
	measured := float64(count - head)
	s := sample{
		rate:    measured / ended.Sub(started).Seconds(),
		cpu:     float64((total(b, family, cpuTime) - cpuBefore).Microseconds()) / measured,
		memory:  total(b, family, harness.PeakMiB),
		private: total(b, family, harness.PeakPrivateMiB),
		first:   float64(started.Sub(launched).Microseconds()) / 1000,
	}
	c.broker.WaitDepth(b, j.in, 0)
	stop()
	require.Equal(b, count, done(), "%s: messages delivered", c.name)
	if c.check != nil {
		c.check(j)
	}
	if c.store != nil && c.check == nil {
		require.Equal(b, count, c.store.count(j), "%s: messages stored", c.name)
	}
	if c.work != consuming && c.fill == nil {
		m := c.broker.Java(b).Using(c.filler).ReceiveOne(j.out)
		require.Equal(b, c.size, len(m.Text)+len(m.Bytes), "%s: size of a body", c.name)
		require.False(b, m.NonPersistent, c.name)
	}
	return s
}

func waitFor(b *testing.B, done func() int, count int, interval time.Duration) (int, time.Time) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); <-time.After(interval) {
		if n := done(); n >= count {
			return n, time.Now()
		}
	}
	b.Fatalf("only %d of %d messages were delivered", done(), count)
	return 0, time.Time{}
}

// withChildren lists a process and those that it has started, such as the JVM of a java block.
func withChildren(b *testing.B, pid int) []int {
	family := []int{pid}
	all, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(b, err)
	for _, path := range all {
		stat, _ := os.ReadFile(path) // A process may have ended.
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			require.NoError(b, err)
			family = append(family, child)
		}
	}
	return family
}

func total[N float64 | time.Duration](b *testing.B, pids []int, figure func(testing.TB, int) N) (sum N) {
	for _, pid := range pids {
		sum += figure(b, pid)
	}
	return sum
}

// cpuTime reads a process's user and system time, which Linux counts in hundredths of a second.
func cpuTime(b testing.TB, pid int) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, err := strconv.Atoi(field)
		require.NoError(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

// warmUp runs a contender, at least twice, until it has handled so many messages. It sizes the backlog
// by the rate that the last run reached.
func (c *contender) warmUp(b *testing.B, messages int) (last sample) {
	c.count = fewestMessages
	for run, handled := 0, 0; run < 2 || handled < messages; run++ {
		last, handled = c.run(b, c.count), handled+c.count
		c.sizeFor(last.rate)
	}
	fmt.Fprintf(os.Stderr, "warmed up %s: %.0f messages a second, %.1f µs each\n", c.name, last.rate, last.cpu)
	return last
}

const fewestMessages, mostMessages = 3000, 150_000

// sizeFor sizes the backlog to last for a run's length at that rate.
func (c *contender) sizeFor(rate float64) {
	c.count = min(max(int(rate*runLength.Seconds()), fewestMessages), mostMessages) / epochSize * epochSize
}

// best tries the candidates, and gives their order by a figure, least first.
func best(b *testing.B, figure func(sample) float64, candidates ...*contender) []*contender {
	score := map[*contender]float64{}
	for _, c := range candidates {
		score[c] = figure(c.warmUp(b, 0))
	}
	return slices.SortedFunc(slices.Values(candidates), func(x, y *contender) int { return cmp.Compare(score[x], score[y]) })
}

// fastest gives the contender with the highest median rate.
func fastest(contenders []*contender) *contender {
	return slices.MaxFunc(contenders, func(x, y *contender) int { return cmp.Compare(x.median(rate), y.median(rate)) })
}

func slowness(s sample) float64 { return -s.rate }

// interleave takes turns, so that a drift in the machine or the broker touches all alike.
func interleave(b *testing.B, contenders ...*contender) {
	for round := range *runs {
		for i := range contenders {
			c := contenders[(i+round)%len(contenders)]
			c.samples = append(c.samples, c.run(b, c.count))
		}
	}
}
