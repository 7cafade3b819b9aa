package integration

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// idsPerMessage is how many ids a sink claims for a message of a queue: see sink.Namespace.
const idsPerMessage = 2

// crashBeforeAcks lets nothing more reach the broker from the first chunk that may hold acks. It then kills the
// process, whose writes are thus in doubt, and mends the proxy.
func crashBeforeAcks(t *testing.T, proxy *harness.Proxy, mayAck func(chunk []byte) bool, start func() (kill func())) {
	t.Helper()
	var cut atomic.Bool
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToBroker && (cut.Load() || mayAck(c.Data)) {
			cut.Store(true)
			return harness.CutBefore
		}
		return harness.Pass
	})
	kill := start()
	harness.Eventually(t, "the acks", cut.Load)
	kill()
	proxy.Cut()
	proxy.Hook(nil)
}

func isDisposition(chunk []byte) bool { return bytes.Contains(chunk, []byte("\x00\x53\x15")) }

func oneEpochOf(n int) string { return fmt.Sprintf("batching: { count: %d, period: 1m }", n) }

func waitReturned(t *testing.T, b *harness.Broker, queue string, n int) {
	t.Helper()
	b.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Consumers == 0 && q.Depth == n })
}

func drained(t *testing.T, config fmt.Stringer) (logs string) {
	t.Helper()
	p := harness.Run(t, config.String())
	require.Zero(t, p.Wait())
	return p.Logs()
}

// sendBare uses a bare AMQP client, since JMS chooses the id and the timestamp itself.
func sendBare(t *testing.T, tg harness.Target, queue string, messages ...*amqp.Message) {
	session, hangUp := anonymousSession(t, tg)
	defer hangUp()
	sender, err := session.NewSender(patient(t), queue, nil)
	require.NoError(t, err)
	for _, m := range messages {
		require.NoError(t, sender.Send(patient(t), m, nil))
	}
}

func numbersDatabase(t *testing.T) *harness.Database {
	db := harness.NewDatabase(t, harness.SQLite)
	db.Query(numberTable + "; CREATE TABLE others (n integer, note text)")
	return db
}

const intoOthers = `table: others, columns: [ n, note ], args_mapping: 'root = [ this, "" ]'`

func TestAClaimOutlivesAnEditOfTheQueryOrTheTable(t *testing.T) {
	t.Parallel()
	const n, query = 10, "query: 'INSERT INTO numbers VALUES%s(?)', args_mapping: 'root = [ this ]'"
	for name, target := range map[string]string{"query": fmt.Sprintf(query, " "), "table": intoOthers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg, db := artemisOverAMQP(t), numbersDatabase(t)
			queue, proxy := backlog(t, tg, n), tg.Proxy(t)
			config := intoSQL{url: proxy.URL(), queue: queue, db: db, input: oneEpochOf(n), target: fmt.Sprintf(query, ""), output: joinedSQL}
			crashBeforeAcks(t, proxy, isDisposition, func() func() { return harness.Run(t, config.String()).Kill })
			require.Equal(t, n, db.Count("numbers"))
			waitReturned(t, tg.Broker, queue, n)

			tg.Java(t).SendSeries(queue, harness.Series{From: n, Count: n})
			config.input, config.target = drainMode, target
			drained(t, config)
			assert.Equal(t, harness.Numbers(2*n), db.Numbers("SELECT n FROM numbers UNION ALL SELECT n FROM others ORDER BY 1"))
		})
	}
}

func TestAClaimOutlivesAnEditOfTheKafkaTopic(t *testing.T) {
	t.Parallel()
	const n = 10
	k, tg, config := kafkaAndArtemis(t)
	proxy, renamed := tg.Proxy(t), harness.Name(t)
	tg.Java(t).SendNumbered(config.name, n)
	config.url, config.input, config.output = proxy.URL(), ", "+oneEpochOf(n), kafkaJoin
	crashBeforeAcks(t, proxy, isDisposition, func() func() { return harness.Run(t, config.String()).Kill })
	waitReturned(t, tg.Broker, config.name, n)

	tg.Java(t).SendSeries(config.name, harness.Series{From: n, Count: n})
	config.topic, config.input = renamed, kafkaDrain
	assert.Contains(t, drained(t, config), "The claims stay in the topic")
	assert.Equal(t, harness.Numbers(2 * n)[n:], k.Audit(t, renamed))

	config.url = tg.URL()
	tg.Java(t).SendNumbered(config.name, 1)
	assert.Contains(t, drained(t, config), "jms-claims-"+config.name, "a later edit of the other end finds the same claims")
}

