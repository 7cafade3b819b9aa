package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// newOutbox makes a table whose payloads count from 0.
func newOutbox(db *harness.Database, rows int) {
	key := map[string]string{
		harness.Postgres: "bigserial PRIMARY KEY", harness.MySQL: "bigint AUTO_INCREMENT PRIMARY KEY", harness.SQLite: "INTEGER PRIMARY KEY AUTOINCREMENT",
	}
	db.Query("CREATE TABLE outbox (id " + key[db.Driver()] + ", payload text)")
	fillOutbox(db, 0, rows)
}

func fillOutbox(db *harness.Database, from, to int) {
	var tuples []string
	for _, n := range between(from, to) {
		tuples = append(tuples, fmt.Sprintf("('%d')", n))
	}
	db.Query("INSERT INTO outbox (payload) VALUES " + strings.Join(tuples, ","))
}

func fromOutbox(db *harness.Database, input, processors, url, queue string) string {
	return fmt.Sprintf(`
input: { sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, poll_interval: 50ms, %s } }
pipeline: { processors: [ { mapping: root = this.payload }, %s ] }
output: { reject_errored: { jms_output: { urls: [ %q ], destination: %q } } }
`, db.Driver(), db.DSN(), input, processors, url, queue)
}

// inWholeBatches gives such a config's output a batching, so that the input reads all that it may hold at once.
func inWholeBatches(config string) string {
	return strings.Replace(config, "jms_output: {", "jms_output: { batching: { count: 5, period: 10ms },", 1)
}

// outboxToService is a config that posts each row's payload.
func outboxToService(db *harness.Database, input, processors string, service *harness.Service) string {
	return fmt.Sprintf(`
input: { sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, poll_interval: 50ms, %s } }
pipeline: { processors: [ { mapping: root = this.payload }, %s ] }
output: { reject_errored: { http_client: { url: %q, retries: 0, timeout: 10m, max_in_flight: 8 } } }
`, db.Driver(), db.DSN(), input, processors, service.URL)
}

// quickRedelivery is a redelivery block with further fields.
func quickRedelivery(fields string) string {
	return "redelivery: { backoff: { initial_interval: 5ms, max_interval: 200ms }, " + fields + " }"
}

func acceptAll(harness.Post) int { return http.StatusOK }

func waitOutbox(t *testing.T, db *harness.Database, rows int) {
	t.Helper()
	harness.Eventually(t, "the outbox to shrink", func() bool { return db.Count("outbox") == rows })
}

func TestSQLOutboxIsSharedByReplicas(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue := tidyQueue(t, tg.Broker)
		newOutbox(db, 1)
		config := fromOutbox(db, "batch_size: 40", "{ sleep: { duration: 100us } }", tg.URL(), queue)
		replicas := []*harness.Process{harness.Run(t, config), harness.Run(t, config), harness.Run(t, config)}
		for _, p := range replicas {
			p.WaitLog("Reading table outbox")
		}
		fillOutbox(db, 1, 1500)

		waitOutbox(t, db, 0)
		for _, p := range replicas {
			assert.Zero(t, p.Stop())
			assert.NotRegexp(t, "level=(warn|error)", p.Logs())
		}
		got := tg.Java(t).Audit(queue)
		slices.Sort(got)
		assert.Equal(t, harness.Numbers(1500), got)
	})
}

func TestSQLOutboxStepsOverPoison(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue := tidyQueue(t, tg.Broker)
		newOutbox(db, 100)
		// More rows fail than one lease holds, and they are at the head of the table.
		poison := `{ mapping: 'root = if content().number() < 25 || content().number() == 60 { throw("no") } else { content() }' }`
		p := harness.Run(t, fromOutbox(db, "batch_size: 10, "+quickRedelivery(""), poison, tg.URL(), queue))

		waitOutbox(t, db, 26)
		assert.Equal(t, append(harness.Numbers(25), 60), db.Numbers("SELECT payload FROM outbox ORDER BY id"))
		fillOutbox(db, 100, 105)
		db.Query("UPDATE outbox SET payload = '105' WHERE payload = '3'")
		waitOutbox(t, db, 25)
		assert.Equal(t, 1, strings.Count(p.Logs(), "the input passes over them"))
		got := tg.Java(t).Audit(queue)
		slices.Sort(got)
		assert.Equal(t, append(between(25, 60), between(61, 106)...), slices.Compact(got))
	})
}

// One replica holds its rows for as long as its pipeline works on them, but not once it has frozen. When it
// wakes it sends them too, under the same ids.
func TestSQLOutboxPassesFromAFrozenReplicaWithTheSameIDs(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue := tidyQueue(t, tg.Broker)
		newOutbox(db, 5)
		var woken atomic.Bool
		gate := harness.NewService(t, func(p harness.Post) int { p.HoldUntil(woken.Load); return http.StatusOK })
		held := fmt.Sprintf("{ http: { url: %q, timeout: 10m } }", gate.URL)
		zombie := harness.Run(t, inWholeBatches(fromOutbox(db, "timeout: 6s", held, tg.URL(), queue)))
		harness.Eventually(t, "the rows to be held", func() bool { return gate.Seen() > 0 })
		// The application is not held up meanwhile.
		fillOutbox(db, 5, 6)
		harness.Run(t, fromOutbox(db, "timeout: 6s", "", tg.URL(), queue))
		assert.Equal(t, "5", tg.Java(t).ReceiveOne(queue).Text)

		freezeOutsideSQLite(t, db, zombie)
		first := tg.Java(t).Using(harness.QpidJMS).Receive(queue, 5)
		waitOutbox(t, db, 0)
		woken.Store(true)
		zombie.Signal(syscall.SIGCONT)
		for i, repeat := range tg.Java(t).Using(harness.QpidJMS).Receive(queue, 5) {
			assert.Equal(t, first[i].Text, repeat.Text)
			assert.Regexp(t, "^ID:sql-1-[0-9a-f]{32}$", repeat.MessageID)
			assert.Equal(t, first[i].MessageID, repeat.MessageID)
		}
	})
}

