package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// redacting removes a card number, and fails on an order whose price is no number.
const redacting = `{ mapping: 'root = { "id": this.id, "price": this.price.number() }' }`

const goodOrder, badOrder = `{"id":1,"price":"2","card":"4111"}`, `{"id":2,"price":"two","card":"4111"}`

func TestAMessageWhoseMappingFailsGoesNowhereButToTheDeadLetters(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		in, out, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		tg.Java(t).Send(in, harness.Text(badOrder), harness.Text(goodOrder))
		web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.JSONEq(t, `{"id":1,"price":2}`, string(body))
		}))
		defer web.Close()
		file := harness.WriteFile(t, "config.yaml", noHTTP+fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { dead_letter: %s, backoff: { initial_interval: 1ms } } } }
pipeline: { processors: [ %s, { branch: { processors: [ %s ] } } ] }
output: %s`, at(tg.URL(), in), dead, redacting, passThrough(web.URL), joinedTo(out)))
		for _, command := range [][]string{{"lint"}, {"jms", "check"}, {"run"}} {
			code, output := finish(t, append(command, file)...)
			require.Zero(t, code, output)
			assert.NotRegexp(t, "[Ww]arning:|Check the config", output)
		}
		assert.Equal(t, 1, tg.Queue(t, out).Depth)
		assert.JSONEq(t, `{"id":1,"price":2}`, tg.Java(t).ReceiveOne(out).Text)
		letter := tg.Java(t).ReceiveOne(dead)
		assert.Equal(t, badOrder, letter.Text)
		assert.Contains(t, fmt.Sprint(letter), "rejecting due to failed processing")
	})
}

func TestWithoutStrictnessAFailedMessageIsSentOnAndEveryCommandSaysSo(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		tg.Java(t).Send(in, harness.Text(badOrder))
		file := harness.WriteFile(t, "config.yaml", noHTTP+fmt.Sprintf(`
error_handling: { strict: false }
input: { jms_input: { %s, mode: drain } }
pipeline: { processors: [ %s ] }
output: %s`, at(tg.URL(), in), redacting, joinedTo(out)))
		for _, command := range [][]string{{"lint"}, {"jms", "check"}, {"run"}} {
			code, output := finish(t, append(command, file)...)
			assert.Zero(t, code, command)
			assert.Equal(t, 1, strings.Count(output, "since error_handling.strict is false"), output)
			assert.NotContains(t, output, "exactly once", command)
		}
		assert.Equal(t, badOrder, tg.Java(t).ReceiveOne(out).Text)
	})
}

func TestAFailureInAnOutputsOwnBatchingFailsItsWrite(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const n, bad = 10, 4
		out, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { dead_letter: %s, backoff: { initial_interval: 1ms } } } }
output: { jms_output: { %s, batching: { period: 10ms, processors: [ %s ] } } }`,
			at(tg.URL(), backlog(t, tg, n)), dead, at(tg.URL(), out), failingOn(bad)))
		require.Zero(t, p.Wait())
		assert.Equal(t, allBut(n, bad), sortedAudit(t, tg, out))
		assert.Equal(t, []int{bad}, sortedAudit(t, tg, dead))
	})
}

func TestAFileIsWrittenWholeOrTheRunFails(t *testing.T) {
	t.Parallel()
	const file = "file: { delete_on_finish: true, paths: [ %q ] }"
	after := func(processor string) string {
		return "{ processors: [ " + processor + " ], broker: { pattern: greedy, outputs: [ %s ] } }"
	}
	for name, c := range map[string]struct {
		input, output string
		code          int
		written       []int
	}{
		"file":              {file, "%s", 0, []int{0, 1, 2}},
		"csv":               {"csv: { parse_header_row: false, paths: [ %q ] }", after("{ mapping: root = this.0.number() }"), 0, []int{0, 1, 2}},
		"a failed mapping":  {file, after(failingOn(1)), 1, []int{0, 2}},
		"one under a retry": {file, "{ retry: { output: " + after(failingOn(1)) + " } }", 1, []int{0, 2}},
		"a reject":          {file, "{ switch: { cases: [ { check: this == 1, output: { reject: odd } }, { output: %s } ] } }", 1, []int{0, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var written []int
			web := harness.NewService(t, func(post harness.Post) int {
				if post.Has(2) && post.Try < 3 {
					return http.StatusInternalServerError
				}
				mu.Lock()
				defer mu.Unlock()
				written = append(written, post.Numbers...)
				return http.StatusOK
			})
			numbers := harness.WriteFile(t, "numbers", "0\n1\n2\n")
			p := harness.Run(t, fmt.Sprintf("input: { "+c.input+" }\noutput: "+c.output, numbers, postTo(web.URL)))
			assert.Equal(t, c.code, p.Wait())
			mu.Lock()
			defer mu.Unlock()
			assert.ElementsMatch(t, c.written, written)
			if c.code != 0 {
				assert.Contains(t, p.Logs(), "a message has failed, and was not written")
				assert.FileExists(t, numbers)
			}
		})
	}
}