// sendFrames sends to RabbitMQ as a STOMP program does.
func sendFrames(t *testing.T, b *harness.Broker, queue string, n int) {
	conn, err := net.Dial("tcp", b.Over(harness.STOMP).Addr())
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprint(conn, "CONNECT\naccept-version:1.2\nhost:/\n\n\x00")
	require.NoError(t, err)
	for i := range n {
		_, err := fmt.Fprintf(conn, "SEND\ndestination:/amq/queue/%s\namqp-message-id:ID:%d\ntype:created\ncorrelation-id:c\ntimestamp:1700000000\n"+
			"persistent:true\ncontent-type:text/plain\nrate:1.5\nx-step:2\n\nsame\x00", queue, i)
		require.NoError(t, err)
	}
	b.WaitDepth(t, queue, n)
}

// Each message is written by one reader, and comes again to another. Where RabbitMQ has the same reader twice, a copy comes.
func TestAClaimOutlivesAChangeOfProtocolOrARenewal(t *testing.T) {
	t.Parallel()
	messages := []harness.Message{
		{
			Text: "same", Type: "created", CorrelationID: "c", ReplyTo: "queue://answers", GroupID: "g", GroupSeq: 2, Priority: new(7), TTL: time.Hour,
			Properties: map[string]harness.Value{
				"f": harness.Float(0.1), "d": harness.Double(1e21), "b": harness.Bool(true), "l": harness.Long(3), "s": harness.String(" a:b "),
				"empty": harness.String(""), "none": harness.Null(),
			},
		},
		{Body: harness.BytesBody, Bytes: []byte{0, 1, 255}, CorrelationID: "ID:abc", ReplyTo: "queue://r", NonPersistent: true},
	}
	const overSTOMP, vendors = "sent over STOMP", "vendor"
	for _, c := range []struct {
		kind        harness.Kind
		sender      harness.Client
		first, then harness.Protocol
		heavy       bool
	}{
		{harness.Artemis, harness.QpidJMS, harness.AMQP, harness.STOMP, false},
		{harness.Classic, harness.OpenWire, harness.STOMP, harness.AMQP, false},
		{harness.Artemis, harness.Core, harness.AMQP, harness.OwnCore, false},
		{harness.Artemis, harness.QpidJMS, harness.OwnCore, harness.AMQP, false},
		{harness.Classic, harness.OpenWire, harness.AMQP, harness.OwnOpenWire, false},
		{harness.Classic, harness.QpidJMS, harness.OwnOpenWire, harness.AMQP, false},
		{harness.RabbitMQ, overSTOMP, harness.STOMP, harness.AMQP, false},
		{harness.RabbitMQ, harness.QpidJMS, harness.AMQP, harness.AMQP, false},
		{harness.RabbitMQ, harness.QpidJMS, harness.STOMP, harness.STOMP, true},
		{harness.RabbitMQ, overSTOMP, harness.AMQP, harness.AMQP, true},
		{harness.RabbitMQ, overSTOMP, harness.STOMP, harness.STOMP, true},
		{harness.Artemis, overSTOMP, harness.STOMP, harness.AMQP, true},
		{harness.Classic, overSTOMP, harness.AMQP, harness.STOMP, true},
		{harness.Artemis, overSTOMP, harness.STOMP, harness.OwnCore, true},
		{harness.Classic, overSTOMP, harness.STOMP, harness.OwnOpenWire, true},
		{harness.Classic, harness.OpenWire, harness.STOMP, harness.OwnOpenWire, true},
		{harness.Artemis, harness.Core, vendors, harness.OwnCore, true},
		{harness.Classic, harness.OpenWire, harness.OwnOpenWire, vendors, true},
		{harness.Artemis, harness.QpidJMS, vendors, vendors, true},
		{harness.Artemis, harness.QpidJMS, harness.AMQP, vendors, true},
		{harness.Artemis, harness.Core, vendors, harness.AMQP, true},
		{harness.Artemis, overSTOMP, harness.STOMP, vendors, true},
		{harness.Classic, harness.OpenWire, harness.AMQP, vendors, true},
	} {
		if c.heavy && !harness.Heavy {
			continue
		}
		t.Run(fmt.Sprintf("%s/%s/%s to %s", c.kind, c.sender, c.first, c.then), func(t *testing.T) {
			t.Parallel()
			b, db, n := harness.Shared(t, c.kind), numbersDatabase(t), len(messages)
			queue := tidyQueue(t, b)
			switch {
			case c.sender != overSTOMP:
				b.Java(t).Using(c.sender).Send(queue, messages...)
			case c.kind == harness.RabbitMQ:
				sendFrames(t, b, queue, n)
			default:
				require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { generate: { count: %d, interval: "", mapping: "root = \"same\"\nmeta rate = 1.5" } }
output: { jms_output: { %s, type: created, correlation_id: c } }`, n, at(b.Over(harness.STOMP).URL(), queue))).Wait())
			}
			connect := func(protocol harness.Protocol) (string, *harness.Proxy) {
				if protocol != vendors {
					proxy := b.Over(protocol).Proxy(t)
					return fmt.Sprintf("urls: [ %q ]", proxy.URL()), proxy
				}
				if c.kind == harness.Classic {
					return "java: " + harness.SharedProvider(t, harness.Classic5Provider).At(b.NativeAddr()).YAML(t), nil
				}
				client := harness.SharedProvider(t, harness.ArtemisCore)
				proxy := client.Proxy(t)
				return "java: " + client.At(proxy.Addr()).YAML(t), proxy
			}
			run := func(connection, input string) *harness.Process {
				output := intoSQL{db: db, output: joinedSQL, target: "table: numbers, columns: [ n ], args_mapping: 'root = [ 1 ]'"}.component()
				return harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, destination: %s, redelivery: { block: true }, %s } }
output: { %s }`, connection, queue, input, output))
			}

			connection, proxy := connect(c.first)
			written := func([]byte) bool { return db.Count("numbers") == n }
			crashBeforeAcks(t, proxy, written, func() func() { return run(connection, oneEpochOf(n)).Kill })
			waitReturned(t, b, queue, n)

			connection, _ = connect(c.then)
			renewed := c.kind == harness.RabbitMQ && c.first == c.then
			if renewed {
				wear(t, b.Over(c.then), queue, n, quorumLimit/2)
			}
			second := run(connection, "")
			b.WaitDepth(t, queue, 0)
			if renewed {
				second.WaitLog(logRenewing)
			}
			assert.Equal(t, n, db.Count("numbers"))
		})
	}
}

