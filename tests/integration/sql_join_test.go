package integration

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	// splitAndFilter drops the multiples of 5, and makes three parts of the rest, which differ on every pass.
	splitAndFilter = `{ mapping: 'root = if this % 5 == 0 { deleted() } else { [0, 1, 2].map_each(part -> { "n": this * 3 + part, "noise": uuid_v4() }) }' },
  { unarchive: { format: json_array } }, { split: { size: 7 } }`
	partsTable  = "CREATE TABLE numbers (n integer, noise text)"
	partsTarget = "table: numbers, columns: [ n, noise ], args_mapping: 'root = [ this.n, this.noise ]'"
)

// partsOf gives the numbers that splitAndFilter makes of so many messages.
func partsOf(messages int) []int {
	return slices.DeleteFunc(harness.Numbers(3*messages), func(n int) bool { return n/3%5 == 0 })
}

// The rows commit, the broker's commit never arrives, and the messages come again.
func TestSQLJoinSurvivesACutBrokerCommit(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		tg := artemisOverAMQP(t)
		queue, proxy := backlog(t, tg, 100), tg.Proxy(t)
		db.Query(partsTable)
		cutOneCommit(tg, proxy)
		p := harness.Run(t, intoSQL{url: proxy.URL(), queue: queue, db: db, input: drainMode + ", batching: { count: 10, period: 100ms }",
			processors: splitAndFilter, target: partsTarget, output: transactions}.String())

		require.Zero(t, p.Wait())
		require.Greater(t, proxy.Connections(), 1)
		got := db.Numbers(allNumbers)
		if transactions != joinedSQL {
			assert.Greater(t, len(got), len(partsOf(100)), "without join, this fault should repeat rows")
			got = slices.Compact(got)
		}
		assert.Equal(t, partsOf(100), got)
		tg.WaitDepth(t, queue, 0)
	})
}

// cutOneCommit cuts the connection in place of the broker's first commit.
func cutOneCommit(tg harness.Target, proxy *harness.Proxy) {
	done := false
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if at := tg.Protocol.Marks().Commit(c.Data); !done && c.Direction == harness.ToBroker && at >= 0 {
			done = true
			return harness.CutAfter(at)
		}
		return harness.Pass
	})
}

// loseCommitReply lets the first commit of rows reach the database, and cuts the connection in place of the reply.
func loseCommitReply(proxy *harness.Proxy, ready *atomic.Bool) (lost *atomic.Bool) {
	lost = new(atomic.Bool)
	var victim int
	var tail []byte
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		switch {
		case lost.Load() || !ready.Load():
		case c.Direction == harness.ToBroker && bytes.Contains(c.Data, []byte("COMMIT")):
			victim = c.Conn
		case c.Direction == harness.ToClient && c.Conn == victim:
			// PostgreSQL answers each statement of the pipeline, and names the commit. MySQL has only its OK left to send.
			if tail = append(tail, c.Data...); bytes.Contains(tail, []byte("COMMIT")) || bytes.HasPrefix(c.Data, []byte{7, 0, 0, 1, 0}) {
				lost.Store(true)
				return harness.CutBefore
			}
		}
		return harness.Pass
	})
	return lost
}

func TestSQLJoinSurvivesALostReplyToItsCommit(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		tg := artemisOverAMQP(t)
		queue, proxy := tidyQueue(t, tg.Broker), db.Server.Proxy(t)
		db.Query(partsTable)
		var started atomic.Bool
		lost := loseCommitReply(proxy, &started)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, dsn: db.DSNVia(proxy.Addr()), processors: splitAndFilter,
			input: "batching: { count: 20 }, " + fmt.Sprintf(quickDeadLetters, queue+".dead"), target: partsTarget, output: transactions}.String())
		p.WaitLog("Writing to table numbers")
		started.Store(true)
		tg.Java(t).SendNumbered(queue, 100)

		tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Acknowledged == 100 })
		require.True(t, lost.Load())
		assert.Zero(t, tg.Queue(t, queue+".dead").Depth)
		got := db.Numbers(allNumbers)
		if transactions != joinedSQL {
			assert.Greater(t, len(got), len(partsOf(100)), "without join, this fault should repeat rows")
			got = slices.Compact(got)
		}
		assert.Equal(t, partsOf(100), got)
	}, harness.Postgres, harness.MariaDB)
}

