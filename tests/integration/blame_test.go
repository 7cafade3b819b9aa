package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// failingOn is a processor that fails one number.
func failingOn(number int) string {
	return fmt.Sprintf(`{ mapping: 'root = if this == %d { throw("unlucky") }' }`, number)
}

func allBut(count, number int) []int { return slices.Delete(harness.Numbers(count), number, number+1) }

func TestOneCaseThatIsDownRepeatsNothingInTheOthers(t *testing.T) {
	t.Parallel()
	const count, every = 2000, 100
	tg, up, file := artemisOverAMQP(t), new(atomic.Bool), filepath.Join(t.TempDir(), "near")
	queue, dead := backlog(t, tg, count), tg.NewQueue(t)
	service := harness.NewService(t, func(harness.Post) int {
		if up.Load() {
			return http.StatusOK
		}
		return http.StatusServiceUnavailable
	})
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 1, dead_letter: %s } } }
output:
  switch:
    cases:
      - { check: 'this %% %d == 50', output: { http_client: { url: %q, retries: 0 } } }
      - output: { file: { path: %q } }
`, at(tg.URL(), queue), dead, every, service.URL, file))

	tg.WaitDepth(t, queue, count/every)
	refusals := service.Refusals()
	harness.Eventually(t, "the service to be tried again", func() bool { return service.Refusals() > refusals+1 })
	up.Store(true)
	tg.WaitDepth(t, queue, 0)

	var far, near, written []int
	for n := range count {
		if n%every == 50 {
			far = append(far, n)
		} else {
			near = append(near, n)
		}
	}
	for line := range strings.FieldsSeq(readText(t, file)) {
		n, err := strconv.Atoi(line)
		require.NoError(t, err)
		written = append(written, n)
	}
	assert.Equal(t, near, slices.Sorted(slices.Values(written)))
	assert.ElementsMatch(t, far, service.Accepted())
	assert.Zero(t, tg.Queue(t, dead).Depth)
	assert.Regexp(t, `Failed to send message to http_client.*503.*path=root.output.switch.cases.0.output`, p.Logs())
}

func TestAMessageThatFailsAMappingRepeatsNoOtherInALake(t *testing.T) {
	t.Parallel()
	const count, bad, perFile = 2001, 1234, 500
	s3, tg, directory := harness.SharedS3(t), artemisOverAMQP(t), harness.Name(t)
	queue, dead := backlog(t, tg, count), tg.NewQueue(t)
	p := harness.Run(t, intoSQL{
		url: tg.URL(), queue: queue, processors: failingOn(bad) + ", " + numberToRow,
		input: fmt.Sprintf("mode: drain, batching: { count: %d, period: 1m }, redelivery: { max_attempts: 2, dead_letter: %s }", perFile, dead),
	}.around(fmt.Sprintf("s3_output: { %s, path: %s/ }", s3At(s3.Addr(), "writer"), directory)))
	require.Zero(t, p.Wait())

	objects := s3.Objects(t, directory)
	assert.Equal(t, allBut(count, bad), slices.Sorted(slices.Values(numbersInLake(t, objects))))
	assert.LessOrEqual(t, len(objects), 2*count/perFile, "a pause in the arrivals may end a file early")
	assert.Equal(t, []int{bad}, tg.Java(t).Audit(dead))
	assert.Regexp(t, `level=error.*unlucky.*path=root.pipeline.processors.0`, p.Logs())
}

// The parts go to the table in batches of their own, so some are staged before the bad one fails.
func TestAMessageWithOneBadPartLeavesNoRowInAJoinedTable(t *testing.T) {
	t.Parallel()
	const count, parts, bad = 200, 3, 150
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres)
	queue, dead := backlog(t, tg, count), tg.NewQueue(t)
	db.Query(numberTable)
	passes := harness.NewService(t, func(harness.Post) int { return http.StatusOK })
	p := harness.Run(t, intoSQL{
		url: tg.URL(), queue: queue, db: db, output: joinedSQL,
		input: "mode: drain, batching: { count: 50, period: 1m }, " + fmt.Sprintf(quickDeadLetters, dead),
		processors: fmt.Sprintf(`{ http: { url: %q } }, { mapping: 'root = range(0, %d).map_each(part -> this * %[2]d + part)' },
  { unarchive: { format: json_array } }, %s, { split: { size: 2 } }`, passes.URL, parts, failingOn(bad*parts+2)),
	}.String())
	require.Zero(t, p.Wait())

	assert.Equal(t, slices.Delete(harness.Numbers(count*parts), bad*parts, (bad+1)*parts), db.Numbers(allNumbers))
	assert.Equal(t, []int{bad}, tg.Java(t).Audit(dead))
	for _, n := range allBut(count, bad) {
		require.Equal(t, 1, passes.Posts(n), "the passes of message %d through the pipeline", n)
	}
}

// An archive keeps the context of its first message. If that alone were blamed, the others would be acknowledged unwritten.
func TestAFailedArchiveLosesNoneOfItsMessages(t *testing.T) {
	t.Parallel()
	const count, bad = 20, 7
	tg := artemisOverAMQP(t)
	queue, dead := backlog(t, tg, count), tg.NewQueue(t)
	service := harness.NewService(t, func(harness.Post) int { return http.StatusOK })
	p := harness.Run(t, intoSQL{
		url: tg.URL(), queue: queue, input: "mode: drain, batching: { count: 10, period: 1m }, " + fmt.Sprintf(quickDeadLetters, dead),
		processors: fmt.Sprintf(`{ archive: { format: lines } },
  { mapping: 'root = if content().string().split("\n").contains("%d") { throw("unlucky") }' }`, bad),
	}.around(fmt.Sprintf("http_client: { url: %q }", service.URL)))
	require.Zero(t, p.Wait())

	assert.ElementsMatch(t, allBut(count, bad), service.Accepted())
	assert.Equal(t, []int{bad}, tg.Java(t).Audit(dead))
}
