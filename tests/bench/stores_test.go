package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A store is PostgreSQL, Kafka or a second broker. Each job has a new table, topic or queue there.
type store struct {
	// name starts the names of the ratios, and is the Java peer's command.
	name, title string
	// address is how the Java peer reaches the store.
	address string
	// output is our output, with further fields.
	output func(j job, fields string) string

	create, drop func(job)
	// count counts the committed rows or records that have a whole body.
	count func(job) int
}

// target names a job's table, topic or queue in a store.
func (j job) target() string { return strings.ToLower(j.out) }

func postgresStore(b *testing.B) *store {
	db := harness.NewDatabase(b, harness.Postgres)
	return &store{
		name: "sql", title: "PostgreSQL",
		address: jdbcURL(db),
		output: func(j job, fields string) string {
			return fmt.Sprintf(`sql_output: { driver: postgres, dsn: %q, table: %s, columns: [ id, body ],
  args_mapping: 'root = [ @jms_message_id, content().string() ]', %s }`, db.DSN(), j.target(), fields)
		},
		// The checkpoint keeps one run from paying for the writes of the last.
		create: func(j job) { db.Query("CREATE TABLE " + j.target() + " (id text NOT NULL, body text); CHECKPOINT") },
		drop:   func(j job) { db.Query("DROP TABLE IF EXISTS jms_inbox, " + j.target()) },
		count: func(j job) int {
			return db.Count(fmt.Sprintf("%s WHERE octet_length(body) = %d", j.target(), bodySize))
		},
	}
}

func jdbcURL(db *harness.Database) string {
	return fmt.Sprintf("jdbc:postgresql://%s/postgres?user=postgres&sslmode=disable&currentSchema=%s", db.Server.Addr(), db.Schema)
}

func kafkaClient(b *testing.B, addr string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(addr), kgo.DisableClientMetrics())...)
	require.NoError(b, err)
	b.Cleanup(client.Close)
	return client
}

func kafkaStore(b *testing.B) *store {
	addr := harness.SharedKafka(b).Addr()
	admin := kadm.NewClient(kafkaClient(b, addr))
	return &store{
		name: "kafka", title: "Kafka", address: addr,
		// The bodies are mostly spaces, so compression would flatter whoever sends the larger batches.
		output: func(j job, fields string) string {
			return fmt.Sprintf("kafka_output: { seed_brokers: [ %q ], topic: %s, compression: none, %s }", addr, j.target(), fields)
		},
		create: func(j job) {
			_, err := admin.CreateTopic(b.Context(), 1, 1, nil, j.target())
			require.NoError(b, err)
		},
		drop: func(j job) {
			_, err := admin.DeleteTopics(b.Context(), j.target(), "jms-claims-"+j.target())
			require.NoError(b, err)
		},
		count: func(j job) int { return countRecords(b, addr, j.target(), bodySize) },
	}
}

func countRecords(b *testing.B, addr, topic string, size int) (count int) {
	eachValue(b, addr, topic, func(value []byte) {
		if len(value) == size {
			count++
		}
	})
	return count
}

// eachValue reads the committed records of a topic that has one partition.
func eachValue(b *testing.B, addr, topic string, visit func([]byte)) {
	ctx, cancel := context.WithTimeout(b.Context(), harness.Timeout)
	defer cancel()
	// The marker of a transaction may be the topic's last record.
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.DisableClientMetrics(),
		kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	require.NoError(b, err)
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	require.NoError(b, err)
	for next := int64(0); next < ends[topic][0].Offset; {
		fetches := client.PollFetches(ctx)
		require.NoError(b, fetches.Err())
		for record := range fetches.RecordsAll() {
			if next = record.Offset + 1; !record.Attrs.IsControl() {
				visit(record.Value)
			}
		}
	}
}
