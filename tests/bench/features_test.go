package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A feature does its work once, with the part that is to be measured in trial.timed. It returns how many messages arrived.
type feature struct {
	name string
	run  func(*trial) int
}

var features = []feature{
	{"jms_input", func(t *trial) int { return t.counting(t.backlog("")) }},
	{"jms_output", func(t *trial) int { return t.intoQueue(t.generated(), t.urls()) }},
	{"join", func(t *trial) int { return t.intoQueue(t.backlog(""), withJoin) }},
	{"token", withAToken},
	{"ordering_group", func(t *trial) int {
		return t.intoQueue(t.backlog("ordering: group, ordering_key: '${! @n % 1000 }'"), withJoin)
	}},
	{"ordering_strict", func(t *trial) int {
		t.count = min(t.count, 1000) // Each message waits for the commit of the last.
		return t.intoQueue(t.backlog("ordering: strict"), withJoin)
	}},
	{"jms_request", requesting},
	{"kafka_output", func(t *trial) int { return intoKafka(t, t.timed) }},
	{"kafka_input", func(t *trial) int {
		intoKafka(t, t.untimed)
		return t.counting(fmt.Sprintf("input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s, mode: drain } }\n",
			harness.SharedKafka(t.b).Addr(), t.target()))
	}},
	{"sql_output_postgres", intoSQL(harness.Postgres)},
	{"sql_output_mariadb", intoSQL(harness.MariaDB)},
	{"sql_output_sqlite", intoSQL(harness.SQLite)},
	{"sql_input_postgres", fromSQL(harness.Postgres)},
	{"sql_input_mariadb", fromSQL(harness.MariaDB)},
	{"sql_input_sqlite", fromSQL(harness.SQLite)},
	{"s3_output_json_lines", intoS3("format: json_lines", func(_ *trial, object []byte) int { return bytes.Count(object, []byte("\n")) })},
	{"s3_output_parquet", intoS3("format: parquet, schema: [ { name: body, type: UTF8 } ]", parquetRows)},
	{"move", func(t *trial) int {
		t.fill()
		t.timed(t.command("move", t.in, "--to", t.out)...)
		return t.arrived()
	}},
	{"move_to_url", func(t *trial) int {
		t.fill()
		t.timed(t.command("move", t.in, "--to", t.out, "--to-url", t.URL())...)
		return t.arrived()
	}},
	{"backup", func(t *trial) int { return t.lines(t.backup(t.timed)) }},
	{"backup_drain", func(t *trial) int { return t.lines(t.backup(t.timed, "--drain")) }},
	{"restore", func(t *trial) int {
		t.timed(t.command("restore", t.out, t.backup(t.untimed, "--drain"))...)
		return t.arrived()
	}},
	{"jms_restore", func(t *trial) int {
		return t.counting(fmt.Sprintf("input: { jms_restore: { path: %q } }\n", t.backup(t.untimed, "--drain")))
	}},
}

// BenchmarkFeatures times each feature once, as a user would run it: one command, from its start to its exit. It is for finding
// the feature that lags behind the others. BENCH=Features/move runs some.
func BenchmarkFeatures(b *testing.B) {
	tg := harness.Shared(b, harness.Artemis).Over(harness.Protocol(*protocol))
	loads := []struct {
		title       string
		size, count int
		rows        []*contender
	}{{title: "100 bytes", size: 100, count: 20_000}, {title: "1 MiB", size: 1 << 20, count: 64}}
	for _, f := range features {
		b.Run(f.name, func(b *testing.B) {
			for i, load := range loads {
				t := &trial{b: b, Target: tg, size: load.size, job: job{in: tg.NewQueue(b), out: tg.NewQueue(b), count: load.count}}
				arrived := f.run(t)
				require.Equal(b, t.count, arrived, "messages of %s", load.title)
				b.ReportMetric(t.sample.rate, fmt.Sprintf("of-%dB/s", t.size))
				b.ReportMetric(t.sample.cpu, fmt.Sprintf("CPU-µs/%dB", t.size))
				tg.DeleteQueue(b, t.in)
				tg.DeleteQueue(b, t.out)
				loads[i].rows = append(loads[i].rows, &contender{name: f.name, count: t.count, samples: []sample{t.sample}})
			}
		})
	}
	for _, load := range loads {
		table("Messages of "+load.title, load.rows, rateColumn, cpuColumn)
	}
}