// lookAlike has no timestamp, and the same id and body for each event of an order.
func lookAlike(order int, subject, step string) *amqp.Message {
	return &amqp.Message{
		Properties:            &amqp.MessageProperties{MessageID: fmt.Sprint("order-", order), Subject: &subject},
		ApplicationProperties: map[string]any{"step": step}, Value: strconv.Itoa(order),
	}
}

func TestMessagesThatDifferInWhatTheirSenderSetAreAllWritten(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), numbersDatabase(t)
	queue := tidyQueue(t, tg.Broker)
	sendBare(t, tg, queue, lookAlike(1, "created", "a"), lookAlike(1, "paid", "a"), lookAlike(1, "paid", "b"), lookAlike(1, "paid", "b"))
	logs := drained(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: drainMode, output: joinedSQL})
	assert.Equal(t, 3, db.Count("numbers"))
	assert.Contains(t, logs, "; 1 dropped as repeats")
}

func TestAMessageThatIsNotWrittenUsesUpNoKey(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), numbersDatabase(t)
	queue := tidyQueue(t, tg.Broker)
	// An epoch of three has the draft and the final of one order, and half of another's.
	for order := range 6 {
		sendBare(t, tg, queue, lookAlike(order, "draft", ""), lookAlike(order, "final", ""))
	}
	drained(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: drainMode + ", identity: '${! this }', batching: { count: 3 }",
		processors: `{ mapping: 'root = if @jms_type == "draft" { deleted() }' }`, output: joinedSQL})
	assert.Equal(t, harness.Numbers(6), db.Numbers(allNumbers))
}

