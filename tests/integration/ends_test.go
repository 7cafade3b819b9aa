package integration

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A startEnd is a source that holds the numbers from 0.
type startEnd struct {
	// input is the config of an input whose messages are those numbers. Unless it settles, nothing that it commits reaches the source.
	input func(settles bool) string
	// empty reports whether all has been settled.
	empty func() bool
}

// A farEnd is where a joined output writes.
type farEnd struct {
	output  string
	written func() bool
	// audit asks the target's own client for all that was written.
	audit func() []int
}

// amqpDischarge is the descriptor of the request that commits a transaction.
var amqpDischarge = []byte{0x00, 0x53, 0x32}

func queueEnd(t *testing.T, n int) startEnd {
	tg := artemisOverAMQP(t)
	queue, proxy, cuts := backlog(t, tg, n), tg.Proxy(t), new(atomic.Bool)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if cuts.Load() && c.Direction == harness.ToBroker && bytes.Contains(c.Data, amqpDischarge) {
			return harness.CutBefore
		}
		return harness.Pass
	})
	return startEnd{
		input: func(settles bool) string {
			cuts.Store(!settles)
			return fmt.Sprintf("jms_input: { %s }", at(proxy.URL(), queue))
		},
		empty: func() bool { return tg.Queue(t, queue).Depth == 0 },
	}
}

func topicEnd(t *testing.T, n int) startEnd {
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 3)
	produceNumbered(t, k, topic, n)
	admin := kadm.NewClient(kafkaClient(t, k))
	return startEnd{
		// The instance id spares the second process the wait for the first one's session to time out.
		input: func(settles bool) string {
			return fmt.Sprintf("kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s, instance_id: one, commit_period: %s }",
				k.Addr(), topic, map[bool]string{true: "50ms", false: "1h"}[settles])
		},
		empty: func() bool {
			offsets, _ := admin.FetchOffsets(patient(t), topic)
			committed := 0
			offsets.Each(func(o kadm.OffsetResponse) { committed += int(o.At) })
			return committed == n
		},
	}
}

// withForeignKeys gives a DSN with which they are enforced.
func withForeignKeys(db *harness.Database) string {
	dsn := db.DSN()
	if db.Driver() == "sqlite" {
		dsn += map[bool]string{true: "&", false: "?"}[strings.Contains(dsn, "?")] + "_pragma=foreign_keys(1)"
	}
	return dsn
}

func outboxEnd(kind string) func(*testing.T, int) startEnd {
	return func(t *testing.T, n int) startEnd {
		db := harness.NewDatabase(t, kind)
		newOutbox(db, n)
		// A row that another refers to cannot be deleted.
		db.Query("CREATE TABLE pins (id bigint, FOREIGN KEY (id) REFERENCES outbox (id)); INSERT INTO pins SELECT id FROM outbox")
		return startEnd{
			input: func(settles bool) string {
				if settles {
					db.Query("DELETE FROM pins")
				}
				return fmt.Sprintf("sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, poll_interval: 50ms, timeout: 6s }, "+
					"processors: [ { mapping: root = this.payload } ]", db.Driver(), withForeignKeys(db))
			},
			empty: func() bool { return db.Count("outbox") == 0 && db.Count("outbox_tickets") == 0 },
		}
	}
}

// brokerEnd has had its token made. connection gives the output's urls or java.
func brokerEnd(t *testing.T, b *harness.Broker, judge harness.Java, connection string) farEnd {
	queue := b.NewQueue(t)
	output := tokenOutput(connection, queue, b.NewQueue(t))
	mustInit(t, "output: { "+output+" }")
	return farEnd{
		output: output, written: func() bool { return b.Queue(t, queue).Depth > 0 },
		audit: func() []int { return judge.Audit(queue) },
	}
}

func amqpTarget(kind harness.Kind) func(*testing.T) farEnd {
	return func(t *testing.T) farEnd {
		tg := harness.Shared(t, kind).Over(harness.AMQP)
		return brokerEnd(t, tg.Broker, tg.Java(t), urlField(tg.URL()))
	}
}

