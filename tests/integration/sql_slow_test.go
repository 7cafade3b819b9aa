package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// slowInserts take 30 ms a row.
var slowInserts = map[string]string{
	harness.Postgres: "INSERT INTO numbers SELECT $1::integer FROM pg_sleep(0.03)",
	harness.MySQL:    "INSERT INTO numbers SELECT ? + SLEEP(0.03)",
}

// About 65 rows fit in the timeout. The pipeline is quick, so its epochs grow past that.
func TestSQLJoinedCommitThatIsTooSlowShrinks(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{"paced": "", "by_count": "batching: { count: 100, period: 1s }"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
				const count = 200
				tg := artemisOverAMQP(t)
				db.Query(numberTable)
				p := harness.Run(t, intoSQL{url: tg.URL(), queue: backlog(t, tg, count), db: db, input: drainMode + ", " + input,
					target: fmt.Sprintf("query: %q, args_mapping: 'root = [ this ]'", slowInserts[db.Driver()]), output: joinedSQL + ", timeout: 2s"}.String())

				require.Zero(t, p.Wait())
				assert.Equal(t, harness.Numbers(count), db.Numbers(allNumbers))
				if input != "" {
					assert.Contains(t, p.Logs(), "will commit fewer at a time")
				}
			}, harness.Postgres, harness.MariaDB)
		})
	}
}

func TestSQLCommitIsTooSlowOnlyIfTheDatabaseAnswers(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		proxy := db.Server.Proxy(t)
		pool, err := database.Open(database.Config{Driver: db.Driver(), DSN: db.DSNVia(proxy.Addr()), Timeout: 3 * time.Second, Connections: 1})
		require.NoError(t, err)
		defer pool.Close()
		inbox, work := pool.NewOutput(database.Target{Query: slowInserts[db.Driver()]}).NewInbox("jms_inbox", week), workOf(1, int64(0))
		db.Query(numberTable + "; " + inbox.DDL())
		for n := range int64(200) {
			work.Writes = append(work.Writes, changeOf(database.Row{n}))
		}
		assert.Equal(t, sink.TooSlow, inbox.Commit(t.Context(), work).Outcome)

		proxy.BlackHole(harness.BothWays)
		assert.Equal(t, sink.Unavailable, inbox.Commit(t.Context(), work).Outcome)
		proxy.Cut()
	}, harness.Postgres, harness.MariaDB)
}