func TestEveryMessageOfAMergeIsClaimed(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), numbersDatabase(t)
	config := intoSQL{url: tg.URL(), queue: backlog(t, tg, 3), db: db, output: joinedSQL, target: "table: numbers, columns: [ n ], args_mapping: 'root = [ this.length() ]'",
		input: drainMode + ", identity: '${! this }', batching: { count: 3, processors: [ { archive: { format: json_array } } ] }"}
	drained(t, config)
	tg.Java(t).SendSeries(config.queue, harness.Series{From: 1, Count: 3})
	drained(t, config)
	assert.Equal(t, []int{4}, db.Numbers("SELECT SUM(n) FROM numbers"))
}

// Two brokers each have a queue of one name, with the same keys.
func TestPipelinesOfTwoBrokersMuteEachOtherOnlyInOneTableAndAloud(t *testing.T) {
	t.Parallel()
	const n, keyed = 5, `identity: 'secret-key-${! this }'`
	eu, us, db := artemisOverAMQP(t), harness.Shared(t, harness.Classic).Over(harness.AMQP), numbersDatabase(t)
	queue := backlog(t, eu, n)
	drained(t, intoSQL{url: eu.URL(), queue: queue, db: db, input: drainMode + ", " + keyed, output: joinedSQL})

	config := intoSQL{url: us.URL(), queue: queue, db: db, input: keyed, output: joinedSQL}
	us.Java(t).SendNumbered(queue, n)
	p := serve(t, config.String())
	p.waitMetric("jms_repeats_dropped", "", n)
	us.WaitDepth(t, queue, 0)
	require.Zero(t, p.Stop())
	assert.Equal(t, 1, strings.Count(p.Logs(), `Dropped message \"ID:`))
	assert.NotContains(t, p.Logs(), "secret-key")
	assert.Equal(t, n, db.Count("numbers"))

	labelled, elsewhere := config.around("label: us, "+config.component()), config
	elsewhere.target = intoOthers
	for _, config := range []string{labelled, elsewhere.String()} {
		us.Java(t).SendNumbered(queue, n)
		p := harness.Run(t, config)
		us.WaitDepth(t, queue, 0)
		require.Zero(t, p.Stop())
	}
	assert.Equal(t, 2*n, db.Count("numbers"))
	assert.Equal(t, n, db.Count("others"))
}

func TestPipelinesOfOneBrokerThatSeeTheSameMessagesEachWriteThem(t *testing.T) {
	t.Parallel()
	const n = 4
	tg := artemisOverAMQP(t)
	t.Run("two selectors", func(t *testing.T) {
		t.Parallel()
		const keyed = drainMode + ", identity: '${! this % 2 }'"
		db, queue := numbersDatabase(t), backlog(t, tg, n)
		drained(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: keyed + `, selector: "n < 2"`, output: joinedSQL})
		drained(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: keyed + `, selector: "n >= 2"`, output: joinedSQL, target: intoOthers})
		assert.Equal(t, []int{2, 3}, db.Numbers("SELECT n FROM others ORDER BY n"))
	})
	for name, subscriptions := range map[string][2]string{
		"two subscriptions":       {"name: %s_a", "name: %s_b"},
		"two passing subscribers": {"name: %s, durable: false, shared: false", "name: %s, durable: false, shared: false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, topic := numbersDatabase(t), harness.Name(t)
			for i, target := range []string{"", intoOthers} {
				harness.Run(t, intoSQL{url: tg.URL(), queue: "topic://" + topic, db: db, output: joinedSQL, target: target,
					input: "subscription: { " + fmt.Sprintf(subscriptions[i], topic) + " }"}.String()).WaitLog("Writing to")
			}
			harness.Eventually(t, "both subscriptions", func() bool { return len(tg.Subscriptions(t, topic)) == 2 })
			tg.Java(t).SendNumbered("topic://"+topic, n)
			harness.Eventually(t, "both tables", func() bool { return db.Count("numbers") == n && db.Count("others") == n })
		})
	}
}