func javaTarget(name harness.ProviderName) func(*testing.T) farEnd {
	return func(t *testing.T) farEnd {
		p := harness.SharedProvider(t, name)
		return brokerEnd(t, p.Broker, p.Java(t), "java: "+p.YAML(t))
	}
}

func tableEnd(t *testing.T) farEnd {
	db := harness.NewDatabase(t, harness.Postgres)
	db.Query(numberTable)
	return farEnd{
		output: intoSQL{db: db, output: joinedSQL}.component(), written: func() bool { return db.Count("numbers") > 0 },
		audit: func() []int { return db.Numbers(allNumbers) },
	}
}

func kafkaEnd(t *testing.T) farEnd {
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	return farEnd{
		output:  fmt.Sprintf("kafka_output: { seed_brokers: [ %q ], topic: %s, transactions: join, timeout: 5s }", k.Addr(), topic),
		written: func() bool { return len(k.Records(t, topic)) > 0 }, audit: func() []int { return k.Audit(t, topic) },
	}
}

func joining(input, output string) string {
	return fmt.Sprintf("input: { %s }\noutput: { %s }\n", input, output)
}

func TestAKillBetweenTheTwoCommitsRepeatsNothingBetweenAnyTwoEnds(t *testing.T) {
	t.Parallel()
	starts := map[string]func(*testing.T, int) startEnd{
		"queue": queueEnd, "topic": topicEnd,
		"postgres": outboxEnd(harness.Postgres), "mariadb": outboxEnd(harness.MariaDB), "sqlite": outboxEnd(harness.SQLite),
	}
	ends := map[string]func(*testing.T) farEnd{
		"artemis": amqpTarget(harness.Artemis), "classic": amqpTarget(harness.Classic), "qpid": amqpTarget(harness.Qpid), "table": tableEnd, "kafka": kafkaEnd,
	}
	for _, name := range harness.AllProviders() {
		ends[string(name)] = javaTarget(name)
	}
	usual := []string{
		"queue/classic", "queue/qpid", "queue/artemis_core", "topic/artemis", "topic/table", "topic/kafka", "topic/openmq",
		"postgres/artemis", "mariadb/table", "sqlite/kafka",
	}
	for from, start := range starts {
		for to, end := range ends {
			if name := from + "/" + to; harness.Heavy || slices.Contains(usual, name) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					killBetweenCommits(t, start(t, 300), end(t), 300)
				})
			}
		}
	}
}

func killBetweenCommits(t *testing.T, source startEnd, target farEnd, n int) {
	first := harness.Run(t, joining(source.input(false), target.output))
	harness.Eventually(t, "the first write", target.written)
	first.Kill()
	require.False(t, source.empty())

	second := harness.Run(t, joining(source.input(true), target.output))
	harness.Eventually(t, "the source to empty", source.empty)
	require.Zero(t, second.Stop())
	assert.Equal(t, harness.Numbers(n), slices.Sorted(slices.Values(target.audit())))
}

func TestARewoundGroupIsToldThatItsRecordsAreDroppedAndHowToHaveThemWritten(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T) farEnd{"artemis": amqpTarget(harness.Artemis), "table": tableEnd, "kafka": kafkaEnd} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, topic, target := harness.SharedKafka(t), harness.Name(t), end(t)
			createTopic(t, k, topic, 2)
			produceNumbered(t, k, topic, 20)
			drain := func(group string) string {
				input := fmt.Sprintf("kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %s, mode: drain }", k.Addr(), topic, group)
				p := harness.Run(t, joining(input, target.output))
				require.Zero(t, p.Wait())
				return p.Logs()
			}
			assert.NotContains(t, drain(topic), "repeat")

			start := kadm.Offsets{}
			start.AddOffset(topic, 0, 0, -1)
			start.AddOffset(topic, 1, 0, -1)
			require.NoError(t, kadm.NewClient(kafkaClient(t, k)).CommitAllOffsets(patient(t), topic, start))
			logs := drain(topic)
			assert.Contains(t, logs, "the group seems to have been rewound")
			assert.Contains(t, logs, "20 dropped as repeats, and not written. To have them written again, read with a new consumer_group")

			drain(topic + "_again")
			assert.ElementsMatch(t, slices.Repeat(harness.Numbers(20), 2), target.audit())
		})
	}
}