// The first replica writes its rows while its acks go nowhere. The second must know every message again.
func TestSQLJoinKnowsARedeliveryOnEveryBrokerAndProtocol(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			t.Parallel()
			if tg.Is(harness.Classic, harness.STOMP) && java.Client == harness.QpidJMS {
				return // The broker cannot ack these, so the input sets them aside.
			}
			messages := []harness.Message{harness.Text("same"), harness.Text("same"), {Body: harness.BytesBody, Bytes: []byte{0, 1, 255}}}
			if tg.Protocol == harness.AMQP {
				entries := map[string]harness.Value{"bytes": harness.Bytes([]byte{7}), "real": harness.Double(0.1), "none": harness.Null()}
				for i := range int32(30) {
					entries["key"+strconv.Itoa(int(i))] = harness.Int(i)
				}
				messages = append(messages, harness.Message{Body: harness.MapBody, Map: entries},
					harness.Message{Body: harness.StreamBody, Stream: []harness.Value{harness.Long(1), harness.String("a")}},
					harness.Message{Body: harness.ObjectBody, Text: "an object"})
			}
			db, queue, proxy := harness.NewDatabase(t, harness.SQLite), tidyQueue(t, tg.Broker), tg.Proxy(t)
			db.Query(numberTable)
			tg.Java(t).Using(java.Client).Send(queue, messages...)
			config := intoSQL{url: proxy.URL(), queue: queue, db: db, output: joinedSQL, input: fmt.Sprintf("batching: { count: %d }", len(messages)),
				target: "table: numbers, columns: [ n ], args_mapping: 'root = [ 1 ]'"}

			// The log line comes before the write, and the acks after it. The hook cuts them off.
			config.processors = "{ log: { message: in the pipeline } }"
			var first atomic.Pointer[harness.Process]
			proxy.Hook(func(c harness.Chunk) harness.Verdict {
				if p := first.Load(); p != nil && c.Direction == harness.ToBroker && bytes.Contains([]byte(p.Logs()), []byte("in the pipeline")) &&
					db.Count("numbers") > 0 {
					return harness.CutBefore
				}
				return harness.Pass
			})
			first.Store(harness.Run(t, config.String()))
			if tg.Is(harness.Artemis, harness.STOMP) && java.Client == harness.Core {
				first.Load().WaitLog("a message has no JMSMessageID") // The broker leaves it out.
				assert.Zero(t, db.Count("numbers"))
				return
			}
			harness.Eventually(t, "the rows", func() bool { return db.Count("numbers") > 0 })
			first.Load().Kill()
			proxy.Cut()
			tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Consumers == 0 && q.Depth == len(messages) })

			config.url, config.input = tg.URL(), ""
			second := harness.Run(t, config.String())
			second.WaitLogCount("in the pipeline", len(messages))
			tg.WaitDepth(t, queue, 0)
			assert.Equal(t, len(messages), db.Count("numbers"))
			assert.Equal(t, idsPerMessage*len(messages), db.Count("jms_inbox"))
		})
	}, harness.AllKinds()...)
}

func TestSQLJoinWritesTheFirstMessageOfEachIdentity(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue, dead := backlog(t, tg, 60), tidyQueue(t, tg.Broker)
		db.Query(numberTable)
		// Each epoch of 20 has repeats of its own, and of the epochs before it. Message 59 has no key.
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, output: joinedSQL,
			input: drainMode + `, batching: { count: 20 }, identity: '${! if this < 59 { this % 7 } else { null } }', ` + fmt.Sprintf(quickDeadLetters, dead)}.String())

		require.Zero(t, p.Wait())
		assert.Equal(t, harness.Numbers(7), db.Numbers("SELECT n % 7 FROM numbers ORDER BY 1"))
		assert.Equal(t, []int{59}, tg.Java(t).Audit(dead))
		tg.WaitDepth(t, queue, 0)
	})
}