func TestARestoreIsDroppedAloudUnlessItIsAsNew(t *testing.T) {
	t.Parallel()
	const n = 5
	for name, identity := range map[string]string{"by id": "", "by key": ", identity: '${! this }'"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg, db, file := artemisOverAMQP(t), numbersDatabase(t), filepath.Join(t.TempDir(), "backup.jsonl")
			config := intoSQL{url: tg.URL(), queue: backlog(t, tg, n), db: db, input: drainMode + identity, output: joinedSQL}
			jms := func(command string, args ...string) {
				require.Zero(t, harness.Start(t, append([]string{"jms", command, "--url", tg.URL(), "--queue", config.queue}, args...)).Wait())
			}
			jms("backup", file)
			jms("restore", file)
			drained(t, config)
			db.Query("DELETE FROM numbers")

			jms("restore", file)
			assert.Regexp(t, `Finished draining .*: 5 messages.*; 5 dropped as repeats.*--as-new`, drained(t, config))
			assert.Zero(t, db.Count("numbers"))

			jms("restore", "--as-new", file)
			assert.NotContains(t, drained(t, config), "as repeats")
			assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
		})
	}
}

// The first release stored these ids for the queue and the table or topic `claims_v1`: that of lookAlike(1, …), and that
// of the key 2.
const (
	formerName                   = "claims_v1"
	formerMessageID, formerKeyID = "8270a3ec68a57f2efba2be96b0256ffe", "e7f0f6a9239bca44cb1c1c8fa994b9d1"
)

// The subtests take turns, since the ids have the queue's name in them.
func TestClaimsOfTheFirstReleaseAreHonoured(t *testing.T) {
	t.Parallel()
	tg := artemisOverAMQP(t)
	tg.CreateQueue(t, formerName)
	t.Cleanup(func() { tg.DeleteQueue(t, formerName) })
	// This leaves 1 unwritten for its id, and 2 for its key.
	land := func(t *testing.T, config func(identity string) fmt.Stringer) {
		sendBare(t, tg, formerName, lookAlike(0, "", ""), lookAlike(1, "", ""))
		drained(t, config(""))
		sendBare(t, tg, formerName, lookAlike(2, "", ""), lookAlike(3, "", ""))
		drained(t, config(", identity: '${! this }'"))
	}
	for _, kind := range []string{harness.Postgres, harness.MariaDB, harness.SQLite} {
		t.Run(kind, func(t *testing.T) {
			db := harness.NewDatabase(t, kind)
			literal := map[bool]string{true: "'%s'", false: "x'%s'"}[kind == harness.Postgres]
			db.Query("CREATE TABLE claims_v1 (n integer); " + newInbox(t, db, numbersTarget).DDL() +
				fmt.Sprintf("; INSERT INTO jms_inbox VALUES ("+literal+", 9000000000000), ("+literal+", 9000000000000)", formerMessageID, formerKeyID))
			land(t, func(identity string) fmt.Stringer {
				return intoSQL{url: tg.URL(), queue: formerName, db: db, input: drainMode + identity, output: joinedSQL,
					target: "table: claims_v1, columns: [ n ], args_mapping: 'root = [ this ]'"}
			})
			assert.Equal(t, []int{0, 3}, db.Numbers("SELECT n FROM claims_v1 ORDER BY n"))
		})
	}
	t.Run("kafka", func(t *testing.T) {
		k := harness.SharedKafka(t)
		createTopic(t, k, "jms-claims-"+formerName, 1, "cleanup.policy", "compact", "min.compaction.lag.ms", "600000", "message.timestamp.type", "LogAppendTime")
		client := kafkaClient(t, k, kgo.TransactionalID(harness.Name(t)), kgo.DefaultProduceTopic("jms-claims-"+formerName))
		for _, claim := range []string{"0100" + formerMessageID, "0101" + formerKeyID} {
			value, err := hex.DecodeString(claim)
			require.NoError(t, err)
			require.NoError(t, client.BeginTransaction())
			require.NoError(t, client.ProduceSync(patient(t), kgo.KeySliceRecord([]byte("claim/"+claim), value)).FirstErr())
			require.NoError(t, client.EndTransaction(patient(t), kgo.TryCommit))
		}
		land(t, func(identity string) fmt.Stringer {
			return toKafka{url: tg.URL(), seed: k.Addr(), name: formerName, input: kafkaDrain + identity, output: kafkaJoin + kafkaKeeps}
		})
		assert.Equal(t, []int{0, 3}, k.Audit(t, formerName))
	})
}