// freezeOutsideSQLite stops a process while it does not hold SQLite's lock, which nobody could take from it.
func freezeOutsideSQLite(t *testing.T, db *harness.Database, p *harness.Process) {
	if db.Kind != harness.SQLite {
		p.Signal(syscall.SIGSTOP)
		return
	}
	// The signal takes effect some time after kill has returned.
	freeze := harness.WriteFile(t, "freeze", `kill -STOP "$1"; while ps -o stat= -p "$1" | grep -qv T; do sleep 0.05; done`)
	db.Query(fmt.Sprintf("BEGIN EXCLUSIVE;\n.system sh %s %d\nCOMMIT", freeze, p.Pid()))
}

func TestSQLOutboxDeletesNothingByAKeyThatIsNotUnique(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		db.Query("CREATE TABLE outbox (id int, payload text); CREATE INDEX by_id ON outbox (id); INSERT INTO outbox VALUES (2, '0'), (2, '1'), (2, '2')")
		// A batch of one row shows the repeat only when it is deleted.
		for _, size := range []string{"3", "1"} {
			p := harness.Run(t, inWholeBatches(fromOutbox(db, "batch_size: "+size, "", tg.URL(), tidyQueue(t, tg.Broker))))
			p.WaitLog("key_column has a null or a repeated value")
			require.Zero(t, p.Stop())
			assert.Equal(t, 3, db.Count("outbox"))
		}
	})
}

func TestSQLOutboxStopsWhenItCannotDeleteByItsKey(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue := tidyQueue(t, tg.Broker)
		db.Query("CREATE TABLE outbox (id int, payload text); INSERT INTO outbox VALUES (1, '0')")
		if db.Kind == harness.Postgres {
			db.Query("CREATE RULE keep AS ON DELETE TO outbox DO INSTEAD NOTHING")
		}
		p := harness.Run(t, fromOutbox(db, "", "", tg.URL(), queue))
		p.WaitLog("No more rows will be read")
		require.Zero(t, p.Stop())
		assert.Equal(t, []int{0}, tg.Java(t).Audit(queue))
	}, harness.Postgres, harness.MariaDB)
}

// The first replica holds most of a small table, which tempts the server to scan it, and so to wait for the other's row.
func TestSQLOutboxDeletesPastTheRowsOfAnotherReplica(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 60)
		outbox := openAt(t, db, db.DSN()).NewOutbox(database.Source{Table: db.Schema + ".outbox", Key: "id"})
		first, err := outbox.Lease(t.Context(), database.Selection{Limit: 59})
		require.NoError(t, err)
		second, err := outbox.Lease(t.Context(), database.Selection{Limit: 59})
		require.NoError(t, err)
		_, err = first.Finish(t.Context(), first.Records, nil)
		assert.NoError(t, err)
		_, err = second.Finish(t.Context(), nil, nil)
		assert.NoError(t, err)
		assert.Equal(t, []int{59}, db.Numbers("SELECT payload FROM outbox"))
	}, harness.Postgres, harness.MariaDB, harness.MySQL)
}

// The first row takes longer than a silent replica keeps its locks.
func TestSQLOutboxKeepsTheRowsOfASlowOutput(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 1)
		var rivalWorks atomic.Bool
		service := harness.NewService(t, func(p harness.Post) int {
			if p.Has(0) && p.Try == 1 {
				p.HoldUntil(rivalWorks.Load)
				p.Take(4 * time.Second)
			}
			return http.StatusOK
		})
		config := outboxToService(db, "timeout: 6s", "", service)
		harness.Run(t, config)
		harness.Eventually(t, "the row to be posted", func() bool { return service.Seen() == 1 })
		harness.Run(t, config)
		fillOutbox(db, 1, 2)
		waitOutbox(t, db, 1)
		rivalWorks.Store(true)
		waitOutbox(t, db, 0)
		assert.Equal(t, []int{1, 0}, service.Accepted())
	})
}

// The pipeline has several threads, which would let one batch overtake another.
func TestSQLOutboxDeletesWhatItHasSentWhenItStopsAndKeepsItsOrder(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const rows = 120
		newOutbox(db, rows)
		service := harness.NewService(t, func(p harness.Post) int { p.Take(20 * time.Millisecond); return http.StatusOK })
		config := strings.Replace(outboxToService(db, "", "", service), "pipeline: {", "pipeline: { threads: 4,", 1)
		p := harness.Run(t, config)
		harness.Eventually(t, "some rows to be posted", func() bool { return service.Seen() > 3 })
		require.Zero(t, p.Stop())
		assert.Equal(t, rows-len(service.Accepted()), db.Count("outbox"))

		harness.Run(t, config)
		waitOutbox(t, db, 0)
		assert.Equal(t, harness.Numbers(rows), service.Accepted())
	})
}

func TestSQLOutboxFillsAnOutputThatBatchesByCountAlone(t *testing.T) {
	t.Parallel()
	db, service := harness.NewDatabase(t, harness.SQLite), harness.NewService(t, acceptAll)
	newOutbox(db, 30)
	harness.Run(t, strings.Replace(outboxToService(db, "batch_size: 10", "", service), "retries: 0", "batching: { count: 10 }", 1))
	waitOutbox(t, db, 0)
	assert.Equal(t, harness.Numbers(30), service.Accepted())
}