func TestSQLJoinRefusesAMessageWithNoID(t *testing.T) {
	t.Parallel()
	tg, db := harness.Shared(t, harness.Artemis).Over(harness.AMQP), harness.NewDatabase(t, harness.SQLite)
	queue, dead := backlog(t, tg, 5), tidyQueue(t, tg.Broker)
	db.Query(numberTable)
	sendWithoutID(t, tg, queue, "99")
	p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, output: joinedSQL, input: drainMode + ", " + fmt.Sprintf(quickDeadLetters, dead)}.String())

	require.Zero(t, p.Wait())
	assert.Contains(t, p.Logs(), "a message has no JMSMessageID")
	assert.Equal(t, harness.Numbers(5), db.Numbers(allNumbers))
	assert.Equal(t, []int{99}, tg.Java(t).Audit(dead))
}

func sendWithoutID(t *testing.T, tg harness.Target, queue, text string) {
	conn, err := amqp.Dial(patient(t), tg.URL(), &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.NoError(t, err)
	defer conn.Close()
	session, err := conn.NewSession(patient(t), nil)
	require.NoError(t, err)
	sender, err := session.NewSender(patient(t), queue, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	require.NoError(t, err)
	require.NoError(t, sender.Send(patient(t), &amqp.Message{Value: text}, nil))
}

// The rows commit and the broker's transaction does not, so the second pass must send, and must not write.
func TestSQLJoinBesideAJoinedJMSOutput(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres)
	queue, copies, proxy := backlog(t, tg, 100), tidyQueue(t, tg.Broker), tg.Proxy(t)
	db.Query(numberTable)
	cutOneCommit(tg, proxy)
	c := intoSQL{url: proxy.URL(), queue: queue, db: db, input: drainMode, output: joinedSQL}
	p := harness.Run(t, c.around(fmt.Sprintf("broker: { pattern: fan_out_fail_fast, outputs: [ { %s }, { jms_output: { destination: %s, transactions: join } } ] }",
		c.component(), copies)))

	require.Zero(t, p.Wait())
	require.Greater(t, proxy.Connections(), 1)
	assert.Equal(t, harness.Numbers(100), db.Numbers(allNumbers))
	assert.ElementsMatch(t, harness.Numbers(100), tg.Java(t).Audit(copies))
}

// A replica freezes between its claim and its commit. The other can write only once the database has ended that transaction.
func TestSQLJoinOutlivesAFrozenReplica(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue, toBroker, toDatabase := tidyQueue(t, tg.Broker), tg.Proxy(t), db.Server.Proxy(t)
		db.Query(numberTable)
		config := intoSQL{url: toBroker.URL(), queue: queue, db: db, dsn: db.DSNVia(toDatabase.Addr()),
			input: "batching: { count: 10 }", output: joinedSQL + ", timeout: 4s"}
		zombie := harness.Run(t, config.String())
		zombie.WaitLog("Writing to")
		var frozen atomic.Bool
		toDatabase.Hook(func(c harness.Chunk) harness.Verdict {
			// The claim is the last thing that PostgreSQL gets before a reply. MySQL has made it when the rows are prepared.
			marker := map[string]string{harness.Postgres: "unnest", harness.MySQL: "INSERT INTO `numbers`"}[db.Driver()]
			if c.Direction == harness.ToBroker && bytes.Contains(c.Data, []byte(marker)) && !frozen.Swap(true) {
				_ = syscall.Kill(zombie.Pid(), syscall.SIGSTOP)
			}
			return harness.Pass
		})
		tg.Java(t).SendNumbered(queue, 10)
		harness.Eventually(t, "the claim", frozen.Load)
		toBroker.Cut()

		config.url, config.dsn = tg.URL(), ""
		harness.Run(t, config.String())
		tg.WaitDepth(t, queue, 0)
		zombie.Signal(syscall.SIGCONT)
		tg.WaitConsumers(t, queue, 2)
		assert.Equal(t, harness.Numbers(10), db.Numbers(allNumbers))
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLInboxForgetsWhatHasExpired(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue := backlog(t, tg, 2500)
		db.Query(numberTable)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, output: joinedSQL + ", inbox: { retention: 1s }"}.String())
		tg.WaitDepth(t, queue, 0)

		sent := 0
		harness.Eventually(t, "the first claims to go", func() bool {
			tg.Java(t).SendNumbered(queue, 1)
			sent++
			return db.Count("jms_inbox") <= idsPerMessage*sent
		})
		tg.WaitDepth(t, queue, 0)
		assert.Equal(t, 2500+sent, db.Count("numbers"))
		assert.NotContains(t, p.Logs(), "level=warn")
	})
}