func TestAResumedGroupIsNotTakenForARewoundOne(t *testing.T) {
	t.Parallel()
	k, topic, target := harness.SharedKafka(t), harness.Name(t), tableEnd(t)
	createTopic(t, k, topic, 1)
	run := func(fields string) *harness.Process {
		return harness.Run(t, joining(fmt.Sprintf("kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s, instance_id: one, %s }", k.Addr(), topic, fields), target.output))
	}
	produceNumbered(t, k, topic, 5)
	require.Zero(t, run("mode: drain").Wait())
	produceNumbered(t, k, topic, 5)
	killed := run("commit_period: 1h")
	harness.Eventually(t, "the second five", func() bool { return len(target.audit()) == 10 })
	killed.Kill()

	resumed := run("mode: drain")
	require.Zero(t, resumed.Wait())
	assert.Contains(t, resumed.Logs(), "5 came again after they had been written")
	assert.NotContains(t, resumed.Logs(), "rewound")
	assert.Len(t, target.audit(), 10)
}

func TestARowThatIsInsertedAgainIsANewMessage(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		// The outbox and the target are in one database, which for SQLite means one lock.
		db.Query("CREATE TABLE outbox (id varchar(10) PRIMARY KEY, n integer); " + numberTable)
		input := fmt.Sprintf("sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, poll_interval: 20ms }, processors: [ { mapping: root = this.n } ]", db.Driver(), db.DSN())
		p := harness.Run(t, joining(input, intoSQL{db: db, output: joinedSQL}.component()))
		for range 3 {
			db.Query("INSERT INTO outbox VALUES ('dirty', 7)")
			harness.Eventually(t, "the outbox to empty", func() bool { return db.Count("outbox") == 0 })
		}
		require.Zero(t, p.Stop())
		assert.Equal(t, []int{7, 7, 7}, db.Numbers(allNumbers))
	})
}

func TestARowThatChangesBetweenItsWriteAndItsDeletionLeavesNoTicketForALaterOne(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		// The row cannot be deleted while another refers to it.
		db.Query(`CREATE TABLE outbox (id varchar(10) PRIMARY KEY, n integer); INSERT INTO outbox VALUES ('dirty', 7);
			CREATE TABLE pins (id varchar(10), FOREIGN KEY (id) REFERENCES outbox (id)); INSERT INTO pins VALUES ('dirty')`)
		target := harness.NewDatabase(t, harness.Postgres)
		target.Query(numberTable)
		input := fmt.Sprintf("sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, poll_interval: 20ms, timeout: 4s }, processors: [ { mapping: root = this.n } ]",
			db.Driver(), withForeignKeys(db))
		p := harness.Run(t, joining(input, intoSQL{db: target, output: joinedSQL}.component()))
		for written, change := range []string{"UPDATE outbox SET n = 8", "UPDATE outbox SET n = 7; DELETE FROM pins"} {
			harness.Eventually(t, "the row to be written", func() bool { return target.Count("numbers") > written })
			db.Query(change)
		}
		waitOutbox(t, db, 0)
		db.Query("INSERT INTO outbox VALUES ('dirty', 8)")
		waitOutbox(t, db, 0)
		require.Zero(t, p.Stop())
		assert.ElementsMatch(t, []int{7, 8, 7, 8}, target.Numbers(allNumbers))
		assert.Zero(t, db.Count("outbox_tickets"))
	})
}

func TestATableThatIsOnlyReadIsCopiedOnceOverSeveralRuns(t *testing.T) {
	t.Parallel()
	db, target := harness.NewDatabase(t, harness.Postgres), tableEnd(t)
	newOutbox(db, 10)
	config := joining(fmt.Sprintf("sql_input: { driver: postgres, dsn: %q, table: outbox, delete: false }, processors: [ { mapping: root = this.payload } ]", db.DSN()), target.output)
	require.Zero(t, harness.Run(t, config).Wait())
	fillOutbox(db, 10, 15)
	again := harness.Run(t, config)
	require.Zero(t, again.Wait())
	assert.Contains(t, again.Logs(), "10 dropped as repeats, and not written. To write the whole table again, give the output a new label")
	assert.Equal(t, harness.Numbers(15), target.audit())
}

