package integration

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests run the binary as a new user would, with no tuning, into a pipeline that fails or reorders.

// Each hundred keys is sent with the value 1, then 2, then 3, so that any two epochs which swapped would share keys.
func TestAJoinedUpsertEndsWithTheLatestValues(t *testing.T) {
	t.Parallel()
	keys := 1500
	if harness.Heavy {
		keys = 6000
	}
	// The first fails the mapping, and the second has a key that is too large for its column.
	for name, poison := range map[string][]string{"alone": nil, "beside poison": {"not JSON", "90000000000000"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres)
			in, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			db.Query("CREATE TABLE latest (k integer PRIMARY KEY, v integer)")
			for third := range 3 {
				tg.Java(t).SendSeries(in, harness.Series{From: third * keys, Count: keys})
				if third < len(poison) {
					tg.Java(t).Send(in, harness.Text(poison[third]))
				}
			}
			p := harness.Run(t, intoSQL{
				url: tg.URL(), queue: in, db: db, input: drainMode + ", redelivery: { dead_letter: " + dead + " }",
				processors: "mapping: root = this", output: joinedSQL,
				target: "query: 'INSERT INTO latest VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v', " +
					"args_mapping: 'root = [ (this / 300).floor() * 100 + this % 100, (this / 100).floor() % 3 + 1 ]'",
			}.String())
			require.Zero(t, p.Wait())
			stale := db.Count("latest WHERE v <> 3")
			t.Logf("%d of %d keys are stale", stale, keys)
			assert.Zero(t, stale)
			assert.Equal(t, keys, db.Count("latest"))
			tg.WaitDepth(t, dead, len(poison))
		})
	}
}

// restartWithoutADatabase requires that a process whose database is down takes no delivery, however it ends.
func restartWithoutADatabase(t *testing.T, restarts int, end func(*harness.Process)) {
	const n = 20
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres)
	in, dead, proxy := backlog(t, tg, n), tidyQueue(t, tg.Broker), db.Server.Proxy(t)
	db.Query("CREATE TABLE numbers (n integer, redelivered boolean)")
	proxy.Refuse()
	config := intoSQL{
		url: tg.URL(), queue: in, db: db, dsn: db.DSNVia(proxy.Addr()), input: "redelivery: { dead_letter: " + dead + " }", output: joinedSQL,
		target: "table: numbers, columns: [ n, redelivered ], args_mapping: 'root = [ this, @jms_redelivered ]'",
	}.String()
	for range restarts {
		p := harness.Run(t, config)
		harness.Eventually(t, "an outage or a delivery", func() bool {
			return strings.Contains(p.Logs(), outageBegan) || tg.Queue(t, in).Delivering > 0
		})
		end(p)
		tg.WaitConsumers(t, in, 0)
	}
	proxy.Accept()
	harness.Run(t, config)
	tg.WaitDepth(t, in, 0)
	assert.Zero(t, tg.Queue(t, dead).Depth)
	assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
	assert.Equal(t, n, db.Count("numbers WHERE NOT redelivered"))
}

func TestAKillWhileTheDatabaseIsDownCostsNoDelivery(t *testing.T) {
	t.Parallel()
	restartWithoutADatabase(t, 1, (*harness.Process).Kill)
}

func TestAPayloadThatReadsLikeAnOutageIsDeadLettered(t *testing.T) {
	t.Parallel()
	const n = 20
	tg := artemisOverAMQP(t)
	in, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	const poison = `{"n":"connection refused"}`
	messages := []harness.Message{harness.Text(poison)}
	for i := range n {
		messages = append(messages, harness.Text(fmt.Sprintf(`{"n":"%d"}`, i)))
	}
	tg.Java(t).Send(in, messages...)
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, ordering: strict, redelivery: { dead_letter: %s } } }
pipeline: { processors: [ mapping: root = this.n.number() ] }
output: { reject_errored: { stdout: {} } }`, at(tg.URL(), in), dead))
	harness.Eventually(t, "the queue to empty", func() bool {
		require.NotContains(t, p.Logs(), outageBegan)
		return tg.Queue(t, in).Depth == 0
	})
	assert.Equal(t, harness.Numbers(n), printedNumbers(p))
	assert.Equal(t, poison, tg.Java(t).ReceiveOne(dead).Text)
}

func TestAKeyThatFillsTheWindowIsNamed(t *testing.T) {
	t.Parallel()
	const waiting, others = 2100, 3 // The window holds 2,000.
	tg := artemisOverAMQP(t)
	in := tidyQueue(t, tg.Broker)
	messages := make([]harness.Message, waiting+others)
	for n := range messages {
		messages[n] = harness.Message{Text: strconv.Itoa(n), GroupID: "acme", NonPersistent: true}
		if n >= waiting {
			messages[n].GroupID = "other"
		}
	}
	tg.Java(t).Send(in, messages...)
	web := harness.NewService(t, func(p harness.Post) int {
		if p.Numbers[0] < waiting {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, ordering: group } }\noutput: %s", at(tg.URL(), in), postTo(web.URL)))
	p.WaitLog("The window is full, so no other key can pass")
	assert.Regexp(t, `JMSXGroupID \\?"acme`, p.Logs())
}

func TestADrainWithPoisonAndNoDeadLetterEndsAsFailed(t *testing.T) {
	t.Parallel()
	const n, poison = 10, 4
	tg := artemisOverAMQP(t)
	in := backlog(t, tg, n)
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain } }
pipeline: { processors: [ mapping: 'root = if this == %d { throw("poison") }' ] }
output: { reject_errored: { stdout: {} } }`, at(tg.URL(), in), poison))
	requireExit(t, p, exitFailed, "some keep failing", "redelivery.dead_letter")
	assert.ElementsMatch(t, without(harness.Numbers(n), poison), printedNumbers(p))
	assert.Equal(t, []int{poison}, tg.Java(t).Audit(in))
}

func TestADrainOfWhichOneConnectionCannotConnectEndsAsFailed(t *testing.T) {
	t.Parallel()
	const n = 10
	tg := artemisOverAMQP(t)
	in, proxy := backlog(t, tg, n), tg.Proxy(t)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Conn > 1 {
			return harness.CutBefore
		}
		return harness.Pass
	})
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: drain, connections: 2 } }\noutput: { stdout: {} }", at(proxy.URL(), in)))
	requireExit(t, p, exitFailed, "1 of its 2 connections cannot connect")
	assert.ElementsMatch(t, harness.Numbers(n), printedNumbers(p))
}

func TestADrainWhoseOutputNeverConnectsEndsAsFailed(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, down := backlog(t, tg, 5), tg.Proxy(t)
	down.Refuse()
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, idle_timeout: 7s, redelivery: { backoff: { max_interval: 100ms } } } }
output: { jms_output: { %s } }
shutdown_timeout: 2s`, at(tg.URL(), in), at(down.URL(), "never")))
	requireExit(t, p, exitFailed, "is not connected")
	assert.Contains(t, p.Logs(), "did not finish draining")
	assert.Equal(t, 5, tg.Queue(t, in).Depth)
}