func withAToken(t *trial) int {
	config := t.config(t.backlog("") + "output: { " + queueOutput(t.Target, t.out, withJoin+", state_queue: "+t.out+".state") + " }")
	t.untimed("jms", "init", config[1])
	t.timed(config...)
	return t.arrived()
}

func requesting(t *trial) int {
	service := harness.Run(t.b, jmsInput(t.URL(), t.job, "")+"output: { jms_output: { reply: true, transactions: join } }")
	defer service.Stop()
	t.WaitConsumers(t.b, t.in, 1)
	return t.counting(t.generated(), fmt.Sprintf("{ jms_request: { %s, destination: %s } }", t.urls(), t.in))
}

func intoKafka(t *trial, run runner) int {
	addr, limit := harness.SharedKafka(t.b).Addr(), "2097152"
	_, err := kadm.NewClient(kafkaClient(t.b, addr)).CreateTopic(t.b.Context(), 1, 1, map[string]*string{"max.message.bytes": &limit}, t.target())
	require.NoError(t.b, err)
	run(t.config(t.backlog("") + fmt.Sprintf("output: { kafka_output: { seed_brokers: [ %q ], topic: %s, compression: none, max_message_bytes: 2MiB, %s } }",
		addr, t.target(), withJoin))...)
	return countRecords(t.b, addr, t.target(), t.size)
}

func fillTable(t *trial, kind string, run runner) *harness.Database {
	db, text := harness.NewDatabase(t.b, kind), "text"
	if kind == harness.MariaDB {
		text = "mediumtext"
	}
	db.Query("CREATE TABLE bodies (id bigint PRIMARY KEY, body " + text + ")")
	run(t.config(t.backlog("") + fmt.Sprintf(`output: { sql_output: { driver: %s, dsn: %q, table: bodies, columns: [ id, body ],
  args_mapping: 'root = [ @n, content().string() ]', %s } }`, db.Driver(), db.DSN(), withJoin))...)
	return db
}

func intoSQL(kind string) func(*trial) int {
	return func(t *trial) int {
		return fillTable(t, kind, t.timed).Count(fmt.Sprint("bodies WHERE length(body) = ", t.size))
	}
}

// fromSQL empties an outbox. Such an input waits for more, so the run ends at the last row.
func fromSQL(kind string) func(*trial) int {
	return func(t *trial) int {
		db := fillTable(t, kind, t.untimed)
		return t.counting(fmt.Sprintf("input: { read_until: { check: 'json(\"id\").from_all().max() == %d', input: { sql_input: { driver: %s, dsn: %q, table: bodies, delete: true } } } }\n",
			t.count, db.Driver(), db.DSN()))
	}
}

func intoS3(fields string, count func(*trial, []byte) int) func(*trial) int {
	return func(t *trial) (arrived int) {
		s3 := harness.SharedS3(t.b)
		into := func(directory string) string {
			return fmt.Sprintf(`pipeline: { processors: [ mapping: root.body = content().string() ] }
output: { s3_output: { endpoint: "http://%s", bucket: lake, path: %s/, credentials: { id: writer, secret: writer-secret }, %s } }`, s3.Addr(), directory, fields)
		}
		// A new server takes many seconds over its first large object.
		t.untimed(t.config(t.generated() + into("first"))...)
		t.timed(t.config(t.backlog("batching: { count: 10000, byte_size: 8388608, period: 30s }") + into(t.target()))...)
		for _, object := range s3.Objects(t.b, t.target()) {
			arrived += count(t, object)
		}
		return arrived
	}
}

func parquetRows(t *trial, object []byte) int {
	file, err := parquet.OpenFile(bytes.NewReader(object), int64(len(object)))
	require.NoError(t.b, err)
	return int(file.NumRows())
}

func (t *trial) backup(run runner, flags ...string) (file string) {
	t.fill()
	file = filepath.Join(t.b.TempDir(), "backup.jsonl")
	run(t.command("backup", t.in, append(flags, file)...)...)
	return file
}

func (t *trial) lines(file string) int {
	text, err := os.ReadFile(file)
	require.NoError(t.b, err)
	return strings.Count(string(text), "\n")
}