func TestAReplicaThatWakesAfterItsRowWasSentNeitherSendsItNorDeletesAnEqualOne(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		// The replica is frozen while it waits for its first output, when its row has a ticket and has yet to be sent.
		first, second := harness.NewDatabase(t, harness.Postgres), amqpTarget(harness.Artemis)(t)
		first.Query(numberTable + `; CREATE TABLE gate (shut boolean); INSERT INTO gate VALUES (true);
			CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NEW; END $$;
			CREATE TRIGGER wait BEFORE INSERT ON numbers FOR EACH ROW EXECUTE FUNCTION wait()`)
		db.Query("CREATE TABLE outbox (id varchar(10) PRIMARY KEY, n integer); INSERT INTO outbox VALUES ('dirty', 7)")
		config := joining(fmt.Sprintf("sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, timeout: 4s, poll_interval: 20ms }, processors: [ { mapping: root = this.n } ]", db.Driver(), db.DSN()),
			fmt.Sprintf("broker: { pattern: fan_out_sequential_fail_fast, outputs: [ { %s }, { %s } ] }", intoSQL{db: first, output: joinedSQL}.component(), second.output))
		zombie := harness.Run(t, config)
		harness.Eventually(t, "the write to wait", func() bool {
			return first.Count("pg_stat_activity WHERE wait_event = 'PgSleep' AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'numbers'::regclass)") > 0
		})
		zombie.Signal(syscall.SIGSTOP)
		first.Query("DELETE FROM gate")

		rival := harness.Run(t, config)
		waitOutbox(t, db, 0)
		require.Zero(t, rival.Stop())
		db.Query("INSERT INTO outbox VALUES ('dirty', 7)")
		zombie.Signal(syscall.SIGCONT)
		waitOutbox(t, db, 0)
		require.Zero(t, zombie.Stop())
		assert.Equal(t, []int{7, 7}, first.Numbers(allNumbers))
		assert.Equal(t, []int{7, 7}, second.audit())
	}, harness.Postgres, harness.MariaDB)
}

func TestAnOutboxGoesOnAfterAnOutageOfBothItsEnds(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	newOutbox(db, 1)
	db.Query(numberTable)
	source, target := db.Server.Proxy(t), db.Server.Proxy(t)
	p := harness.Run(t, joining(
		fmt.Sprintf("sql_input: { driver: postgres, dsn: %q, table: outbox, delete: true, poll_interval: 20ms }, processors: [ { mapping: root = this.payload } ]", db.DSNVia(source.Addr())),
		intoSQL{db: db, dsn: db.DSNVia(target.Addr()), output: joinedSQL}.component()))
	waitOutbox(t, db, 0)

	target.Refuse()
	target.Cut()
	fillOutbox(db, 1, 5)
	p.WaitLog("Outage began: the joined output cannot commit")
	source.Refuse()
	source.Cut()
	p.WaitLog("Waiting for the database")
	source.Accept()
	target.Accept()

	waitOutbox(t, db, 0)
	p.WaitLog("Outage ended")
	assert.Equal(t, harness.Numbers(5), db.Numbers(allNumbers))
}

func TestCheckNamesTheTableOfTicketsOnlyForAnOutboxThatIsJoined(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	newOutbox(db, 1)
	db.Query(numberTable)
	check := func(transactions string) string {
		code, said := runCheck(t, joining(fmt.Sprintf("sql_input: { driver: postgres, dsn: %q, table: outbox, delete: true }", db.DSN()), intoSQL{db: db, output: transactions}.component()))
		require.Zero(t, code, said)
		return said
	}
	assert.NotContains(t, check("transactions: auto"), "tickets")
	// Users' databases hold this table, so it is a stored format.
	assert.Contains(t, check(joinedSQL), `by: CREATE TABLE "outbox_tickets" (key_v1 VARCHAR(64) PRIMARY KEY, ticket VARCHAR(96) NOT NULL)`)
}
